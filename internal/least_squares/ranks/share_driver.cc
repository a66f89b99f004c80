#include "internal/least_squares/ranks/share_driver.h"

#include <algorithm>
#include <utility>

#include "internal/least_squares/problem/together.h"

namespace occator::internal {
namespace {

bool HaveSameShapes(const ProblemDescription& a, const ProblemDescription& b) {
  return a.arrays.size() == b.arrays.size() &&
         std::equal(a.batches.begin(), a.batches.end(), b.batches.begin(), b.batches.end(),
                    [](const Batch& x, const Batch& y) {
                      return x.shape.num_entries == y.shape.num_entries &&
                             x.shape.runs_on_gpu == y.shape.runs_on_gpu &&
                             x.shape.runs_on_host == y.shape.runs_on_host &&
                             x.arguments.front().array == y.arguments.front().array;
                    });
}

}  // namespace

void ShareDriver::Solve(ProblemDescription share, DriverOptions options, DriverReport& report) {
  const int64_t sent_before = ranks_.bytes_sent();
  const size_t num_batches = share.batches.size();
  SolverSummary::Share own = {options.devices.front(), share.num_residuals()};
  padding_.AddTo(ranks_, share);
  if (!HaveSameShapes(share, problem_)) driver_.Forget();
  problem_ = std::move(share);

  options.ranks = &ranks_;
  options.minimizer.observe = [&, observe = std::move(options.minimizer.observe)](
                                  const IterationSummary& iteration, const auto& best) {
    const CallbackResult verdict =
        ranks_.Max(observe ? observe(iteration, best) : CallbackResult::kContinue);
    if (iteration.iteration == 0) own.setup_bytes_sent = ranks_.bytes_sent() - sent_before;
    return verdict;
  };
  Together(&ranks_, [&] { driver_.Solve(options, report); });

  report.batch_devices.resize(num_batches);
  report.num_unknowns -= padding_.num_unknowns();
  report.num_reduced_unknowns -= padding_.num_unknowns();
  own.num_eliminated_blocks = report.num_eliminated_blocks;
  own.peak_bytes = report.peak_bytes;
  own.bytes_sent = ranks_.bytes_sent() - sent_before;
  report.shares = ranks_.AllGather(own);
}

}  // namespace occator::internal
