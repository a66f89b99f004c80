// cuSPARSE's objects, for the benchmarks that have it as a peer.

#ifndef OCCATOR_BENCHMARKS_LINEAR_CUSPARSE_CUDA_H_
#define OCCATOR_BENCHMARKS_LINEAR_CUSPARSE_CUDA_H_

// csric02 has no successor.
#define DISABLE_CUSPARSE_DEPRECATED
#include <cusparse.h>

#include <functional>

#include "benchmarks/harness/peer_cuda.h"
#include "benchmarks/linear/linear_system.h"
#include "internal/device/array.h"
#include "internal/primitives/row_index.h"

namespace occator::benchmark {

Owned<cusparseHandle_t> CusparseOn(const internal::Queue& queue);
Owned<cusparseMatDescr_t> GeneralMatrix();
Owned<cusparseDnVecDescr_t> Dense(const double* values, int64_t size);

// Prepares SpMV for y = A x, and returns what queues it. Blocks of size 1 are passed as CSR.
std::function<void()> PrepareProduct(cusparseHandle_t handle, internal::Device& device,
                                     const internal::BlockTable<double>& a, const double* x,
                                     double* y);

// A triangular solve from one vector into another.
class TriangularSolve {
 public:
  TriangularSolve(cusparseHandle_t handle, internal::Device& device, const CsrView& matrix,
                  cusparseFillMode_t fill, const double* from, double* to);

  void Run();

 private:
  template <typename Function, typename... Rest>
  cusparseStatus_t Call(Function function, Rest... rest);

  cusparseHandle_t handle_;
  Owned<cusparseDnVecDescr_t> from_;
  Owned<cusparseDnVecDescr_t> to_;
  Owned<cusparseSpMatDescr_t> matrix_;
  internal::Array<char> workspace_;
  Owned<cusparseSpSVDescr_t> plan_;
};

// With its own copy by rows, a solve needs no transposed operation, which is slower.
class Transposed {
 public:
  Transposed(cusparseHandle_t handle, const internal::Queue& queue, const CsrView& a);

  const CsrView& view() const { return view_; }

 private:
  internal::Array<int> offsets_;
  internal::Array<int> columns_;
  internal::Array<double> values_;
  CsrView view_;
};

}  // namespace occator::benchmark

#endif  // OCCATOR_BENCHMARKS_LINEAR_CUSPARSE_CUDA_H_
