// What the kernels of an interleaved batch read.
//
// A group is a few members whose numbers are interleaved: each position of a factor or a vector
// holds one number for each of them, its lanes. So the lanes of a warp, or of a SIMD register, all
// do the same thing, and the tables are read once for the group.
//
// L is cut into panels of at most kPanelWidth columns. A panel is stored by rows: its square
// diagonal block, which holds the reciprocals of L's diagonal, and then the rows below. A tile is
// that block, or up to kPanelWidth consecutive rows below it.

#ifndef OCCATOR_INTERNAL_CHOLESKY_BATCH_GROUP_TABLES_H_
#define OCCATOR_INTERNAL_CHOLESKY_BATCH_GROUP_TABLES_H_

#include <cstdint>

namespace occator::internal {

inline constexpr int kPanelWidth = 4;
inline constexpr int kTileEntries = kPanelWidth * kPanelWidth;
inline constexpr unsigned kAllTileRows = (1U << kPanelWidth) - 1;

// Every factor starts with two constants: the tile −I, and a zero.
inline constexpr int kMinusIdentityAt = 0;
inline constexpr int kZeroAt = kTileEntries;
inline constexpr int kNumFactorConstants = kZeroAt + 1;

// One product that a task subtracts. U is rows of a panel of that `width`, from position `left` on.
// They stand for the rows of a tile that have a bit in `left_rows`; its other rows are zero.
//
// In the factorization the product is U Vᵀ, where V is given by `right` and `right_rows` in the
// same way. In the forward sweep it is U v, and in the backward sweep Uᵀ v, for the vector v at
// `right`.
struct alignas(16) GroupTerm {
  int left;
  int right;
  uint16_t left_rows;
  uint16_t right_rows;
  int width;
};

// What a task does to its tile, or to its piece of a vector, after it has subtracted its terms.
enum class TaskEnd : unsigned { kNothing, kFactorize, kTriangularSolve };

// The work of one thread. A piece of a vector is a tile of height 1.
struct alignas(16) GroupTask {
  int target;
  int first_term;
  // For kTriangularSolve: the position of the panel's diagonal block.
  int diagonal;
  // Bit kPanelWidth · i + j says that entry (i, j) holds a value. The others start as zero.
  unsigned filled : 16;
  unsigned num_terms : 8;
  unsigned height : 3;
  unsigned width : 3;
  unsigned end : 2;
};

// Tasks in steps. Those of one step do not depend on each other.
struct StepTable {
  const int* first_task;
  const GroupTask* tasks;
  const GroupTerm* terms;
  int64_t num_steps;
};

// One row of A.
struct alignas(16) GroupRow {
  // Its number in L, and the position of its diagonal entry there.
  int row;
  int diagonal;
  // Its entries in both triangles.
  int64_t length;
};

struct GroupTables {
  StepTable factorization;
  StepTable forward;
  StepTable backward;
  const GroupRow* rows;
  // For each entry of A's LowerPattern, its position in the factor.
  const int* positions;
  int num_rows;
  int num_entries;
  // The positions of one factor and of one vector, with their partial sums.
  int64_t factor_size;
  int64_t vector_size;
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_CHOLESKY_BATCH_GROUP_TABLES_H_
