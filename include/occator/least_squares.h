// Nonlinear least squares on arrays in host or GPU memory.
//
//   occator::Problem problem;
//   auto cameras = problem.AddParameters(camera_values, 9);
//   auto points = problem.AddParameters(point_values, 3);
//   problem.AddResiduals(observations, {cameras, camera_index}, {points, point_index});
//   occator::SolverSummary summary;
//   occator::Status status = problem.Solve({}, &summary);
//
// `observations` is an array of functors: built-in ones, such as those of residuals/bal.h and
// residuals/pose_graph.h, or your own, as residuals/functors.h describes.

#ifndef OCCATOR_LEAST_SQUARES_H_
#define OCCATOR_LEAST_SQUARES_H_

#include <cstdint>
#include <initializer_list>
#include <memory>
#include <type_traits>
#include <vector>

#include "occator/covariance_options.h"
#include "occator/least_squares_options.h"
#include "occator/residuals/functors.h"
#include "occator/residuals/interfaces.h"
#include "occator/residuals/losses.h"
#include "occator/residuals/manifolds.h"
#include "occator/status.h"
#include "occator/views.h"

namespace occator {

namespace internal {
struct ProblemRanks;
}  // namespace internal

// Both are numbered from 0, in the order in which they were added to their problem.
struct ParameterArrayId {
  int index = -1;
};
struct BatchId {
  int index = -1;
};

// One argument of a batch: entry i reads block indices[i] of the array.
struct Argument {
  Argument(ParameterArrayId array, IndexSpan indices) : array(array), indices(indices) {}
  // The indices must outlive the problem.
  template <typename Index>
  Argument(ParameterArrayId array, std::vector<Index>&& indices) = delete;

  ParameterArrayId array;
  IndexSpan indices;
};

// Where the covariances of an array's blocks go, in host or GPU memory: a square matrix for each
// block, one after another. Its side is the block's size, or on a manifold that of its step.
struct CovarianceOutput {
  ParameterArrayId array;
  Span<double> values;
};

// Minimizes ½ Σ ρ(‖w r‖²) over parameter blocks, for residual blocks r, weights w and losses ρ.
//
// The problem keeps pointers to the parameters, functors, indices and weights, and each Solve reads
// them anew. While the indices and what is constant stay the same, it sorts, analyzes and allocates
// nothing again. The arrays are in host memory, or in that of one GPU.
//
// A mistake in a call that returns no Status is the status of every later Solve. One thread at a
// time may use a problem, and its callbacks and functors may not.
class Problem {
 public:
  Problem();
  Problem(Problem&& other) noexcept;
  Problem& operator=(Problem&& other) noexcept;
  ~Problem();

  // Blocks of `block_size` numbers, one after another. A block that no residual reads is left
  // alone.
  ParameterArrayId AddParameters(Span<double> values, int block_size);
  // Blocks on a manifold: one of residuals/manifolds.h, or your own.
  template <typename Functor, bool kOnGpu = internal::kCompilesForGpu<Functor>,
            typename = decltype(Functor::kTangentSize)>
  ParameterArrayId AddParameters(Span<double> values, const Functor& manifold) {
    return AddParameters(values, MakeManifold<Functor, kOnGpu>(manifold));
  }
  ParameterArrayId AddParameters(Span<double> values, std::unique_ptr<Manifold> manifold);

  // These are for all the blocks of an array, or for some. The lists are copied.
  void SetConstant(ParameterArrayId array);
  void SetConstant(ParameterArrayId array, const std::vector<int64_t>& blocks);
  // Holds some of the first 63 coordinates of the blocks, or on a manifold those of their steps.
  void HoldCoordinates(ParameterArrayId array, const std::vector<int>& coordinates);
  void HoldCoordinates(ParameterArrayId array, const std::vector<int>& coordinates,
                       const std::vector<int64_t>& blocks);
  // Undoes both.
  void SetVariable(ParameterArrayId array);
  void SetVariable(ParameterArrayId array, const std::vector<int64_t>& blocks);
  // Each list is empty, or has a bound for each number of a block, or for each of the array. Bounds
  // may be infinite. A start outside them is moved onto them.
  void SetBounds(ParameterArrayId array, const std::vector<double>& lower,
                 const std::vector<double>& upper);

  // A residual block for each of `functors`, which is a Span or a container that converts to one.
  template <typename Functors,
            typename Functor = std::remove_const_t<internal::ElementOf<Functors>>,
            bool kOnGpu = internal::kCompilesForGpu<Functor>>
  BatchId AddResiduals(Functors&& functors, const std::vector<Argument>& arguments) {
    static_assert(std::is_lvalue_reference_v<Functors> || std::is_trivially_copyable_v<Functors>,
                  "the functors must outlive the problem");
    return AddResiduals(MakeBatch<Functor, kOnGpu>(functors), arguments);
  }
  // The same for up to four arguments, without the braces around them.
  template <typename Functors,
            typename Functor = std::remove_const_t<internal::ElementOf<Functors>>,
            bool kOnGpu = internal::kCompilesForGpu<Functor>>
  BatchId AddResiduals(Functors&& functors, const Argument& first,
                       const Argument& second = {{}, {}}, const Argument& third = {{}, {}},
                       const Argument& fourth = {{}, {}}) {
    return AddResiduals<Functors, Functor, kOnGpu>(std::forward<Functors>(functors),
                                                   ListOf(first, second, third, fourth));
  }
  // Both again, for functors that do not state their sizes: AddResiduals<2, 9, 3>(...).
  template <int kNumResiduals, int... kParameterSizes, typename Functors,
            typename Functor = std::remove_const_t<internal::ElementOf<Functors>>,
            bool kOnGpu = internal::kCompilesForGpu<Functor>>
  BatchId AddResiduals(Functors&& functors, const std::vector<Argument>& arguments) {
    static_assert(std::is_lvalue_reference_v<Functors> || std::is_trivially_copyable_v<Functors>,
                  "the functors must outlive the problem");
    using Sizes = internal::GivenSizes<kNumResiduals, kParameterSizes...>;
    return AddResiduals(MakeBatch<Functor, kOnGpu, Sizes>(functors), arguments);
  }
  template <int kNumResiduals, int... kParameterSizes, typename Functors,
            typename Functor = std::remove_const_t<internal::ElementOf<Functors>>,
            bool kOnGpu = internal::kCompilesForGpu<Functor>>
  BatchId AddResiduals(Functors&& functors, const Argument& first,
                       const Argument& second = {{}, {}}, const Argument& third = {{}, {}},
                       const Argument& fourth = {{}, {}}) {
    return AddResiduals<kNumResiduals, kParameterSizes...>(std::forward<Functors>(functors),
                                                           ListOf(first, second, third, fourth));
  }
  BatchId AddResiduals(std::unique_ptr<ResidualBatch> batch,
                       const std::vector<Argument>& arguments);

  // One of residuals/losses.h, or your own.
  template <typename Functor, bool kOnGpu = internal::kCompilesForGpu<Functor>,
            typename = decltype(&Functor::Evaluate)>
  void SetLoss(BatchId batch, const Functor& loss) {
    SetLoss(batch, MakeLoss<Functor, kOnGpu>(loss));
  }
  void SetLoss(BatchId batch, std::unique_ptr<Loss> loss);
  void RemoveLoss(BatchId batch);
  // A weight, such as 1/σ, for each entry or for each residual of each entry. Empty is no weights.
  // An entry whose weights are 0 is left out, even if it cannot be evaluated.
  void SetWeights(BatchId batch, Span<const double> weights);
  // The weights must outlive the problem.
  template <typename Weight>
  void SetWeights(BatchId batch, std::vector<Weight>&& weights) = delete;

  // Writes the result into the parameter arrays, and returns once it is there. The status is ok
  // whenever summary->IsSolutionUsable(), which includes a run that ended at its limit. Otherwise
  // the parameters are as they were. An exception from your own code passes through, unless it is
  // std::bad_alloc. `summary` may be null.
  Status Solve(const SolverOptions& options = {}, SolverSummary* summary = nullptr);

  // The residuals of a batch at the parameters' present values, with no weight or loss, entry after
  // entry. An entry that cannot be evaluated gets NaN. `residuals` is in host or GPU memory. Of the
  // options, those that choose devices, threads and the stream count.
  Status EvaluateResiduals(BatchId batch, Span<double> residuals,
                           const SolverOptions& options = {});

  // The marginal covariance of each block of those arrays, at the parameters' present values: its
  // diagonal block of (JᵀJ)⁻¹. Bounds play no part. What is constant or held has a variance of 0,
  // and a block that no residual reads an infinite one. If J lacks full rank, exactly or within
  // rounding, the status is kNotPositiveDefinite and says what to hold, and nothing is written.
  // Exceptions are as for Solve, and `summary` may be null. See docs/covariance.md.
  Status ComputeCovariances(const std::vector<CovarianceOutput>& outputs,
                            const CovarianceOptions& options = {},
                            CovarianceSummary* summary = nullptr);

 private:
  static std::vector<Argument> ListOf(const Argument& first, const Argument& second,
                                      const Argument& third, const Argument& fourth) {
    std::vector<Argument> arguments = {first, second, third, fourth};
    while (arguments.size() > 1 && arguments.back().array.index < 0) arguments.pop_back();
    return arguments;
  }

  friend struct internal::ProblemRanks;
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace occator

#endif  // OCCATOR_LEAST_SQUARES_H_
