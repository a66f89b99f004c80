#include "internal/least_squares/problem/elimination.h"

#include <array>
#include <cmath>
#include <cstring>
#include <limits>

#include "internal/base/communicator.h"
#include "internal/device/trace.h"

namespace occator::internal {
namespace {

constexpr int kNoLongTrack = std::numeric_limits<int>::max();

char* MarkReplicated(const DeviceProblem& problem, char* states) {
  for (int a = 0; a < SizeOf(problem.arrays()); ++a) {
    problem.device().queue().FillBytes(states + problem.arrays()[a].first_block, kReplicated,
                                       problem.description().arrays[a].num_replicated);
  }
  return states;
}

// The first round chooses nearly all the points of a scene, and excludes its cameras. The second
// finds the points that have more rows than one of their cameras.
char* FindIndependentBlocks(const DeviceProblem& problem, const BlockPattern& pattern,
                            TableBuilder& builder) {
  const Queue& queue = builder.queue();
  const ElectionStep step = {pattern, builder.Allocate<char>(pattern.num_blocks)};
  queue.FillBytes(step.states, kOpen, pattern.num_blocks);
  MarkReplicated(problem, step.states);
  for (int round = 0; round < 2; ++round) {
    if (round > 0) ForEach(queue, pattern.num_rows, ExcludeNeighbours{step});
    ForEach(queue, pattern.num_rows, Contest{step});
    ForEach(queue, pattern.num_blocks, Elect{step});
  }
  return step.states;
}

// The first bucket of tracks to keep, or the number of buckets. Keeping k blocks adds k dense block
// rows to the factor, and eliminating one of length t adds a dense triangle of side t. So they are
// kept if they are few, and factorizing that triangle would outweigh summing all shorter tracks.
int FirstLongBucket(const TrackHistogram& histogram, double shorter_pairs) {
  constexpr double kPairsPerCube = 8;
  double longer_blocks = 0;
  for (const auto& bucket : histogram.buckets) longer_blocks += static_cast<double>(bucket.blocks);
  for (int log = TrackHistogram::kFirstBucket; longer_blocks > 0; ++log) {
    const double length = std::ldexp(1, log);
    if (2 * longer_blocks <= length && std::pow(length, 3) > kPairsPerCube * shorter_pairs) {
      return log;
    }
    longer_blocks -= static_cast<double>(histogram.buckets[log].blocks);
    shorter_pairs += static_cast<double>(histogram.buckets[log].pairs);
  }
  return TrackHistogram::kNumBuckets;
}

}  // namespace

Elimination ChooseElimination(const DeviceProblem& problem, const BlockPattern& pattern,
                              const EliminationRule& rule, TableBuilder& builder) {
  constexpr Elimination kNothing = {nullptr, 0};
  SolverDevice& device = builder.device();
  Communicator* ranks = device.ranks();
  if (rule.when == EliminationRule::kNever) {
    if (ranks == nullptr) return kNothing;
    return {MarkReplicated(problem, builder.AllocateZeros<char>(pattern.num_blocks)), 0};
  }
  const ScopedTrace trace("choose elimination");
  const std::vector<char>& given = problem.description().eliminable;
  const char* states =
      MarkReplicated(problem, given.empty() ? FindIndependentBlocks(problem, pattern, builder)
                                            : builder.Upload(given));
  if (rule.when == EliminationRule::kAlways && !rule.keeps_long_tracks)
    return {states, kNoLongTrack};

  auto* counted = builder.AllocateZeros<TrackHistogram>(1);
  device.Reduce(pattern.num_blocks, CountTracks{{device.StartTally()}, pattern, states, counted});
  const Tally tally = device.ReadTotal();
  TrackHistogram histogram = DownloadElement(builder.queue(), counted);
  if (ranks != nullptr) {
    std::array<int64_t, sizeof(histogram) / sizeof(int64_t)> counts;
    std::memcpy(counts.data(), &histogram, sizeof(histogram));
    ranks->Sum(counts.data(), SizeOf(counts));
    std::memcpy(&histogram, counts.data(), sizeof(histogram));
  }
  const int first_long = rule.keeps_long_tracks ? FirstLongBucket(histogram, tally.sums[2])
                                                : TrackHistogram::kNumBuckets;
  double long_unknowns = 0;
  for (int log = first_long; log < TrackHistogram::kNumBuckets; ++log) {
    long_unknowns += static_cast<double>(histogram.buckets[log].unknowns);
  }
  const bool are_most = tally.sums[0] - long_unknowns >= 2 * (tally.sums[1] + long_unknowns);
  if (rule.when == EliminationRule::kIfMostUnknowns && !are_most && ranks == nullptr)
    return kNothing;
  return {states, first_long < TrackHistogram::kNumBuckets ? 1 << first_long : kNoLongTrack};
}

}  // namespace occator::internal
