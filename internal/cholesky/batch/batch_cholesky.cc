#include "occator/batch_cholesky.h"

#include <algorithm>
#include <mutex>
#include <new>
#include <utility>

#include "internal/base/error.h"
#include "internal/base/fork.h"
#include "internal/base/integers.h"
#include "internal/base/parallel.h"
#include "internal/base/stopwatch.h"
#include "internal/cholesky/batch/batch_factor.h"
#include "internal/cholesky/storage/dense.h"
#include "internal/device/selection.h"
#include "internal/device/trace.h"
#include "internal/sparse/operands.h"

namespace occator {
namespace {

using internal::Concat;
using internal::DeviceOf;
using internal::Require;

// Such as "members 3, 5 and 8".
std::string NameMembers(const std::vector<int64_t>& members) {
  constexpr size_t kMostNamed = 8;
  std::string names = members.size() == 1 ? "member " : "members ";
  for (size_t k = 0; k < std::min(members.size(), kMostNamed); ++k) {
    names += Concat(k == 0 ? "" : k + 1 == members.size() ? " and " : ", ", members[k]);
  }
  if (members.size() > kMostNamed) names += Concat(" and ", members.size() - kMostNamed, " more");
  return names;
}

template <typename Predicate>
std::vector<int64_t> FindMembers(const BatchCholeskySummary& summary, const Predicate& predicate) {
  std::vector<int64_t> found;
  for (int64_t k = 0; k < internal::SizeOf(summary.members); ++k) {
    if (predicate(summary.members[k])) found.push_back(k);
  }
  return found;
}

Status StatusOfMembers(const BatchCholeskySummary& summary) {
  std::vector<int64_t> failed =
      FindMembers(summary, [](const auto& member) { return !member.status.ok(); });
  if (failed.empty()) return {};
  const Status& first = summary.members[failed[0]].status;
  std::string message = Concat("member ", failed[0], " of the batch: ", first.message());
  failed.erase(failed.begin());
  if (!failed.empty()) message += Concat("; ", NameMembers(failed), " failed too");
  return {first.code(), message};
}

}  // namespace

template <typename T>
class BatchCholesky<T>::Impl {
 public:
  explicit Impl(SparseCholeskyOptions options) : options_(std::move(options)) {}

  // Runs a public call on `impl`, which is null after a move, or if there was no memory for it.
  template <typename Call>
  static Status Run(Impl* impl, const Call& call) {
    return internal::CatchAsStatus([&] {
      Require(impl != nullptr, "the batch has been moved from, or had no memory to start with");
      const std::lock_guard lock(impl->mutex_);
      call(*impl);
    });
  }

  void Analyze(const SparsePatternView& pattern, int64_t num_members, int device_of_values,
               Stream stream) {
    const internal::ScopedTrace trace("analyze");
    const internal::Stopwatch stopwatch;
    factorized_ = false;
    factor_.reset();
    num_members_ = internal::CheckedCount(num_members, "members");
    options_.num_threads = internal::ResolveNumThreads(options_.num_threads);
    Require(options_.memory_limit >= 0, "the memory limit is ", options_.memory_limit,
            " bytes; use 0 for none");
    named_devices_ = internal::RequestedShares(options_.devices);
    input_ = std::make_unique<internal::SymmetricInput>(pattern, stream, options_.num_threads);
    const int device =
        device_of_values != kHost ? device_of_values : DeviceOf(pattern.columns.data());
    factor_ =
        internal::MakeBatchFactor<T>({*input_, pattern, num_members, options_, device, stream});
    analyze_seconds_ = stopwatch.seconds();
  }

  template <typename V>
  void Factorize(const SparsePatternView& pattern, int64_t num_members, Span<const V> values,
                 Stream stream) {
    factorized_ = false;
    CheckValues(values, internal::CheckedCount(num_members, "members"),
                (pattern.format == SparseFormat::kCsc ? pattern.rows : pattern.columns).size());
    if (!factor_ || num_members != num_members_ || !input_->HasPattern(pattern, stream)) {
      Analyze(pattern, num_members, DeviceOf(values.data()), stream);
    }
    Refactorize(values, stream);
  }

  template <typename V>
  void Refactorize(Span<const V> values, Stream stream) {
    const internal::ScopedTrace trace("factorize");
    const internal::Stopwatch stopwatch;
    factorized_ = false;
    Require(factor_ != nullptr, "no pattern has been analyzed");
    CheckValues(values, num_members_, input_->num_values());
    CheckDevice("the array of values", DeviceOf(values.data()));
    factor_->Factorize(values, stream);
    status_of_members_ = StatusOfMembers(factor_->summary());
    factorized_ = true;
    factorize_seconds_ = stopwatch.seconds();
    internal::ThrowIfFailed(status_of_members_);
  }

  void Solve(DenseView<const T> b, DenseView<T> x, Stream stream) {
    const internal::ScopedTrace trace("solve");
    Require(factorized_, "there are no factors to solve with: Factorize has not succeeded");
    Require(b.num_rows == num_members_ * num_rows(), "b has ", b.num_rows,
            " rows, and the batch has ", num_members_, " members of ", num_rows(), " rows");
    internal::CheckRightHandSides(b, x, b.num_rows);
    if (b.num_rows > 0 && b.num_columns > 0) {
      CheckDevice("b", DeviceOf(b.data));
      CheckDevice("x", DeviceOf(x.data));
      factor_->Solve(b, x, stream);
    }
    internal::ThrowIfFailed(status_of_members_);
  }

  void Permutation(Span<int> order) const {
    Require(factor_ != nullptr, "no pattern has been analyzed");
    internal::RequireArray({internal::GetDevice(kHost), nullptr, 1}, order.data(), order.size(),
                           num_rows(), "the permutation");
    factor_->Permutation(order);
  }

  void Summarize(BatchCholeskySummary& summary) const {
    if (!factor_) return;
    summary = factor_->summary();
    summary.num_members = num_members_;
    summary.num_rows = num_rows();
    summary.analyze_seconds = analyze_seconds_;
    if (!factorized_) return summary.members.clear();
    summary.factorize_seconds = factorize_seconds_;
    const std::vector<int64_t> singular =
        FindMembers(summary, [](const auto& member) { return member.nearly_singular; });
    if (singular.empty()) return;
    summary.warnings.push_back(Concat(NameMembers(singular), " of the batch ",
                                      singular.size() == 1 ? "is" : "are",
                                      " nearly singular, so solutions may have no correct digit"));
  }

 private:
  int64_t num_rows() const { return input_->pattern().num_rows(); }

  template <typename V>
  static void CheckValues(Span<const V> values, int64_t num_members, int64_t num_entries) {
    Require(values.size() == num_members * internal::CheckedCount(num_entries, "entries"),
            "there are ", values.size(), " values for ", num_members, " members of ", num_entries,
            " entries");
    internal::RequireValues(values, values.size());
  }

  // An array elsewhere is copied if the devices were Occator's choice, and else is a mistake.
  void CheckDevice(const char* array, int device) const {
    if (device == kHost || named_devices_.empty() ||
        std::count(named_devices_.begin(), named_devices_.end(), device) > 0) {
      return;
    }
    std::string devices;
    for (const int id : named_devices_) {
      devices += (devices.empty() ? "" : ", ") + internal::DeviceName(id);
    }
    internal::Fail(StatusCode::kInvalidInput, array, " is on ", internal::DeviceName(device),
                   ", and the batch is on ", devices);
  }

  internal::ForkSafeMutex mutex_;
  SparseCholeskyOptions options_;
  std::vector<int> named_devices_;
  int64_t num_members_ = 0;
  std::unique_ptr<internal::SymmetricInput> input_;
  std::unique_ptr<internal::BatchFactor<T>> factor_;
  // Whether every member has a factor, or a failure of its own.
  bool factorized_ = false;
  Status status_of_members_;
  double analyze_seconds_ = 0;
  double factorize_seconds_ = 0;
};

template <typename T>
BatchCholesky<T>::BatchCholesky() : BatchCholesky(SparseCholeskyOptions()) {}

template <typename T>
BatchCholesky<T>::BatchCholesky(SparseCholeskyOptions options)
    : impl_(new (std::nothrow) Impl(std::move(options))) {}

template <typename T>
BatchCholesky<T>::BatchCholesky(BatchCholesky&& other) noexcept = default;

template <typename T>
BatchCholesky<T>& BatchCholesky<T>::operator=(BatchCholesky&& other) noexcept = default;

template <typename T>
BatchCholesky<T>::~BatchCholesky() = default;

template <typename T>
Status BatchCholesky<T>::Analyze(const SparsePatternView& pattern, int64_t num_members,
                                 Stream stream) {
  return Impl::Run(impl_.get(),
                   [&](Impl& impl) { impl.Analyze(pattern, num_members, kHost, stream); });
}

template <typename T>
Status BatchCholesky<T>::Factorize(const SparsePatternView& pattern, int64_t num_members,
                                   Span<const double> values, Stream stream) {
  return Impl::Run(impl_.get(),
                   [&](Impl& impl) { impl.Factorize(pattern, num_members, values, stream); });
}

template <typename T>
Status BatchCholesky<T>::Factorize(const SparsePatternView& pattern, int64_t num_members,
                                   Span<const float> values, Stream stream) {
  return Impl::Run(impl_.get(),
                   [&](Impl& impl) { impl.Factorize(pattern, num_members, values, stream); });
}

template <typename T>
Status BatchCholesky<T>::Refactorize(Span<const double> values, Stream stream) {
  return Impl::Run(impl_.get(), [&](Impl& impl) { impl.Refactorize(values, stream); });
}

template <typename T>
Status BatchCholesky<T>::Refactorize(Span<const float> values, Stream stream) {
  return Impl::Run(impl_.get(), [&](Impl& impl) { impl.Refactorize(values, stream); });
}

template <typename T>
Status BatchCholesky<T>::Solve(DenseView<const T> b, DenseView<T> x, Stream stream) {
  return Impl::Run(impl_.get(), [&](Impl& impl) { impl.Solve(b, x, stream); });
}

template <typename T>
Status BatchCholesky<T>::Permutation(Span<int> order) const {
  return Impl::Run(impl_.get(), [&](Impl& impl) { impl.Permutation(order); });
}

template <typename T>
BatchCholeskySummary BatchCholesky<T>::summary() const {
  BatchCholeskySummary summary;
  static_cast<void>(Impl::Run(impl_.get(), [&](Impl& impl) { impl.Summarize(summary); }));
  return summary;
}

template class BatchCholesky<float>;
template class BatchCholesky<double>;

}  // namespace occator
