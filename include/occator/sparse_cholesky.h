#ifndef OCCATOR_SPARSE_CHOLESKY_H_
#define OCCATOR_SPARSE_CHOLESKY_H_

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "occator/device.h"
#include "occator/status.h"
#include "occator/views.h"

namespace occator {

enum class Ordering {
  // Whichever of the next two makes the whole job cheaper, given `Workload`.
  kAuto,
  kMinimumDegree,
  kNestedDissection,
  // SparseCholeskyOptions::permutation.
  kGiven,
};

// How many solves one factorization serves.
enum class Workload { kFewSolves, kManySolves };

enum class Factorizer {
  // The quickest for the devices and the pattern that fits (docs/factorization.md).
  kAuto,
  // CHOLMOD's supernodal factorization, which runs on the CPU. A build with OCCATOR_CHOLMOD=OFF
  // refuses it.
  kCholmod,
  // Occator's own, which runs where the factor is stored.
  kMultifrontal,
  // Occator's own for very sparse factors, as of bands and trees: on the CPU, in double.
  kSimplicial,
  // Occator's own for all other factors on the CPU, in double.
  kSupernodal,
};

struct SparseCholeskyOptions {
  // {kHost}, or the GPUs that share the factor, with kHost for what they cannot hold. A list is
  // obeyed or refused. Empty is the value of OCCATOR_DEVICES, or else automatic: docs/devices.md.
  std::vector<int> devices;
  // The most bytes to allocate on each GPU. 0 is whatever it has free.
  int64_t memory_limit = 0;
  // The most CPU threads to use. 0 is one for each core.
  int num_threads = 0;

  Workload workload = Workload::kManySolves;
  Ordering ordering = Ordering::kAuto;
  // The rows in the order of their elimination. If not empty, it is the ordering.
  std::vector<int> permutation;
  // The sizes of the consecutive groups of rows to keep together, such as 6 for each pose.
  // If empty, groups are found from the pattern.
  std::vector<int> block_sizes;

  Factorizer factorizer = Factorizer::kAuto;
  // Computes and stores the factor in float, for GPUs with slow double precision. Not for kCholmod.
  // SparseCholesky<double> refines each solve to the accuracy of double, and so always checks its
  // factor. SparseCholesky<float> can lose several digits.
  bool factorize_in_float = false;
  // Checks each new factor, for about the cost of one solve. It warns if the matrix is nearly
  // singular, turns on iterative refinement if solves need it, and adds a factor in double, with a
  // warning, if one in float cannot be accurate.
  bool check_factor = true;
};

struct SparseCholeskySummary {
  // One device's part of the factor.
  struct Share {
    int device = kHost;
    // The values of the factor.
    int64_t factor_bytes = 0;
    // Those, with the tables and work vectors of the solves so far.
    int64_t solve_bytes = 0;
    // Those, with what a factorization needs.
    int64_t peak_bytes = 0;
    double factorization_flops = 0;
    // For one right-hand side.
    double solve_flops = 0;
  };

  // Known after the analysis.
  int64_t num_rows = 0;
  // The entries of L that are not zero by structure.
  int64_t factor_nonzeros = 0;
  int num_supernodes = 0;
  // The steps of a sweep that must run one after another.
  int num_levels = 0;
  Ordering ordering = Ordering::kAuto;
  Factorizer factorizer = Factorizer::kAuto;
  // One for each device in use.
  std::vector<Share> shares;
  // What devices send each other for one right-hand side, besides b and x.
  int64_t exchanged_bytes = 0;
  double analyze_seconds = 0;

  // Known after a factorization.
  double log_determinant = 0;
  // The first column found not to be positive definite, or -1.
  int64_t failed_column = -1;
  bool nearly_singular = false;
  // The steps of iterative refinement that each solve takes.
  int refinement_steps = 0;
  double factorize_seconds = 0;

  std::vector<std::string> warnings;
};

// A square sparse matrix in compressed columns, in host memory.
template <typename T>
struct CscMatrix {
  SparseMatrixView<T> view() const {
    return SparseMatrixView<T>::Csc(num_rows, num_rows, column_offsets, rows, values);
  }

  int64_t num_rows = 0;
  std::vector<int64_t> column_offsets;
  // Ascending in each column.
  std::vector<int> rows;
  std::vector<T> values;
};

// The entries of a sparse matrix, in host memory.
struct CooMatrix {
  std::vector<int> rows;
  std::vector<int> columns;
  std::vector<double> values;
};

// Solves A x = b for a sparse symmetric positive definite A, by P A Pᵀ = L Lᵀ. T is float or
// double.
//
//   SparseCholesky<double> solver;
//   Status status = solver.Factorize(SparseMatrixView<double>::Csr(n, n, offsets, columns, a));
//   if (status.ok()) status = solver.Solve(b, x);
//
// SparseCholesky<float> factorizes in double, and stores the factor and solves in float.
//
// Arrays in device memory are read and written in the order of `stream`, which belongs to their
// device. Calls on one object may come from several threads and streams, and run one after
// another. The same input, options and hardware give the same bits.
template <typename T>
class SparseCholesky {
 public:
  SparseCholesky();
  explicit SparseCholesky(SparseCholeskyOptions options);
  SparseCholesky(SparseCholesky&& other) noexcept;
  SparseCholesky& operator=(SparseCholesky&& other) noexcept;
  ~SparseCholesky();

  // Orders the rows, lays out the factor and chooses the devices. Drops any earlier factor.
  Status Analyze(const SparsePatternView& pattern, Stream stream = nullptr);
  // The same, at the cost of allocating the factor: shares the analysis of `other`, and takes its
  // options and devices. The two solvers are independent afterwards.
  Status AnalyzeLike(const SparseCholesky& other);

  // Computes the factor, after analyzing the pattern if it is not the one last analyzed. The
  // matrix is not needed afterwards. After a failure there is no factor until the next success.
  Status Factorize(const SparseMatrixView<double>& matrix, Stream stream = nullptr);
  Status Factorize(const SparseMatrixView<float>& matrix, Stream stream = nullptr);

  // The same for new values of the analyzed pattern, in the order of its entries.
  Status Refactorize(Span<const double> values, Stream stream = nullptr);
  Status Refactorize(Span<const float> values, Stream stream = nullptr);

  // Solves for every column of b. x is b itself or does not overlap it. With both in device
  // memory the call returns once the work is queued, and allocates only the first time it sees
  // that number of columns.
  Status Solve(DenseView<const T> b, DenseView<T> x, Stream stream = nullptr);

  // The calls from here on need a factor, but Permutation only an analysis. None can be captured in
  // a CUDA graph. docs/inverse-and-factor.md has their error bounds.

  // The entry of A⁻¹ at each entry of the analyzed pattern, in the order of the pattern's entries.
  // Repeats each get the whole value, and entries that the pattern's `triangle` ignores get 0.
  Status SelectedInverse(Span<T> values, Stream stream = nullptr);
  Status InverseDiagonal(Span<T> diagonal, Stream stream = nullptr);

  // Row k of L is row order[k] of A. The array is on the host.
  Status Permutation(Span<int> order) const;
  // L, with the entries that are not zero by structure.
  Status ExportL(CscMatrix<T>* l);
  // Solve L x = b and Lᵀ x = b. They take arrays as Solve does, but in L's numbering.
  Status SolveL(DenseView<const T> b, DenseView<T> x, Stream stream = nullptr);
  Status SolveLt(DenseView<const T> b, DenseView<T> x, Stream stream = nullptr);

  // The matrix that was factorized, with an entry for each of the analyzed pattern, in its order.
  // Of repeats the first has the sum, and two triangles have their mean. An entry that the
  // pattern's `triangle` ignores is a zero at (0, 0).
  Status ExportMatrix(CooMatrix* a);

  SparseCholeskySummary summary() const;

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace occator

#endif  // OCCATOR_SPARSE_CHOLESKY_H_
