#ifndef OCCATOR_INTERNAL_LEAST_SQUARES_LINEAR_ASSEMBLY_SUMMED_MATRIX_H_
#define OCCATOR_INTERNAL_LEAST_SQUARES_LINEAR_ASSEMBLY_SUMMED_MATRIX_H_

#include <cstdint>
#include <vector>

#include "internal/least_squares/linear/assembly/block_triangle.h"

namespace occator::internal {

// The reduced matrix of a divided problem: the sum of its ranks' terms. Each block column has one
// owner, to which the others send their blocks of it. The methods are collective.
//
// Its unknowns are the replicated ones, and then the local ones that each rank keeps in F.
class SummedMatrix {
 public:
  // The owners have about equal parts, unless everything is to be `on_first_rank`.
  SummedMatrix(SolverDevice& device, const JacobianLayout& layout, const BlockColumns& term,
               bool on_first_rank, int num_threads);

  // This rank's columns. The others are empty.
  const BlockTriangle& triangle() const { return triangle_; }
  // Of all ranks.
  int64_t num_entries() const { return num_entries_; }

  // From the values of the term, on the solver's device, to those of triangle(), on the host.
  template <typename T>
  Span<const T> AddUp(Span<const T> term);
  // From this rank's part of a vector, on the solver's device, to the whole, on the host.
  template <typename T>
  Span<T> GatherVector(const T* own);
  // The reverse, which is not collective.
  template <typename T>
  void TakeOwnPart(const T* whole, T* own) const;

 private:
  // Where the values that one rank sends go.
  struct Source {
    struct Column {
      int column;
      int first_block;
      int first_value;
    };
    // Its first row among those that the owner's column has.
    struct Block {
      int offset;
      int height;
    };

    // One more column ends the last.
    std::vector<Column> columns;
    std::vector<Block> blocks;
  };

  // Returns the first unknown of each column of the whole.
  std::vector<int> NumberColumns(const BlockColumns& term);
  int WholeColumn(int column) const;
  // The first column of each owner, and the end.
  std::vector<int> ChooseOwners(const BlockColumns& term, int num_columns) const;
  Source Locate(const std::vector<uint64_t>& keys) const;
  template <typename T>
  void Add(const Source& source, const T* values, T* sums) const;

  SolverDevice& device_;
  const JacobianLayout& layout_;
  int num_threads_;
  // Where this rank's local columns, and their unknowns, start in the whole.
  int first_local_column_ = 0;
  int first_local_unknown_ = 0;
  BlockTriangle triangle_;
  int64_t num_entries_ = 0;
  // For each rank, and one more: the first value of the term that goes there.
  std::vector<int> first_sent_;
  std::vector<Source> sources_;
  // On the host. They hold floats as well.
  Array<double> term_;
  Array<double> received_;
  Array<double> sums_;
  std::vector<double> vector_;
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_LEAST_SQUARES_LINEAR_ASSEMBLY_SUMMED_MATRIX_H_
