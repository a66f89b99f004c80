// SparseCholesky behind the interface of Eigen's sparse solvers. Needs Eigen 3.4 or later.

#ifndef OCCATOR_EIGEN_H_
#define OCCATOR_EIGEN_H_

#include <Eigen/SparseCore>
#include <algorithm>
#include <atomic>
#include <cmath>
#include <limits>
#include <memory>
#include <numeric>
#include <type_traits>
#include <utility>
#include <vector>

#include "occator/sparse_cholesky.h"

namespace occator {

// NOLINTBEGIN(readability-identifier-naming): the names are Eigen's.

// Takes the place of Eigen::SimplicialLLT or Eigen::CholmodSupernodalLLT.
//
// Matrix is an Eigen::SparseMatrix of float or double. kUpLo is the triangle to read; with
// Lower | Upper the two must agree. The factor is computed in double and stored as FactorScalar.
template <typename Matrix, int kUpLo = Eigen::Lower,
          typename FactorScalar = typename Matrix::Scalar>
class EigenLLT : public Eigen::SparseSolverBase<EigenLLT<Matrix, kUpLo, FactorScalar>> {
  using Base = Eigen::SparseSolverBase<EigenLLT>;

 public:
  using MatrixType = Matrix;
  using Scalar = typename Matrix::Scalar;
  using RealScalar = Scalar;
  using StorageIndex = typename Matrix::StorageIndex;
  using CholMatrixType = Eigen::SparseMatrix<Scalar, Eigen::ColMajor, StorageIndex>;
  using MatrixL = Eigen::TriangularView<const CholMatrixType, Eigen::Lower>;
  using MatrixU =
      Eigen::TriangularView<const typename CholMatrixType::AdjointReturnType, Eigen::Upper>;
  using Permutation = Eigen::PermutationMatrix<Eigen::Dynamic, Eigen::Dynamic, StorageIndex>;
  enum {
    UpLo = kUpLo,
    ColsAtCompileTime = Matrix::ColsAtCompileTime,
    MaxColsAtCompileTime = Matrix::MaxColsAtCompileTime
  };
  static_assert(std::is_same_v<Scalar, float> || std::is_same_v<Scalar, double>,
                "the matrix must be of float or double");
  static_assert(std::is_same_v<FactorScalar, float> || std::is_same_v<FactorScalar, double>,
                "the third argument is float or double; set the ordering in the options");

  EigenLLT() = default;
  explicit EigenLLT(const Matrix& a) { compute(a); }
  ~EigenLLT() {
    ForgetFailedSolve();
    delete l_.load();
    delete permutations_.load();
  }

  // Drops the analysis and the factor.
  EigenLLT& setOptions(SparseCholeskyOptions options) {
    solver_ = SparseCholesky<FactorScalar>(std::move(options));
    has_factor_ = false;
    return *this;
  }

  // Later factorizations take offset + scale * a(i, i) for each diagonal entry.
  EigenLLT& setShift(Scalar offset, Scalar scale = 1) {
    offset_ = offset;
    scale_ = scale;
    return *this;
  }

  void analyzePattern(const Matrix& a) {
    Run(a, [&](const SparseMatrixView<Scalar>& view) { return solver_.Analyze(view.pattern); });
    UpdateCopies();
  }

  // Analyzes first if the pattern is not the last one.
  void factorize(const Matrix& a) {
    has_factor_ =
        Run(a, [&](const SparseMatrixView<Scalar>& view) { return solver_.Factorize(view); });
    UpdateCopies();
  }

  EigenLLT& compute(const Matrix& a) {
    factorize(a);
    return *this;
  }

  Eigen::Index rows() const { return size_; }
  Eigen::Index cols() const { return size_; }

  // Of the last analysis or factorization, or of the first call that has failed since.
  Status status() const {
    const Status* failed_solve = failed_solve_;
    return failed_solve != nullptr ? *failed_solve : status_;
  }
  Eigen::ComputationInfo info() const {
    const StatusCode code = status().code();
    if (code == StatusCode::kSuccess) return Eigen::Success;
    return code == StatusCode::kInvalidInput ? Eigen::InvalidInput : Eigen::NumericalIssue;
  }
  SparseCholeskySummary summary() const { return solver_.summary(); }

  // NaN without a factor.
  Scalar logDeterminant() const { return static_cast<Scalar>(LogDeterminant()); }
  Scalar determinant() const { return static_cast<Scalar>(std::exp(LogDeterminant())); }

  // P A P⁻¹ = L U, with U = Lᵀ. These refer to copies on the host, with which Eigen itself solves
  // and multiplies. Once a copy is there, every factorization brings it up to date. If there is no
  // L, its diagonal is NaN, and status() has the reason.
  MatrixL matrixL() const { return MatrixL(CopyOf(l_)); }
  MatrixU matrixU() const { return MatrixU(CopyOf(l_).adjoint()); }
  const Permutation& permutationP() const { return CopyOf(permutations_).p; }
  const Permutation& permutationPinv() const { return CopyOf(permutations_).inverse; }

  // What Eigen calls for x = solve(b). A solve that fails fills x with NaN.
  using Base::_solve_impl;
  template <typename Rhs, typename Dest>
  void _solve_impl(const Eigen::MatrixBase<Rhs>& b, Eigen::MatrixBase<Dest>& x) const {
    Status status = Solve(b.derived(), x.derived());
    if (status.ok()) return;
    x.setConstant(std::numeric_limits<Scalar>::quiet_NaN());
    NoteFailure(std::move(status));
  }

 protected:
  bool has_factor() const { return has_factor_; }

 private:
  struct Permutations {
    Permutation p;
    Permutation inverse;
  };

  void NoteFailure(Status status) const {
    if (!status_.ok()) return;
    const Status* failure = new Status(std::move(status));
    const Status* none = nullptr;
    if (!failed_solve_.compare_exchange_strong(none, failure)) delete failure;
  }
  void ForgetFailedSolve() { delete failed_solve_.exchange(nullptr); }

  template <typename Copy>
  const Copy& CopyOf(std::atomic<Copy*>& owner) const {
    Copy* present = owner;
    if (present != nullptr) return *present;
    auto copy = std::make_unique<Copy>();
    Update(copy.get());
    return owner.compare_exchange_strong(present, copy.get()) ? *copy.release() : *present;
  }

  void UpdateCopies() {
    if (permutations_ != nullptr) Update(permutations_.load());
    if (l_ != nullptr) has_factor_ ? Update(l_.load()) : Invalidate(l_);
  }

  void Update(Permutations* copy) const {
    std::vector<int> order(size_);
    if (Status status = solver_.Permutation(order); !status.ok()) {
      std::iota(order.begin(), order.end(), 0);
      NoteFailure(std::move(status));
    }
    copy->inverse.resize(size_);
    std::copy(order.begin(), order.end(), copy->inverse.indices().data());
    copy->p = copy->inverse.inverse();
  }

  void Update(CholMatrixType* copy) const {
    CscMatrix<FactorScalar> l;
    Status status = solver_.ExportL(&l);
    if (l.values.size() > static_cast<size_t>(std::numeric_limits<StorageIndex>::max())) {
      status = Status(StatusCode::kInvalidInput,
                      "L has too many entries for the matrix's type of index");
    }
    if (!status.ok()) {
      Invalidate(copy);
      return NoteFailure(std::move(status));
    }
    copy->resize(size_, size_);
    copy->resizeNonZeros(l.column_offsets.back());
    std::copy(l.column_offsets.begin(), l.column_offsets.end(), copy->outerIndexPtr());
    std::copy(l.rows.begin(), l.rows.end(), copy->innerIndexPtr());
    std::copy(l.values.begin(), l.values.end(), copy->valuePtr());
  }

  void Invalidate(CholMatrixType* copy) const {
    copy->resize(size_, size_);
    copy->setIdentity();
    copy->coeffs() = std::numeric_limits<Scalar>::quiet_NaN();
  }

  // Calls the solver with the shifted matrix in compressed form.
  template <typename Call>
  bool Run(const Matrix& a, const Call& call) {
    this->m_isInitialized = true;
    ForgetFailedSolve();
    size_ = a.rows();
    has_factor_ = false;
    if ((offset_ != 0 || scale_ != 1) && a.rows() == a.cols()) {
      Matrix identity(size_, size_);
      identity.setIdentity();
      Matrix shifted = a + Scalar{0} * identity;
      for (Eigen::Index i = 0; i < size_; ++i) {
        Scalar& entry = shifted.coeffRef(i, i);
        entry = offset_ + scale_ * entry;
      }
      status_ = call(ViewOfSparse(shifted));
    } else if (!a.isCompressed()) {
      Matrix compressed = a;
      compressed.makeCompressed();
      status_ = call(ViewOfSparse(compressed));
    } else {
      status_ = call(ViewOfSparse(a));
    }
    return status_.ok();
  }

  static SparseMatrixView<Scalar> ViewOfSparse(const Matrix& a) {
    using View = SparseMatrixView<Scalar>;
    View view = (Matrix::IsRowMajor ? View::Csr : View::Csc)(
        a.rows(), a.cols(), {a.outerIndexPtr(), a.outerSize() + 1},
        {a.innerIndexPtr(), a.nonZeros()}, {a.valuePtr(), a.nonZeros()});
    if (kUpLo == Eigen::Lower) view.pattern.triangle = Triangle::kLower;
    if (kUpLo == Eigen::Upper) view.pattern.triangle = Triangle::kUpper;
    return view;
  }

  template <typename Dense>
  static auto ViewOfDense(Dense& dense) {
    return DenseView<std::remove_pointer_t<decltype(dense.data())>>(
        dense.data(), dense.rows(), dense.cols(), dense.rowStride(), dense.colStride());
  }

  template <typename Rhs, typename Dest>
  Status Solve(const Rhs& b, Dest& x) const {
    using Columns = Eigen::Matrix<Scalar, Eigen::Dynamic, Eigen::Dynamic>;
    if constexpr (std::is_same_v<Scalar, FactorScalar>) {
      if constexpr ((Eigen::DirectAccessBit & Rhs::Flags & Dest::Flags) != 0) {
        // Eigen lets x overlap b in any way. SparseCholesky refuses that, and b is then copied.
        Status status = solver_.Solve(ViewOfDense(b), ViewOfDense(x));
        if (status.code() != StatusCode::kInvalidInput) return status;
      }
      Columns copy = b;
      Status status = solver_.Solve(ViewOfDense(copy), ViewOfDense(copy));
      x = copy;
      return status;
    } else {
      // The residuals of an iteration can be too small for float, so each column is scaled.
      const Eigen::Ref<const Columns> given(b);
      Eigen::Matrix<Scalar, Eigen::Dynamic, 1> scales(given.cols());
      for (Eigen::Index j = 0; j < given.cols(); ++j) {
        const Scalar largest = given.col(j).template lpNorm<Eigen::Infinity>();
        scales[j] = std::isnormal(largest) ? std::ldexp(Scalar{1}, std::ilogb(largest)) : 1;
      }
      Eigen::Matrix<FactorScalar, Eigen::Dynamic, Eigen::Dynamic> copy =
          (given * scales.cwiseInverse().asDiagonal()).template cast<FactorScalar>();
      Status status = solver_.Solve(ViewOfDense(copy), ViewOfDense(copy));
      x = copy.template cast<Scalar>() * scales.asDiagonal();
      if (!status.ok() || copy.allFinite()) return status;
      return Status(
          StatusCode::kNotConverged,
          "the solution is not finite in the factor's type; check b, or scale the matrix");
    }
  }

  double LogDeterminant() const {
    return has_factor_ ? summary().log_determinant : std::numeric_limits<double>::quiet_NaN();
  }

  mutable SparseCholesky<FactorScalar> solver_;
  Status status_;
  // Owned. Solves may come from several threads, and a fork would copy a lock that one of them
  // held.
  mutable std::atomic<const Status*> failed_solve_ = nullptr;
  // Owned too, and null until first asked for.
  mutable std::atomic<CholMatrixType*> l_ = nullptr;
  mutable std::atomic<Permutations*> permutations_ = nullptr;
  Eigen::Index size_ = 0;
  bool has_factor_ = false;
  Scalar offset_ = 0;
  Scalar scale_ = 1;
};

// A preconditioner for Eigen::ConjugateGradient: a factor in float, which takes half the memory,
// or the factor of an earlier matrix. kUpLo must name a triangle that the matrix holds.
template <typename Matrix, int kUpLo = Eigen::Lower, typename FactorScalar = float>
class EigenPreconditioner : public EigenLLT<Matrix, kUpLo, FactorScalar> {
  using Base = EigenLLT<Matrix, kUpLo, FactorScalar>;

 public:
  using Base::Base;

  // While this is set, the factor that is there serves every later matrix of its size.
  EigenPreconditioner& keepFactor(bool keep = true) {
    keep_ = keep;
    return *this;
  }

  template <typename Input>
  EigenPreconditioner& analyzePattern(const Input& a) {
    if (!Keeps(a)) Base::analyzePattern(a);
    return *this;
  }
  template <typename Input>
  EigenPreconditioner& factorize(const Input& a) {
    if (!Keeps(a)) Base::factorize(a);
    return *this;
  }
  template <typename Input>
  EigenPreconditioner& compute(const Input& a) {
    return factorize(a);
  }

 private:
  template <typename Input>
  bool Keeps(const Input& a) const {
    return keep_ && this->has_factor() && a.rows() == this->rows();
  }

  bool keep_ = false;
};

// NOLINTEND(readability-identifier-naming)

}  // namespace occator

#endif  // OCCATOR_EIGEN_H_
