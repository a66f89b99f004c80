#include "internal/cholesky/multifrontal/tile_product.h"

#include <cstring>

#include "internal/base/simd.h"
#include "internal/cholesky/multifrontal/tables.h"

namespace occator::internal::multifrontal {
namespace {

// For vectors of kBytes.
template <typename Real, int kBytes>
class VectorProduct {
 public:
  static void Subtract(const TileProduct<Real>& product) {
    const int first_row = product.first_row / kLanes * kLanes;
    if (product.num_columns == 1) return SubtractRows<8, 1>(product, first_row);
    // The sums fill three quarters of the registers.
    SubtractRows<kBytes == 64 ? 4 : 2, 6>(product, first_row);
  }

 private:
  static constexpr int kLanes = kBytes / sizeof(Real);
  // NOLINTNEXTLINE(modernize-use-using): GCC drops the attribute from a dependent alias.
  typedef Real Vector __attribute__((vector_size(kBytes)));

  // Some rows of `a` stay in the first-level cache while all columns pass.
  template <int kVectors, int kColumns>
  static void SubtractRows(const TileProduct<Real>& product, int row) {
    for (; row + (kVectors - 1) * kLanes < product.end_row; row += kVectors * kLanes) {
      SubtractColumns<kVectors, kColumns>(product, row, 0);
    }
    if constexpr (kVectors > 1) SubtractRows<kVectors / 2, kColumns>(product, row);
  }

  template <int kVectors, int kColumns>
  static void SubtractColumns(const TileProduct<Real>& product, int row, int column) {
    for (; column + kColumns <= product.num_columns; column += kColumns) {
      SubtractBlock<kVectors, kColumns>(product, row, column);
    }
    if constexpr (kColumns > 1)
      SubtractColumns<kVectors, kColumns == 6 ? 4 : 1>(product, row, column);
  }

  template <int kVectors, int kColumns>
  static void SubtractBlock(const TileProduct<Real>& product, int row, int column) {
    Real* c = product.c + column * kTile + row;
    const auto place = [c](int n) { return c + n / kVectors * kTile + n % kVectors * kLanes; };
    // The products are summed apart from c, so that small ones are not rounded to its size.
    Vector sums[kVectors * kColumns] = {};
    for (int k = 0; k < product.depth; ++k) {
      const Real* a = product.a + k * kTile + row;
      const Real* b = product.b + k * product.b_stride + column;
#pragma GCC unroll 24
      for (int n = 0; n < kVectors * kColumns; ++n) {
        Vector factors;
        std::memcpy(&factors, a + n % kVectors * kLanes, kBytes);
        sums[n] += factors * b[n / kVectors];
      }
    }
#pragma GCC unroll 24
    for (int n = 0; n < kVectors * kColumns; ++n) {
      Vector entries;
      std::memcpy(&entries, place(n), kBytes);
      entries -= sums[n];
      std::memcpy(place(n), &entries, kBytes);
    }
  }
};

}  // namespace

template <typename Real>
void TileProduct<Real>::Subtract() const {
  RunWithWidestVectors(
      [&](auto bytes) { VectorProduct<Real, decltype(bytes)::value>::Subtract(*this); });
}

template struct TileProduct<float>;
template struct TileProduct<double>;

}  // namespace occator::internal::multifrontal
