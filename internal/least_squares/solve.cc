#include "internal/least_squares/solve.h"

#include <optional>
#include <utility>

#include "internal/base/communicator.h"
#include "internal/base/error.h"
#include "internal/device/selection.h"
#include "internal/device/trace.h"
#include "internal/least_squares/evaluate/host_check.h"
#include "internal/least_squares/placement.h"
#include "internal/least_squares/problem/functor_pointers.h"
#include "internal/least_squares/ranks/divided_driver.h"

namespace occator::internal {
namespace {

bool IsDeviceFault(const Error& error) {
  const StatusCode code = error.status().code();
  return code == StatusCode::kOutOfMemory || code == StatusCode::kDeviceFailure ||
         code == StatusCode::kDeviceUnavailable;
}

bool StartsInFloat(Precision precision, int device) {
  if (precision != Precision::kAuto) return precision == Precision::kMixed;
  return device != kHost && GetDevice(device).properties().has_slow_double;
}

}  // namespace

// All that is on one device.
struct LeastSquaresDriver::Resident {
  // What depends on the indices.
  struct Structure {
    Structure(Resident& resident, const DriverOptions& options, std::vector<int> factor_devices)
        : elimination(options.elimination),
          model_options(options.model),
          devices(std::move(factor_devices)),
          tables(resident.device),
          layout(LayOutJacobian(resident.problem, elimination, tables)),
          evaluator(resident.problem, resident.runner, layout) {
      if (layout.num_unknowns > 0) model.emplace(resident.device, layout, options.model, devices);
    }

    bool Serves(const DriverOptions& options, const std::vector<int>& factor_devices) const {
      // An automatic choice may have added GPUs to the first.
      return (options.devices.empty() || devices == factor_devices) &&
             elimination == options.elimination &&
             model_options.separate_trials == options.model.separate_trials &&
             model_options.solver.NeedsSameSolver(options.model.solver);
    }

    EliminationRule elimination;
    LinearModelOptions model_options;
    std::vector<int> devices;
    Arena tables;
    JacobianLayout layout;
    Evaluator evaluator;
    std::optional<LinearModel> model;
  };

  Resident(const ProblemDescription& description, const DriverOptions& options, int id)
      : memory_limit(options.memory_limit),
        device(GetDevice(id), options.num_threads,
               ThreadsForKernels(description, options.num_threads), memory_limit, options.ranks),
        problem(description, device),
        runner(problem) {}

  bool Serves(const DriverOptions& options, int id) const {
    return device.device().id() == id && memory_limit == options.memory_limit &&
           device.num_threads() == options.num_threads;
  }

  int64_t memory_limit;
  SolverDevice device;
  DeviceProblem problem;
  BatchRunner runner;
  std::vector<Point> points;
  std::optional<Structure> structure;
};

LeastSquaresDriver::LeastSquaresDriver(ProblemDescription& problem) : problem_(problem) {}

LeastSquaresDriver::~LeastSquaresDriver() { Forget(); }

void LeastSquaresDriver::Forget() {
  const ScopedTrace trace("release");
  resident_.reset();
  divided_.reset();
}

std::vector<int> LeastSquaresDriver::ChooseDevices(const DriverOptions& options,
                                                   std::vector<std::string>& warnings) {
  const auto wait_for_arrays = [&] {
    const int gpu = DeviceOfArrays(problem_);
    if (gpu != kHost) Queue(GetDevice(gpu), options.stream, 1).Synchronize();
    return gpu;
  };
  int holder = wait_for_arrays();
  if (FindFunctorPointers(problem_, options.num_threads)) {
    Forget();
    holder = wait_for_arrays();
  }
  if (options.devices.empty()) {
    const bool worth = IsWorthAGpu(problem_, options.elimination, options.model.solver.method);
    return {AutomaticDevice(holder, worth, &warnings)};
  }
  const int first = options.devices.front();
  if (holder != kHost && first != kHost && holder != first) {
    Fail(StatusCode::kInvalidInput, NameOfArrayOn(problem_, holder), " are on ", DeviceName(holder),
         ", and the problem is to be solved on ", DeviceName(first));
  }

  return options.devices;
}

void LeastSquaresDriver::Load(const DriverOptions& options, const std::vector<int>& devices,
                              std::vector<std::string>& warnings) {
  if (resident_ && !resident_->Serves(options, devices.front())) Forget();
  if (!resident_) resident_ = std::make_unique<Resident>(problem_, options, devices.front());
  DeviceProblem& problem = resident_->problem;
  if (problem.LoadIndices()) resident_->structure.reset();
  while (SizeOf(resident_->points) < Minimizer::NumPoints(options.minimizer)) {
    resident_->points.push_back(problem.NewPoint());
  }
  problem.LoadValues(resident_->points.front());
  problem.LoadMeasurements();
  if (devices.front() != kHost) CheckAgainstHost(problem, resident_->points.front(), warnings);
}

void LeastSquaresDriver::ReportBatchDevices(DriverReport& report) const {
  report.batch_devices.clear();
  for (const DeviceProblem::Residuals& batch : resident_->problem.batches()) {
    report.batch_devices.push_back(batch.is_resident ? report.devices.front() : kHost);
  }
}

void LeastSquaresDriver::Prepare(const DriverOptions& options, bool in_float,
                                 DriverReport& report) {
  const ScopedTrace trace("set up");
  Load(options, report.devices, report.warnings);
  std::optional<Resident::Structure>& structure = resident_->structure;
  report.reused_structure =
      !resident_->device.OnAnyRank(!structure || !structure->Serves(options, report.devices));
  const bool may_grow = options.devices.empty() && !resident_->device.is_host() &&
                        options.model.solver.method != ReducedSolverOptions::kConjugateGradients;
  for (bool reuses = report.reused_structure;; reuses = report.reused_structure = false) {
    try {
      if (!reuses) structure.emplace(*resident_, options, report.devices);
      if (structure->model) structure->model->StartRun(options.model, in_float);
      break;
    } catch (const Error& error) {
      // With the structure in place, what failed is the factor.
      if (error.status().code() != StatusCode::kOutOfMemory || !may_grow || !structure) throw;
      report.devices = structure->devices;
      structure.reset();
      if (!AddGpu(options.memory_limit, report.devices)) throw;
    }
  }
  report.devices = structure->devices;
  if (structure->layout.num_kept == 0) report.devices.resize(1);
  report.num_unknowns = structure->layout.totals.num_unknowns;
  report.num_reduced_unknowns = structure->layout.totals.num_reduced_unknowns;
  report.num_eliminated_blocks = structure->layout.num_groups;
  ReportBatchDevices(report);
  if (!std::exchange(report.started, true))
    report.setup_seconds = options.minimizer.clock.seconds();
}

void LeastSquaresDriver::Solve(const DriverOptions& options, DriverReport& report) {
  try {
    report.devices = ChooseDevices(options, report.warnings);
    if (!SolveDivided(options, report)) SolveOrFailOver(options, report);
  } catch (...) {
    Forget();
    throw;
  }
}

bool LeastSquaresDriver::SolveDivided(const DriverOptions& options, DriverReport& report) {
  if (!options.divides_rows || DevicesOfShares(report.devices).size() < 2) return false;
  if (!divided_) divided_ = std::make_unique<DividedDriver>(problem_);
  if (!divided_->Divide(options, report.warnings)) {
    divided_.reset();
    return false;
  }
  resident_.reset();
  divided_->Solve(options, report);
  return true;
}

void LeastSquaresDriver::SolveOrFailOver(const DriverOptions& options, DriverReport& report) {
  // Without a factor, the other devices have nothing to take.
  if (options.model.solver.method == ReducedSolverOptions::kConjugateGradients)
    report.devices.resize(1);
  std::optional<Minimizer> minimizer;
  std::optional<Minimizer::Checkpoint> checkpoint;
  while (true) {
    try {
      bool in_float = StartsInFloat(options.precision, report.devices.front());
      if (options.ranks != nullptr) in_float = options.ranks->Any(in_float);
      if (!checkpoint) minimizer.emplace(options.minimizer, in_float);
      Prepare(options, in_float, report);
      Resident::Structure& structure = *resident_->structure;
      if (!structure.model) return FinishWithoutUnknowns(options, report);
      const Minimizer::Parts parts = {&resident_->problem, &structure.evaluator, &*structure.model,
                                      &resident_->points};
      Point& best = checkpoint ? minimizer->Resume(parts, *checkpoint) : minimizer->Run(parts);
      return Conclude(*minimizer, best, report);
    } catch (const Error& error) {
      const int failed = report.devices.front();
      if (!options.devices.empty() || failed == kHost || !IsDeviceFault(error) ||
          !problem_.runs_on_host()) {
        throw;
      }
      checkpoint = minimizer ? minimizer->Save() : std::nullopt;
      Forget();
      report.warnings.push_back(Concat("the run went on on the CPU after a failure on ",
                                       DeviceName(failed), ": ", error.status().message()));
      report.devices = {kHost};
    }
  }
}

void LeastSquaresDriver::Conclude(const Minimizer& minimizer, Point& best, DriverReport& report) {
  report.minimizer = minimizer.summary();
  ReportBatchDevices(report);
  report.peak_bytes = resident_->device.peak_bytes();
  if (report.has_result()) return resident_->problem.StoreValues(best);
  if (!report.minimizer.evaluation_failed) return;
  const Evaluator::Failure& failure = *resident_->structure->evaluator.failure();
  report.failed_entry = failure.entry;
  report.failed_block = failure.block;
  const double* values = resident_->problem.OnHost(*failure.point);
  report.failed_point.assign(values, values + resident_->problem.num_values());
}

void LeastSquaresDriver::FinishWithoutUnknowns(const DriverOptions& options, DriverReport& report) {
  Evaluator& evaluator = resident_->structure->evaluator;
  MinimizerSummary& summary = report.minimizer;
  summary.evaluation_failed = !evaluator.Cost(resident_->points.front());
  if (summary.evaluation_failed) {
    report.failed_entry = evaluator.failure()->entry;
    return;
  }
  IterationSummary only;
  only.step_is_valid = only.step_is_successful = true;
  only.cost = summary.final_cost = evaluator.fixed_cost();
  options.minimizer.observe(only,
                            [&] { return resident_->problem.OnHost(resident_->points.front()); });
  summary.termination = Termination::kConvergence;
  summary.message = "Function tolerance reached: the cost depends on no variable parameter block.";
}

void LeastSquaresDriver::ReadResiduals(const DriverOptions& given, int batch, double* residuals) {
  // What the last solve left serves, unless the caller insists on something else.
  DriverOptions options = given;
  std::vector<std::string> warnings;
  std::vector<int> devices = ChooseDevices(options, warnings);
  if (resident_ && options.devices.empty() && DeviceOfArrays(problem_) == kHost) {
    devices = {resident_->device.device().id()};
  }
  // The first device's limit has no room for its share as well.
  if (options.memory_limit != 0) divided_.reset();
  if (resident_) {
    options.memory_limit = resident_->memory_limit;
    options.num_threads = resident_->device.num_threads();
  }
  const int target = DeviceOf(residuals);
  Require(target == kHost || devices.front() == kHost || target == devices.front(),
          "the array for the residuals is on ", DeviceName(target), ", and the problem on ",
          DeviceName(devices.front()));
  if (target != kHost) Queue(GetDevice(target), options.stream, 1).Synchronize();
  while (true) {
    try {
      Load(options, devices, warnings);
      return resident_->runner.ReadResiduals(batch, resident_->points.front(), residuals);
    } catch (const Error& error) {
      Forget();
      if (!options.devices.empty() || devices.front() == kHost || !IsDeviceFault(error) ||
          !problem_.runs_on_host()) {
        throw;
      }
      devices = {kHost};
    } catch (...) {
      Forget();
      throw;
    }
  }
}

}  // namespace occator::internal
