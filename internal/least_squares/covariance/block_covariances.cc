#include "internal/least_squares/covariance/block_covariances.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "internal/base/parallel.h"
#include "internal/device/selection.h"
#include "internal/device/trace.h"
#include "internal/least_squares/covariance/column_covariances.h"
#include "internal/least_squares/evaluate/evaluator.h"
#include "internal/least_squares/evaluate/host_check.h"
#include "internal/least_squares/placement.h"
#include "internal/least_squares/solve.h"

namespace occator::internal {
namespace {

std::string NameOfCoordinate(const CovarianceSummary::Coordinate& it) {
  return Concat("coordinate ", it.coordinate, " of parameter array ", it.array, ", block ",
                it.block);
}

[[noreturn]] void FailForLackOfRank(const CovarianceSummary& summary) {
  const std::string first = NameOfCoordinate(summary.undetermined.front());
  if (summary.undetermined_jointly) {
    Fail(
        StatusCode::kNotPositiveDefinite,
        "there is no covariance: the residuals leave a direction free, or too nearly so for double "
        "precision, as a free gauge does. It moves ",
        first,
        ". Hold that, or add a prior. Each part of a pose graph needs one pose held, and a bundle "
        "adjustment one camera and, for the scale, one more coordinate of a translation or a "
        "point");
  }
  const int64_t others = SizeOf(summary.undetermined) - 1;
  Fail(StatusCode::kNotPositiveDefinite, "there is no covariance: the residuals do not determine ",
       first, others > 0 ? Concat(", nor ", others, " more that the summary lists") : "",
       ", even if all other blocks are known, as with a point that is seen from one place. Hold ",
       others > 0 ? "those coordinates" : "that coordinate", ", or add residuals");
}

[[noreturn]] void FailToLinearize(const DeviceProblem& problem, const Evaluator::Failure& failure) {
  if (failure.entry.batch >= 0) {
    throw EntryError(failure.entry,
                     "its residuals, their derivatives, its weight or its loss are not finite, or "
                     "its functor returned false");
  }
  Require(failure.block >= 0, "the cost overflows");
  int array = static_cast<int>(problem.arrays().size()) - 1;
  while (problem.arrays()[array].first_block > failure.block) --array;
  Fail(StatusCode::kInvalidInput, "parameter array ", array, ", block ",
       failure.block - problem.arrays()[array].first_block,
       ": the derivative of its manifold is not finite");
}

}  // namespace

struct BlockCovariances::State {
  State(const ProblemDescription& description, int id, const CovarianceOptions& options)
      : device(GetDevice(id), options.num_threads,
               ThreadsForKernels(description, options.num_threads), options.memory_limit),
        problem(description, device),
        runner(problem),
        tables(device) {}

  SolverDevice device;
  DeviceProblem problem;
  BatchRunner runner;
  Point point;
  Arena tables;
  JacobianLayout layout = {};
  std::optional<Evaluator> evaluator;
  // Nothing if there are no unknowns.
  std::optional<ColumnCovariances> columns;
};

BlockCovariances::BlockCovariances(const ProblemDescription& problem,
                                   const std::vector<int>& devices,
                                   const CovarianceOptions& options, double tolerance,
                                   CovarianceSummary& summary)
    : problem_(problem),
      summary_(summary),
      state_(std::make_unique<State>(problem, devices.front(), options)) {
  const ScopedTrace trace("covariance");
  State& s = *state_;
  s.problem.LoadIndices();
  s.point = s.problem.NewPoint();
  s.problem.LoadValues(s.point);
  s.problem.LoadMeasurements();
  if (!s.device.is_host()) CheckAgainstHost(s.problem, s.point, summary.warnings);
  s.layout = LayOutJacobian(s.problem, EliminationRule(), s.tables);
  summary.devices.assign(devices.begin(),
                         s.layout.num_kept > 0 ? devices.end() : devices.begin() + 1);
  s.evaluator.emplace(s.problem, s.runner, s.layout);
  if (s.layout.num_unknowns == 0) return;
  s.columns.emplace(s.device, s.layout);
  if (!s.evaluator->Linearize(s.point, /*new_point=*/true, s.columns->jacobian())) {
    FailToLinearize(s.problem, *s.evaluator->failure());
  }

  SparseCholeskyOptions factor;
  factor.devices = devices;
  factor.num_threads = options.num_threads;
  factor.factorizer = options.factorizer;
  const ColumnCovariances::Verdict verdict = s.columns->Invert(factor, tolerance);
  summary.peak_bytes = s.device.peak_bytes();
  summary.relative_error = verdict.relative_error;
  if (verdict.undetermined.empty()) return;
  summary.undetermined = CoordinatesOf(verdict.undetermined);
  summary.undetermined_jointly = verdict.jointly;
  FailForLackOfRank(summary);
}

BlockCovariances::~BlockCovariances() = default;

std::vector<int> BlockCovariances::BlockStarts() const {
  std::vector<int> starts(state_->problem.num_blocks());
  state_->device.queue().Copy(starts.data(), state_->layout.block_starts, SizeOf(starts));
  state_->device.queue().Synchronize();
  return starts;
}

std::vector<CovarianceSummary::Coordinate> BlockCovariances::CoordinatesOf(
    const std::vector<int>& unknowns) const {
  std::vector<char> is_listed(state_->layout.num_unknowns);
  for (const int unknown : unknowns) is_listed[unknown] = 1;
  const std::vector<int> starts = BlockStarts();
  auto start = starts.begin();
  std::vector<CovarianceSummary::Coordinate> coordinates;
  for (int a = 0; a < SizeOf(problem_.arrays); ++a) {
    const ParameterArray& array = problem_.arrays[a];
    for (int64_t block = 0; block < array.num_blocks(); ++block, ++start) {
      for (int j = 0; *start != JacobianLayout::kNotStored && j < array.tangent_size; ++j) {
        const int place = VariableCoordinate(array.held.empty() ? 0 : array.held[block], j);
        if (place >= 0 && is_listed[*start + place]) coordinates.push_back({a, block, j});
      }
    }
  }
  return coordinates;
}

void BlockCovariances::ReadMarginals(int index, bool ambient_space, double* out) {
  const ScopedTrace trace("read marginals");
  State& s = *state_;
  const ParameterArray& array = problem_.arrays[index];
  StoreMarginals kernel = s.columns ? s.columns->marginals() : StoreMarginals();
  kernel.block_starts = s.layout.block_starts + s.problem.arrays()[index].first_block;
  kernel.held = s.problem.arrays()[index].held;
  kernel.plus_jacobians = ambient_space ? s.evaluator->space().plus_jacobians(index) : nullptr;
  kernel.size = ambient_space ? array.size : array.tangent_size;
  kernel.tangent_size = array.tangent_size;
  const int64_t count = array.num_blocks() * kernel.size * kernel.size;
  if (count == 0) return;
  const int target = DeviceOf(out);
  Arena scratch(s.device);
  kernel.out = target == s.device.device().id() ? out : scratch.Allocate<double>(count);
  const Queue& queue = s.device.queue();
  ForEach(queue, array.num_blocks() * kernel.size, kernel);
  if (kernel.out != out && s.device.is_host()) {
    CopyAndWait(out, kernel.out, count * int64_t{sizeof(double)}, target, 1);
  } else if (kernel.out != out) {
    queue.Copy(out, kernel.out, count);
  }
  queue.Synchronize();
  summary_.peak_bytes = s.device.peak_bytes();
}

void BlockCovariances::ReadPairs(const std::vector<Pair>& pairs, int64_t num_values,
                                 double* values) {
  if (pairs.empty()) return;
  const std::vector<int>& offsets = state_->columns->column_offsets();
  std::vector<int> unknown_columns(offsets.back());
  for (int column = 0; column + 1 < SizeOf(offsets); ++column) {
    unknown_columns[offsets[column]] = column;
  }
  const std::vector<int> starts = BlockStarts();
  const auto column_of = [&](int64_t block) { return unknown_columns[starts[block]]; };
  std::vector<ColumnPair> stored;
  stored.reserve(pairs.size());
  for (const Pair& pair : pairs) {
    const int a = column_of(pair.a);
    const int b = column_of(pair.b);
    stored.push_back({std::min(a, b), std::max(a, b), pair.values});
  }
  state_->columns->ComputePairs(stored, num_values, values);

  std::vector<double> transposed;
  for (int64_t k = 0; k < SizeOf(pairs); ++k) {
    const auto [a, b, first] = stored[k];
    if (a == column_of(pairs[k].a)) continue;
    const int64_t height = offsets[a + 1] - offsets[a];
    const int64_t width = offsets[b + 1] - offsets[b];
    transposed.assign(values + first, values + first + height * width);
    for (int64_t i = 0; i < height; ++i) {
      for (int64_t j = 0; j < width; ++j)
        values[first + j * height + i] = transposed[i * width + j];
    }
  }
  summary_.peak_bytes = state_->device.peak_bytes();
}

double BlockCovariances::LargestColumnNorm() const { return state_->columns->LargestColumnNorm(); }

std::optional<CovarianceSummary::Coordinate> BlockCovariances::FindVarianceAbove(double limit) {
  const std::optional<int> unknown = state_->columns->FindVarianceAbove(limit);
  if (!unknown) return std::nullopt;
  return CoordinatesOf({*unknown}).front();
}

void WithCovariances(ProblemDescription& problem, LeastSquaresDriver& driver,
                     const CovarianceOptions& given, double tolerance, CovarianceSummary& summary,
                     const std::function<void(BlockCovariances&)>& read) {
  Require(given.memory_limit >= 0, "memory_limit is ", given.memory_limit,
          ", and must not be negative");
  CovarianceOptions options = given;
  options.num_threads = ResolveNumThreads(given.num_threads);
  DriverOptions request;
  request.devices = RequestedDevices(options.devices);
  request.num_threads = options.num_threads;
  request.stream = options.stream;
  request.model.solver.method = ReducedSolverOptions::kCholesky;
  std::vector<int> devices = driver.ChooseDevices(request, summary.warnings);
  // What a solve left on the device would not count against the limit.
  if (options.memory_limit != 0) driver.Forget();
  for (bool has_forgotten = options.memory_limit != 0;;) {
    try {
      summary.devices = devices;
      BlockCovariances covariances(problem, devices, options, tolerance, summary);
      return read(covariances);
    } catch (const Error& error) {
      const StatusCode code = error.status().code();
      const bool is_full = code == StatusCode::kOutOfMemory;
      if (!is_full && code != StatusCode::kDeviceFailure &&
          code != StatusCode::kDeviceUnavailable) {
        throw;
      }
      driver.Forget();
      if (is_full && !std::exchange(has_forgotten, true)) continue;
      if (!request.devices.empty() || devices.front() == kHost) throw;
      if (is_full && AddGpu(options.memory_limit, devices)) continue;
      if (!problem.runs_on_host()) throw;
      summary.warnings.push_back(Concat("the CPU computed the covariances after a failure on ",
                                        DeviceName(devices.front()), ": ",
                                        error.status().message()));
      devices = {kHost};
    }
  }
}

}  // namespace occator::internal
