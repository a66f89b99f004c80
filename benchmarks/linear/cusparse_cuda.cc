#include "benchmarks/linear/cusparse_cuda.h"

#include <memory>

#include "benchmarks/linear/benchmarks.h"

namespace occator::benchmark {
namespace {

using internal::Array;
using internal::BlockTable;

constexpr double kOne = 1;
constexpr double kZero = 0;

// cuSPARSE 12.6.3, in CUDA 13.0 update 1, is the first whose SpMV takes blocks.
#define OCCATOR_SPMV_TAKES_BLOCKS (CUSPARSE_VERSION >= 12603)

Owned<cusparseSpMatDescr_t> SparseDescriptor(const BlockTable<double>& a) {
  const internal::RowIndex& index = a.index;
  auto* offsets = const_cast<int*>(index.offsets);
  auto* columns = const_cast<int*>(index.columns);
  auto* values = const_cast<double*>(a.values);
  cusparseSpMatDescr_t matrix = nullptr;
  if (a.block_size == 1) {
    OCCATOR_CHECK_PEER(cusparseCreateCsr(
        &matrix, index.num_rows, index.num_columns, index.num_entries, offsets, columns, values,
        CUSPARSE_INDEX_32I, CUSPARSE_INDEX_32I, CUSPARSE_INDEX_BASE_ZERO, CUDA_R_64F));
  } else {
#if OCCATOR_SPMV_TAKES_BLOCKS
    OCCATOR_CHECK_PEER(cusparseCreateBsr(&matrix, index.num_rows, index.num_columns,
                                         index.num_entries, a.block_size, a.block_size, offsets,
                                         columns, values, CUSPARSE_INDEX_32I, CUSPARSE_INDEX_32I,
                                         CUSPARSE_INDEX_BASE_ZERO, CUDA_R_64F, CUSPARSE_ORDER_ROW));
#endif
  }
  return {matrix, cusparseDestroySpMat};
}

std::function<void()> PrepareBsrmv(cusparseHandle_t handle, const BlockTable<double>& a,
                                   const double* x, double* y) {
  return [=, matrix = GeneralMatrix()] {
    OCCATOR_CHECK_PEER(cusparseDbsrmv(
        handle, CUSPARSE_DIRECTION_ROW, CUSPARSE_OPERATION_NON_TRANSPOSE, a.index.num_rows,
        a.index.num_columns, a.index.num_entries, &kOne, matrix.get(), a.values, a.index.offsets,
        a.index.columns, a.block_size, x, &kZero, y));
  };
}

}  // namespace

Owned<cusparseHandle_t> CusparseOn(const internal::Queue& queue) {
  cusparseHandle_t handle = nullptr;
  OCCATOR_CHECK_PEER(cusparseCreate(&handle));
  Owned<cusparseHandle_t> owned(handle, cusparseDestroy);
  OCCATOR_CHECK_PEER(cusparseSetStream(handle, queue.stream()));
  return owned;
}

Owned<cusparseMatDescr_t> GeneralMatrix() {
  cusparseMatDescr_t matrix = nullptr;
  OCCATOR_CHECK_PEER(cusparseCreateMatDescr(&matrix));
  return {matrix, cusparseDestroyMatDescr};
}

Owned<cusparseDnVecDescr_t> Dense(const double* values, int64_t size) {
  cusparseDnVecDescr_t vector = nullptr;
  OCCATOR_CHECK_PEER(cusparseCreateDnVec(&vector, size, const_cast<double*>(values), CUDA_R_64F));
  return {vector, cusparseDestroyDnVec};
}

std::function<void()> PrepareProduct(cusparseHandle_t handle, internal::Device& device,
                                     const BlockTable<double>& a, const double* x, double* y) {
  const auto call = [handle, matrix = SparseDescriptor(a),
                     from = Dense(x, int64_t{a.index.num_columns} * a.block_size),
                     to = Dense(y, int64_t{a.index.num_rows} * a.block_size)](auto function,
                                                                              auto last) {
    return function(handle, CUSPARSE_OPERATION_NON_TRANSPOSE, &kOne, matrix.get(), from.get(),
                    &kZero, to.get(), CUDA_R_64F, CUSPARSE_SPMV_ALG_DEFAULT, last);
  };
  size_t bytes = 0;
  OCCATOR_CHECK_PEER(call(cusparseSpMV_bufferSize, &bytes));
  const auto workspace = std::make_shared<Array<char>>(device, static_cast<int64_t>(bytes) + 1);
#if CUSPARSE_VERSION >= 12300
  if (a.block_size == 1) OCCATOR_CHECK_PEER(call(cusparseSpMV_preprocess, workspace->data()));
#endif
  return [call, workspace] { OCCATOR_CHECK_PEER(call(cusparseSpMV, workspace->data())); };
}

std::vector<std::function<void()>> CusparseProducts(const internal::Queue& queue,
                                                    const BlockTable<double>& a, const double* x,
                                                    double* y) {
  const Owned<cusparseHandle_t> handle = CusparseOn(queue);
  std::vector<std::function<void()>> products;
  if (a.block_size > 1) products.push_back(PrepareBsrmv(handle.get(), a, x, y));
  if (a.block_size == 1 || OCCATOR_SPMV_TAKES_BLOCKS) {
    products.push_back(PrepareProduct(handle.get(), queue.device(), a, x, y));
  }
  for (std::function<void()>& product : products) product = [handle, product] { product(); };
  return products;
}

template <typename Function, typename... Rest>
cusparseStatus_t TriangularSolve::Call(Function function, Rest... rest) {
  return function(handle_, CUSPARSE_OPERATION_NON_TRANSPOSE, &kOne, matrix_.get(), from_.get(),
                  to_.get(), CUDA_R_64F, CUSPARSE_SPSV_ALG_DEFAULT, plan_.get(), rest...);
}

TriangularSolve::TriangularSolve(cusparseHandle_t handle, internal::Device& device,
                                 const CsrView& matrix, cusparseFillMode_t fill, const double* from,
                                 double* to)
    : handle_(handle),
      from_(Dense(from, matrix.num_rows)),
      to_(Dense(to, matrix.num_rows)),
      matrix_(SparseDescriptor(matrix.table())) {
  OCCATOR_CHECK_PEER(
      cusparseSpMatSetAttribute(matrix_.get(), CUSPARSE_SPMAT_FILL_MODE, &fill, sizeof(fill)));
  cusparseSpSVDescr_t plan = nullptr;
  OCCATOR_CHECK_PEER(cusparseSpSV_createDescr(&plan));
  plan_.reset(plan, cusparseSpSV_destroyDescr);
  size_t bytes = 0;
  OCCATOR_CHECK_PEER(Call(cusparseSpSV_bufferSize, &bytes));
  workspace_ = Array<char>(device, static_cast<int64_t>(bytes));
  OCCATOR_CHECK_PEER(Call(cusparseSpSV_analysis, workspace_.data()));
}

void TriangularSolve::Run() { OCCATOR_CHECK_PEER(Call(cusparseSpSV_solve)); }

Transposed::Transposed(cusparseHandle_t handle, const internal::Queue& queue, const CsrView& a)
    : offsets_(queue.device(), a.num_rows + 1),
      columns_(queue.device(), a.num_entries),
      values_(queue.device(), a.num_entries),
      view_{a.num_rows, a.num_entries, offsets_.data(), columns_.data(), values_.data()} {
  const auto call = [&](auto function, auto last) {
    return function(handle, a.num_rows, a.num_rows, a.num_entries, a.values, a.offsets, a.columns,
                    values_.data(), offsets_.data(), columns_.data(), CUDA_R_64F,
                    CUSPARSE_ACTION_NUMERIC, CUSPARSE_INDEX_BASE_ZERO, CUSPARSE_CSR2CSC_ALG1, last);
  };
  size_t bytes = 0;
  OCCATOR_CHECK_PEER(call(cusparseCsr2cscEx2_bufferSize, &bytes));
  Array<char> workspace(queue.device(), static_cast<int64_t>(bytes));
  OCCATOR_CHECK_PEER(call(cusparseCsr2cscEx2, workspace.data()));
  queue.Synchronize();
}

}  // namespace occator::benchmark
