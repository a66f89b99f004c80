#include "internal/sparse/input/symmetric_input.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <limits>
#include <map>
#include <numeric>
#include <random>
#include <tuple>
#include <utility>
#include <vector>

#include "internal/base/error.h"
#include "internal/device/array.h"
#include "internal/sparse/input/value_gatherer.h"
#include "tests/support/backend.h"
#include "tests/support/status.h"

namespace occator::test {
namespace {

using internal::Array;
using internal::SymmetricInput;
using internal::ValueGatherer;

struct GivenEntry {
  int row;
  int column;
  double value;
};
// By column and row.
using LowerEntries = std::map<std::pair<int, int>, double>;

// A caller's arrays. Compressed formats keep the order of the entries within a row or column.
struct CallersArrays {
  CallersArrays(int size, std::vector<GivenEntry> entries, SparseFormat format)
      : size(size), format(format) {
    const bool csr = format == SparseFormat::kCsr;
    const auto outer = [csr](const GivenEntry& entry) { return csr ? entry.row : entry.column; };
    std::vector<int> offsets(size + 1);
    if (format != SparseFormat::kCoo) {
      std::stable_sort(entries.begin(), entries.end(),
                       [&](const auto& a, const auto& b) { return outer(a) < outer(b); });
    }
    for (const GivenEntry& entry : entries) {
      rows.push_back(entry.row);
      columns.push_back(entry.column);
      values.push_back(entry.value);
      ++offsets[outer(entry) + 1];
    }
    std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
    if (csr) rows = offsets;
    if (format == SparseFormat::kCsc) columns.assign(offsets.begin(), offsets.end());
  }

  SparsePatternView view(Triangle triangle = Triangle::kAsGiven) const {
    return {format, size, size, rows, columns, triangle};
  }

  int size;
  SparseFormat format;
  std::vector<int> rows;
  std::vector<int64_t> columns;
  std::vector<double> values;
};

// Whole numbers, so that sums are exact.
LowerEntries RandomLowerEntries(int size, std::mt19937& random) {
  LowerEntries lower;
  for (int k = 0; k < 4 * size; ++k) {
    const int a = k < size ? k : static_cast<int>(random() % size);
    const int b = k < size ? k : static_cast<int>(random() % size);
    lower[std::minmax(a, b)] = static_cast<double>(random() % 9) - 4;
  }
  return lower;
}

enum class Sides { kBelow, kAbove, kBoth };

// If untidy, they are shuffled, some are given in two parts, and zeros on the diagonal are left
// out.
std::vector<GivenEntry> ListEntries(const LowerEntries& lower, Sides sides, bool untidy,
                                    std::mt19937& random) {
  std::vector<GivenEntry> entries;
  const auto add = [&](int row, int column, double value) {
    if (untidy && row == column && value == 0) return;
    const bool split = untidy && random() % 3 == 0;
    entries.push_back({row, column, split ? value - 7 : value});
    if (split) entries.push_back({row, column, 7});
  };
  for (const auto& [place, value] : lower) {
    const auto [low, high] = place;
    if (sides != Sides::kAbove || low == high) add(high, low, value);
    if (sides != Sides::kBelow && low != high) add(low, high, value);
  }
  if (untidy) std::shuffle(entries.begin(), entries.end(), random);
  return entries;
}

class SymmetricInputTest : public BackendTest {
 protected:
  LowerEntries Gathered(const SymmetricInput& input, ValueGatherer& gatherer,
                        const std::vector<double>& values) const {
    const internal::LowerPattern& pattern = input.pattern();
    Array<double> gathered(device(), pattern.num_entries());
    gatherer.Gather<double>(queue(), values, /*must_fit_float=*/false, gathered.data());
    const std::vector<double> sums = gathered.Download(queue());
    gatherer.CheckGathered();
    LowerEntries lower;
    for (int j = 0; j < pattern.num_rows(); ++j) {
      for (int k = pattern.offsets[j]; k < pattern.offsets[j + 1]; ++k) {
        const std::pair place(j, pattern.rows[k]);
        EXPECT_TRUE(lower.empty() || lower.rbegin()->first < place);
        lower.emplace_hint(lower.end(), place, sums[k]);
      }
    }
    return lower;
  }

  LowerEntries Canonical(const CallersArrays& arrays,
                         Triangle triangle = Triangle::kAsGiven) const {
    SymmetricInput input(arrays.view(triangle), nullptr, 2);
    ValueGatherer gatherer(input);
    return Gathered(input, gatherer, arrays.values);
  }
};

TEST_P(SymmetricInputTest, CanonicalizesEveryFormOfAMatrixToItsLowerTriangle) {
  std::mt19937 random(1);
  for (const int size : {0, 1, 2, 40}) {
    const LowerEntries lower = RandomLowerEntries(size, random);
    for (const auto format : {SparseFormat::kCoo, SparseFormat::kCsr, SparseFormat::kCsc}) {
      for (const Sides sides : {Sides::kBelow, Sides::kAbove, Sides::kBoth}) {
        for (const bool untidy : {false, true}) {
          EXPECT_EQ(Canonical({size, ListEntries(lower, sides, untidy, random), format}), lower);
        }
      }
    }
  }
}

TEST_P(SymmetricInputTest, CanonicalizesAMatrixThatThreadsShare) {
  constexpr int kSize = 10'000;
  std::mt19937 random(2);
  const LowerEntries lower = RandomLowerEntries(kSize, random);
  for (const auto& [sides, untidy, format] : {std::tuple(Sides::kBelow, false, SparseFormat::kCsc),
                                              std::tuple(Sides::kBelow, false, SparseFormat::kCsr),
                                              std::tuple(Sides::kBoth, true, SparseFormat::kCoo)}) {
    EXPECT_TRUE(Canonical({kSize, ListEntries(lower, sides, untidy, random), format}) == lower);
  }
}

TEST_P(SymmetricInputTest, IgnoresWhateverIsInTheTriangleThatIsNotNamed) {
  const double nan = std::numeric_limits<double>::quiet_NaN();
  const LowerEntries expected = {{{0, 0}, 4}, {{0, 1}, 1}, {{1, 1}, 5}};
  EXPECT_EQ(Canonical({2, {{0, 0, 4}, {1, 0, 1}, {0, 1, nan}, {1, 1, 5}}, SparseFormat::kCsr},
                      Triangle::kLower),
            expected);
  EXPECT_EQ(Canonical({2, {{0, 0, 4}, {1, 0, nan}, {0, 1, 1}, {1, 1, 5}}, SparseFormat::kCsr},
                      Triangle::kUpper),
            expected);
}

TEST_P(SymmetricInputTest, NamesAnEntryWithoutItsMirrorImageAndThenTakesGoodValues) {
  const CallersArrays arrays(3, {{0, 0, 4}, {1, 1, 4}, {2, 2, 4}, {1, 0, 1}, {0, 1, 1}, {2, 1, 3}},
                             SparseFormat::kCoo);
  SymmetricInput input(arrays.view(), nullptr, 1);
  ValueGatherer gatherer(input);
  EXPECT_TRUE(FailedWith(internal::CatchAsStatus([&] { Gathered(input, gatherer, arrays.values); }),
                         StatusCode::kInvalidInput, "entry (2, 1) is 3 and entry (1, 2) is 0"));
  EXPECT_EQ(Gathered(input, gatherer, {4, 4, 4, 2, 2, 0}).at({0, 1}), 2);
}

TEST_P(SymmetricInputTest, NamesAValueThatIsNotFiniteInEveryForm) {
  for (const double bad :
       {std::numeric_limits<double>::infinity(), std::numeric_limits<double>::quiet_NaN()}) {
    for (const std::vector<GivenEntry>& entries :
         {std::vector<GivenEntry>{{0, 0, 4}, {1, 0, bad}, {1, 1, 4}},
          {{1, 1, 4}, {1, 0, bad}, {0, 0, 4}},
          {{0, 0, 4}, {1, 0, bad}, {0, 1, bad}, {1, 1, 4}}}) {
      EXPECT_TRUE(FailedWith(internal::CatchAsStatus([&] {
                               Canonical({2, entries, SparseFormat::kCoo});
                             }),
                             StatusCode::kInvalidInput, "is not finite"));
    }
  }
}

TEST_P(SymmetricInputTest, KnowsItsPatternWhereverThatLies) {
  std::mt19937 random(3);
  CallersArrays arrays(50, ListEntries(RandomLowerEntries(50, random), Sides::kBelow, true, random),
                       SparseFormat::kCoo);
  SymmetricInput input(arrays.view(), nullptr, 1);
  const auto has_it_on_device = [&] {
    const Array<int> rows(queue(), arrays.rows);
    const Array<int64_t> columns(queue(), arrays.columns);
    return input.HasPattern({SparseFormat::kCoo, 50, 50, rows, columns}, nullptr);
  };
  EXPECT_TRUE(input.HasPattern(arrays.view(), nullptr));
  EXPECT_TRUE(has_it_on_device());
  EXPECT_FALSE(input.HasPattern(arrays.view(Triangle::kUpper), nullptr));
  // The same entries in another order take their values in another order.
  std::swap(arrays.rows.front(), arrays.rows.back());
  std::swap(arrays.columns.front(), arrays.columns.back());
  EXPECT_FALSE(input.HasPattern(arrays.view(), nullptr));
  EXPECT_FALSE(has_it_on_device());
}

OCCATOR_ON_EVERY_BACKEND(SymmetricInputTest);

}  // namespace
}  // namespace occator::test
