#ifndef OCCATOR_TESTS_CHOLESKY_DICE_H_
#define OCCATOR_TESTS_CHOLESKY_DICE_H_

#include <cmath>
#include <cstdint>
#include <random>

namespace occator::test {

// Random numbers that are the same with every standard library.
class Dice {
 public:
  explicit Dice(uint64_t seed) : engine_(seed) {}

  double Uniform() { return static_cast<double>(engine_() >> 11) * 0x1p-53; }
  int Between(int low, int high) { return low + static_cast<int>(engine_() % (high - low + 1)); }
  bool OneIn(int count) { return Between(1, count) == 1; }
  double PowerOfTen(double low, double high) {
    return std::pow(10, low + (high - low) * Uniform());
  }

 private:
  std::mt19937_64 engine_;
};

}  // namespace occator::test

#endif  // OCCATOR_TESTS_CHOLESKY_DICE_H_
