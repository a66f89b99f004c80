// Which blocks the Schur complement eliminates. No row reads two of them. A block's track is the
// rows that read it, as the observations of a point.

#ifndef OCCATOR_INTERNAL_LEAST_SQUARES_PROBLEM_ELIMINATION_H_
#define OCCATOR_INTERNAL_LEAST_SQUARES_PROBLEM_ELIMINATION_H_

#include <cstdint>

#include "internal/device/for_each.h"
#include "internal/least_squares/problem/block_pattern.h"
#include "internal/primitives/integer_atomics.h"

namespace occator::internal {

struct EliminationRule {
  enum When {
    kNever,
    // If they are most of the unknowns, as the points of a scene are. Otherwise a sparse
    // factorization orders them better.
    kIfMostUnknowns,
    kAlways,
  };

  bool operator==(const EliminationRule& other) const {
    return when == other.when && keeps_long_tracks == other.keeps_long_tracks;
  }

  When when = kIfMostUnknowns;
  // Eliminating a block couples all its neighbours. This keeps the few whose tracks are so much
  // longer than the others that they alone would fill the factor.
  bool keeps_long_tracks = true;
};

// The state of a block during the choice.
enum Candidacy : char { kExcluded, kChosen, kReplicated, kOpen, kOutranked };

struct Elimination {
  OCCATOR_HOST_DEVICE bool Eliminates(int64_t block, int count) const {
    return count < long_track && states[block] == kChosen;
  }

  OCCATOR_HOST_DEVICE bool IsReplicated(int64_t block) const {
    return states != nullptr && states[block] == kReplicated;
  }

  const char* states;
  // Chosen blocks with this many rows are kept after all.
  int long_track;
};

// Collective for a share of a problem, whose local blocks need not be most of the unknowns.
Elimination ChooseElimination(const DeviceProblem& problem, const BlockPattern& pattern,
                              const EliminationRule& rule, TableBuilder& builder);

// The kernels of Luby's algorithm for an independent set, with the smaller blocks ranked first.
struct ElectionStep {
  // Many rows may write the same state of a block at once.
  OCCATOR_HOST_DEVICE char Get(int block) const {
#ifdef __CUDA_ARCH__
    return states[block];
#else
    return __atomic_load_n(&states[block], __ATOMIC_RELAXED);
#endif
  }
  OCCATOR_HOST_DEVICE void Set(int block, char state) const {
    if (Get(block) == state) return;
#ifdef __CUDA_ARCH__
    states[block] = state;
#else
    __atomic_store_n(&states[block], state, __ATOMIC_RELAXED);
#endif
  }

  BlockPattern pattern;
  char* states;
};

// For each row: its first block among those in the running outranks the others.
struct Contest : ElectionStep {
  OCCATOR_HOST_DEVICE void operator()(int64_t row) const {
    int best = BlockPattern::kNoBlock;
    int64_t best_size = 0;
    for (int cell = pattern.row_cells[row]; cell < pattern.row_cells[row + 1]; ++cell) {
      const int block = pattern.cell_blocks[cell];
      if (block == BlockPattern::kNoBlock || Get(block) < kOpen) continue;
      const int64_t size = int64_t{pattern.counts[block]} * pattern.widths[block];
      const bool wins =
          best == BlockPattern::kNoBlock || size < best_size || (size == best_size && block > best);
      const int loser = wins ? best : block;
      if (loser != BlockPattern::kNoBlock) Set(loser, kOutranked);
      if (!wins) continue;
      best = block;
      best_size = size;
    }
  }
};

// For each block: chooses it if nothing outranked it.
struct Elect : ElectionStep {
  OCCATOR_HOST_DEVICE void operator()(int64_t block) const {
    if (states[block] >= kOpen) states[block] = states[block] == kOpen ? kChosen : kOpen;
  }
};

// For each row that reads a chosen block: excludes its others.
struct ExcludeNeighbours : ElectionStep {
  OCCATOR_HOST_DEVICE void operator()(int64_t row) const {
    bool has_chosen = false;
    for (int pass = 0; pass < 2; ++pass) {
      for (int cell = pattern.row_cells[row]; cell < pattern.row_cells[row + 1]; ++cell) {
        const int block = pattern.cell_blocks[cell];
        if (block == BlockPattern::kNoBlock) continue;
        const bool chosen = Get(block) == kChosen;
        if (pass == 1 && has_chosen && !chosen) Set(block, kExcluded);
        has_chosen = has_chosen || chosen;
      }
    }
  }
};

// The chosen blocks with long tracks, by the binary logarithm of their length.
struct TrackHistogram {
  static constexpr int kFirstBucket = 5;
  static constexpr int kNumBuckets = 31;
  struct Bucket {
    AtomicWord blocks;
    AtomicWord unknowns;
    AtomicWord pairs;
  };
  Bucket buckets[kNumBuckets];  // NOLINT(modernize-avoid-c-arrays): a kernel indexes it.
};

// For each block. The sums are the unknowns chosen, the others, and the pairs in short tracks.
struct CountTracks : TallySums<3> {
  OCCATOR_HOST_DEVICE void operator()(int64_t block, double* sums) const {
    const auto count = static_cast<AtomicWord>(pattern.counts[block]);
    const bool chosen = states[block] == kChosen;
    const int width = count > 0 ? pattern.widths[block] : 0;
    sums[0] += chosen ? width : 0;
    sums[1] += chosen ? 0 : width;
    if (!chosen) return;
    const AtomicWord pairs = count * (count + 1) / 2;
    int log = TrackHistogram::kFirstBucket;
    if (count >> log == 0) {
      sums[2] += static_cast<double>(pairs);
      return;
    }
    while (count >> (log + 1) != 0) ++log;
    TrackHistogram::Bucket& bucket = histogram->buckets[log];
    AtomicAdd(&bucket.blocks, 1);
    AtomicAdd(&bucket.unknowns, width);
    AtomicAdd(&bucket.pairs, pairs);
  }

  BlockPattern pattern;
  const char* states;
  TrackHistogram* histogram;
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_LEAST_SQUARES_PROBLEM_ELIMINATION_H_
