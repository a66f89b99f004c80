#include "benchmarks/linear/direct_trials.h"

#include <array>
#include <cmath>
#include <memory>

#include "internal/base/integers.h"
#include "internal/device/array.h"

namespace occator::benchmark {
namespace {

using internal::Array;

// Copies of b, each with its own x, to take in turn.
template <typename T>
class RotatingVectors {
 public:
  RotatingVectors(const internal::Queue& queue, const std::vector<double>& b)
      : queue_(queue), host_b_(b.begin(), b.end()) {
    for (int i = 0; i < kNumCopies; ++i) {
      b_[i] = Array<T>(queue, host_b_);
      x_[i] = Array<T>(queue.device(), b_[i].size());
      // All bits set is a NaN, so that an entry which is never written fails the check.
      queue.FillBytes(x_[i].data(), 0xff, x_[i].size());
    }
  }

  void Advance() { turn_ = (turn_ + 1) % kNumCopies; }
  const T* b() const { return b_[turn_].data(); }
  T* x() { return x_[turn_].data(); }

  double BackwardError(const LinearSystem& system) const {
    if constexpr (std::is_same_v<T, double>) {
      return system.BackwardError(host_b_, x_[turn_].Download(queue_));
    } else {
      const std::vector<T> x = x_[turn_].Download(queue_);
      return system.BackwardError({host_b_.begin(), host_b_.end()}, {x.begin(), x.end()});
    }
  }

 private:
  static constexpr int kNumCopies = 3;

  internal::Queue queue_;
  std::vector<T> host_b_;
  std::array<Array<T>, kNumCopies> b_;
  std::array<Array<T>, kNumCopies> x_;
  int turn_ = 0;
};

}  // namespace

template <typename T>
Trial DirectTrials::Solve(SolveFunction<T> solve, int num_columns) const {
  const auto vectors =
      std::make_shared<RotatingVectors<T>>(queue_, system_.RightHandSide(num_columns));
  return {[vectors] { vectors->Advance(); },
          [vectors, solve = std::move(solve), num_columns] {
            solve(vectors->b(), vectors->x(), num_columns);
          },
          [this, vectors] { return vectors->BackwardError(system_); }, tolerance_};
}

template Trial DirectTrials::Solve(SolveFunction<float>, int) const;
template Trial DirectTrials::Solve(SolveFunction<double>, int) const;

Trial DirectTrials::Analyze(DirectSolver& solver) const {
  return {[&solver] { solver.Reset(); }, [&solver] { solver.Analyze(); },
          [this, &solver] {
            solver.Factorize();
            return BackwardError(solver);
          },
          tolerance_};
}

Trial DirectTrials::Factorize(DirectSolver& solver) const {
  return {nullptr, [&solver] { solver.Factorize(); },
          [this, &solver] { return BackwardError(solver); }, tolerance_};
}

Trial DirectTrials::RefactorizeAndSolve(DirectSolver& solver) const {
  return Solve<double>(
      [&solver](const double* b, double* x, int num_columns) {
        solver.Factorize();
        solver.Solve(b, x, num_columns);
      },
      1);
}

Trial DirectTrials::FirstSolution(DeviceSolver& solver) const {
  const auto vectors = std::make_shared<RotatingVectors<double>>(
      internal::Queue(internal::GetDevice(kHost), nullptr, 1), system_.RightHandSide(1));
  return {[&solver, vectors] {
            solver.Reset();
            vectors->Advance();
          },
          [&solver, vectors] { solver.SolveFromHost(vectors->b(), vectors->x()); },
          [this, vectors] { return vectors->BackwardError(system_); }, tolerance_};
}

std::vector<std::string> DirectTrials::Measures(const std::string& suffix) {
  std::vector<std::string> measures = {"analyze", "factorize",         "solve1",        "solve3",
                                       "solve32", "refactorize_solve", "first_solution"};
  for (std::string& measure : measures) measure += suffix;
  return measures;
}

void DirectTrials::TimeAll(Benchmark& benchmark, const std::string& name, const std::string& suffix,
                           DeviceSolver& solver, const std::function<void()>& after_solve) const {
  const auto time = [&](const char* measure, const auto& make_trial) {
    const Series series = {name, measure + suffix};
    if (benchmark.Wants(series)) benchmark.Time(series, make_trial());
    return benchmark.Wants(series);
  };
  if (!time("analyze", [&] { return Analyze(solver); })) solver.Analyze();
  if (!time("factorize", [&] { return Factorize(solver); })) solver.Factorize();
  if (!time("solve1", [&] { return Solve(solver.solve_function(), 1); })) BackwardError(solver);
  time("refactorize_solve", [&] { return RefactorizeAndSolve(solver); });
  after_solve();
  time("solve3", [&] { return Solve(solver.solve_function(), 3); });
  time("solve32", [&] { return Solve(solver.solve_function(), 32); });
  // Last, when a solver that compiles kernels for a matrix has them all.
  time("first_solution", [&] { return FirstSolution(solver); });
}

std::vector<double> DirectTrials::Solution(DirectSolver& solver,
                                           const std::vector<double>& b) const {
  const Array<double> device_b(queue_, b);
  Array<double> x(queue_.device(), device_b.size());
  queue_.Zero(x.data(), x.size());
  solver.Solve(device_b.data(), x.data(), 1);
  return x.Download(queue_);
}

double DirectTrials::BackwardError(DirectSolver& solver) const {
  const std::vector<double> b = system_.RightHandSide(1);
  return system_.BackwardError(b, Solution(solver, b));
}

void DirectTrials::RecordForwardErrors(const Benchmark& benchmark, const std::string& name,
                                       DirectSolver& solver) const {
  if (!benchmark.Wants({name, "forward_error"})) return;
  const std::vector<double> known = system_.KnownSolution(1);
  benchmark.Figure({name, "forward_error"},
                   RelativeDifference(Solution(solver, system_.Multiply(known)), known));

  // The same for the matrix scaled to a unit diagonal, where every row counts alike.
  const std::vector<double> diagonal = system_.Diagonal();
  std::vector<double> x = known;
  for (size_t i = 0; i < x.size(); ++i) x[i] /= std::sqrt(diagonal[i]);
  x = Solution(solver, system_.Multiply(x));
  for (size_t i = 0; i < x.size(); ++i) x[i] *= std::sqrt(diagonal[i]);
  benchmark.Figure({name, "scaled_forward_error"}, RelativeDifference(x, known));
}

}  // namespace occator::benchmark
