// Kernels that multiply the rows of A by a block of vectors, and do something with each product.
// A body is written once for every device:
//
//   struct Body {
//     SymmetricRows a;
//     int num_columns;
//     double Vector(int row, int column) const;  // An entry of the block.
//     void Finish(int row, int column, CompensatedSum product) const;
//   };

#ifndef OCCATOR_INTERNAL_CHOLESKY_ACCURACY_ROW_PRODUCTS_H_
#define OCCATOR_INTERNAL_CHOLESKY_ACCURACY_ROW_PRODUCTS_H_

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "internal/base/parallel.h"
#include "internal/base/simd.h"
#include "internal/cholesky/accuracy/probe_kernels.h"
#include "internal/device/for_each.h"
#include "internal/primitives/two_sum.h"

namespace occator::internal {

// A sum of products, with the rounding errors of each product and addition added back.
struct CompensatedSum {
  OCCATOR_HOST_DEVICE void Add(double term) {
    lost += TwoSum(&sum, term);
    magnitude += fabs(term);
  }
  OCCATOR_HOST_DEVICE void AddProduct(double a, double b) {
    // The compiler would fuse a plain product with the sum.
    const double term = fma(a, b, 0.0);
    lost += TwoSum(&sum, term) + fma(a, b, -term);
    magnitude += fabs(term);
  }
  OCCATOR_HOST_DEVICE void Merge(const CompensatedSum& other) {
    lost += TwoSum(&sum, other.sum) + other.lost;
    magnitude += other.magnitude;
  }
  OCCATOR_HOST_DEVICE double value() const { return sum + lost; }

  double sum = 0;
  double lost = 0;
  // The sum of the terms' magnitudes.
  double magnitude = 0;
};

// Both triangles of A by rows, with the values of its LowerPattern.
struct SymmetricRows {
  struct alignas(8) Entry {
    int column;
    int position;
  };

  Diagonal diagonal;
  const int* rows;
  // The entries left of the diagonal.
  const int* left_offsets;
  const Entry* left;
  int num_rows;
  // The GPU threads that a row is worth: a power of two, at most a warp.
  int lanes;
};

// Every `step`-th term of a row's product with one column, from term `first` on.
template <typename Body>
OCCATOR_HOST_DEVICE CompensatedSum SumRowTerms(const Body& body, int row, int column, int first,
                                               int step) {
  const SymmetricRows& a = body.a;
  const double* lower = a.diagonal.lower;
  CompensatedSum product;
  const int end_left = a.left_offsets[row + 1];
  for (int64_t k = int64_t{a.left_offsets[row]} + first; k < end_left; k += step) {
    const SymmetricRows::Entry entry = a.left[k];
    product.AddProduct(lower[entry.position], body.Vector(entry.column, column));
  }
  const int end = a.diagonal.offsets[row + 1];
  for (int64_t k = int64_t{a.diagonal.offsets[row]} + first; k < end; k += step) {
    product.AddProduct(lower[k], body.Vector(a.rows[k], column));
  }
  return product;
}

template <typename Body>
void LaunchRowProducts(const CudaQueue& queue, const Body& body);

template <typename Body>
void LaunchRowProducts(const HostQueue& queue, const Body& body) {
  const int64_t grain = std::max(1, 4096 / (body.a.lanes * body.num_columns));
  queue.Run([=, threads = queue.num_threads()] {
    ParallelRanges(threads, body.a.num_rows, grain, [&](int64_t begin, int64_t end, int) {
      // Here fma is an instruction, and not a call.
      RunWithWideVectors([&] {
        const Body local = body;
        for (auto row = static_cast<int>(begin); row < end; ++row) {
          for (int column = 0; column < local.num_columns; ++column)
            local.Finish(row, column, SumRowTerms(local, row, column, 0, 1));
        }
      });
    });
  });
}

template <typename Body>
void ForEachRowProduct(const Queue& queue, const Body& body) {
  if (body.a.num_rows > 0) Dispatch(queue, [&](const auto& q) { LaunchRowProducts(q, body); });
}

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_CHOLESKY_ACCURACY_ROW_PRODUCTS_H_
