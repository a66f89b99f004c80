#ifndef OCCATOR_INTERNAL_CHOLESKY_STORAGE_LOG_PRODUCT_H_
#define OCCATOR_INTERNAL_CHOLESKY_STORAGE_LOG_PRODUCT_H_

#include <cmath>

namespace occator::internal {

// The logarithm of a product of positive normal numbers, with few calls of log.
class LogProduct {
 public:
  void Multiply(double factor) {
    const double product = product_ * factor;
    if (product > 0x1p-500 && product < 0x1p500) {
      product_ = product;
    } else {
      logarithm_ += std::log(product_) + std::log(factor);
      product_ = 1;
    }
  }
  double logarithm() const { return logarithm_ + std::log(product_); }

 private:
  double product_ = 1;
  double logarithm_ = 0;
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_CHOLESKY_STORAGE_LOG_PRODUCT_H_
