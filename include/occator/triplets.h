#ifndef OCCATOR_TRIPLETS_H_
#define OCCATOR_TRIPLETS_H_

#include <cstdint>
#include <type_traits>

#include "occator/views.h"

namespace occator {

// A non-owning view of (row, column, value) entries in any order, in host or device memory.
template <typename T>
struct TripletView {
  // `size` elements, each `stride` bytes after the one before.
  struct Field {
    const void* data = nullptr;
    int64_t size = 0;
    int64_t stride = 0;
    int element_bytes = 4;
  };

  static TripletView Arrays(IndexSpan rows, IndexSpan columns, Span<const T> values) {
    return {{rows.data(), rows.size(), rows.index_bytes(), rows.index_bytes()},
            {columns.data(), columns.size(), columns.index_bytes(), columns.index_bytes()},
            {values.data(), values.size(), sizeof(T), sizeof(T)}};
  }

  // One array of the caller's own struct:
  //   TripletView<double>::Interleaved(entries, count, &Entry::row, &Entry::column, &Entry::value)
  template <typename Entry, typename Index>
  static TripletView Interleaved(const Entry* entries, int64_t count, Index Entry::*row,
                                 Index Entry::*column, T Entry::*value) {
    static_assert(std::is_integral_v<Index> && (sizeof(Index) == 4 || sizeof(Index) == 8),
                  "indices are integers of 32 or 64 bits");
    const auto field = [&](auto member) {
      return Field{entries != nullptr ? &(entries->*member) : nullptr, count, sizeof(Entry),
                   sizeof(entries->*member)};
    };
    return {field(row), field(column), field(value)};
  }

  Field rows;
  Field columns;
  Field values;
};

}  // namespace occator

#endif  // OCCATOR_TRIPLETS_H_
