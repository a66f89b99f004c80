#include "internal/python/problem.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "internal/python/array.h"
#include "internal/python/function_batch.h"
#include "internal/python/gil.h"
#include "internal/python/models.h"
#include "occator/least_squares.h"

namespace occator::python {
namespace {

nb::dict FieldsOf(const IterationSummary& iteration) {
  nb::dict fields;
  fields["iteration"] = iteration.iteration;
  fields["step_is_valid"] = iteration.step_is_valid;
  fields["step_is_successful"] = iteration.step_is_successful;
  fields["step_is_nonmonotonic"] = iteration.step_is_nonmonotonic;
  fields["cost"] = iteration.cost;
  fields["cost_change"] = iteration.cost_change;
  fields["gradient_max_norm"] = iteration.gradient_max_norm;
  fields["gradient_norm"] = iteration.gradient_norm;
  fields["step_norm"] = iteration.step_norm;
  fields["relative_decrease"] = iteration.relative_decrease;
  fields["trust_region_radius"] = iteration.trust_region_radius;
  fields["linear_solver_iterations"] = iteration.linear_solver_iterations;
  fields["step_is_exact"] = iteration.step_is_exact;
  fields["step_is_mixed_precision"] = iteration.step_is_mixed_precision;
  fields["step_seconds"] = iteration.step_seconds;
  fields["seconds"] = iteration.seconds;
  fields["cumulative_seconds"] = iteration.cumulative_seconds;
  return fields;
}

nb::dict FieldsOf(const SolverSummary& summary) {
  nb::list iterations;
  for (const IterationSummary& iteration : summary.iterations)
    iterations.append(FieldsOf(iteration));
  nb::dict fields;
  fields["termination"] = nb::cast(summary.termination).attr("name");
  fields["iterations"] = iterations;
  fields["message"] = summary.message;
  fields["initial_cost"] = summary.initial_cost;
  fields["final_cost"] = summary.final_cost;
  fields["num_unknowns"] = summary.num_unknowns;
  fields["num_reduced_unknowns"] = summary.num_reduced_unknowns;
  fields["num_residuals"] = summary.num_residuals;
  fields["num_factorizations"] = summary.num_factorizations;
  fields["devices"] = summary.devices;
  fields["batch_devices"] = summary.batch_devices;
  fields["peak_bytes"] = summary.peak_bytes;
  fields["reused_structure"] = summary.reused_structure;
  fields["warnings"] = summary.warnings;
  fields["setup_seconds"] = summary.setup_seconds;
  fields["evaluation_seconds"] = summary.evaluation_seconds;
  fields["linear_solver_seconds"] = summary.linear_solver_seconds;
  fields["total_seconds"] = summary.total_seconds;
  return fields;
}

// All the blocks of an array, or some.
using Blocks = std::optional<std::vector<int64_t>>;

class BoundProblem {
 public:
  int AddParameters(const Array& values, int block_size) {
    return problem_.AddParameters(values.AsSpan<double>(), block_size).index;
  }
  int AddParametersOn(const Array& values, const std::string& manifold) {
    return problem_.AddParameters(values.AsSpan<double>(), ManifoldNamed(manifold)).index;
  }

  void SetConstant(int array, const Blocks& blocks) {
    blocks ? problem_.SetConstant({array}, *blocks) : problem_.SetConstant({array});
  }
  void SetVariable(int array, const Blocks& blocks) {
    blocks ? problem_.SetVariable({array}, *blocks) : problem_.SetVariable({array});
  }
  void HoldCoordinates(int array, const std::vector<int>& coordinates, const Blocks& blocks) {
    blocks ? problem_.HoldCoordinates({array}, coordinates, *blocks)
           : problem_.HoldCoordinates({array}, coordinates);
  }
  void SetBounds(int array, const std::vector<double>& lower, const std::vector<double>& upper) {
    problem_.SetBounds({array}, lower, upper);
  }

  int AddModel(const std::string& name, const Array& functors, const std::vector<int>& arrays,
               const std::vector<const Array*>& indices) {
    return Add(BatchNamed(name, functors), arrays, indices);
  }
  int AddFunction(int function, int num_residuals, const std::vector<int>& sizes, bool runs_on_gpu,
                  const std::vector<int>& arrays, const std::vector<const Array*>& indices) {
    const int64_t num_entries = indices.at(0)->AsIndices().size();
    return Add(std::make_unique<FunctionBatch>(call_, function, num_entries, num_residuals, sizes,
                                               runs_on_gpu),
               arrays, indices);
  }

  void SetLoss(int batch, const std::string& name, double scale) {
    problem_.SetLoss({batch}, LossNamed(name, scale));
  }
  void RemoveLoss(int batch) { problem_.RemoveLoss({batch}); }
  void SetWeights(int batch, const Array& weights) {
    problem_.SetWeights({batch}, weights.AsSpan<const double>());
  }

  // `callback` is None, or takes the fields of an iteration and returns whether to go on.
  nb::dict Solve(SolverOptions options, nb::handle evaluate, nb::handle callback) {
    options.interrupted = [&] { return !call_.gil->CheckSignals(); };
    if (!callback.is_none()) {
      options.callback = [&](const IterationSummary& iteration) {
        bool goes_on = true;
        const bool returned = call_.gil->CallPython([&] {
          nb::tuple arguments = nb::make_tuple(FieldsOf(iteration));
          goes_on = Invoke(callback, std::move(arguments));
        });
        if (!returned) return CallbackResult::kAbort;
        return goes_on ? CallbackResult::kContinue : CallbackResult::kStop;
      };
    }
    SolverSummary summary;
    Run(evaluate, [&] { return problem_.Solve(options, &summary); });
    return FieldsOf(summary);
  }

  void EvaluateResiduals(int batch, const Array& residuals, const SolverOptions& options,
                         nb::handle evaluate) {
    const Span<double> span = residuals.AsSpan<double>();
    Run(evaluate, [&] { return problem_.EvaluateResiduals({batch}, span, options); });
  }

  // A lack of rank is in the result, and any other failure is raised.
  nb::dict Covariances(const std::vector<int>& arrays, const std::vector<const Array*>& results,
                       const SolverOptions& placement, bool apply_loss, bool ambient_space,
                       nb::handle evaluate) {
    const CovarianceOptions options = {placement.devices,    placement.memory_limit,
                                       placement.factorizer, placement.num_threads,
                                       placement.stream,     apply_loss,
                                       ambient_space};
    std::vector<CovarianceOutput> outputs;
    for (size_t k = 0; k < arrays.size(); ++k) {
      outputs.push_back({{arrays[k]}, results.at(k)->AsSpan<double>()});
    }
    CovarianceSummary summary;
    Status status;
    Run(evaluate, [&] {
      status = problem_.ComputeCovariances(outputs, options, &summary);
      return summary.undetermined.empty() ? status : Status();
    });
    nb::list undetermined;
    for (const auto& [array, block, coordinate] : summary.undetermined) {
      undetermined.append(nb::make_tuple(array, block, coordinate));
    }
    nb::dict fields;
    fields["message"] = status.message();
    fields["undetermined"] = undetermined;
    fields["jointly"] = summary.undetermined_jointly;
    fields["warnings"] = summary.warnings;
    return fields;
  }

 private:
  int Add(std::unique_ptr<ResidualBatch> batch, const std::vector<int>& arrays,
          const std::vector<const Array*>& indices) {
    std::vector<Argument> arguments;
    arguments.reserve(arrays.size());
    for (size_t k = 0; k < arrays.size(); ++k) {
      arguments.emplace_back(ParameterArrayId{arrays[k]}, indices.at(k)->AsIndices());
    }
    return problem_.AddResiduals(std::move(batch), arguments).index;
  }

  template <typename Call>
  void Run(nb::handle evaluate, const Call& call) {
    Status status;
    try {
      ReleasedGil gil;
      call_ = {&gil, evaluate};
      status = call();
    } catch (const PythonRaised&) {
      throw nb::python_error();
    }
    RaiseIfPending();
    RaiseIfFailed(status);
  }

  ActiveCall call_;
  Problem problem_;
};

void DefineSolverOptions(nb::module_& module) {
  nb::enum_<LinearSolver>(module, "LinearSolver")
      .value("auto", LinearSolver::kAuto)
      .value("cholesky", LinearSolver::kCholesky)
      .value("iterative_schur", LinearSolver::kIterativeSchur)
      .value("cgnr", LinearSolver::kCgnr);
  nb::enum_<Precision>(module, "Precision")
      .value("auto", Precision::kAuto)
      .value("double", Precision::kDouble)
      .value("mixed", Precision::kMixed);
  nb::enum_<Termination>(module, "Termination")
      .value("convergence", Termination::kConvergence)
      .value("no_convergence", Termination::kNoConvergence)
      .value("user_success", Termination::kUserSuccess);

  nb::class_<SolverOptions>(module, "SolverOptions")
      .def(nb::init<>())
      .def("set_stream",
           [](SolverOptions& options, uintptr_t stream) { options.stream = ToStream(stream); })
      .def_rw("devices", &SolverOptions::devices)
      .def_rw("memory_limit", &SolverOptions::memory_limit)
      .def_rw("factorizer", &SolverOptions::factorizer)
      .def_rw("reuse_factor", &SolverOptions::reuse_factor)
      .def_rw("num_threads", &SolverOptions::num_threads)
      .def_rw("linear_solver", &SolverOptions::linear_solver)
      .def_rw("precision", &SolverOptions::precision)
      .def_rw("max_iterations", &SolverOptions::max_iterations)
      .def_rw("max_seconds", &SolverOptions::max_seconds)
      .def_rw("function_tolerance", &SolverOptions::function_tolerance)
      .def_rw("gradient_tolerance", &SolverOptions::gradient_tolerance)
      .def_rw("parameter_tolerance", &SolverOptions::parameter_tolerance)
      .def_rw("initial_trust_region_radius", &SolverOptions::initial_trust_region_radius);
}

}  // namespace

void DefineProblem(nb::module_& module) {
  DefineSolverOptions(module);
  nb::class_<BoundProblem>(module, "Problem")
      .def(nb::init<>())
      .def("add_parameters", &BoundProblem::AddParameters)
      .def("add_parameters_on", &BoundProblem::AddParametersOn)
      .def("set_constant", &BoundProblem::SetConstant, nb::arg(), nb::arg().none())
      .def("set_variable", &BoundProblem::SetVariable, nb::arg(), nb::arg().none())
      .def("hold_coordinates", &BoundProblem::HoldCoordinates, nb::arg(), nb::arg(),
           nb::arg().none())
      .def("set_bounds", &BoundProblem::SetBounds)
      .def("add_model", &BoundProblem::AddModel)
      .def("add_function", &BoundProblem::AddFunction)
      .def("set_loss", &BoundProblem::SetLoss)
      .def("remove_loss", &BoundProblem::RemoveLoss)
      .def("set_weights", &BoundProblem::SetWeights)
      .def("solve", &BoundProblem::Solve, nb::arg(), nb::arg(), nb::arg().none())
      .def("covariances", &BoundProblem::Covariances)
      .def("evaluate_residuals", &BoundProblem::EvaluateResiduals);
}

}  // namespace occator::python
