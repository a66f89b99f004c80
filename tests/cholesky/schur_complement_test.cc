#include "occator/schur_complement.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <vector>

#include "internal/cholesky/schur/last_front.h"
#include "internal/sparse/input/value_gatherer.h"
#include "tests/cholesky/dense_reference.h"
#include "tests/cholesky/solver_test.h"

namespace occator::test {
namespace {

// The largest error of s and the reduced b, each entry over its part of the bound. They are checked
// against Gaussian elimination in long double, on the matrix scaled to a unit diagonal.
template <typename T>
double ReductionError(const Triplets& a, const std::vector<int>& keep, const std::vector<T>& b,
                      const std::vector<T>& s, const std::vector<T>& reduced_b) {
  const int n = a.size;
  const int k = static_cast<int>(keep.size());
  const int e = n - k;
  const int width = n + static_cast<int>(b.size()) / n;
  std::vector<int> position(n, -1);
  for (int i = 0; i < k; ++i) position[keep[i]] = e + i;
  for (int i = 0, next = 0; i < n; ++i) {
    if (position[i] < 0) position[i] = next++;
  }
  std::vector<std::vector<long double>> m(n, std::vector<long double>(width, 0));
  for (size_t p = 0; p < a.values.size(); ++p) {
    const int i = position[a.rows[p]];
    const int j = position[a.columns[p]];
    m[j][i] = m[i][j] += static_cast<T>(a.values[p]);
  }
  for (size_t p = 0; p < b.size(); ++p) m[position[p % n]][n + p / n] = b[p];
  const std::vector<std::vector<long double>> given = m;

  // Gauss-Jordan, which leaves X = A11⁻¹ [A12 b1] in the first rows.
  for (int p = 0; p < e; ++p) {
    for (int j = width - 1; j >= p; --j) m[p][j] /= m[p][p];
    for (int i = 0; i < n; ++i) {
      const long double factor = i == p ? 0 : m[i][p];
      for (int j = p; factor != 0 && j < width; ++j) m[i][j] -= factor * m[p][j];
    }
  }
  long double norm = 0;
  std::vector<long double> x_norms(width, 0);
  for (int i = 0; i < e; ++i) {
    long double sum = 0;
    for (int j = 0; j < e; ++j) sum += std::abs(given[i][j]) / std::sqrt(given[i][i] * given[j][j]);
    norm = std::max(norm, sum);
    for (int j = e; j < width; ++j) x_norms[j] += given[i][i] * m[i][j] * m[i][j];
  }
  double largest = 0;
  for (int j = e; j < width; ++j) {
    for (int i = e; i < n; ++i) {
      const T found = j < n ? s[(j - e) * k + i - e] : reduced_b[(j - n) * k + i - e];
      if (found == m[i][j]) continue;
      const long double scale = std::abs(given[i][j]) + norm * std::sqrt(x_norms[i] * x_norms[j]);
      const auto error = static_cast<double>(std::abs(found - m[i][j]) / scale);
      if (std::isnan(error)) return error;
      largest = std::max(largest, error);
    }
  }
  return largest;
}

// Every `step`-th row, from the last one down.
std::vector<int> SomeRows(int size, int step) {
  std::vector<int> rows;
  for (int row = size - 1; row >= 0; row -= step) rows.push_back(row);
  return rows;
}

class SchurComplementTest : public SolverTest {
 protected:
  // With the values, `keep`, b and the results on the device.
  template <typename T>
  double ErrorFor(const Triplets& a, const std::vector<int>& keep,
                  const SparseCholeskyOptions& options, int num_columns = 2) const {
    const auto k = static_cast<int64_t>(keep.size());
    const std::vector<double> random = RandomVector(int64_t{a.size} * num_columns, 3);
    const std::vector<T> b(random.begin(), random.end());
    const internal::Array<T> values(queue(), std::vector<T>(a.values.begin(), a.values.end()));
    const internal::Array<int64_t> rows(queue(), std::vector<int64_t>(keep.begin(), keep.end()));
    const internal::Array<T> given(queue(), b);
    internal::Array<T> s(device(), k * k);
    internal::Array<T> reduced(device(), k * num_columns);
    EXPECT_OK(SchurComplement(SparseMatrixView<T>::Coo(a.size, a.size, a.rows, a.columns, values),
                              rows,
                              DenseView<const T>::ColumnMajor(given.data(), a.size, num_columns),
                              DenseView<T>::ColumnMajor(s.data(), k, k),
                              DenseView<T>::ColumnMajor(reduced.data(), k, num_columns), options));
    return ReductionError(a, keep, b, s.Download(queue()), reduced.Download(queue()));
  }

  Status Reduce(const Triplets& a, const std::vector<int>& keep, std::vector<double>* s,
                SparseCholeskySummary* summary = nullptr) const {
    const auto k = static_cast<int64_t>(keep.size());
    s->assign(k * k, 7);
    return SchurComplement(a.view(), keep, DenseView<double>::RowMajor(s->data(), k, k), options(),
                           nullptr, summary);
  }
};

TEST_P(SchurComplementTest, MatchesDenseEliminationWithEveryFactor) {
  for (const auto& [name, options] : EveryFactor(device_id(), true)) {
    SCOPED_TRACE(name);
    EXPECT_LE(ErrorFor<double>(Grid(12, 11), SomeRows(132, 3), options, 35), 1e-14);
    EXPECT_LE(ErrorFor<float>(RandomMatrix(90, 4, 1), SomeRows(90, 7), options), 1e-7);
    EXPECT_LE(ErrorFor<double>(BlockDiagonal({Grid(5), Grid(4)}), {8, 0, 5, 6, 7}, options), 1e-14);
  }
}

TEST_P(SchurComplementTest, KeepsItsBoundOnIllConditionedMatrices) {
  auto matrices = SmallHardMatrices(6, 130);
  matrices.emplace_back("kernel", GaussianKernel(100, 0.02, 1e-12));
  for (const auto& [kind, a] : matrices) {
    for (const auto& [name, options] : EveryFactor(device_id(), true)) {
      EXPECT_LE(ErrorFor<double>(a, SomeRows(a.size, 11), options), 1e-14) << kind << ", " << name;
    }
  }
}

TEST(SchurLastFrontTest, KeepsTheBoundOfSolves) {
  auto matrices = SmallHardMatrices(6, 130);
  matrices.emplace_back("kernel", GaussianKernel(100, 0.02, 1e-12));
  matrices.emplace_back("parts", BlockDiagonal({Grid(5, 6), Grid(4), Arrow(40, 2)}));
  for (const auto& [kind, a] : matrices) {
    const std::vector<int> keep = SomeRows(a.size, 3);
    const auto k = static_cast<int64_t>(keep.size());
    const internal::SymmetricInput input(a.view().pattern, nullptr, 1);
    std::vector<double> lower(input.pattern().num_entries());
    internal::ValueGatherer gatherer(input);
    gatherer.Gather<double>({internal::GetDevice(kHost), nullptr, 1}, a.values, false,
                            lower.data());
    const internal::PartitionedMatrix matrix(input.pattern(), lower.data(), keep);
    std::vector<double> s(k * k);
    for (const auto& [i, j, value] : matrix.a22) s[i * k + j] = s[j * k + i] = value;
    internal::SubtractLastFront(matrix, SomeRows(matrix.num_eliminated(), 1), 2,
                                DenseView<double>::RowMajor(s.data(), k, k));
    EXPECT_LE(ReductionError<double>(a, keep, {}, s, {}), 1e-14) << kind;
  }
}

TEST_P(SchurComplementTest, KeepsItsBoundForManyRows) {
  // On the host, the first takes a last front.
  EXPECT_LE(ErrorFor<double>(GaussianKernel(400, 0.02, 1e-6), SomeRows(400, 4), options()), 1e-14);
  EXPECT_LE(ErrorFor<double>(Grid(200), SomeRows(200, 3), options()), 1e-14);
}

TEST_P(SchurComplementTest, KeepsAllRowsOrNone) {
  EXPECT_EQ(ErrorFor<double>(Grid(3, 3), SomeRows(9, 1), options()), 0);
  std::vector<double> s;
  EXPECT_OK(Reduce(Grid(3, 3), {}, &s));
  EXPECT_OK(Reduce(Triplets{}, {}, &s));
}

TEST_P(SchurComplementTest, OnlyTheEliminatedBlockMustBePositiveDefinite) {
  const Triplets saddle = TripletsOf({{0, 4, 2}, {4, 8, 0}, {2, 0, 0.5}});
  std::vector<double> s;
  SparseCholeskySummary summary;
  ASSERT_OK(Reduce(saddle, {0}, &s, &summary));
  EXPECT_NEAR(s[0], -10, 1e-14);
  EXPECT_NEAR(summary.log_determinant, std::log(4), 1e-14);
  EXPECT_EQ(summary.shares[0].device, device_id());

  EXPECT_TRUE(FailedWith(Reduce(TripletsOf({{1, 0, 1}, {0, 1, 0}, {1, 0, -1}}), {0}, &s, &summary),
                         StatusCode::kNotPositiveDefinite, "column 2,"));
  EXPECT_EQ(summary.failed_column, 2);
  EXPECT_EQ(s[0], 7);
  const double almost = 1 - 0x1p-52;
  EXPECT_TRUE(FailedWith(Reduce(TripletsOf({{1, almost, 1}, {almost, 1, 0}, {1, 0, 1}}), {2}, &s),
                         StatusCode::kNotPositiveDefinite, "nearly singular"));
}

TEST_P(SchurComplementTest, TakesOptionsThatDescribeAllRows) {
  SparseCholeskyOptions chosen = options();
  chosen.block_sizes.assign(10, 3);
  EXPECT_LE(ErrorFor<double>(Grid(5, 6), {3, 4, 5, 10}, chosen), 1e-14);
  chosen = options();
  chosen.permutation = SomeRows(30, 1);
  chosen.memory_limit = 1 << 30;
  EXPECT_LE(ErrorFor<double>(Grid(5, 6), {3, 4, 5, 10}, chosen), 1e-14);
  chosen.permutation[0] = 30;
  EXPECT_TRUE(FailedWith(SchurComplement(Grid(5, 6).view(), {}, DenseView<double>(), chosen),
                         StatusCode::kInvalidInput, "names row 30"));
}

TEST_P(SchurComplementTest, NamesWhatIsWrongWithItsInput) {
  const StatusCode invalid = StatusCode::kInvalidInput;
  Triplets a = Grid(4);
  std::vector<double> s;
  EXPECT_TRUE(FailedWith(Reduce(a, {1, 4}, &s), invalid, "include 4, out of range"));
  EXPECT_TRUE(FailedWith(Reduce(a, {-1}, &s), invalid, "include -1"));
  EXPECT_TRUE(FailedWith(Reduce(a, {1, 1}, &s), invalid, "twice"));
  const std::vector<int> keep = {0, 1};
  const std::vector<double> b(4, 1);
  const auto square = DenseView<double>::RowMajor(s.data(), 2, 2);
  const auto column = DenseView<double>::RowMajor(s.data() + 2, 2, 1);
  EXPECT_TRUE(FailedWith(SchurComplement(a.view(), keep, column), invalid, "must be 2 x 2"));
  EXPECT_TRUE(
      FailedWith(SchurComplement(a.view(), keep, {s.data(), 2, 2, 1, 1}), invalid, "strides"));
  EXPECT_TRUE(FailedWith(SchurComplement(a.view(), keep, b, square, column), invalid, "overlap"));
  EXPECT_TRUE(
      FailedWith(SchurComplement(a.view(), keep, column, square, column), invalid, "b has 2 rows"));
  a.Add(0, 0, std::numeric_limits<double>::quiet_NaN());
  EXPECT_TRUE(FailedWith(Reduce(a, {0}, &s), invalid, "NaN"));
}

OCCATOR_ON_EVERY_BACKEND(SchurComplementTest);

}  // namespace
}  // namespace occator::test
