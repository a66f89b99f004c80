#include "internal/cholesky/cholmod/blas.h"

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <mutex>

#include "internal/base/cores.h"
#include "internal/base/error.h"
#include "internal/base/fork.h"
#include "internal/base/host_memory.h"
#include "internal/cholesky/cholmod/blas_gate.h"
#include "internal/cholesky/cholmod/openblas.h"

namespace occator::internal {
namespace {

// The values of openblas_get_parallel.
enum BlasBuild { kSerialBlas, kPthreadsBlas, kOpenMpBlas };

// Each thread inside OpenBLAS takes a buffer of up to 128 MiB, and tries for ever if it gets none.
// The rest is for the thread's stack.
constexpr int64_t kBytesPerBlasThread = int64_t{136} << 20;

// Whether the scope that is inside the gate may make only one call at a time. Such a scope is
// alone.
std::atomic<bool> blas_calls_take_turns = false;
std::mutex blas_turn;

// OpenBLAS hangs, and OpenMP ends the process, if a thread that it needs does not start.
bool CanBlasHaveThreads(int num_threads) {
  // OpenBLAS's threads last as long as the process, and OpenMP's as long as their caller.
  static std::atomic<int> of_process = 1;
  thread_local std::atomic<int> of_caller = 1;
  const bool on_openmp = openblas_get_parallel() == kOpenMpBlas;
  std::atomic<int>& started = on_openmp ? of_caller : of_process;
  const int missing =
      num_threads - std::max<int>(started, on_openmp ? 1 : openblas_get_num_threads());
  // Twice as many, since a thread counts against a limit for a moment after it has been joined.
  if (missing > 0 && !CanStartThreads(2 * missing)) return false;
  if (started < num_threads) started = num_threads;
  return true;
}

// An OpenBLAS built on OpenMP shares its threads with CHOLMOD's loops, which take four. It hangs if
// it gets fewer than it asked for, and in the child of a fork.
bool CanOpenMpBlasUse(int num_threads) {
  constexpr int kCholmodsThreads = 4;
  return num_threads >= kCholmodsThreads && !IsInInnermostOpenMpRegion() && CountForks() == 0;
}

// Has OpenBLAS take the buffer that it then keeps, while a shortage can still be reported.
void TakeFirstBlasBuffer(const MemoryLeft& left) {
  static std::atomic<bool> is_taken = false;
  if (is_taken) return;
  if (left.bytes < kBytesPerBlasThread) {
    Fail(StatusCode::kOutOfMemory, "OpenBLAS needs ", FormatBytes(kBytesPerBlasThread),
         " and the host has ", FormatBytes(left.bytes), " free", left.under_limit);
  }
  const int size = 1;
  const double one = 1;
  double x = 1;
  dtrsm_("R", "L", "N", "N", &size, &size, &one, &one, &size, &x, &size);
  is_taken = true;
}

}  // namespace

ScopedBlasThreads::ScopedBlasThreads(int num_threads) {
  const int build = openblas_get_parallel();
  const MemoryLeft left = AddressSpaceLeft();
  // Buffers may take a quarter of what a limit leaves. A serial OpenBLAS is not thread-safe.
  const bool is_short = !left.under_limit.empty() &&
                        left.bytes / 4 / kBytesPerBlasThread < std::max(num_threads, CountCores());
  const bool alone = is_short || build == kSerialBlas;
  if (alone || (build == kOpenMpBlas && !CanOpenMpBlasUse(num_threads)) ||
      !CanBlasHaveThreads(num_threads)) {
    num_threads = 1;
  }
  openmp_.emplace(build == kOpenMpBlas ? num_threads : 1);
  EnterBlasGate(num_threads, alone);
  blas_calls_take_turns = alone;
  try {
    TakeFirstBlasBuffer(left);
  } catch (...) {
    LeaveBlasGate();
    throw;
  }
}

ScopedBlasThreads::~ScopedBlasThreads() { LeaveBlasGate(); }

void SolveTriangularFromRight(int rows, int columns, const double* lower, int lower_stride,
                              double* x, int x_stride) {
  // Every call of OpenBLAS takes a lock that all threads share.
  constexpr int64_t kWorthACall = 8192;
  if (int64_t{rows} * columns * columns >= kWorthACall) {
    const double one = 1;
    const ScopedOpenMpThreads serial(1);
    std::unique_lock turn(blas_turn, std::defer_lock);
    if (blas_calls_take_turns) turn.lock();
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
