#include "internal/ceres_bridge/covariance_table.h"

#include <algorithm>
#include <functional>
#include <numeric>

#include "ceres/manifold.h"
#include "internal/base/error.h"
#include "internal/base/integers.h"

namespace occator::internal {
namespace {

constexpr auto kByColumns = [](const CovarianceTable::Entry& x, const CovarianceTable::Entry& y) {
  return x.a != y.a ? x.a < y.a : x.b < y.b;
};

}  // namespace

CovarianceTable::CovarianceTable(const ProblemBlocks& blocks)
    : parameters_(blocks.parameters.begin(), blocks.parameters.end()),
      widths_(blocks.pattern.widths.begin(), blocks.pattern.widths.end()) {
  const auto by_address = [](const Parameter& x, const Parameter& y) {
    return std::less<>()(x.values, y.values);
  };
  if (std::is_sorted(parameters_.begin(), parameters_.end(), by_address)) return;
  std::sort(parameters_.begin(), parameters_.end(), by_address);
}

const CovarianceTable::Parameter* CovarianceTable::Find(const double* address) const {
  const auto found = std::partition_point(
      parameters_.begin(), parameters_.end(),
      [&](const Parameter& parameter) { return std::less<>()(parameter.values, address); });
  return found != parameters_.end() && found->values == address ? &*found : nullptr;
}

int CovarianceTable::ColumnOf(const double* address) const {
  const Parameter* parameter = Find(address);
  Require(parameter != nullptr, "the problem has no parameter block at ", address);
  return parameter->column;
}

void CovarianceTable::Request(const std::vector<AddressPair>& pairs) {
  for (const auto& [first, second] : pairs) {
    const int a = ColumnOf(first);
    const int b = second == first ? a : ColumnOf(second);
    if (a == ProblemBlocks::kNotAColumn || b == ProblemBlocks::kNotAColumn) continue;
    entries_.push_back({std::min(a, b), std::max(a, b), 0});
  }
  std::sort(entries_.begin(), entries_.end(), kByColumns);
  const auto are_same = [](const Entry& x, const Entry& y) { return x.a == y.a && x.b == y.b; };
  entries_.erase(std::unique(entries_.begin(), entries_.end(), are_same), entries_.end());
  PlaceEntries();
}

void CovarianceTable::Request(const std::vector<const double*>& addresses) {
  std::vector<int> columns;
  for (const double* address : addresses) {
    const int column = ColumnOf(address);
    if (column != ProblemBlocks::kNotAColumn) columns.push_back(column);
  }
  std::sort(columns.begin(), columns.end());
  columns.erase(std::unique(columns.begin(), columns.end()), columns.end());
  entries_.reserve(columns.size() * (columns.size() + 1) / 2);
  for (auto a = columns.begin(); a != columns.end(); ++a) {
    for (auto b = a; b != columns.end(); ++b) entries_.push_back({*a, *b, 0});
  }
  PlaceEntries();
}

void CovarianceTable::PlaceEntries() {
  int64_t count = 0;
  for (Entry& entry : entries_) {
    entry.values = std::exchange(count, count + int64_t{widths_[entry.a]} * widths_[entry.b]);
  }
  values_.resize(count);
}

bool CovarianceTable::MakeSide(const double* address, bool ambient, Side& side) const {
  const Parameter* parameter = side.parameter = Find(address);
  if (parameter == nullptr) return false;
  side.size = ambient ? parameter->size : parameter->tangent_size;
  if (!ambient || parameter->manifold == nullptr ||
      parameter->column == ProblemBlocks::kNotAColumn) {
    return true;
  }
  side.lift.resize(int64_t{parameter->size} * parameter->tangent_size);
  return parameter->manifold->PlusJacobian(address, side.lift.data());
}

bool CovarianceTable::Write(const Side& rows, const Side& columns, double* out,
                            int64_t stride) const {
  const int a = rows.parameter->column;
  const int b = columns.parameter->column;
  if (a == ProblemBlocks::kNotAColumn || b == ProblemBlocks::kNotAColumn) {
    for (int i = 0; i < rows.size; ++i) std::fill_n(out + i * stride, columns.size, 0.0);
    return true;
  }
  const Entry key = {std::min(a, b), std::max(a, b), 0};
  const auto entry = std::lower_bound(entries_.begin(), entries_.end(), key, kByColumns);
  if (entry == entries_.end() || kByColumns(key, *entry)) return false;
  const int64_t height = widths_[a];
  const int64_t width = widths_[b];
  const auto stored = [&](int64_t k, int64_t l) {
    return values_[entry->values + (a <= b ? k * width + l : l * height + k)];
  };
  std::vector<double> row(width);
  for (int i = 0; i < rows.size; ++i) {
    for (int l = 0; l < width; ++l) {
      row[l] = rows.lift.empty() ? stored(i, l) : 0;
      for (int k = 0; !rows.lift.empty() && k < height; ++k) {
        row[l] += rows.lift[i * height + k] * stored(k, l);
      }
    }
    for (int j = 0; j < columns.size; ++j) {
      out[i * stride + j] =
          columns.lift.empty()
              ? row[j]
              : std::inner_product(row.begin(), row.end(), &columns.lift[j * width], 0.0);
    }
  }
  return true;
}

bool CovarianceTable::GetBlock(const double* first, const double* second, bool ambient,
                               double* block) const {
  Side rows;
  Side columns;
  return MakeSide(first, ambient, rows) && MakeSide(second, ambient, columns) &&
         Write(rows, columns, block, columns.size);
}

bool CovarianceTable::GetMatrix(const std::vector<const double*>& addresses, bool ambient,
                                double* matrix) const {
  std::vector<Side> sides(addresses.size());
  int64_t size = 0;
  for (int64_t i = 0; i < SizeOf(sides); ++i) {
    if (!MakeSide(addresses[i], ambient, sides[i])) return false;
    size += sides[i].size;
  }
  bool has_all = true;
  for (const Side& rows : sides) {
    double* out = std::exchange(matrix, matrix + rows.size * size);
    for (const Side& columns : sides) {
      has_all = Write(rows, columns, out, size) && has_all;
      out += columns.size;
    }
  }
  return has_all;
}

}  // namespace occator::internal
