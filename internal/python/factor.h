#ifndef OCCATOR_INTERNAL_PYTHON_FACTOR_H_
#define OCCATOR_INTERNAL_PYTHON_FACTOR_H_

#include <cstdint>
#include <variant>

#include "internal/python/array.h"
#include "internal/python/gil.h"
#include "occator/sparse_cholesky.h"

namespace occator::python {

// A SparseCholesky whose precision is chosen at run time. Its calls release the GIL, and raise.
class Factor {
 public:
  using Solver = std::variant<SparseCholesky<double>, SparseCholesky<float>>;

  Factor(bool in_float, const SparseCholeskyOptions& options);

  // A factor with the same options and analysis, and no values yet.
  Factor Like() const;

  void Factorize(const SparseArrays& matrix, uintptr_t stream);
  void Refactorize(const Array& values, uintptr_t stream);
  void Solve(const Array& b, const Array& x, uintptr_t stream);
  // For a factor in double, and float arrays on the host: solves in double and rounds x.
  void SolveAndRound(const Array& b, const Array& x);
  void SolveHalf(bool transposed, const Array& b, const Array& x, uintptr_t stream);
  // The diagonal of the inverse, or its entries on the pattern.
  void Invert(bool diagonal_only, const Array& results, uintptr_t stream);
  void Permutation(const Array& order);
  // Three arrays of NumPy's each: those of CSC, and those of COO.
  nb::tuple ExportL();
  nb::tuple ExportMatrix();
  nb::dict Summary() const;

  Solver& solver() { return solver_; }

 private:
  template <typename Call>
  void Run(const Call& call) {
    RaiseIfFailed(WithoutGil([&] { return std::visit(call, solver_); }));
  }

  Solver solver_;
};

void DefineFactor(nb::module_& module);

}  // namespace occator::python

#endif  // OCCATOR_INTERNAL_PYTHON_FACTOR_H_
