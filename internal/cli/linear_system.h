#ifndef OCCATOR_INTERNAL_CLI_LINEAR_SYSTEM_H_
#define OCCATOR_INTERNAL_CLI_LINEAR_SYSTEM_H_

#include <string>
#include <vector>

#include "internal/io/matrix_market.h"

namespace occator::internal {

// A x = b as its files give it. It judges a solution in long double, with none of the solvers'
// code.
class LinearSystem {
 public:
  // The largest of each over the columns. A zero residual gives 0.
  struct Errors {
    // ‖b − Ax‖∞ / (‖A‖∞ ‖x‖∞ + ‖b‖∞).
    double backward = 0;
    // ‖b − Ax‖₂ / ‖b‖₂.
    double relative_residual = 0;
  };

  // With an empty `b_path`, b is A times a fixed pseudo-random vector.
  LinearSystem(const std::string& a_path, const std::string& b_path, int num_threads);

  const CoordinateMatrix& a() const { return a_; }
  const ArrayMatrix& b() const { return b_; }
  // What had to be assumed about A.
  const std::vector<std::string>& warnings() const { return warnings_; }

  // x is finite, and has the shape of b.
  Errors ErrorsOf(const std::vector<double>& x) const;

 private:
  std::vector<long double> Multiply(const double* x) const;
  long double MatrixNorm() const;

  CoordinateMatrix a_;
  bool mirrored_;
  ArrayMatrix b_;
  std::vector<std::string> warnings_;
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_CLI_LINEAR_SYSTEM_H_
