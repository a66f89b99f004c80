#include "internal/io/float_rounding.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <cstring>
#include <iomanip>
#include <limits>
#include <utility>
#include <vector>

#include "internal/base/error.h"
#include "internal/base/integers.h"

namespace occator::internal {
namespace {

// Fractions of √(aᵢᵢ aⱼⱼ), the scale of the rounding errors in aᵢⱼ, as in SparseCholesky.
constexpr double kDoubleRounding = 1e-12;
constexpr double kFloatRounding = 1e-5;

// Whether it is a float, or has no more digits than one is printed with.
bool CouldBeFloat(double value) {
  using Limits = std::numeric_limits<float>;
  if (std::abs(value) > Limits::max()) return false;
  if (static_cast<float>(value) == value) return true;
  std::array<char, 32> text;
  char* const end = std::to_chars(text.data(), text.data() + text.size(), std::abs(value),
                                  std::chars_format::scientific)
                        .ptr;
  return std::find(text.data(), end, 'e') - text.data() - 1 <= Limits::max_digits10;
}

// The same for an entry and its mirror image.
uint64_t PairKey(int row, int column) {
  return static_cast<uint64_t>(std::min(row, column)) << 32 | std::max(row, column);
}

// Spares an exactly symmetric matrix the sort. The solver's own check catches a false match.
bool TrianglesHashAlike(const CoordinateMatrix& a) {
  const auto mix = [](uint64_t bits) {
    bits *= 0x9e3779b97f4a7c15;
    return bits ^ (bits >> 29);
  };
  uint64_t difference = 0;
  for (int64_t i = 0; i < SizeOf(a.values); ++i) {
    if (a.rows[i] == a.columns[i] || a.values[i] == 0) continue;
    uint64_t bits = 0;
    std::memcpy(&bits, &a.values[i], sizeof(bits));
    const uint64_t hash = mix(mix(mix(PairKey(a.rows[i], a.columns[i])) ^ bits));
    difference += a.rows[i] > a.columns[i] ? hash : -hash;
  }
  return difference == 0;
}

bool NeedsFloatRounding(const std::string& path, const CoordinateMatrix& a) {
  std::vector<double> diagonal(a.num_rows);
  std::vector<std::pair<uint64_t, int>> pairs;
  pairs.reserve(a.values.size());
  for (int i = 0; i < SizeOf(a.values); ++i) {
    if (a.rows[i] == a.columns[i]) {
      diagonal[a.rows[i]] += a.values[i];
    } else {
      pairs.emplace_back(PairKey(a.rows[i], a.columns[i]), i);
    }
  }
  std::sort(pairs.begin(), pairs.end());
  bool needed = false;
  for (auto first = pairs.begin(), last = first; first != pairs.end(); first = last) {
    double below = 0;
    double above = 0;
    for (; last != pairs.end() && last->first == first->first; ++last) {
      const int i = last->second;
      (a.rows[i] > a.columns[i] ? below : above) += a.values[i];
    }
    // The solver names a sum that overflows.
    if (!std::isfinite(below) || !std::isfinite(above)) return false;
    const auto [column, row] = std::minmax(a.rows[first->second], a.columns[first->second]);
    const double scale = std::max(std::abs(below), std::sqrt(std::abs(diagonal[row])) *
                                                       std::sqrt(std::abs(diagonal[column])));
    const double difference = std::abs(below - above);
    if (difference <= kDoubleRounding * scale) continue;
    const bool floats = std::all_of(
        first, last, [&](const auto& entry) { return CouldBeFloat(a.values[entry.second]); });
    Require(floats && difference <= kFloatRounding * scale, path, std::setprecision(15),
            ": the matrix is not symmetric: entry (", row + 1, ", ", column + 1, ") is ", below,
            " and entry (", column + 1, ", ", row + 1, ") is ", above);
    needed = true;
  }
  return needed;
}

}  // namespace

bool AverageFloatRounding(const std::string& path, CoordinateMatrix* matrix) {
  if (TrianglesHashAlike(*matrix) || !NeedsFloatRounding(path, *matrix)) return false;
  for (int64_t i = 0; i < SizeOf(matrix->values); ++i) {
    if (matrix->rows[i] != matrix->columns[i]) matrix->values[i] /= 2;
    if (matrix->rows[i] < matrix->columns[i]) std::swap(matrix->rows[i], matrix->columns[i]);
  }
  matrix->symmetric = true;
  return true;
}

}  // namespace occator::internal
