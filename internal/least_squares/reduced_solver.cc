#include "internal/least_squares/reduced_solver.h"

#include <optional>

#include "internal/base/error.h"
#include "internal/iterative/cg_solver.h"
#include "internal/least_squares/reduced_matrix.h"

namespace occator::internal {
namespace {

// Conjugate gradients on the reduced system, which is never formed.
class ReducedCg {
 public:
  ReducedCg(Workspace& workspace, const JacobianLayout& layout)
      : queue_(workspace.queue()), solver_(queue_, Reserved(workspace, layout)) {}

  CgResult Solve(const NormalEquations& equations, const CgSolver<double>::Operator& preconditioner,
                 const CgRules& rules, double* y) {
    const auto multiply = [&](const Queue& queue, const double* in, double* out) {
      equations.MultiplyReduced(queue, in, out);
    };
    return solver_.Solve(queue_, multiply, preconditioner, rules,
                         equations.reduced_right_hand_side(), y);
  }

 private:
  static int Reserved(Workspace& workspace, const JacobianLayout& layout) {
    constexpr int64_t kVectors = 4;
    workspace.Reserve(kVectors * layout.num_reduced_unknowns() * int64_t{sizeof(double)});
    return layout.num_reduced_unknowns();
  }

  Queue queue_;
  CgSolver<double> solver_;
};

class CholeskySolver final : public ReducedSolver {
 public:
  CholeskySolver(Workspace& workspace, const JacobianLayout& layout,
                 const ReducedSolverOptions& options, const std::vector<int>& devices,
                 int factor_threads)
      : queue_(workspace.queue()),
        size_(layout.num_reduced_unknowns()),
        matrix_(workspace, layout) {
    if (options.reuse_factor) cg_.emplace(workspace, layout);
    SparseCholeskyOptions factor_options;
    factor_options.devices = devices;
    factor_options.memory_limit = workspace.remaining_bytes();
    factor_options.num_threads = factor_threads;
    factor_options.workload = options.reuse_factor ? Workload::kManySolves : Workload::kFewSolves;
    factor_options.factorizer = options.factorizer;
    factor_options.check_factor = false;
    for (int column = 0; column < layout.num_kept; ++column) {
      factor_options.block_sizes.push_back(layout.width(column));
    }
    factor_ = SparseCholesky<double>(std::move(factor_options));
    Buffer<int> rows;
    ThrowIfFailed(factor_.Analyze(matrix_.Pattern(rows), queue_.stream()));
  }

  ReducedSolution Solve(const NormalEquations& equations, double* y) override {
    int iterations = 0;
    if (cg_ && has_factor_) {
      const CgResult result = SolveWithEarlierFactor(equations, y);
      iterations = static_cast<int>(result.iterations);
      if (result.stop == CgStop::kSmallModelChange || result.stop == CgStop::kSmallResidual) {
        return {true, iterations, /*factorized=*/false};
      }
    }
    const Status status = factor_.Refactorize(matrix_.Assemble(equations), queue_.stream());
    has_factor_ = status.ok();
    // The only input that can be invalid is a value that overflowed.
    if (status.code() != StatusCode::kNotPositiveDefinite &&
        status.code() != StatusCode::kInvalidInput) {
      ThrowIfFailed(status);
      ApplyFactor(queue_, equations.reduced_right_hand_side(), y);
    }
    return {has_factor_, iterations + 1, /*factorized=*/true};
  }

 private:
  void ApplyFactor(const Queue& queue, const double* b, double* x) {
    ThrowIfFailed(
        factor_.Solve(Span<const double>(b, size_), Span<double>(x, size_), queue.stream()));
  }

  // The step's predicted decrease is then that of an exact one to about six digits.
  CgResult SolveWithEarlierFactor(const NormalEquations& equations, double* y) {
    CgRules rules;
    rules.model_tolerance = 1e-6;
    rules.max_iterations = 20;
    return cg_->Solve(
        equations,
        [&](const Queue& queue, const double* b, double* x) { ApplyFactor(queue, b, x); }, rules,
        y);
  }

  Queue queue_;
  int size_;
  ReducedMatrix matrix_;
  SparseCholesky<double> factor_;
  bool has_factor_ = false;
  std::optional<ReducedCg> cg_;
};

class IterativeSolver final : public ReducedSolver {
 public:
  IterativeSolver(Workspace& workspace, const JacobianLayout& layout,
                  const ReducedSolverOptions& options)
      : queue_(workspace.queue()), preconditioner_(options.preconditioner), cg_(workspace, layout) {
    rules_.model_tolerance = options.eta;
    rules_.min_iterations = options.min_iterations;
    rules_.max_iterations = options.max_iterations;
    if (preconditioner_ == ReducedSolverOptions::kIdentity) return;
    const int block_values = layout.diagonal_offsets[layout.num_kept];
    inverses_ = workspace.Allocate<double>(block_values);
    if (preconditioner_ == ReducedSolverOptions::kJacobi) return;
    const CellMatrix cells = LayOutCoupling(layout, workspace.num_threads());
    coupling_.emplace(workspace, layout, cells);
    coupling_blocks_ = DiagonalBlockSums(workspace, layout, cells);
    schur_blocks_ = workspace.Allocate<double>(block_values);
  }

  ReducedSolution Solve(const NormalEquations& equations, double* y) override {
    const CgResult result = cg_.Solve(equations, Preconditioner(equations), rules_, y);
    const bool failed =
        result.stop == CgStop::kNotFinite || result.stop == CgStop::kIndefinitePreconditioner;
    return {!failed, static_cast<int>(result.iterations)};
  }

 private:
  CgSolver<double>::Operator Preconditioner(const NormalEquations& equations) {
    const JacobianLayout& layout = equations.layout();
    if (preconditioner_ == ReducedSolverOptions::kIdentity) {
      // The same iterates as with no preconditioner on scaled columns.
      return [&](const Queue& queue, const double* x, double* y) {
        ForEach(queue, layout.num_reduced_unknowns(),
                MultiplyByDiagonal{{equations.squared_scales(), 1}, x, y});
      };
    }
    const double* blocks = equations.diagonal_blocks();
    if (coupling_) {
      const double* w = coupling_->Compute(equations);
      queue_.Copy(schur_blocks_, blocks, layout.diagonal_offsets[layout.num_kept]);
      coupling_blocks_.Apply(queue_, {w, w, schur_blocks_, -1, /*accumulate=*/true});
      blocks = schur_blocks_;
    }
    ForEachBlock(queue_, layout.num_kept,
                 InvertDiagonalBlocks{equations.view(), blocks, equations.damping(), inverses_});
    return [&](const Queue& queue, const double* x, double* y) {
      ForEachBlock(queue, layout.num_kept, ApplyInverseBlocks{equations.view(), inverses_, x, y});
    };
  }

  Queue queue_;
  ReducedSolverOptions::Preconditioner preconditioner_;
  CgRules rules_;
  ReducedCg cg_;
  double* inverses_ = nullptr;
  std::optional<Coupling> coupling_;
  ProductSums coupling_blocks_;
  double* schur_blocks_ = nullptr;
};

}  // namespace

std::unique_ptr<ReducedSolver> MakeReducedSolver(Workspace& workspace, const JacobianLayout& layout,
                                                 const ReducedSolverOptions& options,
                                                 const std::vector<int>& devices,
                                                 int factor_threads) {
  if (options.method == ReducedSolverOptions::kCholesky) {
    return std::make_unique<CholeskySolver>(workspace, layout, options, devices, factor_threads);
  }
  return std::make_unique<IterativeSolver>(workspace, layout, options);
}

}  // namespace occator::internal
