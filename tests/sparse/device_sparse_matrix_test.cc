#include "occator/device_sparse_matrix.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>
#include <tuple>

#include "internal/device/array.h"
#include "occator/device_buffer.h"
#include "tests/sparse/reference.h"
#include "tests/support/fake_gpus.h"
#include "tests/support/status.h"

namespace occator::test {
namespace {

using internal::Array;
using internal::Queue;
using Matrix = DeviceSparseMatrix<double>;
using View = SparseMatrixView<double>;
constexpr StatusCode kInvalid = StatusCode::kInvalidInput;

class DeviceSparseMatrixTest : public MatrixTest {
 protected:
  // Eigen also sums repeats in the order given, so the bits agree.
  void ExpectStores(const Matrix& matrix, const Entries& entries) const {
    const Compressed expected = EigenCsr(entries);
    const View view = matrix.view();
    const auto indices = [&](IndexSpan span) {
      return Download(static_cast<const int*>(span.data()), span.size());
    };
    EXPECT_TRUE(indices(view.pattern.rows) == expected.offsets);
    EXPECT_TRUE(indices(view.pattern.columns) == expected.columns);
    EXPECT_TRUE(Download(view.values.data(), view.values.size()) == expected.values);
  }

  void ExpectActsAs(const Matrix& matrix, const Entries& entries) const {
    ExpectProductsOf(matrix, entries);
    const Vector x = RandomVector(entries.num_columns, 1);
    const Vector y = RandomVector(entries.num_rows, 2);
    Array<double> sum(queue(), x);
    EXPECT_OK(matrix.TransposeMultiplyAdd(Array<double>(queue(), y), sum));
    EXPECT_LT(Distance(sum.Download(queue()), Combine(x, 1, EigenProduct(entries.Transposed(), y))),
              1e-13);
  }

  template <typename Index>
  void AssembleInterleaved(const Entries& entries) const {
    struct Triplet {
      double value;
      Index column, row;
    };
    std::vector<Triplet> host;
    for (size_t k = 0; k < entries.values.size(); ++k) {
      host.push_back({entries.values[k], static_cast<Index>(entries.columns[k]),
                      static_cast<Index>(entries.rows[k])});
    }
    const Array<Triplet> copy(queue(), host);
    for (const Triplet* data : {std::as_const(host).data(), copy.data()}) {
      Matrix matrix(context());
      ASSERT_OK(
          matrix.Assemble(entries.num_rows, entries.num_columns,
                          TripletView<double>::Interleaved(data, copy.size(), &Triplet::row,
                                                           &Triplet::column, &Triplet::value)));
      ExpectStores(matrix, entries);
    }
  }
};
OCCATOR_ON_EVERY_BACKEND(DeviceSparseMatrixTest);

TEST_P(DeviceSparseMatrixTest, ProductsMatchEigenWithEmptyRowsAndOneVeryLong) {
  for (const auto& [rows, columns, per_row] : {std::tuple(0, 0, 1),
                                               {0, 5, 1},
                                               {5, 0, 1},
                                               {1, 1, 1},
                                               {700, 31, 4},
                                               {256, 256, 40},
                                               {9000, 20011, 6},
                                               {61, 3000, 400},
                                               {7, 9000, 3000}}) {
    SCOPED_TRACE(testing::Message() << rows << " x " << columns);
    const Entries entries = RandomBlocks(rows, columns, 1, per_row, rows);
    const Matrix matrix = OnDevice(entries);
    ExpectStores(matrix, entries);
    ExpectActsAs(matrix, entries);
    const Vector x = RandomVector(columns, 3);
    EXPECT_LT(Distance(Apply(OnDeviceInFloat(entries), x), EigenProduct(entries, x)), 1e-5);
  }
}

TEST_P(DeviceSparseMatrixTest, ReadsEveryFormatAndTakesNewValuesInItsOrder) {
  Entries entries = RandomBlocks(40, 50, 1, 9, 1);
  Matrix from_coo = OnDevice(entries);
  Compressed csr = EigenCsr(entries);
  Matrix from_csr(context());
  const Array<int64_t> wide(queue(), std::vector<int64_t>(csr.columns.begin(), csr.columns.end()));
  ASSERT_OK(from_csr.Assign(View::Csr(40, 50, csr.offsets, wide, csr.values)));
  Compressed csc = EigenCsr(entries.Transposed());
  Matrix from_csc(context());
  ASSERT_OK(from_csc.Assign(View::Csc(40, 50, csc.offsets, csc.columns, csc.values)));
  for (const Matrix* matrix : {&from_coo, &from_csr, &from_csc}) ExpectActsAs(*matrix, entries);

  entries.values = RandomVector(static_cast<int64_t>(entries.values.size()), 9);
  ASSERT_OK(from_coo.SetValues(entries.values));
  ASSERT_OK(from_csr.SetValues(EigenCsr(entries).values));
  ASSERT_OK(from_csc.SetValues(Array<double>(queue(), EigenCsr(entries.Transposed()).values)));
  for (Matrix* matrix : {&from_coo, &from_csr, &from_csc}) {
    EXPECT_TRUE(FailedWith(matrix->SetValues(Vector(3)), kInvalid, "3"));
    EXPECT_TRUE(
        FailedWith(matrix->SetValues(Vector(
                       matrix == &from_coo ? entries.values.size() : csr.values.size(), NAN)),
                   kInvalid, "not finite"));
    ExpectActsAs(*matrix, entries);
  }
}

TEST_P(DeviceSparseMatrixTest, OneTriangleStandsForBoth) {
  const Entries full = RandomPositiveDefinite(300, 1, 5, 1);
  const Entries lower = full.Lower();
  const Entries upper = lower.Transposed();
  for (const auto& [entries, triangle] : {std::pair(&lower, Triangle::kLower),
                                          {&upper, Triangle::kUpper},
                                          {&full, Triangle::kUpper}}) {
    Matrix matrix(context());
    View view = entries->view();
    ASSERT_OK(matrix.AssignSymmetric(view));
    EXPECT_TRUE(FailedWith(matrix.Reassemble(entries->triplets()), kInvalid, "SetValues"));
    ExpectActsAs(matrix, full);
    ASSERT_OK(matrix.SetValues(Combine(entries->values, 1, entries->values)));
    const Vector x = RandomVector(300, 1);
    EXPECT_LT(Distance(Apply(matrix, x), EigenProduct(full, Combine(x, 1, x))), 1e-14);

    view.pattern.triangle = triangle;
    ASSERT_OK(matrix.Assign(view));
    ExpectStores(matrix, *entries);
    ExpectActsAs(matrix, full);
  }
  EXPECT_TRUE(FailedWith(Matrix(context()).AssignSymmetric(FromRows({{2, 1}, {3, 2}}).view()),
                         kInvalid, "not symmetric"));
}

TEST_P(DeviceSparseMatrixTest, BorrowsAndAdoptsArraysWithoutCopyingThem) {
  const Entries entries = RandomBlocks(30, 20, 1, 4, 1);
  const Compressed csr = EigenCsr(entries);
  DeviceBuffer<int> offsets(context());
  DeviceBuffer<int> columns(context());
  DeviceBuffer<double> values(context());
  ASSERT_OK(offsets.Assign(csr.offsets));
  ASSERT_OK(columns.Assign(csr.columns));
  ASSERT_OK(values.Assign(Vector(csr.values.size())));
  const double* address = values.data();

  Matrix matrix(context());
  ASSERT_OK(matrix.Borrow(30, 20, offsets, columns, values));
  ExpectActsAs(matrix, {30, 20});
  queue().Copy(values.data(), csr.values.data(), values.size());
  ExpectActsAs(matrix, entries);

  // NOLINTBEGIN(bugprone-use-after-move): a failure leaves the buffers to the caller.
  EXPECT_TRUE(FailedWith(
      matrix.Adopt(30, 2, std::move(offsets), std::move(columns), std::move(values)), kInvalid));
  ASSERT_OK(matrix.Adopt(30, 20, std::move(offsets), std::move(columns), std::move(values)));
  EXPECT_TRUE(values.empty());
  // NOLINTEND(bugprone-use-after-move)
  EXPECT_EQ(matrix.values().data(), address);
  ExpectActsAs(matrix, entries);
}

TEST_P(DeviceSparseMatrixTest, NamesWhatIsWrongAndStaysAsItWas) {
  const Entries good = FromRows({{1, 2, 0}, {0, 3, 4}});
  Matrix matrix = OnDevice(good);
  Array<double> three(queue(), Vector(3));
  const auto borrow = [&](const std::vector<int>& offsets, const std::vector<int>& columns) {
    return matrix.Borrow(2, 3, Array<int>(queue(), offsets), Array<int>(queue(), columns), three);
  };
  EXPECT_TRUE(FailedWith(borrow({0, 3}, {0, 1, 2}), kInvalid, "should have 3"));
  EXPECT_TRUE(FailedWith(borrow({1, 2, 3}, {0, 1, 2}), kInvalid, "row offset 0 is 1"));
  EXPECT_TRUE(FailedWith(borrow({0, 9, 3}, {0, 1, 2}), kInvalid, "row offset 2 is 3"));
  EXPECT_TRUE(FailedWith(borrow({0, 1, 3}, {0, 1, 3}), kInvalid, "out of range"));
  EXPECT_TRUE(FailedWith(borrow({0, 1, 3}, {2, 1, 1}), kInvalid, "entry 2"));
  EXPECT_TRUE(FailedWith(matrix.Assign(Entries{2, 2, {0}, {2}, {1}}.view()), kInvalid, "range"));
  EXPECT_TRUE(FailedWith(matrix.Assemble(2, 2, Entries{2, 2, {0, -1}, {0, 1}, {1, 1}}.triplets()),
                         kInvalid, "triplet 1 is at (-1, 1)"));
  EXPECT_TRUE(FailedWith(matrix.Assemble(2, 2, Entries{2, 2, {1}, {0}, {NAN}}.triplets()), kInvalid,
                         "(1, 0) is not finite"));
  EXPECT_TRUE(FailedWith(matrix.Assemble(2, 2, Entries{2, 2, {1}, {0}, {}}.triplets()), kInvalid));
  EXPECT_TRUE(FailedWith(matrix.Assemble(int64_t{1} << 31, 2, {}), kInvalid, "limit"));
  EXPECT_TRUE(FailedWith(matrix.Assemble(2, 3, {}, Triangle::kLower), kInvalid, "square"));
  EXPECT_TRUE(FailedWith(matrix.MultiplyAdd(three, three), kInvalid, "should have 2"));
  EXPECT_TRUE(FailedWith(matrix.MultiplyAdd(three, {three.data(), 2}), kInvalid, "overlap"));
  EXPECT_TRUE(FailedWith(Matrix(context()).SetValues({}), kInvalid, "not been filled"));
  EXPECT_TRUE(FailedWith(Matrix(Context(99)).Assign(good.view()), StatusCode::kDeviceUnavailable));
  ExpectActsAs(matrix, good);
}

TEST_P(DeviceSparseMatrixTest, AssemblesInterleavedTripletsOfEitherWidth) {
  const Entries entries = RandomBlocks(100, 70, 3, 60, 1);
  AssembleInterleaved<int32_t>(entries);
  AssembleInterleaved<uint32_t>(entries);
  AssembleInterleaved<int64_t>(entries);
}

TEST_P(DeviceSparseMatrixTest, ReassemblesTripletsWhoseOrderAndCountChange) {
  const Entries first = RandomBlocks(200, 90, 1, 50, 1);
  Matrix matrix(context());
  ASSERT_OK(matrix.Assemble(200, 90, first.triplets()));
  const double* address = matrix.values().data();

  std::mt19937 random(1);
  const size_t count = first.values.size();
  Entries entries;
  for (const size_t size : {count, count, count / 3, size_t{0}, 2 * count}) {
    entries = {200, 90};
    while (entries.values.size() < size) {
      const size_t k = random() % count;
      entries.Add(first.rows[k], first.columns[k], 0);
    }
    for (const int seed : {1, 2}) {
      entries.values = RandomVector(static_cast<int64_t>(size), seed);
      ASSERT_OK(matrix.Reassemble(entries.triplets()));
      ExpectActsAs(matrix, entries);
    }
  }
  EXPECT_EQ(matrix.values().data(), address);

  Entries outside = entries;
  outside.rows[7] = 0;
  while (std::count(first.rows.begin(), first.rows.end(), outside.rows[7]) > 0) ++outside.rows[7];
  outside.values = RandomVector(static_cast<int64_t>(2 * count), 3);
  EXPECT_TRUE(FailedWith(matrix.Reassemble(outside.triplets()), kInvalid, "triplet 7 is at"));
  ExpectActsAs(matrix, entries);
}

TEST_P(DeviceSparseMatrixTest, KeepsTheOrderOfItsValuesWhenAReassemblyFails) {
  const Entries entries = {2, 2, {0, 0, 1}, {0, 1, 1}, {1, 2, 3}};
  const Entries spoiled = {2, 2, {1, 0, 0}, {1, 1, 0}, {NAN, 5, 6}};
  Matrix matrix = OnDevice(entries);
  EXPECT_TRUE(FailedWith(matrix.Reassemble(spoiled.triplets()), kInvalid, "(1, 1) is not finite"));
  ASSERT_OK(matrix.SetValues(entries.values));
  ExpectStores(matrix, entries);
}

TEST_P(DeviceSparseMatrixTest, AssemblesMoreOfTheHostsTripletsThanOneCopyHolds) {
  Entries entries = {3, 3};
  for (int k = 0; k < 2200000; ++k) entries.Add(k / 1000000, k / 1000000, k);
  Matrix matrix(context());
  ASSERT_OK(matrix.Assemble(3, 3, entries.triplets()));
  ExpectStores(matrix, entries);
}

TEST(DeviceSparseMatrixOnFakeGpus, NewValuesOnTheSameTripletsTakeOneKernel) {
  FakeGpus machine;
  const Queue queue(internal::GetDevice(0), nullptr, 1);
  const Entries entries = RandomBlocks(50, 50, 1, 30, 1);
  const Array<int> rows(queue, entries.rows);
  const Array<int> columns(queue, entries.columns);
  const Array<double> values(queue, entries.values);
  const auto triplets = TripletView<double>::Arrays(rows, columns, values);
  Matrix matrix(Context(0));
  ASSERT_OK(matrix.Assemble(50, 50, triplets));
  ASSERT_OK(matrix.Reassemble(triplets));
  machine.ResetCounts();
  ASSERT_OK(matrix.Reassemble(triplets));
  EXPECT_EQ(machine.counts().kernels, 1);
  EXPECT_EQ(machine.counts().allocations, 0);
}

TEST(DeviceSparseMatrixOnFakeGpus, RefusesVectorsInOtherMemoryWithBothNames) {
  const FakeGpus machine({/*count=*/3});
  Matrix matrix(Context(1));
  ASSERT_OK(matrix.Assign(FromRows({{1}}).view()));
  const Array<double> x(internal::GetDevice(2), 1);
  Array<double> y(internal::GetDevice(1), 1);
  for (const char* name : {"GPU 1", "GPU 2"}) {
    EXPECT_TRUE(FailedWith(matrix.MultiplyAdd(x, y), kInvalid, name));
    EXPECT_TRUE(FailedWith(matrix.SetValues(x), kInvalid, name));
  }
  EXPECT_TRUE(FailedWith(matrix.MultiplyAdd(Vector(1), y), kInvalid, "host"));
}

}  // namespace
}  // namespace occator::test
