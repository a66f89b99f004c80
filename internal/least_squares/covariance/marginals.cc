#include "internal/least_squares/covariance/marginals.h"

#include <memory>
#include <utility>

#include "internal/least_squares/covariance/block_covariances.h"
#include "internal/least_squares/solve.h"

namespace occator::internal {
namespace {

// Takes the losses out of a problem for as long as it lives.
class ScopedNoLosses {
 public:
  ScopedNoLosses(ProblemDescription& problem, bool active)
      : problem_(problem), losses_(active ? problem.batches.size() : 0) {
    Swap();
  }
  ScopedNoLosses(const ScopedNoLosses&) = delete;
  ScopedNoLosses& operator=(const ScopedNoLosses&) = delete;
  ~ScopedNoLosses() { Swap(); }

 private:
  void Swap() {
    for (size_t b = 0; b < losses_.size(); ++b) losses_[b].swap(problem_.batches[b].loss);
  }

  ProblemDescription& problem_;
  std::vector<std::shared_ptr<const Loss>> losses_;
};

void RequireRoom(const ProblemDescription& problem, const CovarianceOutput& output,
                 bool ambient_space) {
  const int index = output.array.index;
  Require(index >= 0 && index < SizeOf(problem.arrays), "the problem has no parameter array ",
          index);
  const ParameterArray& array = problem.arrays[index];
  const int side = ambient_space ? array.size : array.tangent_size;
  const int64_t count = array.num_blocks() * side * side;
  Require(output.values.size() == count && (count == 0 || output.values.data() != nullptr),
          "parameter array ", index, " has ", array.num_blocks(), " covariances of ", side, " by ",
          side, ", and the array for them has room for ", output.values.size(), " numbers");
}

}  // namespace

void ComputeMarginals(ProblemDescription& problem, LeastSquaresDriver& driver,
                      const std::vector<CovarianceOutput>& outputs,
                      const CovarianceOptions& options, CovarianceSummary& summary) {
  // Four digits of each variance. With fewer, the rank is in doubt too.
  constexpr double kTolerance = 1e-4;
  for (const CovarianceOutput& output : outputs) {
    RequireRoom(problem, output, options.ambient_space);
  }
  if (problem.num_rows() == 0) {
    Fail(StatusCode::kNotPositiveDefinite, "there is no covariance: the problem has no residuals");
  }
  const ScopedNoLosses no_losses(problem, !options.apply_loss);
  WithCovariances(problem, driver, options, kTolerance, summary, [&](BlockCovariances& result) {
    const int first = summary.devices.front();
    for (const CovarianceOutput& output : outputs) {
      const int target = output.values.empty() ? kHost : DeviceOf(output.values.data());
      if (target == kHost) continue;
      Require(first == kHost || target == first,
              "the array for the covariances of parameter array ", output.array.index, " is on ",
              DeviceName(target), ", and the problem on ", DeviceName(first));
      Queue(GetDevice(target), options.stream, 1).Synchronize();
    }
    for (const CovarianceOutput& output : outputs) {
      result.ReadMarginals(output.array.index, options.ambient_space, output.values.data());
    }
  });
}

}  // namespace occator::internal
