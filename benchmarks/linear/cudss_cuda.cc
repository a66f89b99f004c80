#include <cudss.h>
#include <dlfcn.h>

#include <filesystem>
#include <limits>
#include <map>

#include "benchmarks/harness/peer_cuda.h"
#include "benchmarks/linear/batches.h"
#include "benchmarks/linear/benchmarks.h"
#include "benchmarks/linear/direct_trials.h"
#include "internal/device/shared_library.h"

namespace occator::benchmark {
namespace {

using internal::Array;
using internal::Concat;

// The benchmark is not linked to cuDSS, so that it also starts where the library is missing.
const internal::SharedLibrary& Library() {
  static const internal::SharedLibrary library(Concat("libcudss.so.", CUDSS_VERSION_MAJOR));
  return library;
}

// Looks each function up once, so that no time includes that.
#define OCCATOR_CUDSS(name)                                              \
  [] {                                                                   \
    static const auto function = OCCATOR_FIND_FUNCTION(Library(), name); \
    return function;                                                     \
  }()
#define OCCATOR_CALL_CUDSS(name, ...) CheckPeer(OCCATOR_CUDSS(name)(__VA_ARGS__), #name)

std::string ThreadingLayerPath() {
  Dl_info library;
  dladdr(reinterpret_cast<void*>(OCCATOR_CUDSS(cudssCreate)), &library);
  return std::filesystem::path(library.dli_fname)
      .replace_filename(Concat("libcudss_mtlayer_gomp.so.", CUDSS_VERSION_MAJOR));
}

// Serves cuDSS's allocations faster than its default does, and counts them.
class MemoryPool {
 public:
  explicit MemoryPool(int device) {
    cudaMemPoolProps properties{};
    properties.allocType = cudaMemAllocationTypePinned;
    properties.location = {cudaMemLocationTypeDevice, device};
    cudaMemPool_t pool = nullptr;
    OCCATOR_CHECK_PEER(cudaMemPoolCreate(&pool, &properties));
    pool_.reset(pool, cudaMemPoolDestroy);
    uint64_t keep = std::numeric_limits<uint64_t>::max();
    OCCATOR_CHECK_PEER(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &keep));
  }

  cudssDeviceMemHandler_t handler() const {
    return {pool_.get(),
            [](void* pool, void** memory, size_t bytes, cudaStream_t stream) -> int {
              return cudaMallocFromPoolAsync(memory, bytes, static_cast<cudaMemPool_t>(pool),
                                             stream);
            },
            [](void* /*pool*/, void* memory, size_t /*bytes*/, cudaStream_t stream) -> int {
              return cudaFreeAsync(memory, stream);
            },
            "pool"};
  }

  double Bytes(cudaMemPoolAttr attribute) const {
    uint64_t bytes = 0;
    OCCATOR_CHECK_PEER(cudaMemPoolGetAttribute(pool_.get(), attribute, &bytes));
    return static_cast<double>(bytes);
  }

 private:
  Owned<cudaMemPool_t> pool_;
};

Owned<cudssMatrix_t> Sparse(const CsrView& lower) {
  cudssMatrix_t matrix = nullptr;
  OCCATOR_CALL_CUDSS(cudssMatrixCreateCsr, &matrix, lower.num_rows, lower.num_rows,
                     lower.num_entries, lower.offsets, nullptr, lower.columns, lower.values,
                     CUDA_R_32I, CUDA_R_32I, CUDA_R_64F, CUDSS_MTYPE_SPD, CUDSS_MVIEW_LOWER,
                     CUDSS_BASE_ZERO);
  return {matrix, OCCATOR_CUDSS(cudssMatrixDestroy)};
}

Owned<cudssMatrix_t> Dense(const double* values, int num_rows, int num_columns) {
  cudssMatrix_t matrix = nullptr;
  OCCATOR_CALL_CUDSS(cudssMatrixCreateDn, &matrix, num_rows, num_columns, num_rows, values,
                     CUDA_R_64F, CUDSS_LAYOUT_COL_MAJOR);
  return {matrix, OCCATOR_CUDSS(cudssMatrixDestroy)};
}

class CudssSolver : public DeviceSolver {
 public:
  // The two views are of one matrix, on the GPU and on the host. In a uniform batch, the values and
  // the vectors of the other members follow those of the first.
  CudssSolver(const internal::Queue& queue, const CsrView& lower, const CsrView& host_lower,
              int num_members = 1)
      : queue_(queue),
        num_rows_(lower.num_rows),
        pool_(queue.device().id()),
        matrix_(Sparse(lower)),
        host_matrix_(Sparse(host_lower)),
        b_(queue.device(), int64_t{num_members} * num_rows_),
        x_(queue.device(), b_.size()),
        dense_b_(Dense(b_.data(), num_rows_, 1)),
        dense_x_(Dense(x_.data(), num_rows_, 1)) {
    cudssHandle_t handle = nullptr;
    OCCATOR_CALL_CUDSS(cudssCreate, &handle);
    handle_.reset(handle, OCCATOR_CUDSS(cudssDestroy));
    OCCATOR_CALL_CUDSS(cudssSetStream, handle, queue.stream());
    OCCATOR_CALL_CUDSS(cudssSetThreadingLayer, handle, ThreadingLayerPath().c_str());
    const cudssDeviceMemHandler_t handler = pool_.handler();
    OCCATOR_CALL_CUDSS(cudssSetDeviceMemHandler, handle, &handler);

    cudssConfig_t config = nullptr;
    OCCATOR_CALL_CUDSS(cudssConfigCreate, &config);
    config_.reset(config, OCCATOR_CUDSS(cudssConfigDestroy));
    // A positive definite matrix needs none of these.
    Configure(CUDSS_CONFIG_MATCHING_ALG, CUDSS_MATCHING_ALG_NONE);
    Configure(CUDSS_CONFIG_PIVOT_TYPE, CUDSS_PIVOT_NONE);
    Configure(CUDSS_CONFIG_IR_N_STEPS, 0);
    if (num_members > 1) Configure(CUDSS_CONFIG_UBATCH_SIZE, num_members);
    CudssSolver::Reset();
  }

  void Reset() override {
    queue_.Synchronize();
    data_.reset();
    cudssData_t data = nullptr;
    OCCATOR_CALL_CUDSS(cudssDataCreate, handle_.get(), &data);
    data_.reset(data, [handle = handle_](cudssData_t owned) {
      OCCATOR_CUDSS(cudssDataDestroy)(handle.get(), owned);
    });
  }
  void Analyze() override { Execute(CUDSS_PHASE_ANALYSIS, matrix_, dense_b_, dense_x_); }
  void Factorize() override { Execute(CUDSS_PHASE_FACTORIZATION, matrix_, dense_b_, dense_x_); }
  void Solve(const double* b, double* x, int num_columns) override {
    // The warm-up makes the descriptors, so that no time includes that.
    auto& [dense_b, dense_x] = vectors_by_width_[num_columns];
    if (!dense_b) {
      dense_b = Dense(b, num_rows_, num_columns);
      dense_x = Dense(x, num_rows_, num_columns);
    }
    OCCATOR_CALL_CUDSS(cudssMatrixSetValues, dense_b.get(), b);
    OCCATOR_CALL_CUDSS(cudssMatrixSetValues, dense_x.get(), x);
    Execute(CUDSS_PHASE_SOLVE, matrix_, dense_b, dense_x);
  }
  void SolveFromHost(const double* b, double* x) override {
    queue_.Copy(b_.data(), b, num_rows_);
    for (const int phase : {CUDSS_PHASE_ANALYSIS, CUDSS_PHASE_FACTORIZATION, CUDSS_PHASE_SOLVE}) {
      Execute(phase, host_matrix_, dense_b_, dense_x_);
    }
    queue_.Copy(x, x_.data(), num_rows_);
  }

  const MemoryPool& pool() const { return pool_; }
  double FactorNonzeros() const {
    int64_t count = 0;
    size_t written = 0;
    OCCATOR_CALL_CUDSS(cudssDataGet, handle_.get(), data_.get(), CUDSS_DATA_LU_NNZ, &count,
                       sizeof(count), &written);
    return static_cast<double>(count);
  }

 private:
  template <typename Value>
  void Configure(cudssConfigParam_t parameter, Value value) {
    OCCATOR_CALL_CUDSS(cudssConfigSet, config_.get(), parameter, &value, sizeof(value));
  }

  void Execute(int phase, const Owned<cudssMatrix_t>& matrix, const Owned<cudssMatrix_t>& b,
               const Owned<cudssMatrix_t>& x) {
    OCCATOR_CALL_CUDSS(cudssExecute, handle_.get(), phase, config_.get(), data_.get(), matrix.get(),
                       x.get(), b.get());
  }

  internal::Queue queue_;
  int num_rows_;
  MemoryPool pool_;
  Owned<cudssMatrix_t> matrix_;
  Owned<cudssMatrix_t> host_matrix_;
  Array<double> b_;
  Array<double> x_;
  Owned<cudssMatrix_t> dense_b_;
  Owned<cudssMatrix_t> dense_x_;
  std::map<int, std::pair<Owned<cudssMatrix_t>, Owned<cudssMatrix_t>>> vectors_by_width_;
  Owned<cudssHandle_t> handle_;
  Owned<cudssConfig_t> config_;
  Owned<cudssData_t> data_;
};

}  // namespace

std::string LoadCudss() {
  std::string version;
  for (const libraryPropertyType part : {MAJOR_VERSION, MINOR_VERSION, PATCH_LEVEL}) {
    int number = 0;
    OCCATOR_CALL_CUDSS(cudssGetProperty, part, &number);
    version += Concat(version.empty() ? "" : ".", number);
  }
  return version;
}

void BenchmarkCudss(Benchmark& benchmark, const LinearSystem& system) {
  if (!benchmark.WantsAny("cudss", DirectTrials::Measures("")) &&
      !benchmark.Wants({"cudss", "size"}))
    return;
  const DeviceCsr lower(benchmark.queue(), system.lower());
  CudssSolver solver(benchmark.queue(), lower.view(), system.lower().view());
  const DirectTrials trials(system, benchmark.queue(), kPeerTolerance);
  trials.TimeAll(benchmark, "cudss", "", solver, [&] {
    trials.RecordForwardErrors(benchmark, "cudss", solver);
    if (!benchmark.Wants({"cudss", "size"})) return;
    benchmark.Figure({"cudss", "factor_nonzeros"}, solver.FactorNonzeros());
    benchmark.Figure({"cudss", "solve_bytes"}, solver.pool().Bytes(cudaMemPoolAttrUsedMemCurrent));
    benchmark.Figure({"cudss", "peak_bytes"}, solver.pool().Bytes(cudaMemPoolAttrUsedMemHigh));
    benchmark.results().AddRatio({"cudss", "peak_bytes"}, {"occator", "factor_bytes"});
  });
}

void BenchmarkCudss(Benchmark& benchmark, const BatchOfSystems& batch) {
  if (!benchmark.WantsAny("cudss", BatchOfSystems::Measures(""))) return;
  const DeviceCsr lower(benchmark.queue(), batch.lower);
  CsrView one = lower.view();
  one.num_entries /= batch.num_members();
  CudssSolver solver(benchmark.queue(), one, batch.lower.view(), batch.num_members());
  batch.Time(benchmark, benchmark.queue(), "cudss", "", solver, kPeerTolerance);
}

}  // namespace occator::benchmark
