#include "internal/least_squares/linear/solver_choice.h"

#include <algorithm>
#include <vector>

#include "internal/base/communicator.h"
#include "internal/least_squares/linear/envelope_kernel.h"

namespace occator::internal {
namespace {

struct Envelope {
  double entries = 0;
  double flops = 0;
};

Envelope FindEnvelopeOf(SolverDevice& device, const JacobianLayout& layout) {
  Arena arena(device);
  auto* reach = arena.AllocateZeros<AtomicWord>(layout.num_kept);
  ForEach(device.queue(), layout.num_groups + layout.f.num_rows - layout.num_grouped_rows,
          FindEnvelope{layout, reach});
  std::vector<AtomicWord> reaches(layout.num_kept);
  device.queue().Copy(reaches.data(), reach, layout.num_kept);
  device.queue().Synchronize();
  Communicator* ranks = device.ranks();
  if (ranks != nullptr) {
    const auto end = reaches.begin() + layout.num_replicated;
    const std::vector<int> own(reaches.begin(), end);
    std::fill(reaches.begin(), end, 0);
    for (const std::vector<int>& part : ranks->Gather(own, /*root=*/0)) {
      for (size_t c = 0; c < part.size(); ++c)
        reaches[c] = std::max<AtomicWord>(reaches[c], part[c]);
    }
  }
  const double width = static_cast<double>(layout.totals.num_reduced_unknowns) /
                       static_cast<double>(layout.totals.num_kept);
  Envelope envelope;
  for (const AtomicWord count : reaches) {
    const auto length = static_cast<double>(count);
    envelope.entries += width * length;
    envelope.flops += width * length * length;
  }
  if (ranks != nullptr) envelope = {ranks->Sum(envelope.entries), ranks->Sum(envelope.flops)};
  return envelope;
}

}  // namespace

SolverChoice::SolverChoice(SolverDevice& device, const JacobianLayout& layout)
    // A data-centre GPU, and one core of a CPU.
    : rates_(device.OnAnyRank(device.is_host())
                 ? Rates{2, 1e-3, 20, 1.5e-4, 3e-3, 5e-5, 100, 3e-2, 4e-2}
                 : Rates{45, 7e-6, 500, 1.6e-6, 2e-5, 1.2e-7, 1000, 6e-3, 3e-4}) {
  // Without elimination there is no cheap product to iterate with, as in a pose graph.
  const LayoutTotals& totals = layout.totals;
  starts_with_cholesky_ = totals.num_groups == 0;
  if (starts_with_cholesky_) return;
  const auto size = static_cast<double>(totals.num_reduced_unknowns);
  const double width = size / static_cast<double>(totals.num_kept);
  const double group_width =
      (static_cast<double>(totals.num_unknowns) - size) / static_cast<double>(totals.num_groups);
  const Envelope envelope = FindEnvelopeOf(device, layout);
  const double entries =
      std::min(envelope.entries,
               (totals.num_pairs + static_cast<double>(totals.num_kept_cells)) * width * width);
  iteration_ = rates_.iteration_overhead +
               rates_.per_jacobian_value * static_cast<double>(totals.num_values);
  assembly_ = rates_.per_product * totals.num_pairs * width * width * group_width;
  analysis_ = rates_.analysis_overhead + rates_.per_analyzed_entry * entries +
              rates_.per_listed_pair * totals.num_pairs;
  // The envelope of a matrix in a poor order is far larger than its factor, so the best case counts
  // only a part of it.
  constexpr double kLeastPart = 0.25;
  least_step_ = StepWork(kLeastPart * entries, kLeastPart * kLeastPart * entries * entries / size);
  most_step_ = StepWork(entries, envelope.flops);
  // In iterations: those of a usual step, and of a usual run.
  constexpr double kUsualStep = 20;
  constexpr double kUsualRun = 100;
  starts_with_cholesky_ =
      most_step_ <= kUsualStep * iteration_ && analysis_ <= kUsualRun * iteration_;
}

double SolverChoice::StepWork(double entries, double flops) const {
  return rates_.step_overhead + assembly_ + rates_.per_entry * entries + rates_.per_flop * flops;
}

void SolverChoice::StartRun() {
  step_.reset();
  excluded_ = last_was_cut_short_ = false;
  num_steps_ = 0;
  last_step_ = possible_savings_ = 0;
}

// The more inexact steps a run has needed, the less each gains, so the more of them an exact step
// replaces. A step that was cut short gains even less.
double SolverChoice::WorthOfExactStep() const {
  constexpr double kUsualSteps = 5;
  constexpr double kWorthOverCutStep = 10;
  return std::max(1.0, num_steps_ / kUsualSteps) * (last_was_cut_short_ ? kWorthOverCutStep : 1);
}

void SolverChoice::Count(int iterations, bool cut_short) {
  ++num_steps_;
  last_step_ = iterations * iteration_;
  last_was_cut_short_ = cut_short;
  possible_savings_ += std::max(0.0, WorthOfExactStep() * last_step_ - least_step_);
}

bool SolverChoice::WantsAnalysis() const {
  return !excluded_ && !step_ && possible_savings_ >= analysis_;
}

bool SolverChoice::PrefersCholesky() const {
  if (excluded_) return false;
  return starts_with_cholesky_ || (step_ && *step_ <= WorthOfExactStep() * last_step_);
}

int SolverChoice::max_iterations() const {
  constexpr double kFewest = 50;
  constexpr double kMost = 500;
  if (excluded_) return kMost;
  const double exact = step_ ? *step_ : analysis_ + most_step_;
  return static_cast<int>(std::clamp(exact / iteration_, kFewest, kMost));
}

}  // namespace occator::internal
