#include "internal/least_squares/linear/cholesky_solver.h"

#include <algorithm>
#include <array>
#include <map>
#include <utility>

#include "internal/base/communicator.h"
#include "internal/base/error.h"
#include "internal/device/trace.h"

namespace occator::internal {
namespace {

// Asking how much is free takes as long as solving a small problem.
bool FitsTheHost(int64_t bytes) {
  constexpr int64_t kLittle = 16 << 20;
  return bytes <= kLittle || bytes <= GetDevice(kHost).FreeBytes();
}

bool IsWorthDistributing(const JacobianLayout& layout, Factorizer factorizer) {
  // One core factorizes a dense matrix of this size in the time of a few exchanges of it.
  constexpr int64_t kFewUnknowns = 1000;
  return layout.totals.num_reduced_unknowns > kFewUnknowns &&
         (factorizer == Factorizer::kAuto || factorizer == Factorizer::kMultifrontal);
}

}  // namespace

CholeskySolver::CholeskySolver(SolverDevice& device, const JacobianLayout& layout,
                               SparseCholeskyOptions options, bool in_process)
    : device_(device),
      size_(layout.num_reduced_unknowns),
      in_process_(in_process),
      is_distributed_(device.ranks() != nullptr && !in_process &&
                      IsWorthDistributing(layout, options.factorizer)),
      is_limited_(device.OnAnyRank(device.remaining_bytes() != 0)),
      options_(std::move(options)),
      matrix_(device, layout),
      holds_factor_(is_distributed_ || device.counts_replicated()) {
  if (device.ranks() != nullptr) {
    summed_.emplace(device, layout, matrix_.blocks(), /*on_first_rank=*/!is_distributed_,
                    options_.num_threads);
    CheckedInt(summed_->num_entries());
  }
  options_.check_factor = false;
  options_.block_sizes = triangle().BlockSizes();
  if (is_distributed_ || !holds_factor_ || !device.is_host() ||
      options_.factorizer != Factorizer::kAuto)
    return;
  TileEnvelope envelope(triangle().blocks());
  const int64_t values = envelope.num_values() + triangle().num_entries();
  if (envelope.IsBest() && FitsTheHost(values * int64_t{sizeof(double)})) {
    envelope_ = std::move(envelope);
  }
}

int64_t CholeskySolver::RoomForFactor() const {
  if (!in_process_ || !is_limited_) return device_.remaining_bytes();
  std::map<int64_t, int64_t> rooms;
  const std::array<int64_t, 2> own = {device_.device().id(), device_.remaining_bytes()};
  for (const auto& [id, room] : device_.ranks()->AllGather(own)) rooms[id] += room;
  int64_t least = rooms.begin()->second;
  for (const auto& [id, room] : rooms) least = std::min(least, room);
  return least;
}

template <typename T>
void CholeskySolver::AnalyzeSparse(Factor<T>& factor, int64_t room) {
  SparseCholeskyOptions options = options_;
  options.memory_limit = room;
  options.factorize_in_float =
      std::is_same_v<T, float> && options.factorizer != Factorizer::kCholmod;
  Buffer<int> rows;
  const SparsePatternView pattern = triangle().Pattern(rows, options_.num_threads);
  if (is_distributed_) {
    factor.on_ranks.emplace(*device_.ranks(), std::move(options)).Analyze(pattern);
  } else {
    factor.cholesky = SparseCholesky<T>(std::move(options));
    ThrowIfFailed(factor.cholesky.Analyze(pattern, device_.queue().stream()));
  }
  for (const SparseCholeskySummary::Share& share : factor.summary().shares) {
    factor.flops += share.factorization_flops;
  }
}

template <typename T>
void CholeskySolver::ReserveMemory(Factor<T>& factor) {
  // The shares of the factor are on the devices of the problem's, in the same order.
  std::vector<int64_t> bytes;
  for (const SparseCholeskySummary::Share& share : factor.summary().shares) {
    bytes.push_back(share.peak_bytes);
  }
  if (in_process_) device_.ranks()->Broadcast(bytes, /*root=*/0);
  const int own = in_process_ || is_distributed_ ? device_.ranks()->rank() : 0;
  if (own >= SizeOf(bytes)) return;
  const int64_t room = device_.remaining_bytes();
  factor.memory.Reserve(room == 0 ? bytes[own] : std::min(bytes[own], room));
}

template <typename T>
CholeskySolver::Factor<T>& CholeskySolver::Analyzed() {
  constexpr bool kInFloat = std::is_same_v<T, float>;
  auto& factor = std::get<std::optional<Factor<T>>>(factors_);
  if (factor) return *factor;
  const ScopedTrace trace("analyze");
  // Where memory is limited, the factor in the other precision makes room.
  if (is_limited_) std::get<kInFloat ? 0 : 1>(factors_).reset();
  factor.emplace(device_);
  try {
    if (kInFloat) rounded_ = factor->memory.template Allocate<float>(size_);
    const int64_t room = RoomForFactor();
    if (envelope_) {
      factor->in_envelope.emplace(*envelope_, factor->memory, options_.num_threads);
      factor->flops = envelope_->flops();
    } else if (holds_factor_) {
      AnalyzeSparse(*factor, room);
    }
    ReserveMemory(*factor);
    factor->flops = device_.MaxOverRanks(factor->flops);
  } catch (...) {
    factor.reset();
    throw;
  }
  return *factor;
}

double CholeskySolver::Analyze(bool in_float) {
  return in_float ? Analyzed<float>().flops : Analyzed<double>().flops;
}

bool CholeskySolver::Factorize(const NormalEquations& equations) {
  in_float_ = equations.jacobian().in_float;
  Status status;
  WithScalar(in_float_, [&](auto zero) {
    using T = decltype(zero);
    Factor<T>& factor = Analyzed<T>();
    Span<const T> values = matrix_.Assemble<T>(equations);
    if (summed_) values = summed_->AddUp(values);
    if (!holds_factor_) return;
    if (factor.on_ranks) {
      status = CatchAsStatus([&] { factor.on_ranks->Refactorize(values); });
    } else if (!factor.in_envelope) {
      status = factor.cholesky.Refactorize(values, device_.queue().stream());
    } else if (!factor.in_envelope->Factorize(values.data())) {
      status = {StatusCode::kNotPositiveDefinite, ""};
    }
  });
  // The only input that can be invalid is a value that overflowed.
  if (status.code() != StatusCode::kNotPositiveDefinite &&
      status.code() != StatusCode::kInvalidInput) {
    ThrowIfFailed(status);
  }
  return !device_.OnAnyRank(!status.ok());
}

template <typename T>
void CholeskySolver::SolveWhole(const Queue& queue, const T* b, T* x) {
  Factor<T>& factor = Analyzed<T>();
  if (factor.in_envelope) return factor.in_envelope->Solve(b, x);
  const int size = triangle().num_unknowns();
  if (factor.on_ranks) {
    const Span<const T> given(b, device_.ranks()->rank() == 0 ? size : 0);
    return factor.on_ranks->Solve(given, Span<T>(x, size));
  }
  ThrowIfFailed(factor.cholesky.Solve(Span<const T>(b, size), Span<T>(x, size), queue.stream()));
}

template <typename T>
void CholeskySolver::SolveIn(const Queue& queue, const T* b, T* x) {
  if (!summed_) return SolveWhole(queue, b, x);
  const Span<T> whole = summed_->GatherVector(b);
  if (holds_factor_) SolveWhole(queue, whole.data(), whole.data());
  if (!is_distributed_)
    device_.ranks()->BroadcastBytes(whole.data(), whole.size() * sizeof(T), /*root=*/0);
  summed_->TakeOwnPart(whole.data(), x);
}

void CholeskySolver::Solve(const Queue& queue, const double* b, double* x) {
  if (!in_float_) return SolveIn(queue, b, x);
  ForEach(queue, size_, ScaleAndConvert<double, float>{1, b, rounded_});
  SolveIn(queue, rounded_, rounded_);
  ForEach(queue, size_, ScaleAndConvert<float, double>{1, rounded_, x});
}

}  // namespace occator::internal
