#ifndef OCCATOR_INTERNAL_LEAST_SQUARES_LINEAR_ENVELOPE_CHOLESKY_H_
#define OCCATOR_INTERNAL_LEAST_SQUARES_LINEAR_ENVELOPE_CHOLESKY_H_

#include <cstdint>
#include <vector>

#include "internal/least_squares/linear/assembly/block_columns.h"

namespace occator::internal {

// The square tiles of a lower triangle, from the first in each row that has an entry up to the
// diagonal. A Cholesky factor has no fill outside them.
class TileEnvelope {
 public:
  explicit TileEnvelope(const BlockColumns& matrix);

  // Whether a sparse factorization could gain nothing: the matrix is small, or a fill-reducing
  // order would save little.
  bool IsBest() const;

  const BlockColumns& matrix() const { return matrix_; }
  int num_rows() const { return static_cast<int>(first_tiles_.size()); }
  int first_tile(int row) const { return first_tiles_[row]; }
  // A row of tiles is stored by columns. This is where its column 0 would be.
  int64_t origin(int row) const { return origins_[row]; }
  int64_t num_values() const { return num_values_; }
  double flops() const { return flops_; }

 private:
  double FlopsInMinimumDegreeOrder() const;

  BlockColumns matrix_;
  std::vector<int> first_tiles_;
  std::vector<int64_t> origins_;
  int64_t num_values_ = 0;
  double flops_ = 0;
};

// Factorizes the reduced matrix on the host, in the order of its unknowns. Unlike SparseCholesky it
// needs no analysis, and no table or copy with an element for each entry. Its bits do not depend on
// the number of threads.
template <typename T>
class EnvelopeCholesky {
 public:
  EnvelopeCholesky(const TileEnvelope& envelope, Arena& arena, int num_threads);

  // False if a pivot is not positive, or not finite.
  bool Factorize(const T* values);
  // x may be b.
  void Solve(const T* b, T* x) const;

 private:
  // The diagonal of L is stored as its reciprocals.
  T* Tile(int row, int column) const;
  // The unknowns in a row or a column of tiles.
  int SizeOfTile(int index) const;
  void Scatter(const T* values);
  // Subtracts from a tile the products of the columns of tiles from `begin` up to `end`.
  void Update(int row, int column, int begin, int end) const;
  // Turns an updated tile into that of L. The one on the diagonal comes first.
  bool Finish(int row, int column) const;

  const TileEnvelope& envelope_;
  int num_threads_;
  T* factor_;
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_LEAST_SQUARES_LINEAR_ENVELOPE_CHOLESKY_H_
