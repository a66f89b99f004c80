// Non-owning views of the caller's arrays. An array may be in host or in device memory: Occator
// asks the driver where it is. Indices count from 0.

#ifndef OCCATOR_VIEWS_H_
#define OCCATOR_VIEWS_H_

#include <cstdint>
#include <type_traits>
#include <utility>

namespace occator {
namespace internal {

// Eigen's rows, blocks and maps have data() and size() even if their elements are not consecutive.
template <typename Container, typename = void>
inline constexpr bool kIsConsecutive = true;
template <typename Dense>
inline constexpr bool
    kIsConsecutive<Dense, std::void_t<decltype(Dense::InnerStrideAtCompileTime)>> =
        Dense::IsVectorAtCompileTime == 1 && Dense::InnerStrideAtCompileTime == 1;

template <typename Container>
using ElementOf =
    std::enable_if_t<kIsConsecutive<std::decay_t<Container>>,
                     std::remove_pointer_t<decltype(std::declval<Container&>().data())>>;

}  // namespace internal

// `size` consecutive elements. Converts from a container that has data() and size(), such as a
// std::vector, a DeviceBuffer, or a vector of Eigen's that has no stride.
template <typename T>
class Span {
 public:
  constexpr Span() = default;
  constexpr Span(T* data, int64_t size) : data_(data), size_(size) {}
  template <typename Container, typename = std::enable_if_t<std::is_convertible_v<
                                    internal::ElementOf<Container> (*)[], T (*)[]>>>
  constexpr Span(Container&& container)  // NOLINT(bugprone-forwarding-reference-overload)
      : data_(container.data()), size_(static_cast<int64_t>(container.size())) {}

  constexpr T* data() const { return data_; }
  constexpr int64_t size() const { return size_; }
  constexpr bool empty() const { return size_ == 0; }
  constexpr T* begin() const { return data_; }
  constexpr T* end() const { return data_ + size_; }
  constexpr T& operator[](int64_t index) const { return data_[index]; }

 private:
  T* data_ = nullptr;
  int64_t size_ = 0;
};

// Consecutive signed indices of 32 or 64 bits.
class IndexSpan {
 public:
  IndexSpan() = default;
  template <typename Index>
  IndexSpan(const Index* data, int64_t size)
      : data_(data), size_(size), index_bytes_(sizeof(Index)) {
    static_assert(std::is_integral_v<Index> && std::is_signed_v<Index> &&
                      (sizeof(Index) == 4 || sizeof(Index) == 8),
                  "indices are signed integers of 32 or 64 bits");
  }
  template <typename Container, typename = internal::ElementOf<const Container>>
  IndexSpan(const Container& container)
      : IndexSpan(container.data(), static_cast<int64_t>(container.size())) {}

  const void* data() const { return data_; }
  int64_t size() const { return size_; }
  int index_bytes() const { return index_bytes_; }

 private:
  const void* data_ = nullptr;
  int64_t size_ = 0;
  int index_bytes_ = 4;
};

enum class SparseFormat { kCoo, kCsr, kCsc };

// Which entries stand for a symmetric matrix.
enum class Triangle {
  // Those given: one triangle, or both, which must then agree up to rounding.
  kAsGiven,
  // Those on and below, or on and above, the diagonal. The others are ignored.
  kLower,
  kUpper,
};

// Where the entries of a sparse matrix are. They may come in any order, and repeats are summed.
struct SparsePatternView {
  SparseFormat format = SparseFormat::kCoo;
  int64_t num_rows = 0;
  int64_t num_columns = 0;
  // CSR: num_rows + 1 offsets. Otherwise the row of each entry.
  IndexSpan rows;
  // CSC: num_columns + 1 offsets. Otherwise the column of each entry.
  IndexSpan columns;
  // Matters only where the matrix is taken to be symmetric.
  Triangle triangle = Triangle::kAsGiven;
};

template <typename T>
struct SparseMatrixView {
  static SparseMatrixView Coo(int64_t num_rows, int64_t num_columns, IndexSpan rows,
                              IndexSpan columns, Span<const T> values) {
    return {{SparseFormat::kCoo, num_rows, num_columns, rows, columns}, values};
  }
  static SparseMatrixView Csr(int64_t num_rows, int64_t num_columns, IndexSpan row_offsets,
                              IndexSpan columns, Span<const T> values) {
    return {{SparseFormat::kCsr, num_rows, num_columns, row_offsets, columns}, values};
  }
  static SparseMatrixView Csc(int64_t num_rows, int64_t num_columns, IndexSpan column_offsets,
                              IndexSpan rows, Span<const T> values) {
    return {{SparseFormat::kCsc, num_rows, num_columns, rows, column_offsets}, values};
  }

  SparsePatternView pattern;
  Span<const T> values;
};

// A dense matrix with entry (i, j) at data[i * row_stride + j * column_stride].
// Whatever converts to a Span converts to a single column.
template <typename T>
struct DenseView {
  constexpr DenseView() = default;
  constexpr DenseView(T* data, int64_t num_rows, int64_t num_columns, int64_t row_stride,
                      int64_t column_stride)
      : data(data),
        num_rows(num_rows),
        num_columns(num_columns),
        row_stride(row_stride),
        column_stride(column_stride) {}
  template <typename Container,
            typename = std::enable_if_t<std::is_convertible_v<Container, Span<T>>>>
  constexpr DenseView(Container&& column)  // NOLINT(bugprone-forwarding-reference-overload)
      : DenseView(ColumnMajor(column.data(), static_cast<int64_t>(column.size()), 1)) {}
  template <typename U, typename = std::enable_if_t<std::is_same_v<const U, T>>>
  constexpr DenseView(const DenseView<U>& other)
      : DenseView(other.data, other.num_rows, other.num_columns, other.row_stride,
                  other.column_stride) {}

  static constexpr DenseView ColumnMajor(T* data, int64_t num_rows, int64_t num_columns) {
    return {data, num_rows, num_columns, 1, num_rows};
  }
  static constexpr DenseView RowMajor(T* data, int64_t num_rows, int64_t num_columns) {
    return {data, num_rows, num_columns, num_columns, 1};
  }

  T* data = nullptr;
  int64_t num_rows = 0;
  int64_t num_columns = 0;
  int64_t row_stride = 0;
  int64_t column_stride = 0;
};

}  // namespace occator

#endif  // OCCATOR_VIEWS_H_
