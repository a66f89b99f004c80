// The residuals of a Model, for one entry, on the host or in a kernel.

#ifndef OCCATOR_TESTS_LEAST_SQUARES_MODEL_KERNEL_H_
#define OCCATOR_TESTS_LEAST_SQUARES_MODEL_KERNEL_H_

#include <cstdint>

#include "internal/device/for_each.h"
#include "internal/device/kernel_flag.h"

namespace occator::test {

struct EvaluateModel {
  static constexpr int kMostArguments = 5;
  struct Argument {
    const double* blocks;
    const int* indices;
    void* jacobians;
    int size;
  };

  OCCATOR_HOST_DEVICE void operator()(int64_t i) const {
    const double* coefficient = coefficients + (begin + i) * height * (width + 1);
    for (int64_t row = i * height; row < (i + 1) * height; ++row) {
      double sum = 0;
      for (int k = 0; k < arity; ++k) {
        const Argument& argument = arguments[k];
        const double* x = argument.blocks + int64_t{argument.indices[begin + i]} * argument.size;
        for (int j = 0; j < argument.size; ++j, ++coefficient) {
          sum += *coefficient * (x[j] + x[j] * x[j] / 10);
          if (argument.jacobians == nullptr) continue;
          const double slope = *coefficient * (1 + x[j] / 5);
          const int64_t at = row * argument.size + j;
          if (in_float) {
            static_cast<float*>(argument.jacobians)[at] = static_cast<float>(slope);
          } else {
            static_cast<double*>(argument.jacobians)[at] = slope;
          }
        }
      }
      residuals[row] = sum - *coefficient++;
    }
  }

  Argument arguments[kMostArguments];  // NOLINT(modernize-avoid-c-arrays): a kernel indexes it.
  const double* coefficients;
  double* residuals;
  int64_t begin;
  int arity;
  int height;
  int width;
  internal::KernelFlag in_float;
};

}  // namespace occator::test

#endif  // OCCATOR_TESTS_LEAST_SQUARES_MODEL_KERNEL_H_
