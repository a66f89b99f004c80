#ifndef OCCATOR_INTERNAL_CHOLESKY_STORAGE_SPARE_MEMORY_H_
#define OCCATOR_INTERNAL_CHOLESKY_STORAGE_SPARE_MEMORY_H_

#include <cstdint>
#include <new>
#include <utility>
#include <vector>

namespace occator::internal {

// What the memory limit leaves on each share of a factor, above the peak that its analysis planned
// for. Vectors for several right-hand sides and iterative refinement take from it when first
// needed.
class SpareMemory {
 public:
  explicit SpareMemory(std::vector<int64_t> bytes) : bytes_(std::move(bytes)) {}

  // Throws std::bad_alloc unless the share has that much left.
  void Require(int share, int64_t bytes) const {
    if (bytes > bytes_[share]) throw std::bad_alloc();
  }
  void Spend(int share, int64_t bytes) { bytes_[share] -= bytes; }
  void SpendAll() { bytes_.assign(bytes_.size(), 0); }

 private:
  std::vector<int64_t> bytes_;
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_CHOLESKY_STORAGE_SPARE_MEMORY_H_
