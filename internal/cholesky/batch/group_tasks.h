// The arithmetic of a GroupTask, for the host and the GPU.
//
// `Lanes` is a factor or a vector of a group. Its Real is one lane's double on a GPU, and a SIMD
// vector of all the lanes on the host. It has
//
//   Load(position, wanted)     the Real there, or zero if it is not wanted
//   Store(position, real)
//   static InvertRoot(&real)   replaces x by 1 / √x

#ifndef OCCATOR_INTERNAL_CHOLESKY_BATCH_GROUP_TASKS_H_
#define OCCATOR_INTERNAL_CHOLESKY_BATCH_GROUP_TASKS_H_

#include "internal/cholesky/batch/group_tables.h"
#include "internal/device/for_each.h"

// The loops over a tile must be unrolled for it to stay in registers.
#ifdef __CUDACC__
#define OCCATOR_FOR_TILE(index) _Pragma("unroll") for (int index = 0; index < kPanelWidth; ++index)
#else
// NOLINTBEGIN(bugprone-macro-parentheses)
#define OCCATOR_FOR_TILE(index) \
  _Pragma("GCC unroll 4") for (int index = 0; index < kPanelWidth; ++index)
// NOLINTEND(bugprone-macro-parentheses)
#endif

namespace occator::internal {

template <typename Lanes>
struct GroupTasks {
  using Real = typename Lanes::Real;
  using Row = Real[kPanelWidth];  // NOLINT(modernize-avoid-c-arrays)
  using Tile = Row[kPanelWidth];  // NOLINT(modernize-avoid-c-arrays)

  // Of the factorization.
  OCCATOR_HOST_DEVICE void RunOnTile(const GroupTask& task, const GroupTerm* terms) const {
    Tile tile = {};
    ForTerms(task, terms, [&](const GroupTerm& term, int width) {
      Tile u;
      Tile v;
      LoadRows(term.left, term.left_rows, width, u);
      LoadRows(term.right, term.right_rows, width, v);
      OCCATOR_FOR_TILE(k) {
        if (k >= width) continue;
        OCCATOR_FOR_TILE(i) { OCCATOR_FOR_TILE(j) tile[i][j] += u[i][k] * v[j][k]; }
      }
    });
    const int height = task.height;
    const int width = task.width;
    const auto end = static_cast<TaskEnd>(task.end);
    Tile diagonal;
    LoadTriangle(task.diagonal, end == TaskEnd::kTriangularSolve ? width : 0, diagonal);
    OCCATOR_FOR_TILE(i) {
      OCCATOR_FOR_TILE(j) {
        const bool is_filled = (task.filled >> (kPanelWidth * i + j) & 1U) != 0;
        tile[i][j] =
            factor.Load(task.target + i * width + j, is_filled & (i < height) & (j < width)) -
            tile[i][j];
      }
    }
    if (end == TaskEnd::kFactorize) Factorize(width, tile);
    if (end == TaskEnd::kTriangularSolve) {
      OCCATOR_FOR_TILE(i) SolveLower(diagonal, tile[i]);
    }
    OCCATOR_FOR_TILE(i) {
      OCCATOR_FOR_TILE(j) {
        if (i < height && j < width) factor.Store(task.target + i * width + j, tile[i][j]);
      }
    }
  }

  // Of a sweep.
  template <bool kIsForward>
  OCCATOR_HOST_DEVICE void RunOnVector(const GroupTask& task, const GroupTerm* terms) const {
    const int size = task.width;
    const bool solves = static_cast<TaskEnd>(task.end) == TaskEnd::kTriangularSolve;
    Tile diagonal;
    LoadTriangle(task.diagonal, solves ? size : 0, diagonal);
    Row piece;
    OCCATOR_FOR_TILE(i) piece[i] = vector.Load(task.target + i, (task.filled != 0) & (i < size));
    Row sum = {};
    ForTerms(task, terms, [&](const GroupTerm& term, int width) {
      Tile u;
      LoadRows(term.left, term.left_rows, width, u);
      OCCATOR_FOR_TILE(k) {
        const bool is_used = kIsForward ? k < width : (term.left_rows >> k & 1U) != 0;
        const Real v = vector.Load(term.right + k, is_used);
        OCCATOR_FOR_TILE(i) sum[i] += (kIsForward ? u[i][k] : u[k][i]) * v;
      }
    });
    OCCATOR_FOR_TILE(i) piece[i] -= sum[i];
    if (solves) kIsForward ? SolveLower(diagonal, piece) : SolveUpper(diagonal, piece);
    OCCATOR_FOR_TILE(i) {
      if (i < size) vector.Store(task.target + i, piece[i]);
    }
  }

  // Calls add(term, width) for each term of the task.
  template <typename Add>
  OCCATOR_HOST_DEVICE static void ForTerms(const GroupTask& task, const GroupTerm* terms,
                                           const Add& add) {
    const GroupTerm* term = terms + task.first_term;
    const GroupTerm* const end = term + task.num_terms;
#ifdef __CUDA_ARCH__
    // The next term is on its way while this one's operands are.
    if (term == end) return;
    for (GroupTerm next = *term; term != end;) {
      const GroupTerm now = next;
      if (++term != end) next = *term;
      add(now, now.width);
    }
#else
    // With a constant width, the compiler drops the tests of it.
    for (; term != end; ++term) {
      if (term->width == kPanelWidth) {
        add(*term, kPanelWidth);
      } else if (term->width == 1) {
        add(*term, 1);
      } else {
        add(*term, term->width);
      }
    }
#endif
  }

  OCCATOR_HOST_DEVICE void LoadRows(int position, unsigned rows, int width, Tile& tile) const {
    OCCATOR_FOR_TILE(i) {
      const bool is_there = (rows >> i & 1U) != 0;
      OCCATOR_FOR_TILE(k) tile[i][k] = factor.Load(position + k, is_there & (k < width));
      position += is_there ? width : 0;
    }
  }

  OCCATOR_HOST_DEVICE void LoadTriangle(int position, int width, Tile& tile) const {
    OCCATOR_FOR_TILE(i) {
      OCCATOR_FOR_TILE(j) {
        if (j <= i) tile[i][j] = factor.Load(position + i * width + j, i < width);
      }
    }
  }

  // A pivot that is not positive leaves a NaN or an infinity on the diagonal.
  OCCATOR_HOST_DEVICE static void Factorize(int width, Tile& tile) {
    OCCATOR_FOR_TILE(k) {
      if (k >= width) continue;
      Lanes::InvertRoot(&tile[k][k]);
      OCCATOR_FOR_TILE(i) {
        if (i <= k) continue;
        tile[i][k] *= tile[k][k];
        OCCATOR_FOR_TILE(j) {
          if (j > k && j <= i) tile[i][j] -= tile[i][k] * tile[j][k];
        }
      }
    }
  }

  // These two take the block as LoadTriangle gives it, with zeros beyond its width.
  OCCATOR_HOST_DEVICE static void SolveLower(const Tile& l, Row& x) {
    OCCATOR_FOR_TILE(i) {
      OCCATOR_FOR_TILE(k) {
        if (k < i) x[i] -= l[i][k] * x[k];
      }
      x[i] *= l[i][i];
    }
  }

  OCCATOR_HOST_DEVICE static void SolveUpper(const Tile& l, Row& x) {
    OCCATOR_FOR_TILE(from_end) {
      const int i = kPanelWidth - 1 - from_end;
      OCCATOR_FOR_TILE(k) {
        if (k > i) x[i] -= l[k][i] * x[k];
      }
      x[i] *= l[i][i];
    }
  }

  Lanes factor;
  Lanes vector;
};

}  // namespace occator::internal

#undef OCCATOR_FOR_TILE

#endif  // OCCATOR_INTERNAL_CHOLESKY_BATCH_GROUP_TASKS_H_
