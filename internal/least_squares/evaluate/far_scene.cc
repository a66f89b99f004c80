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
  bool has_views = false;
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
  return {std::sqrt(result.sums[0] / count), std::sqrt(result.sums[1] / count), result.sums[2] > 0};
}

// The longest array whose blocks may be points, or -1.
int LikeliestPoints(const std::vector<ParameterArray>& arrays) {
  int longest = -1;
  for (int a = 0; a < SizeOf(arrays); ++a) {
    if (arrays[a].manifold || arrays[a].size < 2 || arrays[a].size > 3) continue;
    if (longest < 0 || arrays[a].num_blocks() > arrays[longest].num_blocks()) longest = a;
  }
  return longest;
}

// Whether that array is longer than all others, as points are.
bool HasArrayOfPoints(DeviceProblem& problem) {
  const std::vector<ParameterArray>& arrays = problem.description().arrays;
  const int longest = LikeliestPoints(arrays);
  const auto is_as_long = [&](const ParameterArray& array) {
    return array.num_blocks() >= arrays[longest].num_blocks();
  };
  return problem.device().OnAnyRank(longest >= 0 && arrays.size() > 1 &&
                                    std::count_if(arrays.begin(), arrays.end(), is_as_long) == 1);
}

// Whether that array is a cluster whose distance from the origin is `ratio` times its size.
bool HasFarCluster(DeviceProblem& problem, const Point& start, double ratio) {
  const std::vector<ParameterArray>& arrays = problem.description().arrays;
  const int longest = LikeliestPoints(arrays);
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
                                          stride,
                                          ratio});
  }
  return problem.device().ReadTotal().sums[0] > 0;
}

bool HasLargeValues(DeviceProblem& problem, const Point& start, int array, double least) {
  const ParameterArray& given = problem.description().arrays[array];
  const int64_t stride = SampleStride(given.num_blocks());
  Tally* tally = problem.device().StartTally();
  if (given.num_blocks() > 0) {
    problem.device().Reduce(DivideUp(given.num_blocks(), stride),
                            VoteOnMagnitude{{tally},
                                            start.values + problem.arrays()[array].first_value,
                                            given.size,
                                            stride,
                                            least});
  }
  return problem.device().ReadTotal().sums[0] > 0;
}

// Whether some batch relates two blocks of the array, as a pose graph's does.
bool IsGraph(DeviceProblem& problem, int array) {
  const auto is_of_array = [&](const Batch::Argument& argument) { return argument.array == array; };
  bool relates = false;
  for (const Batch& batch : problem.description().batches) {
    relates |= std::count_if(batch.arguments.begin(), batch.arguments.end(), is_of_array) > 1;
  }
  return problem.device().OnAnyRank(relates);
}

// For a problem whose points, if it has any, are in its functors. Only the size of the numbers can
// tell there. A graph's poses are seldom R X + t, and its route may be long.
FarScene JudgeWithoutPoints(DeviceProblem& problem, const Point& start) {
  constexpr double kLarge = 1e3;
  constexpr double kLargeInGraph = 1e5;
  const std::vector<ParameterArray>& arrays = problem.description().arrays;
  constexpr int kLargestCamera = 24;
  FarScene far;
  // Any fit may have six large numbers, so the gain must be beyond chance.
  far.least_gain = 1e3;
  for (int a = 0; a < SizeOf(arrays); ++a) {
    const bool is_graph = IsGraph(problem, a);
    if (!HasLargeValues(problem, start, a, is_graph ? kLargeInGraph : kLarge)) continue;
    (is_graph ? far.has_other_batches : far.turns_about_origin) = true;
    const PoseForm form = PossiblePoseForm(arrays[a]);
    if (is_graph || form == PoseForm::kNone || arrays[a].size > kLargestCamera) continue;
    far.pivots.resize(arrays.size());
    far.remoteness.resize(arrays.size());
    far.pivots[a] = form;
  }
  return far;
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
  // A cluster that is this far by its size, though not by the poses, shows that they are misread.
  constexpr double kFarForAnyCamera = 1000;
  const ProblemDescription& description = problem.description();
  FarScene far;
  double remotest = 0;
  bool has_views = false;
  bool very_far = false;
  for (int a = 0; a < SizeOf(description.arrays); ++a) {
    const PoseForm form = PossiblePoseForm(description.arrays[a]);
    if (form == PoseForm::kNone) continue;
    const Remoteness found = MeasureRemoteness(problem, start, a, form);
    has_views |= found.has_views;
    remotest = std::max({remotest, found.by_translation, found.by_position});
    if (found.by_translation <= std::max(found.by_position, kFar)) continue;
    far.pivots.resize(description.arrays.size());
    far.remoteness.resize(description.arrays.size());
    far.pivots[a] = form;
    if (found.by_translation <= kVeryFar) continue;
    very_far = true;
    far.remoteness[a] = found.by_translation;
    far.turns_about_origin |=
        problem.device().OnAnyRank(RestrainsTranslations(description.arrays[a], form));
  }
  if (!has_views && !HasArrayOfPoints(problem)) far = JudgeWithoutPoints(problem, start);
  if (remotest <= kVeryFar) {
    far.turns_about_origin |=
        HasFarCluster(problem, start, remotest > kRecognized ? kFarForAnyCamera : kFar);
  }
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
