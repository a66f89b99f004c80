#include "internal/least_squares/linear_model.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "internal/base/error.h"
#include "internal/base/integers.h"
#include "internal/base/stopwatch.h"
#include "internal/device/selection.h"
#include "internal/device/trace.h"
#include "internal/least_squares/evaluator.h"
#include "internal/least_squares/vectors.h"
#include "internal/primitives/reduce.h"

namespace occator::internal {
namespace {

class CountedCall {
 public:
  CountedCall(CallTimes& times, const char* name) : times_(times), trace_(name) { ++times.count; }
  ~CountedCall() { times_.seconds += stopwatch_.seconds(); }

 private:
  CallTimes& times_;
  ScopedTrace trace_;
  Stopwatch stopwatch_;
};

// docs/ceres.md states this rule.
bool WorthAGpu(const JacobianLayout& layout, const ReducedSolverOptions& solver) {
  constexpr int64_t kManyJacobianValues = 500'000;
  constexpr int kManyFactorizedUnknowns = 8'000;
  // One GPU thread inverts a diagonal block, or walks a block of E.
  constexpr int kWidestBlock = 64;
  constexpr int kTallestBlock = 100'000;
  // One warp forms the product of two cells, and each of its threads walks all their rows.
  constexpr int kWidestCell = 256;
  constexpr int kTallestMeanCell = 4096;
  if (layout.num_residuals() / layout.num_rows() > kTallestMeanCell) return false;
  const bool factorizes = solver.method == ReducedSolverOptions::kCholesky;
  for (int column = 0; column < layout.num_columns(); ++column) {
    const bool inverted = !factorizes || column >= layout.num_kept;
    if (layout.width(column) > (inverted ? kWidestBlock : kWidestCell)) return false;
  }
  for (int group = 0; group < layout.num_eliminated(); ++group) {
    if (layout.group_rows[group + 1] - layout.group_rows[group] > kTallestBlock) return false;
  }
  return layout.num_values() >= kManyJacobianValues ||
         (factorizes && layout.num_reduced_unknowns() >= kManyFactorizedUnknowns);
}

// For a job that is too large for the first of `devices`. False if no other GPU would help.
bool AddGpu(int64_t memory_limit, std::vector<int>& devices) {
  const int64_t room = memory_limit > 0 ? memory_limit : GetDevice(devices[0]).FreeBytes();
  for (int id = devices.size() == 1 ? 0 : devices.back() + 1; id < NumGpus(); ++id) {
    if (id == devices[0] || !IsWorthAdding(id, room)) continue;
    devices.push_back(id);
    return true;
  }
  return false;
}

// Threads wait for each other after every kernel, which on a busy machine takes far longer than the
// kernels of a small problem do.
int ThreadsForKernels(const JacobianLayout& layout, int num_threads) {
  constexpr int64_t kValuesWorthThreads = 64'000;
  return layout.num_values() >= kValuesWorthThreads ? num_threads : 1;
}

JacobianValues AllocateJacobian(Workspace& workspace, const JacobianLayout& layout) {
  return {workspace.Allocate<double>(layout.num_residuals()),
          workspace.Allocate<double>(layout.f.num_values()),
          workspace.Allocate<double>(layout.e_values.back())};
}

}  // namespace

// All that is on one device.
struct LinearModel::Resident {
  Resident(const JacobianLayout& layout, const LinearModelOptions& options,
           const std::vector<int>& devices, const Vector& squared_scales)
      : workspace(GetDevice(devices.front()), ThreadsForKernels(layout, options.num_threads),
                  options.memory_limit),
        evaluator(layout, workspace, options.num_threads),
        trial(AllocateJacobian(workspace, layout)),
        accepted(options.separate_trials ? AllocateJacobian(workspace, layout) : trial),
        equations(workspace, layout, options.diagonal, squared_scales),
        direction(workspace.Allocate<double>(layout.num_unknowns())),
        image(workspace.Allocate<double>(layout.num_residuals())),
        reducer(workspace.queue()),
        derivatives(Array<ModelAlong::Derivatives>::Pinned(workspace.queue().device(), 1)) {
    if (layout.num_kept > 0)
      solver = MakeReducedSolver(workspace, layout, options.solver, devices, options.num_threads);
  }

  void Accept() {
    std::swap(trial, accepted);
    equations.SetJacobian(accepted);
  }

  // Waits for the queue.
  void Download(const double* from, Vector& to) {
    to.resize(equations.layout().num_unknowns());
    workspace.staging().Download(to.data(), from, SizeOf(to) * int64_t{sizeof(double)});
  }

  void QueueDerivatives(const double* u, const JacobianValues& jacobian) {
    reducer.Run(workspace.queue(), equations.layout().num_residuals(),
                ModelAlong{u, jacobian.residuals, derivatives.data()});
  }

  ModelAlong::Derivatives Along(const Vector& v, const JacobianValues& jacobian) {
    workspace.staging().Upload(direction, v.data(), SizeOf(v) * int64_t{sizeof(double)});
    equations.Multiply(jacobian, direction, image);
    QueueDerivatives(image, jacobian);
    workspace.queue().Synchronize();
    return *derivatives.data();
  }

  Workspace workspace;
  Evaluator evaluator;
  JacobianValues trial;
  JacobianValues accepted;
  NormalEquations equations;
  double* direction;
  double* image;
  Reducer reducer;
  Array<ModelAlong::Derivatives> derivatives;
  // Null if every column is eliminated.
  std::unique_ptr<ReducedSolver> solver;
};

template <typename Operation>
auto LinearModel::WithFallback(const Operation& operation) {
  if (may_fall_back_) {
    try {
      return operation();
    } catch (const Error& error) {
      MoveToHost(error.status());
    }
  }
  return operation();
}

LinearModel::LinearModel(Objective& objective, const JacobianLayout& layout,
                         LinearModelOptions options)
    : objective_(objective), layout_(layout), options_(std::move(options)) {
  const ScopedTrace trace("set up model");
  report_.devices = options_.devices;
  if (report_.devices.empty()) {
    report_.devices = {AutomaticDevice(kHost, WorthAGpu(layout, options_.solver))};
    may_fall_back_ = report_.devices.front() != kHost;
  }
  // Only a factor is spread over several GPUs.
  const bool spreads =
      options_.solver.method == ReducedSolverOptions::kCholesky && layout.num_kept > 0;
  if (!spreads) report_.devices.resize(1);
  WithFallback([&] {
    while (!resident_) {
      const Status status = CatchAsStatus([&] {
        resident_ = std::make_unique<Resident>(layout_, options_, report_.devices, squared_scales_);
      });
      const bool may_grow = status.code() == StatusCode::kOutOfMemory && may_fall_back_ && spreads;
      if (!may_grow || !AddGpu(options_.memory_limit, report_.devices)) ThrowIfFailed(status);
    }
  });
}

LinearModel::~LinearModel() {
  const ScopedTrace trace("release model");
  resident_.reset();
}

void LinearModel::MoveToHost(const Status& cause) {
  report_.warnings.push_back(Concat("the run went on on the CPU after a failure on ",
                                    DeviceName(report_.devices.front()), ": ", cause.message()));
  report_.devices = {kHost};
  may_fall_back_ = false;
  resident_.reset();
  resident_ = std::make_unique<Resident>(layout_, options_, report_.devices, squared_scales_);
  const auto restore = [&](const Vector& x) {
    if (!LinearizeResident(x, /*new_point=*/true)) throw Error(cause);
  };
  if (!point_.empty()) {
    restore(point_);
    resident_->Accept();
  }
  if (!trial_point_.empty()) restore(trial_point_);
}

std::optional<double> LinearModel::Cost(const Vector& x) {
  const CountedCall call(report_.costs, "evaluate cost");
  if (!objective_.StartPass(x, /*jacobians=*/false, /*new_point=*/true)) return std::nullopt;
  return resident_->evaluator.Cost(objective_);
}

std::optional<double> LinearModel::LinearizeResident(const Vector& x, bool new_point) {
  if (!objective_.StartPass(x, /*jacobians=*/true, new_point)) return std::nullopt;
  return resident_->evaluator.Linearize(objective_, resident_->trial);
}

std::optional<double> LinearModel::Linearize(const Vector& x, bool new_point) {
  const CountedCall call(report_.jacobians, "evaluate Jacobian");
  trial_point_.clear();
  const bool could_fall_back = may_fall_back_;
  const std::optional<double> cost = WithFallback([&] {
    // Moving to the host evaluates other points in between.
    return LinearizeResident(x, new_point || could_fall_back != may_fall_back_);
  });
  if (cost && may_fall_back_) CopyVector(x, trial_point_, options_.num_threads);
  return cost;
}

double LinearModel::TrialSlope(const Vector& direction) {
  return WithFallback([&] { return resident_->Along(direction, resident_->trial).slope; });
}

void LinearModel::Accept() {
  const ScopedTrace trace("gradient");
  const Stopwatch stopwatch;
  WithFallback([&] {
    resident_->Accept();
    resident_->Download(resident_->equations.gradient(), gradient_);
    if (!may_fall_back_ || !squared_scales_.empty()) return;
    Vector scales;
    resident_->Download(resident_->equations.squared_scales(), scales);
    squared_scales_ = std::move(scales);
  });
  point_.swap(trial_point_);
  trial_point_.clear();
  report_.jacobians.seconds += stopwatch.seconds();
}

LinearModel::Vector LinearModel::Diagonal() {
  Vector diagonal;
  WithFallback([&] { resident_->Download(resident_->equations.damping().diagonal, diagonal); });
  return diagonal;
}

void LinearModel::Solve(double lambda, Step& step) {
  const CountedCall call(report_.solves, "linear step");
  trial_point_.clear();
  WithFallback([&] {
    Resident& resident = *resident_;
    resident.equations.Reduce(lambda);
    const ReducedSolution solution =
        resident.solver ? resident.solver->Solve(resident.equations, resident.direction)
                        : ReducedSolution();
    report_.num_factorizations += solution.factorized ? 1 : 0;
    step.linear_solver_iterations = solution.iterations;
    step.found = solution.found;
    if (!step.found) return;
    resident.QueueDerivatives(resident.equations.BackSubstitute(resident.direction),
                              resident.accepted);
    resident.Download(resident.direction, step.direction);
    const ModelAlong::Derivatives along = *resident.derivatives.data();
    step.predicted_decrease = -(along.slope + along.curvature / 2);
    // Whatever is not finite in the step has reached this sum.
    step.found = std::isfinite(step.predicted_decrease);
  });
}

double LinearModel::Curvature(const Vector& v) {
  return WithFallback([&] { return resident_->Along(v, resident_->accepted).curvature; });
}

}  // namespace occator::internal
