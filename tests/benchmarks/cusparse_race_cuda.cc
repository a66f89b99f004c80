#include <cusparse.h>

#include "internal/device/array.h"
#include "tests/benchmarks/cholmod_solver.h"
#include "tests/benchmarks/peer_cuda.h"
#include "tests/benchmarks/races.h"

namespace occator::benchmark {
namespace {

using internal::Array;

constexpr double kOne = 1;

Owned<cusparseDnVecDescr_t> Dense(const double* values, int64_t size) {
  cusparseDnVecDescr_t vector = nullptr;
  OCCATOR_CHECK_PEER(cusparseCreateDnVec(&vector, size, const_cast<double*>(values), CUDA_R_64F));
  return {vector, cusparseDestroyDnVec};
}

// A triangular solve from one vector into another.
class TriangularSolve {
 public:
  TriangularSolve(cusparseHandle_t handle, internal::Device& device, const CsrView& matrix,
                  cusparseFillMode_t fill, const double* from, double* to)
      : handle_(handle), from_(Dense(from, matrix.num_rows)), to_(Dense(to, matrix.num_rows)) {
    cusparseSpMatDescr_t descriptor = nullptr;
    OCCATOR_CHECK_PEER(cusparseCreateCsr(&descriptor, matrix.num_rows, matrix.num_rows,
                                         matrix.num_entries, const_cast<int*>(matrix.offsets),
                                         const_cast<int*>(matrix.columns),
                                         const_cast<double*>(matrix.values), CUSPARSE_INDEX_32I,
                                         CUSPARSE_INDEX_32I, CUSPARSE_INDEX_BASE_ZERO, CUDA_R_64F));
    matrix_.reset(descriptor, cusparseDestroySpMat);
    OCCATOR_CHECK_PEER(
        cusparseSpMatSetAttribute(descriptor, CUSPARSE_SPMAT_FILL_MODE, &fill, sizeof(fill)));
    cusparseSpSVDescr_t plan = nullptr;
    OCCATOR_CHECK_PEER(cusparseSpSV_createDescr(&plan));
    plan_.reset(plan, cusparseSpSV_destroyDescr);
    size_t bytes = 0;
    OCCATOR_CHECK_PEER(Call(cusparseSpSV_bufferSize, &bytes));
    workspace_ = Array<char>(device, static_cast<int64_t>(bytes));
    OCCATOR_CHECK_PEER(Call(cusparseSpSV_analysis, workspace_.data()));
  }

  void Run() { OCCATOR_CHECK_PEER(Call(cusparseSpSV_solve)); }

 private:
  template <typename Function, typename... Rest>
  cusparseStatus_t Call(Function function, Rest... rest) {
    return function(handle_, CUSPARSE_OPERATION_NON_TRANSPOSE, &kOne, matrix_.get(), from_.get(),
                    to_.get(), CUDA_R_64F, CUSPARSE_SPSV_ALG_DEFAULT, plan_.get(), rest...);
  }

  cusparseHandle_t handle_;
  Owned<cusparseDnVecDescr_t> from_;
  Owned<cusparseDnVecDescr_t> to_;
  Owned<cusparseSpMatDescr_t> matrix_;
  Array<char> workspace_;
  Owned<cusparseSpSVDescr_t> plan_;
};

// With its own copy by rows, the forward solve needs no transposed operation, which is slower.
class Transposed {
 public:
  Transposed(cusparseHandle_t handle, const internal::Queue& queue, const CsrView& a)
      : offsets_(queue.device(), a.num_rows + 1),
        columns_(queue.device(), a.num_entries),
        values_(queue.device(), a.num_entries),
        view_{a.num_rows, a.num_entries, offsets_.data(), columns_.data(), values_.data()} {
    const auto call = [&](auto function, auto last) {
      return function(handle, a.num_rows, a.num_rows, a.num_entries, a.values, a.offsets, a.columns,
                      values_.data(), offsets_.data(), columns_.data(), CUDA_R_64F,
                      CUSPARSE_ACTION_NUMERIC, CUSPARSE_INDEX_BASE_ZERO, CUSPARSE_CSR2CSC_ALG1,
                      last);
    };
    size_t bytes = 0;
    OCCATOR_CHECK_PEER(call(cusparseCsr2cscEx2_bufferSize, &bytes));
    Array<char> workspace(queue.device(), static_cast<int64_t>(bytes));
    OCCATOR_CHECK_PEER(call(cusparseCsr2cscEx2, workspace.data()));
    queue.Synchronize();
  }

  const CsrView& view() const { return view_; }

 private:
  Array<int> offsets_;
  Array<int> columns_;
  Array<double> values_;
  CsrView view_;
};

}  // namespace

void RaceCusparse(Race& race, const LinearSystem& system, CholmodSolver& factorized) {
  const internal::Queue& queue = race.queue();
  const int n = system.num_rows();
  cusparseHandle_t handle = nullptr;
  OCCATOR_CHECK_PEER(cusparseCreate(&handle));
  const Owned<cusparseHandle_t> owned_handle(handle, cusparseDestroy);
  OCCATOR_CHECK_PEER(cusparseSetStream(handle, queue.stream()));

  const DeviceCsr upper(queue, factorized.TransposedFactor());
  const Transposed lower(handle, queue, upper.view());
  Array<int> permutation(queue, factorized.permutation());
  Array<double> permuted(queue.device(), n);
  Array<double> halfway(queue.device(), n);
  TriangularSolve forward(handle, queue.device(), lower.view(), CUSPARSE_FILL_MODE_LOWER,
                          permuted.data(), halfway.data());
  TriangularSolve backward(handle, queue.device(), upper.view(), CUSPARSE_FILL_MODE_UPPER,
                           halfway.data(), permuted.data());
  cusparseSpVecDescr_t gathered = nullptr;
  OCCATOR_CHECK_PEER(cusparseCreateSpVec(&gathered, n, n, permutation.data(), permuted.data(),
                                         CUSPARSE_INDEX_32I, CUSPARSE_INDEX_BASE_ZERO, CUDA_R_64F));
  const Owned<cusparseSpVecDescr_t> owned_gathered(gathered, cusparseDestroySpVec);

  const auto solve = [&](const double* b, double* x, int /*num_columns*/) {
    OCCATOR_CHECK_PEER(cusparseGather(handle, Dense(b, n).get(), gathered));
    forward.Run();
    backward.Run();
    OCCATOR_CHECK_PEER(cusparseScatter(handle, gathered, Dense(x, n).get()));
  };
  const DirectTrials trials(system, queue, kPeerTolerance);
  race.Time({"cusparse", "solve1"}, trials.Solve<double>(solve, 1));
}

}  // namespace occator::benchmark
