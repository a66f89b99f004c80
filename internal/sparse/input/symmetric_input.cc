#include "internal/sparse/input/symmetric_input.h"

#include <algorithm>
#include <cmath>
#include <iomanip>
#include <string>
#include <type_traits>

#include "internal/base/error.h"
#include "internal/base/integers.h"
#include "internal/device/array.h"
#include "internal/sparse/input/canonical_pattern.h"
#include "internal/sparse/input/gather.h"
#include "internal/sparse/input/host_pattern.h"
#include "internal/sparse/input/pattern_fingerprint.h"
#include "internal/sparse/operands.h"

namespace occator::internal {
namespace {

std::string EntryName(int row, int column) { return Concat("entry (", row, ", ", column, ")"); }

[[noreturn]] void FailWithFault(const GatheredEntry& found, const FoldedPattern& folded) {
  const std::vector<int>& offsets = folded.lower.offsets;
  const int row = folded.lower.rows[found.entry];
  const auto after = std::upper_bound(offsets.begin(), offsets.end(), found.entry);
  const int column = static_cast<int>(after - offsets.begin()) - 1;
  const std::string below = EntryName(row, column);
  const std::string above = EntryName(column, row);  // NOLINT(*-suspicious-call-argument)
  Require(found.fault != ValueFault::kNotSymmetric, std::setprecision(15),
          "the matrix is not symmetric: ", below, " is ", found.below, " and ", above, " is ",
          found.above);

  const bool blame_above = std::isnan(found.above) || std::abs(found.above) > std::abs(found.below);
  const std::string& name = blame_above || !folded.has_below ? above : below;
  const double value = blame_above ? found.above : found.below;
  Require(found.fault != ValueFault::kNotFinite, name, " is not finite: it is ",
          std::isnan(value) ? "NaN" : "infinite");
  Require(found.fault != ValueFault::kSumOverflows, name,
          " is not finite: the sum of its repeats overflows");
  Fail(StatusCode::kInvalidInput, name, " is ", value,
       ", too large for float; scale the matrix or use double precision");
}

}  // namespace

class SymmetricInput::Impl {
 public:
  Impl(const HostPattern& pattern, Triangle triangle, int num_threads)
      : num_values_(pattern.num_entries()),
        folded_(FoldPattern(pattern, triangle, num_threads)),
        fingerprint_(pattern, triangle, num_threads) {}

  const LowerPattern& pattern() const { return folded_.lower; }
  int64_t num_values() const { return num_values_; }
  PatternFingerprint& fingerprint() { return fingerprint_; }

  int64_t GatherBytes(bool values_on_that_gpu) const {
    int64_t indices = SizeOf(folded_.first_source) + SizeOf(folded_.sources);
    if (has_both_triangles()) indices += SizeOf(pattern().offsets) + SizeOf(pattern().rows);
    // Without tables only float values are staged.
    const int64_t value_bytes = folded_.is_identity() ? sizeof(float) : sizeof(double);
    return indices * int64_t{sizeof(int)} + (values_on_that_gpu ? 0 : num_values_ * value_bytes) +
           int64_t{sizeof(AtomicWord)};
  }

  template <typename V>
  void Gather(const Queue& queue, Span<const V> values, bool must_fit_float, double* lower) {
    RequireValues(values, num_values_);
    if (report_.size() == 0) Prepare(queue);
    const GatherValues<V> gather = {tables_, OnDevice(queue, values, lower), must_fit_float, lower,
                                    first_fault_.data()};
    ForEach(queue, pattern().num_entries(), gather);
    ForEach(queue, 1, ReportFirstFault<V>{gather, report_.data()});
  }

  void CheckGathered() const {
    const GatheredEntry& found = *report_.data();
    if (found.fault != ValueFault::kNone) FailWithFault(found, folded_);
  }

 private:
  bool has_both_triangles() const { return folded_.has_below && folded_.has_above; }

  void Prepare(const Queue& queue) {
    uploaded_.clear();
    const auto place = [&](Span<const int> table) -> const int* {
      if (table.empty()) return nullptr;
      return queue.device().is_host() ? table.data() : uploaded_.emplace_back(queue, table).data();
    };
    tables_.first_source = place(folded_.first_source);
    tables_.sources = place(folded_.sources);
    if (has_both_triangles()) {
      tables_.offsets = place(pattern().offsets);
      tables_.rows = place(pattern().rows);
      tables_.num_rows = pattern().num_rows();
    }
    first_fault_ = Array<AtomicWord>(queue, {&FirstFault::kNone, 1});
    report_ = Array<GatheredEntry>::Pinned(queue.device(), 1);
  }

  template <typename V>
  const V* OnDevice(const Queue& queue, Span<const V> values, double* lower) {
    const int holder = DeviceOf(values.data());
    if (values.empty() || holder == queue.device().id()) return values.data();
    Require(holder == kHost, "the values are on ", DeviceName(holder), " and are needed on ",
            DeviceName(queue.device().id()));
    void* place = lower;
    if (!folded_.is_identity() || !std::is_same_v<V, double>) {
      const int64_t bytes = values.size() * int64_t{sizeof(V)};
      if (staged_.size() < bytes) {
        staged_ = {};
        staged_ = Array<char>(queue.device(), bytes);
      }
      place = staged_.data();
    }
    queue.Copy(static_cast<V*>(place), values.data(), values.size());
    return static_cast<const V*>(place);
  }

  int64_t num_values_;
  FoldedPattern folded_;
  PatternFingerprint fingerprint_;

  std::vector<Array<int>> uploaded_;
  GatherTables tables_;
  Array<char> staged_;
  Array<AtomicWord> first_fault_;
  Array<GatheredEntry> report_;
};

SymmetricInput::SymmetricInput(const SparsePatternView& view, Stream stream, int num_threads) {
  RequireSquare(view.num_rows, view.num_columns);
  impl_ =
      std::make_unique<Impl>(HostPattern(view, stream, num_threads), view.triangle, num_threads);
}

SymmetricInput::~SymmetricInput() = default;

const LowerPattern& SymmetricInput::pattern() const { return impl_->pattern(); }

int64_t SymmetricInput::num_values() const { return impl_->num_values(); }

bool SymmetricInput::HasPattern(const SparsePatternView& view, Stream stream) {
  return impl_->fingerprint().Matches(view, stream);
}

int64_t SymmetricInput::GatherBytes(bool values_on_that_gpu) const {
  return impl_->GatherBytes(values_on_that_gpu);
}

template <typename V>
void SymmetricInput::Gather(const Queue& queue, Span<const V> values, bool must_fit_float,
                            double* lower) {
  impl_->Gather(queue, values, must_fit_float, lower);
}

template void SymmetricInput::Gather(const Queue&, Span<const float>, bool, double*);
template void SymmetricInput::Gather(const Queue&, Span<const double>, bool, double*);

void SymmetricInput::CheckGathered() { impl_->CheckGathered(); }

}  // namespace occator::internal
