#include "internal/cholesky/cholmod/blas.h"

#include <condition_variable>
#include <cstdint>
#include <mutex>

// Declared here because the system's cblas.h may belong to another BLAS.
// NOLINTBEGIN(readability-identifier-naming)
extern "C" {
int openblas_get_num_threads();
int openblas_get_parallel();
void openblas_set_num_threads(int num_threads);
void dtrsm_(const char* side, const char* triangle, const char* transpose, const char* diagonal,
            const int* m, const int* n, const double* alpha, const double* a, const int* lda,
            double* b, const int* ldb);
}
// NOLINTEND(readability-identifier-naming)

namespace occator::internal {
namespace {

// Admits callers in the order of their arrival, so that none waits for ever.
class ThreadCountGate {
 public:
  void Enter(int num_threads) {
    std::unique_lock lock(mutex_);
    const uint64_t ticket = next_ticket_++;
    changed_.wait(lock,
                  [&] { return ticket == admitted_ && (inside_ == 0 || count_ == num_threads); });
    if (inside_++ == 0) {
      programs_count_ = openblas_get_num_threads();
      count_ = num_threads;
      if (count_ != programs_count_) openblas_set_num_threads(count_);
    }
    ++admitted_;
    changed_.notify_all();
  }

  void Leave() {
    const std::lock_guard lock(mutex_);
    if (--inside_ > 0) return;
    if (count_ != programs_count_) openblas_set_num_threads(programs_count_);
    changed_.notify_all();
  }

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  uint64_t next_ticket_ = 0;
  uint64_t admitted_ = 0;
  int inside_ = 0;
  int count_ = 0;
  int programs_count_ = 0;
};

ThreadCountGate& Gate() {
  static auto* const gate = new ThreadCountGate;
  return *gate;
}

bool BlasUsesOpenMp() {
  constexpr int kBuiltOnOpenMp = 2;
  return openblas_get_parallel() == kBuiltOnOpenMp;
}

}  // namespace

ScopedBlasThreads::ScopedBlasThreads(int num_threads) {
  // An OpenBLAS built on OpenMP shares its threads with CHOLMOD's loops, which take four, and it
  // hangs if it gets fewer than it asked for.
  constexpr int kCholmodsThreads = 4;
  const bool shares_threads = BlasUsesOpenMp();
  if (shares_threads && (num_threads < kCholmodsThreads || IsInInnermostOpenMpRegion()))
    num_threads = 1;
  openmp_.emplace(shares_threads ? num_threads : 1);
  Gate().Enter(num_threads);
}

ScopedBlasThreads::~ScopedBlasThreads() { Gate().Leave(); }

void SolveTriangularFromRight(int rows, int columns, const double* lower, int lower_stride,
                              double* x, int x_stride) {
  // Every call of OpenBLAS takes a lock that all threads share.
  constexpr int64_t kWorthACall = 8192;
  if (int64_t{rows} * columns * columns >= kWorthACall) {
    const double one = 1;
    const ScopedOpenMpThreads serial(1);
    dtrsm_("R", "L", "N", "N", &rows, &columns, &one, lower, &lower_stride, x, &x_stride);
    return;
  }
  for (int64_t j = columns - 1; j >= 0; --j) {
    const double* factors = lower + j * lower_stride;
    double* column = x + j * x_stride;
    for (int64_t k = j + 1; k < columns; ++k) {
      for (int i = 0; i < rows; ++i) column[i] -= x[k * x_stride + i] * factors[k];
    }
    const double reciprocal = 1 / factors[j];
    for (int i = 0; i < rows; ++i) column[i] *= reciprocal;
  }
}

}  // namespace occator::internal
