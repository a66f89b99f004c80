// Assembly from triplets, and block products, on the last device of this machine.

#include <occator/block_matrices.h>
#include <occator/device_buffer.h>
#include <occator/device_sparse_matrix.h>

#include <algorithm>
#include <iostream>
#include <vector>

#include "set_up.h"

using example::Check;

int main() {
  const occator::Context context = example::LastDevice();
  occator::DeviceBuffer<double> x(context);
  occator::DeviceBuffer<double> y(context);
  Check(x.Assign(std::vector{1.0, 2.0, 3.0, 4.0}));
  Check(y.Assign(std::vector(4, 0.0)));

  struct Entry {
    int row;
    int column;
    double value;
  };
  std::vector<Entry> entries = {{3, 3, 1}, {0, 0, 2}, {1, 1, 3}, {0, 1, -1}, {3, 3, 4}};
  const auto triplets = occator::TripletView<double>::Interleaved(entries.data(), 5, &Entry::row,
                                                                  &Entry::column, &Entry::value);
  occator::DeviceSparseMatrix<double> a(context);
  Check(a.Assemble(4, 4, triplets));
  std::reverse(entries.begin(), entries.end());  // The next step, in another order.
  Check(a.Reassemble(triplets));
  Check(a.MultiplyAdd(x, y));

  occator::BlockSparseMatrix<double> z(context);
  Check(z.Assign(a, /*block_size=*/2));
  occator::BlockDiagonalMatrix<double> d(context);
  Check(d.Assign(/*block_size=*/2, std::vector{1.0, 0.0, 0.0, 1.0, 2.0, 1.0, 1.0, 2.0}));
  occator::BlockTripleProduct<double> product;
  Check(product.Assign(/*w=*/&a, &d, &z));
  Check(product.Apply(x.data(), y.data(), context.stream()));

  std::vector<double> result(4);
  Check(y.CopyTo(result));
  std::cout << "A D A x =";
  for (const double value : result) std::cout << ' ' << value;
  std::cout << '\n';
}
