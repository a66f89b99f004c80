#include "occator/sparse_cholesky.h"

#include <algorithm>
#include <memory>
#include <mutex>
#include <new>
#include <optional>
#include <type_traits>
#include <utility>
#include <vector>

#include "internal/base/error.h"
#include "internal/base/fork.h"
#include "internal/base/stopwatch.h"
#include "internal/cholesky/accuracy/mixed_precision_factor.h"
#include "internal/cholesky/factor_queries.h"
#include "internal/cholesky/placement/checked_options.h"
#include "internal/cholesky/storage/dense.h"
#include "internal/device/trace.h"
#include "internal/sparse/input/given_entries.h"
#include "internal/sparse/operands.h"

namespace occator {

using internal::Analysis;
using internal::DeviceOf;
using internal::Require;
using internal::Sweeps;
using internal::inverse::Selection;

template <typename T>
class SparseCholesky<T>::Impl {
 public:
  explicit Impl(SparseCholeskyOptions options) : options_(std::move(options)) {}

  // Runs a public call on `impl`, which is null after a move, or if there was no memory for it.
  template <typename Call>
  static Status Run(Impl* impl, const Call& call) {
    return internal::CatchAsStatus([&] {
      Require(impl != nullptr, "the solver has been moved from, or had no memory to start with");
      const std::lock_guard lock(impl->mutex_);
      call(*impl);
    });
  }

  void Analyze(const SparsePatternView& pattern, int device_of_values, Stream stream) {
    const internal::ScopedTrace trace("analyze");
    const internal::Stopwatch stopwatch;
    DropFactor();
    internal::CheckAndResolve<T>(options_);
    const int device =
        device_of_values != kHost ? device_of_values : DeviceOf(pattern.columns.data());
    const bool stores_float = std::is_same_v<T, float> || options_.factorize_in_float;
    factor_.emplace(
        std::make_shared<const Analysis>(pattern, options_, stores_float, device, stream));
    analyze_seconds_ = stopwatch.seconds();
  }

  void AnalyzeLike(std::shared_ptr<const Analysis> analysis) {
    const internal::Stopwatch stopwatch;
    DropFactor();
    options_ = analysis->options;
    factor_.emplace(std::move(analysis));
    analyze_seconds_ = stopwatch.seconds();
  }

  std::shared_ptr<const Analysis> analysis() const {
    Require(factor_.has_value(), "the other solver has analyzed no pattern");
    return factor_->analysis();
  }

  template <typename V>
  void Factorize(const SparseMatrixView<V>& matrix, Stream stream) {
    factorized_ = false;
    const SparsePatternView& pattern = matrix.pattern;
    internal::RequireValues(
        matrix.values,
        (pattern.format == SparseFormat::kCsc ? pattern.rows : pattern.columns).size());
    if (!factor_ || !factor_->analysis()->input.HasPattern(pattern, stream)) {
      Analyze(pattern, DeviceOf(matrix.values.data()), stream);
    }
    Refactorize(matrix.values, stream);
  }

  template <typename V>
  void Refactorize(Span<const V> values, Stream stream) {
    const internal::ScopedTrace trace("factorize");
    factorized_ = false;
    Require(factor_.has_value(), "no pattern has been analyzed");
    internal::RequireValues(values, factor_->analysis()->input.num_values());
    CheckDevice("the array of values", DeviceOf(values.data()));
    if (queries_) queries_->ForgetValues();
    factor_->Factorize(values, stream);
    factorized_ = true;
  }

  void Solve(Sweeps sweeps, DenseView<const T> b, DenseView<T> x, Stream stream) {
    const internal::ScopedTrace trace("solve");
    Require(factorized_, "there is no factor to solve with: Factorize has not succeeded");
    internal::CheckRightHandSides(b, x, factor_->analysis()->input.pattern().num_rows());
    if (b.num_rows == 0 || b.num_columns == 0) return;
    const int b_device = DeviceOf(b.data);
    const int x_device = DeviceOf(x.data);
    CheckDevice("b", b_device);
    CheckDevice("x", x_device);
    const auto solve = [&](DenseView<const T> from, DenseView<T> to, Stream on) {
      if (sweeps == Sweeps::kBoth) return factor_->Solve(from, to, on);
      Queries().SolveHalf(sweeps == Sweeps::kBackward, from, to, on);
    };
    if (factor_->Reaches(b_device) && factor_->Reaches(x_device)) return solve(b, x, stream);

    const int stream_device = b_device != kHost ? b_device : x_device;
    const auto queue_on = [&](int device) {
      return internal::Queue(internal::GetDevice(device),
                             device == stream_device ? stream : nullptr, options_.num_threads);
    };
    internal::RequireNotCapturing(queue_on(stream_device));
    std::vector<T> rows = internal::DownloadRows(queue_on(b_device), b);
    const auto view = DenseView<T>::RowMajor(rows.data(), b.num_rows, b.num_columns);
    solve(view, view, nullptr);
    internal::UploadRows(queue_on(x_device), rows, x);
  }

  void Invert(Selection selection, Span<T> results, Stream stream) {
    const internal::ScopedTrace trace("invert");
    Require(factorized_, "there is no factor to invert: Factorize has not succeeded");
    const bool is_diagonal = selection == Selection::kDiagonal;
    const char* name = is_diagonal ? "the array for the diagonal" : "the array for the inverse";
    CheckResults(name, results,
                 internal::inverse::NumSelected(factor_->analysis()->input, selection),
                 is_diagonal ? "rows" : "entries");
    if (results.empty()) return;
    const int device = DeviceOf(results.data());
    CheckDevice(name, device);
    if (factor_->Reaches(device)) return Queries().Invert(selection, results, stream);

    const internal::Queue owner(internal::GetDevice(device), stream, options_.num_threads);
    Require(!owner.IsCapturing(), "a selected inverse cannot be captured in a CUDA graph");
    std::vector<T> copy(results.size());
    Queries().Invert(selection, copy, nullptr);
    owner.Copy(results.data(), copy.data(), results.size());
    owner.Synchronize();
  }

  void Permutation(Span<int> order) {
    Require(factor_.has_value(), "no pattern has been analyzed");
    factor_->WithFactor([&](const auto& guarded) {
      const std::vector<int>& own = guarded.placement().layout.tree.order;
      const char* name = "the array for the permutation";
      CheckResults(name, order, static_cast<int64_t>(own.size()), "rows");
      if (!order.empty()) internal::RequireOnDevice(order.data(), kHost, name);
      std::copy(own.begin(), own.end(), order.begin());
    });
  }

  void ExportL(CscMatrix<T>* l) {
    Require(factorized_, "there is no L: Factorize has not succeeded");
    Require(l != nullptr, "the matrix for L is null");
    *l = Queries().ExportL();
  }

  void ExportMatrix(CooMatrix* a) {
    Require(factorized_, "there is no matrix: Factorize has not succeeded");
    Require(a != nullptr, "the matrix for A is null");
    factor_->WithFactor([&](auto& guarded) {
      auto& factor = guarded.factor();
      *a = internal::GivenEntries(factor_->analysis()->input,
                                  factor.values().Download(factor.values_queue()));
    });
  }

  void Summarize(SparseCholeskySummary& summary) const {
    if (!factor_) return;
    // Callers size their arrays by this, so it is right even if there is no memory for the rest.
    summary.num_rows = factor_->analysis()->input.pattern().num_rows();
    summary = factor_->summary();
    summary.analyze_seconds = analyze_seconds_;
    if (queries_) queries_->Summarize(&summary);
  }

 private:
  void DropFactor() {
    factorized_ = false;
    queries_.reset();
    factor_.reset();
  }

  internal::FactorQueries<T>& Queries() {
    return queries_ ? *queries_ : queries_.emplace(*factor_);
  }

  template <typename U>
  static void CheckResults(const char* name, Span<U> results, int64_t count, const char* things) {
    Require(results.size() == count, name, " has ", results.size(),
            " elements, and the matrix has ", count, " ", things);
    Require(results.data() != nullptr || results.empty(), name, " is null");
  }

  // An array elsewhere is copied if the devices were Occator's choice, and else is a mistake.
  void CheckDevice(const char* array, int device) const {
    if (factor_->Reaches(device) || factor_->named_devices().empty()) return;
    std::string devices;
    for (const int id : factor_->named_devices()) {
      devices += (devices.empty() ? "" : ", ") + internal::DeviceName(id);
    }
    internal::Fail(StatusCode::kInvalidInput, array, " is on ", internal::DeviceName(device),
                   ", and the solver is on ", devices);
  }

  internal::ForkSafeMutex mutex_;
  SparseCholeskyOptions options_;
  std::optional<internal::MixedPrecisionFactor<T>> factor_;
  std::optional<internal::FactorQueries<T>> queries_;
  bool factorized_ = false;
  double analyze_seconds_ = 0;
};

template <typename T>
SparseCholesky<T>::SparseCholesky() : SparseCholesky(SparseCholeskyOptions()) {}

template <typename T>
SparseCholesky<T>::SparseCholesky(SparseCholeskyOptions options)
    : impl_(new (std::nothrow) Impl(std::move(options))) {}

template <typename T>
SparseCholesky<T>::SparseCholesky(SparseCholesky&& other) noexcept = default;

template <typename T>
SparseCholesky<T>& SparseCholesky<T>::operator=(SparseCholesky&& other) noexcept = default;

template <typename T>
SparseCholesky<T>::~SparseCholesky() = default;

template <typename T>
Status SparseCholesky<T>::Analyze(const SparsePatternView& pattern, Stream stream) {
  return Impl::Run(impl_.get(), [&](Impl& impl) { impl.Analyze(pattern, kHost, stream); });
}

template <typename T>
Status SparseCholesky<T>::AnalyzeLike(const SparseCholesky& other) {
  // One lock at a time, so that two solvers cannot wait for each other.
  std::shared_ptr<const Analysis> analysis;
  Status status = Impl::Run(other.impl_.get(), [&](Impl& impl) { analysis = impl.analysis(); });
  if (!status.ok()) return status;
  return Impl::Run(impl_.get(), [&](Impl& impl) { impl.AnalyzeLike(std::move(analysis)); });
}

template <typename T>
Status SparseCholesky<T>::Factorize(const SparseMatrixView<double>& matrix, Stream stream) {
  return Impl::Run(impl_.get(), [&](Impl& impl) { impl.Factorize(matrix, stream); });
}

template <typename T>
Status SparseCholesky<T>::Factorize(const SparseMatrixView<float>& matrix, Stream stream) {
  return Impl::Run(impl_.get(), [&](Impl& impl) { impl.Factorize(matrix, stream); });
}

template <typename T>
Status SparseCholesky<T>::Refactorize(Span<const double> values, Stream stream) {
  return Impl::Run(impl_.get(), [&](Impl& impl) { impl.Refactorize(values, stream); });
}

template <typename T>
Status SparseCholesky<T>::Refactorize(Span<const float> values, Stream stream) {
  return Impl::Run(impl_.get(), [&](Impl& impl) { impl.Refactorize(values, stream); });
}

template <typename T>
Status SparseCholesky<T>::Solve(DenseView<const T> b, DenseView<T> x, Stream stream) {
  return Impl::Run(impl_.get(), [&](Impl& impl) { impl.Solve(Sweeps::kBoth, b, x, stream); });
}

template <typename T>
Status SparseCholesky<T>::SelectedInverse(Span<T> values, Stream stream) {
  return Impl::Run(impl_.get(),
                   [&](Impl& impl) { impl.Invert(Selection::kPattern, values, stream); });
}

template <typename T>
Status SparseCholesky<T>::InverseDiagonal(Span<T> diagonal, Stream stream) {
  return Impl::Run(impl_.get(),
                   [&](Impl& impl) { impl.Invert(Selection::kDiagonal, diagonal, stream); });
}

template <typename T>
Status SparseCholesky<T>::Permutation(Span<int> order) const {
  return Impl::Run(impl_.get(), [&](Impl& impl) { impl.Permutation(order); });
}

template <typename T>
Status SparseCholesky<T>::ExportL(CscMatrix<T>* l) {
  return Impl::Run(impl_.get(), [&](Impl& impl) { impl.ExportL(l); });
}

template <typename T>
Status SparseCholesky<T>::SolveL(DenseView<const T> b, DenseView<T> x, Stream stream) {
  return Impl::Run(impl_.get(), [&](Impl& impl) { impl.Solve(Sweeps::kForward, b, x, stream); });
}

template <typename T>
Status SparseCholesky<T>::SolveLt(DenseView<const T> b, DenseView<T> x, Stream stream) {
  return Impl::Run(impl_.get(), [&](Impl& impl) { impl.Solve(Sweeps::kBackward, b, x, stream); });
}

template <typename T>
Status SparseCholesky<T>::ExportMatrix(CooMatrix* a) {
  return Impl::Run(impl_.get(), [&](Impl& impl) { impl.ExportMatrix(a); });
}

template <typename T>
SparseCholeskySummary SparseCholesky<T>::summary() const {
  SparseCholeskySummary summary;
  static_cast<void>(Impl::Run(impl_.get(), [&](Impl& impl) { impl.Summarize(summary); }));
  return summary;
}

template class SparseCholesky<float>;
template class SparseCholesky<double>;

}  // namespace occator
