// occator::Problem: translates its calls for the builder and the driver, and their failures into a
// Status.

#include <new>
#include <optional>
#include <utility>

#include "internal/base/error.h"
#include "internal/least_squares/covariance/marginals.h"
#include "internal/least_squares/problem/problem_builder.h"
#include "internal/least_squares/public_options.h"
#include "internal/least_squares/ranks/rank_driver.h"
#include "internal/least_squares/solve.h"
#include "occator/least_squares.h"

namespace occator {
namespace internal {
namespace {

// Why a run whose evaluation failed cannot go on.
[[noreturn]] void FailEvaluation(const ProblemDescription& problem, const DriverReport& report,
                                 bool at_start) {
  const char* where = at_start ? "at the start" : "at a point whose residuals are finite";
  if (report.failed_entry.batch >= 0) {
    throw EntryError(
        report.failed_entry,
        Concat("its residuals, their derivatives, its weight or its loss are not finite ", where,
               ", or its functor returned false"));
  }
  Require(report.failed_block >= 0, "the cost overflows ", where);
  int array = 0;
  int64_t block = report.failed_block;
  while (block >= problem.arrays[array].num_blocks()) block -= problem.arrays[array++].num_blocks();
  Fail(StatusCode::kInvalidInput, "parameter array ", array, ", block ", block,
       ": the derivative of its manifold is not finite ", where);
}

}  // namespace
}  // namespace internal

class Problem::Impl {
 public:
  // Runs a call that has no status of its own, unless an earlier one failed.
  template <typename Change>
  static void Apply(Impl* impl, const Change& change) {
    if (impl == nullptr || !impl->mistake.ok()) return;
    impl->mistake =
        Guard([&] { impl->UseAlone([&] { change(impl->builder); }); }, &impl->mistaken_entry);
  }

  // The user's code runs within calls, and would pull their data away by calling the problem too.
  template <typename Body>
  void UseAlone(const Body& body) {
    internal::Require(!in_use, "the problem is in use; a callback cannot call it");
    const auto release = [](bool* flag) { *flag = false; };
    in_use = true;
    const std::unique_ptr<bool, decltype(release)> scope(&in_use, release);
    body();
  }

  // Other exceptions come from the user's own code, and are the user's to handle.
  template <typename Body>
  static Status Guard(const Body& body, internal::EntryId* entry) {
    try {
      body();
      return {};
    } catch (const internal::EntryError& error) {
      *entry = error.id();
      return internal::CurrentExceptionAsStatus();
    } catch (const internal::Error&) {
      return internal::CurrentExceptionAsStatus();
    } catch (const std::bad_alloc&) {
      return internal::CurrentExceptionAsStatus();
    } catch (const internal::TooLarge& limit) {
      return internal::CatchAsStatus(
          [&] { internal::Fail(StatusCode::kOutOfMemory, limit.what()); });
    }
  }

  static void RequireSound(const Impl* impl, internal::EntryId* entry) {
    internal::Require(impl != nullptr, "the problem was moved from, or there was no memory for it");
    *entry = impl->mistaken_entry;
    internal::ThrowIfFailed(impl->mistake);
  }

  void Solve(const SolverOptions& options, const internal::Stopwatch& clock, SolverSummary& summary,
             internal::DriverReport& report) {
    const bool is_share = ranks && ranks->ranks().size() > 1;
    const bool has_bounds =
        is_share ? ranks->ranks().Any(problem.has_bounds()) : problem.has_bounds();
    internal::DriverOptions translated = internal::DriverOptionsOf(options, has_bounds);
    translated.minimizer.clock = clock;
    translated.minimizer.observe = [&](const IterationSummary& iteration, const auto& /*best*/) {
      // After the loss of a GPU the run may start again.
      summary.iterations.resize(iteration.iteration);
      summary.iterations.push_back(iteration);
      if (options.interrupted && options.interrupted()) return CallbackResult::kAbort;
      const CallbackResult verdict =
          options.callback ? options.callback(iteration) : CallbackResult::kContinue;
      internal::ThrowIfFailed(mistake);
      return verdict;
    };
    summary.num_residuals =
        is_share ? ranks->ranks().Sum(problem.num_residuals()) : problem.num_residuals();
    if (summary.num_residuals == 0) {
      report.devices = {kHost};
      report.batch_devices.assign(problem.batches.size(), kHost);
      report.minimizer.termination = Termination::kConvergence;
      report.minimizer.message = "The problem has no residuals.";
      return;
    }
    try {
      if (is_share) {
        translated.devices = driver.ChooseDevices(translated, report.warnings);
        ranks->Solve(problem, translated, report);
      } else {
        driver.Solve(translated, report);
      }
    } catch (const internal::Interrupted&) {
      report.minimizer.termination = Termination::kUserFailure;
      report.minimizer.message = "The run was interrupted.";
    }
    const internal::MinimizerSummary& result = report.minimizer;
    if (result.evaluation_failed)
      internal::FailEvaluation(problem, report, summary.iterations.empty());
    if (result.termination == Termination::kFailure ||
        result.termination == Termination::kUserFailure) {
      summary.termination = result.termination;
      internal::Fail(StatusCode::kNotConverged, result.message);
    }
  }

  // A mistake or a failure on one rank is thrown on all.
  void SolveOnRanks(const SolverOptions& options, const internal::Stopwatch& clock,
                    SolverSummary& summary, internal::DriverReport& report,
                    internal::EntryId* entry) {
    ranks->Together(entry, [&] {
      RequireSound(this, entry);
      Solve(ranks->AgreeOn(ranks->WithDefaults(problem, options)), clock, summary, report);
    });
  }

  void Forget() {
    driver.Forget();
    if (ranks) ranks->Forget();
  }

  internal::ProblemDescription problem;
  internal::LeastSquaresDriver driver{problem};
  // There if the problem is one rank's share.
  std::optional<internal::RankDriver> ranks;
  internal::ProblemBuilder builder{problem, [this] { Forget(); }};
  // The ids that have been handed out, even for calls that failed.
  int num_arrays = 0;
  int num_batches = 0;
  bool in_use = false;
  Status mistake;
  internal::EntryId mistaken_entry;
};

using internal::ProblemBuilder;

void internal::ProblemRanks::Join(Problem& problem, Communicator& ranks, Defaults defaults) {
  ranks.Together([&] {
    if (!problem.impl_) throw std::bad_alloc();
    problem.impl_->ranks.emplace(ranks, std::move(defaults));
  });
}

void internal::ProblemRanks::SetLocal(Problem& problem, ParameterArrayId array) {
  Problem::Impl* impl = problem.impl_.get();
  Problem::Impl::Apply(impl, [&](ProblemBuilder& it) {
    it.At(array);
    if (impl->ranks) impl->ranks->SetLocal(array.index);
  });
}

void internal::ProblemRanks::Spoil(Problem& problem, const Status& mistake) {
  Problem::Impl::Apply(problem.impl_.get(), [&](ProblemBuilder&) { ThrowIfFailed(mistake); });
  if (problem.impl_) problem.impl_->ranks.reset();
}

Problem::Problem() : impl_(new (std::nothrow) Impl) {}
Problem::Problem(Problem&& other) noexcept = default;
Problem& Problem::operator=(Problem&& other) noexcept = default;
Problem::~Problem() = default;

ParameterArrayId Problem::AddParameters(Span<double> values, int block_size) {
  Impl::Apply(impl_.get(),
              [&](ProblemBuilder& it) { it.AddParameters(values, block_size, nullptr); });
  return {impl_ ? impl_->num_arrays++ : 0};
}

ParameterArrayId Problem::AddParameters(Span<double> values, std::unique_ptr<Manifold> manifold) {
  Impl::Apply(impl_.get(), [&](ProblemBuilder& it) {
    internal::Require(manifold != nullptr, "the manifold of parameter array ", impl_->num_arrays,
                      " is null, perhaps for lack of memory");
    const int size = manifold->shape().size;
    it.AddParameters(values, size, std::move(manifold));
  });
  return {impl_ ? impl_->num_arrays++ : 0};
}

void Problem::SetConstant(ParameterArrayId array) {
  Impl::Apply(impl_.get(),
              [&](ProblemBuilder& it) { it.Hold(array, internal::kConstantBlock, nullptr); });
}

void Problem::SetConstant(ParameterArrayId array, const std::vector<int64_t>& blocks) {
  Impl::Apply(impl_.get(),
              [&](ProblemBuilder& it) { it.Hold(array, internal::kConstantBlock, &blocks); });
}

void Problem::HoldCoordinates(ParameterArrayId array, const std::vector<int>& coordinates) {
  if (coordinates.empty()) return;
  Impl::Apply(impl_.get(),
              [&](ProblemBuilder& it) { it.Hold(array, it.MaskOf(array, coordinates), nullptr); });
}

void Problem::HoldCoordinates(ParameterArrayId array, const std::vector<int>& coordinates,
                              const std::vector<int64_t>& blocks) {
  if (coordinates.empty()) return;
  Impl::Apply(impl_.get(),
              [&](ProblemBuilder& it) { it.Hold(array, it.MaskOf(array, coordinates), &blocks); });
}

void Problem::SetVariable(ParameterArrayId array) {
  Impl::Apply(impl_.get(), [&](ProblemBuilder& it) { it.Hold(array, 0, nullptr); });
}

void Problem::SetVariable(ParameterArrayId array, const std::vector<int64_t>& blocks) {
  Impl::Apply(impl_.get(), [&](ProblemBuilder& it) { it.Hold(array, 0, &blocks); });
}

void Problem::SetBounds(ParameterArrayId array, const std::vector<double>& lower,
                        const std::vector<double>& upper) {
  Impl::Apply(impl_.get(), [&](ProblemBuilder& it) { it.SetBounds(array, lower, upper); });
}

BatchId Problem::AddResiduals(std::unique_ptr<ResidualBatch> batch,
                              const std::vector<Argument>& arguments) {
  Impl::Apply(impl_.get(), [&](ProblemBuilder& it) { it.AddBatch(std::move(batch), arguments); });
  return {impl_ ? impl_->num_batches++ : 0};
}

void Problem::SetLoss(BatchId batch, std::unique_ptr<Loss> loss) {
  Impl::Apply(impl_.get(), [&](ProblemBuilder& it) {
    internal::Require(loss != nullptr, "the loss of residual batch ", batch.index,
                      " is null, perhaps for lack of memory");
    it.SetLoss(batch, std::move(loss));
  });
}

void Problem::RemoveLoss(BatchId batch) {
  Impl::Apply(impl_.get(), [&](ProblemBuilder& it) { it.SetLoss(batch, nullptr); });
}

void Problem::SetWeights(BatchId batch, Span<const double> weights) {
  Impl::Apply(impl_.get(), [&](ProblemBuilder& it) { it.SetWeights(batch, weights); });
}

Status Problem::Solve(const SolverOptions& options, SolverSummary* given_summary) {
  const internal::Stopwatch clock;
  SolverSummary own_summary;
  SolverSummary& summary = given_summary != nullptr ? *given_summary : own_summary;
  summary = {};
  internal::DriverReport report;
  internal::EntryId entry;
  Status status = Impl::Guard(
      [&] {
        if (impl_ && impl_->ranks) {
          return impl_->UseAlone(
              [&] { impl_->SolveOnRanks(options, clock, summary, report, &entry); });
        }
        Impl::RequireSound(impl_.get(), &entry);
        impl_->UseAlone([&] { impl_->Solve(options, clock, summary, report); });
      },
      &entry);

  // The parameters may have changed by now, so nothing here may fail.
  internal::MinimizerSummary& result = report.minimizer;
  summary.initial_cost = summary.iterations.empty() ? 0 : summary.iterations.front().cost;
  summary.final_cost = status.ok() ? result.final_cost : summary.initial_cost;
  if (status.ok()) {
    summary.termination = result.termination;
    summary.message = std::move(result.message);
  } else {
    static_cast<void>(internal::CatchAsStatus([&] { summary.message = status.message(); }));
  }
  summary.num_unknowns = report.num_unknowns;
  summary.num_reduced_unknowns = report.num_reduced_unknowns;
  summary.num_factorizations = result.num_factorizations;
  summary.devices = std::move(report.devices);
  summary.batch_devices = std::move(report.batch_devices);
  summary.peak_bytes = report.peak_bytes;
  summary.shares = std::move(report.shares);
  summary.reused_structure = report.reused_structure;
  summary.warnings = std::move(report.warnings);
  summary.failed_batch = entry.batch;
  summary.failed_entry = entry.entry;
  summary.setup_seconds = report.setup_seconds;
  summary.evaluation_seconds = result.costs.seconds + result.jacobians.seconds;
  summary.linear_solver_seconds = result.solves.seconds;
  summary.total_seconds = clock.seconds();
  return status;
}

Status Problem::EvaluateResiduals(BatchId batch, Span<double> residuals,
                                  const SolverOptions& options) {
  internal::EntryId entry;
  return Impl::Guard(
      [&] {
        Impl::RequireSound(impl_.get(), &entry);
        const ResidualBatch::Shape& shape = impl_->builder.At(batch).shape;
        const int64_t count = shape.num_entries * shape.num_residuals;
        internal::Require(residuals.size() == count && (count == 0 || residuals.data() != nullptr),
                          "residual batch ", batch.index, " has ", count,
                          " residuals, and the array for them has room for ", residuals.size());
        if (count == 0) return;
        impl_->UseAlone([&] {
          const SolverOptions own =
              impl_->ranks ? impl_->ranks->WithDefaults(impl_->problem, options) : options;
          impl_->driver.ReadResiduals(internal::DriverOptionsOf(own, impl_->problem.has_bounds()),
                                      batch.index, residuals.data());
        });
      },
      &entry);
}

Status Problem::ComputeCovariances(const std::vector<CovarianceOutput>& outputs,
                                   const CovarianceOptions& options,
                                   CovarianceSummary* given_summary) {
  const internal::Stopwatch clock;
  CovarianceSummary own_summary;
  CovarianceSummary& summary = given_summary != nullptr ? *given_summary : own_summary;
  summary = {};
  internal::EntryId entry;
  Status status = Impl::Guard(
      [&] {
        Impl::RequireSound(impl_.get(), &entry);
        internal::Require(!impl_->ranks || impl_->ranks->ranks().size() == 1,
                          "a problem that is divided among ranks computes no covariances");
        impl_->UseAlone([&] {
          internal::ComputeMarginals(impl_->problem, impl_->driver, outputs, options, summary);
        });
      },
      &entry);
  summary.failed_batch = entry.batch;
  summary.failed_entry = entry.entry;
  summary.total_seconds = clock.seconds();
  return status;
}

}  // namespace occator
