#include "occator/block_matrices.h"

#include <tuple>

#include "internal/device/array.h"
#include "tests/sparse/reference.h"
#include "tests/support/status.h"

namespace occator::test {
namespace {

using internal::Array;

// Its values are in the order that BlockDiagonalMatrix takes.
Entries RandomBlockDiagonal(int num_blocks, int size) {
  Entries matrix = {num_blocks * size, num_blocks * size};
  for (int i = 0; i < matrix.num_rows; ++i) {
    for (int c = 0; c < size; ++c) matrix.Add(i, i - i % size + c, 0);
  }
  matrix.values = RandomVector(int64_t{matrix.num_rows} * size, size);
  return matrix;
}

class BlockMatricesTest : public MatrixTest {
 protected:
  BlockSparseMatrix<double> InBlocks(const Entries& entries, int block_size) const {
    BlockSparseMatrix<double> matrix(context());
    EXPECT_OK(matrix.Assign(OnDevice(entries), block_size));
    return matrix;
  }
};
OCCATOR_ON_EVERY_BACKEND(BlockMatricesTest);

TEST_P(BlockMatricesTest, ProductsMatchEigenForAnyBlockSize) {
  // Short rows with one very long, and rows so long that several teams share each.
  for (const auto& [size, rows, columns, per_row] : {std::tuple(1, 300, 700, 5),
                                                     {2, 301, 600, 9},
                                                     {2, 9, 900, 700},
                                                     {3, 200, 500, 12},
                                                     {3, 31, 700, 400},
                                                     {4, 100, 400, 7},
                                                     {5, 50, 300, 7},
                                                     {6, 60, 300, 7},
                                                     {9, 40, 270, 5},
                                                     {9, 2, 200, 200},
                                                     {12, 9, 11, 4},
                                                     {16, 12, 260, 3},
                                                     {17, 8, 5, 3},
                                                     {40, 4, 3, 2},
                                                     {3, 0, 0, 1},
                                                     {3, 4, 0, 1}}) {
    SCOPED_TRACE(testing::Message() << rows << " x " << columns << " blocks of " << size);
    const Entries z_entries = RandomBlocks(rows, columns, size, per_row, size);
    const BlockSparseMatrix<double> z = InBlocks(z_entries, size);
    ExpectProductsOf(z, z_entries);

    const Entries d_entries = RandomBlockDiagonal(rows, size);
    BlockDiagonalMatrix<double> d(context());
    ASSERT_OK(d.Assign(size, d_entries.values));
    ExpectProductsOf(d, d_entries);

    const Vector x = RandomVector(z_entries.num_columns, 3);
    const Vector zx = EigenProduct(z_entries, x);
    const Vector dzx = EigenProduct(d_entries, zx);
    BlockTripleProduct<double> product;
    ASSERT_OK(product.Assign(nullptr, &d, &z));
    EXPECT_LT(Distance(Apply(product, x), dzx), 1e-13);

    const Entries w_entries = RandomBlocks(5, rows, size, 3, 1);
    const BlockSparseMatrix<double> w = InBlocks(w_entries, size);
    ASSERT_OK(product.Assign(&w, &d, &z));
    EXPECT_LT(Distance(Apply(product, x), EigenProduct(w_entries, dzx)), 1e-13);

    BlockSparseMatrix<float> in_float(context());
    ASSERT_OK(in_float.Assign(OnDeviceInFloat(z_entries), size));
    EXPECT_LT(Distance(Apply(in_float, x), zx), 1e-5);
  }
}

TEST_P(BlockMatricesTest, FindsTheBlockSize) {
  for (const int size : {1, 2, 3, 4, 6, 7, 9, 16}) {
    Entries entries = RandomBlocks(48, 96, size, 8, size);
    EXPECT_EQ(InBlocks(entries, 0).block_size(), size);
    // A few zeros that the producer left out change nothing.
    for (size_t k = 1; k < entries.values.size(); k += 101) {
      entries.rows[k] = entries.rows[k - 1];
      entries.columns[k] = entries.columns[k - 1];
    }
    const BlockSparseMatrix<double> padded = InBlocks(entries, 0);
    EXPECT_EQ(padded.block_size(), size);
    ExpectProductsOf(padded, entries);
  }
  EXPECT_EQ(InBlocks(GridLaplacian(24, 24), 0).block_size(), 1);
}

TEST_P(BlockMatricesTest, ConvertsBothTrianglesOfASymmetricMatrix) {
  const Entries full = RandomPositiveDefinite(40, 3, 4, 1);
  DeviceSparseMatrix<double> lower(context());
  ASSERT_OK(lower.Assemble(120, 120, full.Lower().triplets(), Triangle::kLower));
  BlockSparseMatrix<double> blocks(context());
  ASSERT_OK(blocks.Assign(lower));
  EXPECT_EQ(blocks.block_size(), 3);
  ExpectProductsOf(blocks, full);
}

TEST_P(BlockMatricesTest, TakesBlocksByRowsAndNamesWhatIsWrong) {
  using Indices = std::vector<int>;
  const Vector block = {1, 2, 3, 4};
  BlockSparseMatrix<double> z(context());
  ASSERT_OK(z.Assign(1, 2, 2, Indices{0, 1}, Indices{1}, block));
  EXPECT_TRUE(FailedWith(z.Assign(1, 2, 2, Indices{0, 1}, Indices{2}, block),
                         StatusCode::kInvalidInput, "range"));
  EXPECT_TRUE(FailedWith(z.Assign(1, 2, 3, Indices{0, 1}, Indices{1}, block),
                         StatusCode::kInvalidInput, "4 values"));
  EXPECT_TRUE(FailedWith(z.Assign(OnDevice(GridLaplacian(2, 2)), 3), StatusCode::kInvalidInput,
                         "does not divide"));
  EXPECT_TRUE(FailedWith(z.Assign(OnDevice(GridLaplacian(2, 2)), -1), StatusCode::kInvalidInput,
                         "block size"));
  ExpectProductsOf(z, FromRows({{0, 0, 1, 2}, {0, 0, 3, 4}}));

  BlockDiagonalMatrix<double> d(context());
  EXPECT_TRUE(FailedWith(d.Assign(3, block), StatusCode::kInvalidInput, "whole number"));
  BlockTripleProduct<double> product;
  ASSERT_OK(d.Assign(1, block));
  EXPECT_TRUE(
      FailedWith(product.Assign(nullptr, &d, &z), StatusCode::kInvalidInput, "blocks of size 1"));
  ASSERT_OK(d.Assign(2, block));
  EXPECT_TRUE(FailedWith(product.Assign(&z, &d, &z), StatusCode::kInvalidInput, "W has 4 columns"));
}

}  // namespace
}  // namespace occator::test
