#include "internal/python/schur.h"

#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <string>
#include <vector>

#include "internal/python/array.h"
#include "internal/python/gil.h"
#include "occator/schur_complement.h"

namespace occator::python {
namespace {

template <typename T>
Status ComplementIn(const SparseArrays& matrix, const std::vector<int>& keep, const Array& b,
                    const Array& s, const Array& reduced_b, const SparseCholeskyOptions& options,
                    Stream stream, SparseCholeskySummary* summary) {
  const SparseMatrixView<T> a_view = matrix.View<T>();
  const DenseView<const T> b_view = b.AsDense<const T>();
  const DenseView<T> s_view = s.AsDense<T>();
  const DenseView<T> reduced_view = reduced_b.AsDense<T>();
  return WithoutGil([&] {
    return SchurComplement(a_view, keep, b_view, s_view, reduced_view, options, stream, summary);
  });
}

// b may have no columns. Returns the warnings.
std::vector<std::string> Complement(const SparseArrays& matrix, const std::vector<int>& keep,
                                    const Array& b, const Array& s, const Array& reduced_b,
                                    const SparseCholeskyOptions& options, uintptr_t stream) {
  SparseCholeskySummary summary;
  const auto complement =
      matrix.values->Holds<float>() ? ComplementIn<float> : ComplementIn<double>;
  RaiseIfFailed(complement(matrix, keep, b, s, reduced_b, options, ToStream(stream), &summary));
  return summary.warnings;
}

}  // namespace

void DefineSchurComplement(nb::module_& module) { module.def("schur_complement", &Complement); }

}  // namespace occator::python
