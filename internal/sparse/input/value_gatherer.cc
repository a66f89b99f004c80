#include "internal/sparse/input/value_gatherer.h"

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <iomanip>
#include <string>
#include <type_traits>

#include "internal/base/error.h"
#include "internal/base/integers.h"
#include "internal/base/parallel.h"
#include "internal/sparse/operands.h"

namespace occator::internal {
namespace {

std::string EntryName(int row, int column) { return Concat("entry (", row, ", ", column, ")"); }

[[noreturn]] void FailWithFault(const GatheredEntry& found, const CanonicalPattern& canonical) {
  const std::vector<int>& offsets = canonical.lower.offsets;
  const int row = canonical.lower.rows[found.entry];
  const auto after = std::upper_bound(offsets.begin(), offsets.end(), found.entry);
  const int column = static_cast<int>(after - offsets.begin()) - 1;
  const std::string below = EntryName(row, column);
  const std::string above = EntryName(column, row);  // NOLINT(*-suspicious-call-argument)
  Require(found.fault != ValueFault::kNotSymmetric, std::setprecision(15),
          "the matrix is not symmetric: ", below, " is ", found.below, " and ", above, " is ",
          found.above);

  const bool blame_above = std::isnan(found.above) || std::abs(found.above) > std::abs(found.below);
  const std::string& name = blame_above || !canonical.has_below ? above : below;
  const double value = blame_above ? found.above : found.below;
  Require(found.fault != ValueFault::kNotFinite, name, " is not finite: it is ",
          std::isnan(value) ? "NaN" : "infinite");
  Require(found.fault != ValueFault::kSumOverflows, name,
          " is not finite: the sum of its repeats overflows");
  Fail(StatusCode::kInvalidInput, name, " is ", value,
       ", too large for float; scale the matrix or use double precision");
}

// The same as gather(entry) for a range. Entries that are plainly in order skip its checks, whose
// branches would keep the CPU from having many loads under way.
template <typename V>
void GatherRange(const GatherValues<V>& gather, int begin, int end) {
  const V* const values = gather.values;
  const int* const sources = gather.tables.sources;
  const int* const first = gather.tables.first_source;
  double* const lower = gather.lower;
  const double limit = gather.must_fit_float ? FLT_MAX : DBL_MAX;
  const auto value_of = [=](int source) -> double { return values[source < 0 ? ~source : source]; };
  // Adding 0 is what the kernel's sums do to -0.
  if (first == nullptr && gather.tables.rows == nullptr) {
    int num_faults = 0;
    for (int entry = begin; entry < end; ++entry) {
      lower[entry] = value_of(sources != nullptr ? sources[entry] : entry) + 0;
      num_faults += !(std::abs(lower[entry]) <= limit);
    }
    for (int entry = begin; entry < end && num_faults > 0; ++entry) gather(entry);
    return;
  }
  for (int entry = begin; entry < end; ++entry) {
    if (first != nullptr && first[entry + 1] - first[entry] == 2) {
      const int* pair = sources + first[entry];
      const double value = lower[entry] = value_of(pair[0]) + 0;
      const bool are_mirrored = (pair[0] < 0) != (pair[1] < 0);
      if (are_mirrored && value == value_of(pair[1]) && std::abs(value) <= limit) continue;
    }
    gather(entry);
  }
}

}  // namespace

int64_t ValueGatherer::Bytes(const SymmetricInput& input, bool values_on_that_gpu) {
  const CanonicalPattern& canonical = input.canonical();
  int64_t indices = SizeOf(canonical.first_source) + SizeOf(canonical.sources);
  if (canonical.has_both_triangles())
    indices += SizeOf(canonical.lower.offsets) + SizeOf(canonical.lower.rows);
  // Without tables only float values are staged.
  const int64_t value_bytes = canonical.is_identity() ? sizeof(float) : sizeof(double);
  return indices * int64_t{sizeof(int)} +
         (values_on_that_gpu ? 0 : input.num_values() * value_bytes) + int64_t{sizeof(AtomicWord)};
}

template <typename V>
void ValueGatherer::Gather(const Queue& queue, Span<const V> values, bool must_fit_float,
                           double* lower) {
  RequireValues(values, input_.num_values());
  if (report_.size() == 0) Prepare(queue);
  const GatherValues<V> gather = {tables_, OnDevice(queue, values, lower), must_fit_float, lower,
                                  first_fault_.data()};
  if (queue.device().is_host()) {
    ParallelRanges(queue.num_threads(), input_.pattern().num_entries(), 1 << 13,
                   [&](int64_t begin, int64_t end, int /*thread*/) {
                     GatherRange(gather, static_cast<int>(begin), static_cast<int>(end));
                   });
  } else {
    ForEach(queue, input_.pattern().num_entries(), gather);
  }
  ForEach(queue, 1, ReportFirstFault<V>{gather, report_.data()});
}

void ValueGatherer::CheckGathered() const {
  const GatheredEntry& found = *report_.data();
  if (found.fault != ValueFault::kNone) FailWithFault(found, input_.canonical());
}

void ValueGatherer::Prepare(const Queue& queue) {
  uploaded_.clear();
  tables_ = PlaceGatherTables(input_, [&](Span<const int> table) -> const int* {
    return queue.device().is_host() ? table.data() : uploaded_.emplace_back(queue, table).data();
  });
  first_fault_ = Array<AtomicWord>(queue, {&FirstFault::kNone, 1});
  report_ = Array<GatheredEntry>::Pinned(queue.device(), 1);
}

template <typename V>
const V* ValueGatherer::OnDevice(const Queue& queue, Span<const V> values, double* lower) {
  const int holder = DeviceOf(values.data());
  if (values.empty() || holder == queue.device().id()) return values.data();
  Require(holder == kHost, "the values are on ", DeviceName(holder), " and are needed on ",
          DeviceName(queue.device().id()));
  void* place = lower;
  if (!input_.canonical().is_identity() || !std::is_same_v<V, double>) {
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

template void ValueGatherer::Gather(const Queue&, Span<const float>, bool, double*);
template void ValueGatherer::Gather(const Queue&, Span<const double>, bool, double*);

}  // namespace occator::internal
