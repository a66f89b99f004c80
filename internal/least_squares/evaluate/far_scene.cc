#include "internal/least_squares/evaluate/far_scene.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "internal/least_squares/evaluate/pivot_kernels.h"
#include "occator/residuals/functors.h"
#include "occator/residuals/manifolds.h"

namespace occator::internal {
namespace {

int64_t SampleStride(int64_t count) {
  constexpr int64_t kMostSamples = 1024;
  return std::max<int64_t>(DivideUp(count, kMostSamples), 1);
}

// A user's manifold is left to choose its own steps.
PoseForm PossiblePoseForm(const ParameterArray& array) {
  if (!array.manifold) return array.size >= 6 ? PoseForm::kAngleAxis : PoseForm::kNone;
  using Se3 = FunctorManifold<Se3Manifold, OCCATOR_WITH_CUDA != 0>;
  return dynamic_cast<const Se3*>(array.manifold.get()) != nullptr ? PoseForm::kQuaternion
                                                                   : PoseForm::kNone;
}

// The arguments of a batch that may be a camera of this array and the point whose image it gives.
// There is none unless the residuals are a pixel.
std::vector<std::pair<int, int>> PossibleViews(const ProblemDescription& problem,
                                               const Batch& batch, int poses) {
  std::vector<std::pair<int, int>> views;
  for (int pose = 0; pose < batch.arity() && batch.shape.num_residuals == 2; ++pose) {
    for (int point = 0; point < batch.arity() && batch.arguments[pose].array == poses; ++point) {
      const ParameterArray& points = problem.arrays[batch.arguments[point].array];
      if (points.size == 3 && !points.manifold) views.emplace_back(pose, point);
    }
  }
  return views;
}

// How far the points are from the origin, in distances from their cameras, by two readings of the
// poses: as R X + t, and with t as the camera's position. A wrong reading gives about 1.
struct Remoteness {
  double by_translation = 0;
  double by_position = 0;
};

Remoteness MeasureRemoteness(DeviceProblem& problem, const Point& start, int poses, PoseForm form) {
  const ProblemDescription& description = problem.description();
  const auto values = [&](int array) { return start.values + problem.arrays()[array].first_value; };
  // A share may have no batch for which others have something to add.
  Tally* tally = problem.device().ranks() != nullptr ? problem.device().StartTally() : nullptr;
  for (int b = 0; b < SizeOf(description.batches); ++b) {
    const Batch& batch = description.batches[b];
    const std::vector<const int*>& indices = problem.batches()[b].on_device.indices;
    const int64_t stride = SampleStride(batch.shape.num_entries);
    for (const auto& [pose, point] : PossibleViews(description, batch, poses)) {
      if (tally == nullptr) tally = problem.device().StartTally();
      if (batch.shape.num_entries == 0) continue;
      problem.device().Reduce(DivideUp(batch.shape.num_entries, stride),
                              SumRemoteness{{tally},
                                            values(poses),
                                            values(batch.arguments[point].array),
                                            indices[pose],
                                            indices[point],
                                            stride,
                                            description.arrays[poses].size,
                                            form});
    }
  }
  if (tally == nullptr) return {};
  const Tally result = problem.device().ReadTotal();
  const double count = std::max(result.sums[2], 1.0);
  return {std::sqrt(result.sums[0] / count), std::sqrt(result.sums[1] / count)};
}

// Whether the longest array that may hold points is a cluster that the origin is well outside of.
bool HasFarCluster(DeviceProblem& problem, const Point& start) {
  const std::vector<ParameterArray>& arrays = problem.description().arrays;
  int longest = -1;
  for (int a = 0; a < SizeOf(arrays); ++a) {
    if (arrays[a].manifold || arrays[a].size < 2 || arrays[a].size > 3) continue;
    if (longest < 0 || arrays[a].num_blocks() > arrays[longest].num_blocks()) longest = a;
  }
  if (longest < 0 || arrays.size() < 2) return false;
  const int64_t count = arrays[longest].num_blocks();
  const int64_t stride = SampleStride(count);
  Tally* tally = problem.device().StartTally();
  if (count > 1) {
    problem.device().Reduce(DivideUp(count, stride),
                            VoteOnCluster{{tally},
                                          start.values + problem.arrays()[longest].first_value,
                                          count,
                                          arrays[longest].size,
                                          stride});
  }
  return problem.device().ReadTotal().sums[0] > 0;
}

// Whether something may keep a translation from following its rotation.
bool RestrainsTranslations(const ParameterArray& poses, PoseForm form) {
  const HeldMask translation = HeldMask{7} << TranslationOf(form);
  const HeldMask rotation = HeldMask{63} & ~translation;
  for (const std::vector<double>* bounds : {&poses.lower, &poses.upper}) {
    for (int64_t i = 0; i < SizeOf(*bounds); ++i) {
      const int64_t k = i % poses.size - TranslationOf(form);
      if (k >= 0 && k < 3 && std::isfinite((*bounds)[i])) return true;
    }
  }
  return std::any_of(poses.held.begin(), poses.held.end(), [&](HeldMask held) {
    return (held & kConstantBlock) == 0 && (held & translation) != 0 &&
           (held & rotation) != rotation;
  });
}

}  // namespace

FarScene FindFarScene(DeviceProblem& problem, const Point& start) {
  // From here on a remoteness shows a pose, pivots save iterations, and the first damping can hide
  // a whole direction.
  constexpr double kRecognized = 5;
  constexpr double kFar = 10;
  constexpr double kVeryFar = 100;
  const ProblemDescription& description = problem.description();
  FarScene far;
  bool recognized = false;
  bool very_far = false;
  for (int a = 0; a < SizeOf(description.arrays); ++a) {
    const PoseForm form = PossiblePoseForm(description.arrays[a]);
    if (form == PoseForm::kNone) continue;
    const auto [by_translation, by_position] = MeasureRemoteness(problem, start, a, form);
    recognized = recognized || std::max(by_translation, by_position) > kRecognized;
    if (by_translation <= std::max(by_position, kFar)) continue;
    far.pivots.resize(description.arrays.size());
    far.pivots[a] = form;
    if (by_translation <= kVeryFar) continue;
    very_far = true;
    far.turns_about_origin |=
        problem.device().OnAnyRank(RestrainsTranslations(description.arrays[a], form));
  }
  if (far.pivots.empty()) return {{}, !recognized && HasFarCluster(problem, start)};
  if (!very_far) return far;
  for (const Batch& batch : description.batches) {
    const auto is_pivoted_view = [&](const Batch::Argument& argument) {
      return far.pivots[argument.array] != PoseForm::kNone &&
             !PossibleViews(description, batch, argument.array).empty();
    };
    far.has_other_batches |=
        !batch.is_padding &&
        std::none_of(batch.arguments.begin(), batch.arguments.end(), is_pivoted_view);
  }
  far.has_other_batches = problem.device().OnAnyRank(far.has_other_batches);
  return far;
}

}  // namespace occator::internal
