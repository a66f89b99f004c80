#ifndef OCCATOR_INTERNAL_SPARSE_MATRICES_ASSEMBLY_KERNELS_H_
#define OCCATOR_INTERNAL_SPARSE_MATRICES_ASSEMBLY_KERNELS_H_

#include <cstdint>

#include "internal/device/for_each.h"
#include "internal/primitives/row_index.h"
#include "internal/sparse/faults.h"
#include "internal/sparse/matrices/entry_merger.h"

namespace occator::internal {

// Elements of a device's memory that are `stride` bytes apart.
struct StridedField {
  template <typename T>
  OCCATOR_HOST_DEVICE const T* At(int64_t k) const {
    return reinterpret_cast<const T*>(data + k * stride);
  }
  OCCATOR_HOST_DEVICE int64_t Index(int64_t k) const {
    return element_bytes == sizeof(int) ? *At<int>(k) : *At<int64_t>(k);
  }

  const char* data = nullptr;
  int64_t stride = 0;
  int element_bytes = 0;
};

struct TripletPositions {
  StridedField rows;
  StridedField columns;
};

// Triplets, with the lists of an EntryMap.
struct MappedTriplets {
  // Not checked if they have no data.
  TripletPositions positions;
  StridedField values;
  const int* first;
  const int* items;
};

OCCATOR_HOST_DEVICE inline bool IsInside(int64_t index, int size) {
  return index >= 0 && index < size;
}

// Reports the first triplet that is out of range.
struct PutTriplets {
  TripletPositions positions;
  int num_columns;
  PositionWriter writer;
  AtomicWord* fault;

  OCCATOR_HOST_DEVICE void operator()(int64_t k) const {
    const int64_t row = positions.rows.Index(k);
    const int64_t column = positions.columns.Index(k);
    if (!IsInside(row, writer.num_rows) || !IsInside(column, num_columns)) {
      return AtomicMin(fault, k);
    }
    writer.Put(k, static_cast<int>(row), static_cast<int>(column), static_cast<int>(k));
  }
};

// The key of a triplet is its entry. Reports the first that has none.
struct LocateTriplets {
  TripletPositions positions;
  RowIndex index;
  uint64_t* keys;
  int* items;
  AtomicWord* fault;

  OCCATOR_HOST_DEVICE void operator()(int64_t k) const {
    const int64_t row = positions.rows.Index(k);
    const int64_t column = positions.columns.Index(k);
    const int entry = IsInside(row, index.num_rows) && IsInside(column, index.num_columns)
                          ? index.Find(static_cast<int>(row), static_cast<int>(column))
                          : RowIndex::kAbsent;
    if (entry == RowIndex::kAbsent) return AtomicMin(fault, k);
    keys[k] = entry;
    items[k] = static_cast<int>(k);
  }
};

// For each entry and one more, from the sorted keys of LocateTriplets.
struct FindFirstTriplets {
  RowIndex index;
  const uint64_t* keys;
  int count;
  int* rows;
  int* first;

  OCCATOR_HOST_DEVICE void operator()(int64_t entry) const {
    first[entry] = LowerBound(keys, 0, count, static_cast<uint64_t>(entry));
    if (entry < index.num_entries) rows[entry] = index.RowOf(static_cast<int>(entry));
  }
};

// Reports kMoved if a triplet is not where the map has it, and otherwise 1 + the first entry whose
// sum is not finite.
template <typename T>
struct SumTriplets {
  static constexpr AtomicWord kMoved = 0;

  MappedTriplets triplets;
  const int* rows;
  const int* columns;
  T* sums;
  AtomicWord* fault;

  OCCATOR_HOST_DEVICE void operator()(int64_t entry) const {
    const auto& [positions, values, first, items] = triplets;
    const bool check = positions.rows.data != nullptr;
    const int row = check ? rows[entry] : 0;
    const int column = check ? columns[entry] : 0;
    int64_t differences = 0;
    double sum = 0;
    for (int place = first[entry], end = first[entry + 1]; place < end; ++place) {
      const int k = items[place];
      if (check) {
        differences |= (positions.rows.Index(k) ^ row) | (positions.columns.Index(k) ^ column);
      }
      sum += *values.template At<T>(k);
    }
    const auto rounded = static_cast<T>(sum);
    sums[entry] = rounded;
    if (differences != 0) AtomicMin(fault, kMoved);
    if (!IsFinite(rounded)) AtomicMin(fault, entry + 1);
  }
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_SPARSE_MATRICES_ASSEMBLY_KERNELS_H_
