#include "internal/sparse/matrices/assembler.h"

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <string>
#include <utility>
#include <vector>

#include "internal/base/error.h"
#include "internal/base/parallel.h"
#include "internal/sparse/operands.h"

namespace occator::internal {
namespace {

// A caller's fields, checked, where the queue's kernels can read them.
class FieldReader {
 public:
  FieldReader(const Queue& queue, int64_t count)
      : queue_(queue), count_(CheckedCount(count, "triplets")) {}

  int count() const { return count_; }

  template <typename Field>
  StridedField Read(const Field& field, const char* name) {
    Require(field.size == count_, name, " has ", field.size, " elements and should have ", count_);
    const int bytes = field.element_bytes;
    const auto address = reinterpret_cast<uintptr_t>(field.data);
    Require(bytes == 4 || bytes == 8, name, " has elements of ", bytes, " bytes, and not 4 or 8");
    Require(
        count_ == 0 || (field.stride >= bytes && field.stride % bytes == 0 && address % bytes == 0),
        name, " has elements that overlap or are not aligned");
    StridedField readable = {static_cast<const char*>(field.data), field.stride, bytes};
    if (NeedsCopy(queue_, field.data, count_, name)) {
      readable.data = bytes == 4 ? Upload<int32_t>(readable) : Upload<int64_t>(readable);
      readable.stride = bytes;
    }
    return readable;
  }

  template <typename T>
  TripletPositions ReadPositions(const TripletView<T>& triplets) {
    return {Read(triplets.rows, "the array of rows"),
            Read(triplets.columns, "the array of columns")};
  }

  template <typename T>
  StridedField ReadValues(const TripletView<T>& triplets) {
    Require(count_ == 0 || triplets.values.element_bytes == sizeof(T),
            "the values are not of the matrix's type");
    return Read(triplets.values, "the array of values");
  }

 private:
  // Packs the field a part at a time, so that the host's memory need not hold a copy of it.
  template <typename Word>
  const char* Upload(const StridedField& field) {
    constexpr int64_t kBytes = sizeof(Word);
    constexpr int64_t kPart = (int64_t{16} << 20) / kBytes;
    char* to = copies_.emplace_back(queue_.device(), count_ * kBytes).data();
    auto packed = Array<char>::Pinned(queue_.device(), std::min<int64_t>(count_, kPart) * kBytes);
    for (int64_t done = 0; done < count_; done += kPart) {
      const int64_t part = std::min(kPart, count_ - done);
      ParallelFor(queue_.num_threads(), part, 1 << 15,
                  [field, done, words = packed.data()](int64_t k) {
                    std::memcpy(words + k * kBytes, field.At<char>(done + k), kBytes);
                  });
      queue_.Copy(to + done * kBytes, packed.data(), part * kBytes);
      queue_.Synchronize();
    }
    return to;
  }

  Queue queue_;
  int count_;
  std::vector<Array<char>> copies_;
};

std::string DescribeTriplet(const Queue& queue, const TripletPositions& positions, int64_t k) {
  const auto fetch = [&](const StridedField& field) -> int64_t {
    return field.element_bytes == sizeof(int) ? DownloadElement(queue, field.At<int>(k))
                                              : DownloadElement(queue, field.At<int64_t>(k));
  };
  return Concat("triplet ", k, " is at (", fetch(positions.rows), ", ", fetch(positions.columns),
                ")");
}

}  // namespace

template <typename T>
OwnedRowIndex Assembler<T>::Assemble(const Queue& queue, int num_rows, int num_columns,
                                     const TripletView<T>& triplets, Array<T>* values) {
  FieldReader reader(queue, triplets.rows.size);
  const TripletPositions positions = reader.ReadPositions(triplets);
  const StridedField triplet_values = reader.ReadValues(triplets);

  EntryMerger merger(queue, num_rows, num_columns, reader.count());
  ForEach(queue, reader.count(),
          PutTriplets{positions, num_columns, merger.writer(), fault_.word()});
  if (const auto k = fault_.Take(queue)) {
    Fail(StatusCode::kInvalidInput, DescribeTriplet(queue, positions, *k), ", out of range for a ",
         num_rows, " x ", num_columns, " matrix whose indices count from 0");
  }
  MergedEntries merged = std::move(merger).Merge();
  map_ = std::move(merged.map);
  count_ = reader.count();

  Array<T> sums(queue.device(), merged.index.columns.size());
  Sum(queue, merged.index.view(), Mapped({}, triplet_values), sums.data());
  *values = std::move(sums);
  return std::move(merged.index);
}

template <typename T>
void Assembler<T>::Reassemble(const Queue& queue, const RowIndex& index,
                              const TripletView<T>& triplets, T* values) {
  FieldReader reader(queue, triplets.rows.size);
  const TripletPositions positions = reader.ReadPositions(triplets);
  const StridedField triplet_values = reader.ReadValues(triplets);
  if (reader.count() == count_ &&
      SumAndCommit(queue, index, Mapped(positions, triplet_values), values)) {
    return;
  }
  Remap(queue, index, positions, reader.count());
  SumAndCommit(queue, index, {{}, triplet_values, next_first_.data(), sort_.items.data()}, values);
  std::swap(map_.first, next_first_);
  std::swap(map_.items, sort_.items);
  count_ = reader.count();
}

template <typename T>
void Assembler<T>::SetValues(const Queue& queue, const RowIndex& index,
                             Span<const T> triplet_values, T* values) {
  FieldReader reader(queue, count_);
  const StridedField field = reader.ReadValues(TripletView<T>::Arrays({}, {}, triplet_values));
  SumAndCommit(queue, index, Mapped({}, field), values);
}

template <typename T>
void Assembler<T>::Remap(const Queue& queue, const RowIndex& index,
                         const TripletPositions& positions, int count) {
  sort_.Resize(queue.device(), count);
  ForEach(queue, count,
          LocateTriplets{positions, index, sort_.keys.data(), sort_.items.data(), fault_.word()});
  if (const auto k = fault_.Take(queue)) {
    Fail(StatusCode::kInvalidInput, DescribeTriplet(queue, positions, *k),
         ", outside the pattern; Assemble makes a new one");
  }
  sort_.Sort(queue, BitsFor(index.num_entries));

  GrowTo(queue.device(), index.num_entries, &map_.rows);
  GrowTo(queue.device(), index.num_entries + 1, &next_first_);
  ForEach(queue, index.num_entries + 1,
          FindFirstTriplets{index, sort_.keys.data(), count, map_.rows.data(), next_first_.data()});
}

template <typename T>
bool Assembler<T>::Sum(const Queue& queue, const RowIndex& index, const MappedTriplets& triplets,
                       T* sums) {
  ForEach(queue, index.num_entries,
          SumTriplets<T>{triplets, map_.rows.data(), index.columns, sums, fault_.word()});
  const auto fault = fault_.Take(queue);
  if (!fault) return true;
  if (*fault == SumTriplets<T>::kMoved) return false;
  const int64_t entry = *fault - 1;
  Fail(StatusCode::kInvalidInput, "the value at (",
       DownloadElement(queue, map_.rows.data() + entry), ", ",
       DownloadElement(queue, index.columns + entry), ") is not finite");
}

template <typename T>
bool Assembler<T>::SumAndCommit(const Queue& queue, const RowIndex& index,
                                const MappedTriplets& triplets, T* values) {
  GrowTo(queue.device(), index.num_entries, &sums_);
  if (!Sum(queue, index, triplets, sums_.data())) return false;
  queue.Copy(values, sums_.data(), index.num_entries);
  queue.Synchronize();
  return true;
}

template class Assembler<float>;
template class Assembler<double>;

}  // namespace occator::internal
