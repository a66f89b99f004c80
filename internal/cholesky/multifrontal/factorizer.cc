// Carries out a Plan: allocates what it needs, and queues its launches and messages.

#include "internal/cholesky/multifrontal/factorizer.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <memory>
#include <type_traits>
#include <utility>
#include <vector>

#include "internal/base/error.h"
#include "internal/cholesky/multifrontal/launch.h"
#include "internal/cholesky/multifrontal/plan.h"
#include "internal/cholesky/storage/device_table.h"
#include "internal/device/array.h"
#include "internal/device/link.h"
#include "internal/device/rank_channel.h"

namespace occator::internal {
namespace multifrontal {
namespace {

int SizeOf(const IndexRange& range) { return range.end - range.begin; }
using internal::SizeOf;

template <typename T>
Span<const T> PartOf(const Buffer<T>& table, const IndexRange& range) {
  return {table.data() + range.begin, SizeOf(range)};
}

// The workspace that each share aims at: 45% of its factor, less the room that A and its tables
// take. A small system gets enough to need no batches.
std::vector<int64_t> WorkspaceBudgets(const LowerPattern& pattern, const FactorLayout& layout,
                                      const MultifrontalOptions& options) {
  const int64_t for_matrix = int64_t{pattern.num_entries()} * 3 / layout.num_shares();
  std::vector<int64_t> budgets;
  budgets.reserve(layout.num_shares());
  for (const int64_t size : layout.share_size) {
    budgets.push_back(std::max(size * 45 / 100 - for_matrix, options.least_workspace));
  }
  return budgets;
}

Plan PlanInOrOutOfCore(const LowerPattern& pattern, const FactorLayout& layout, bool in_place,
                       const MultifrontalOptions& options) {
  if (options.out_of_core_workspace == 0) {
    return MakePlan(pattern, JoinPanels(layout, layout.owner), in_place,
                    WorkspaceBudgets(pattern, layout, options), options);
  }
  const std::vector<int64_t> budgets(layout.num_shares(), options.out_of_core_workspace);
  return MakePlan(pattern, JoinPanels(layout, OutOfCoreWorkers(layout)), in_place, budgets,
                  options);
}

// The size of a share's buffer for values of A. The first share reads A in place, and gathers in
// its buffer the values that it sends to each other share.
int64_t NumValues(const Plan& plan, int index) {
  if (index > 0) return plan.shares[index].num_gathered_values;
  int64_t most = 0;
  for (const SharePlan& other : plan.shares)
    most = std::max<int64_t>(most, other.num_gathered_values);
  return most;
}

// T is the type of the factor, and Real that of the arithmetic.
template <typename T, typename Real>
class MultifrontalFactorizer final : public NumericFactorizer {
 public:
  MultifrontalFactorizer(const Plan& plan, const std::vector<FactorShare<T>>& shares)
      : plan_(plan),
        channel_(shares[0].channel),
        // A rank has links to many others.
        part_bytes_(channel_ != nullptr ? kPartBytes / 4 : kPartBytes) {
    for (int index = 0; index < SizeOf(shares); ++index) AddShare(index, shares[index]);
    std::map<std::pair<int, int>, int64_t> longest;
    const auto count = [&](int sender, int receiver, int64_t bytes) {
      int64_t& most = longest[{sender, receiver}];
      most = std::max(most, std::min(bytes, part_bytes_));
      if (IsHere(channel_, sender)) num_sends_ += DivideUp(bytes, part_bytes_);
    };
    for (int index = 1; index < SizeOf(shares); ++index) {
      count(0, index, NumValues(plan_, index) * int64_t{sizeof(double)});
    }
    for (const Message& message : plan_.messages) {
      count(message.sender, message.receiver, message.size * int64_t{sizeof(Real)});
    }
    for (const auto& [ends, bytes] : longest) {
      links_.try_emplace(ends, shares[ends.first].queue.device(),
                         shares[ends.second].queue.device(), bytes,
                         RankPath{channel_, ends.first, ends.second});
    }
    PrepareDownloads(shares);
  }

  void Start(const double* lower, Measurements wanted) override {
    if (channel_ != nullptr) channel_->Begin(num_sends_);
    shares_[0].data.values = lower;
    for (int index = 1; index < SizeOf(shares_); ++index) Order(0, index);
    for (int index = 1; index < SizeOf(shares_); ++index) SendValues(lower, index);
    ForSharesHere([&](Share& share, int /*index*/) {
      ForEach(share.queue, share.counters.size(),
              ResetProgress{share.counters.data(), share.pivots.data()});
      share.follows_launch = false;
      share.data.wanted = wanted;
    });
    QueueLaunches();
    ForSharesHere([&](Share& share, int index) {
      if (share.counters.size() > 0) {
        ForEach(share.queue, 1, ReportPivots{share.pivots.data(), share.report.data()});
      }
      Order(index, 0);
      if (channel_ != nullptr) share.queue.Synchronize();
    });
    if (channel_ != nullptr) channel_->End();
  }

  FactorizationResult Finish() override {
    std::vector<PivotRecord> of_ranks;
    if (channel_ != nullptr) of_ranks = GatherReports();
    PivotRecord total;
    for (int index = 0; index < SizeOf(shares_); ++index) {
      total.Merge(of_ranks.empty() ? *shares_[index].report.data() : of_ranks[index]);
    }
    return total.result();
  }

 private:
  // Longer messages go in parts, which bounds the pinned memory of a link that is not direct.
  static constexpr int64_t kPartBytes = int64_t{16} << 20;

  struct Share {
    explicit Share(const Queue& own) : queue(own) {}

    Queue queue;
    // Recorded wherever another share must wait for this one.
    Event reached;
    DeviceTable<Task> tasks;
    DeviceTable<Front> fronts;
    DeviceTable<Contribution> contributions;
    DeviceTable<Contribution> partial_sums;
    DeviceTable<EntryRun> runs;
    // On the first share's device.
    DeviceTable<GatheredRun> gathered;
    // See NumValues.
    Array<double> values;
    Array<Real> workspace;
    Array<int> counters;
    Array<PivotRecord> pivots;
    Array<PivotRecord> report;
    ShareData<Real> data = {};
    bool follows_launch = false;
  };

  std::vector<PivotRecord> GatherReports() const {
    Communicator& ranks = channel_->ranks();
    const PivotRecord* own = shares_[ranks.rank()].report.data();
    std::vector<PivotRecord> reports(shares_.size());
    std::vector<Communicator::Incoming> receives;
    receives.reserve(reports.size());
    for (PivotRecord& report : reports) receives.push_back({&report, sizeof(report)});
    ranks.AllToAll(std::vector<Communicator::Outgoing>(reports.size(), {own, sizeof(*own)}),
                   receives);
    return reports;
  }

  void AddShare(int index, const FactorShare<T>& given) {
    const SharePlan& plan = plan_.shares[index];
    const Queue& queue = given.queue;
    Device& device = queue.device();
    Share& share = shares_.emplace_back(queue);
    if (IsHere(channel_, 0)) share.gathered = {shares_[0].queue, plan.gathered};
    if (!IsHere(channel_, index)) return;
    share.reached = Event(device);
    share.tasks = {queue, plan.tasks};

    share.contributions = {queue, PartOf(plan_.contributions.contributions, plan.contributions)};
    share.partial_sums = {queue, plan.partial_sums};
    share.runs = {queue, PartOf(plan_.entries.runs, plan.runs)};
    share.values = Array<double>(device, NumValues(plan_, index));
    share.workspace = Array<Real>(device, plan.workspace_size);
    share.counters = Array<int>(device, plan.num_counters);
    share.pivots = Array<PivotRecord>(device, 1);
    share.report = Array<PivotRecord>::Pinned(device, 1);
    *share.report.data() = {};
    // CUDA's loads of aligned pairs, and messages, take in padding that no kernel writes.
    if (device.is_cuda()) share.queue.Zero(share.workspace.data(), share.workspace.size());
    T* factor = given.values;
    if (plan.downloaded_fronts.empty()) {
      share.fronts = {queue, plan.fronts};
    } else {
      // Kernels write M at an offset from the factor's address, which can also reach the workspace.
      if (factor == nullptr) factor = reinterpret_cast<T*>(share.workspace.data());
      const intptr_t distance =
          reinterpret_cast<intptr_t>(share.workspace.data()) - reinterpret_cast<intptr_t>(factor);
      std::vector<Front> fronts = plan.fronts;
      for (const int front : plan.downloaded_fronts)
        fronts[front].inverse += distance / intptr_t{sizeof(T)};
      share.fronts = {queue, fronts};
    }
    share.data = {share.tasks.data(),
                  share.fronts.data(),
                  share.contributions.data(),
                  share.partial_sums.data(),
                  share.runs.data(),
                  share.values.data(),
                  share.workspace.data(),
                  factor,
                  /*rounds_factor=*/!std::is_same_v<T, Real>,
                  share.counters.data(),
                  share.pivots.data(),
                  Measurements()};
  }

  void PrepareDownloads(const std::vector<FactorShare<T>>& shares) {
    int64_t largest = 0;
    for (const Download& download : plan_.downloads) {
      by_first_launch_.emplace(download.first_launch, &download);
      by_last_launch_.emplace(download.last_launch, &download);
      largest = std::max(largest, download.size * int64_t{sizeof(Real)});
    }
    staging_ =
        Array<T>::Pinned(shares[0].queue.device(), std::min(largest, kPartBytes) / sizeof(T));
    host_factor_ = shares.back().values;
  }

  // Calls use(download, its queue, its place in the workspace).
  template <typename Use>
  void ForDownloads(const std::multimap<int, const Download*>& by_launch, int launch,
                    const Use& use) {
    for (auto [next, end] = by_launch.equal_range(launch); next != end; ++next) {
      const Download& download = *next->second;
      Share& share = shares_[download.share];
      use(download, share.queue, share.data.At(download.start));
      share.follows_launch = false;
    }
  }

  template <typename Work>
  void ForSharesHere(const Work& work) {
    for (int index = 0; index < SizeOf(shares_); ++index) {
      if (IsHere(channel_, index)) Attempt(channel_, [&] { work(shares_[index], index); });
    }
  }

  void Order(int earlier, int later) {
    if (channel_ != nullptr || earlier == later) return;
    OrderQueues(shares_[earlier].queue, shares_[earlier].reached, shares_[later].queue);
  }

  void SendValues(const double* lower, int index) {
    Share& receiver = shares_[index];
    double* gathered = shares_[0].values.data();
    Attempt(channel_, [&] {
      ForEach(shares_[0].queue, receiver.gathered.size(),
              GatherShareValues{lower, receiver.gathered.data(), gathered});
    });
    Send(0, index, receiver.values.data(), gathered, NumValues(plan_, index));
    if (channel_ != nullptr) channel_->ranks().WaitForSends();
  }

  void QueueLaunches() {
    const auto at = [&](int share, Location location) {
      return IsHere(channel_, share) ? shares_[share].data.At(location) : nullptr;
    };
    auto message = plan_.messages.begin();
    for (int number = 0; number < SizeOf(plan_.shares[0].launches); ++number) {
      for (; message != plan_.messages.end() && message->launch == number; ++message) {
        Send(message->sender, message->receiver, at(message->receiver, message->to),
             at(message->sender, message->from), message->size);
      }
      // MPI need not move a message while its sender computes.
      if (channel_ != nullptr) channel_->ranks().WaitForSends();
      ForDownloads(by_first_launch_, number,
                   [](const Download& download, const Queue& queue, Real* blocks) {
                     queue.Zero(blocks, download.size);
                   });
      ForSharesHere([&](Share& share, int index) {
        const TileLaunch launch = {plan_.shares[index].launches[number], number,
                                   share.follows_launch};
        if (launch.tasks.count == 0) return;
        Dispatch(share.queue,
                 [&](const auto& queue) { LaunchTileTasks(queue, share.data, launch); });
        share.follows_launch = true;
      });
      ForDownloads(
          by_last_launch_, number, [&](const Download& download, const Queue& queue, Real* blocks) {
            CopyToHost(queue, download, reinterpret_cast<const T*>(blocks), staging_, host_factor_);
          });
    }
  }

  // All ranks go through the messages in one order, so none waits for a later one.
  template <typename Entry>
  void Send(int from_share, int to_share, Entry* to, const Entry* from, int64_t count) {
    constexpr int64_t kEntryBytes = sizeof(Entry);
    Share& sender = shares_[from_share];
    Share& receiver = shares_[to_share];
    Link& link = links_.at({from_share, to_share});
    for (int64_t done = 0; done < count; done += part_bytes_ / kEntryBytes) {
      const int64_t bytes = std::min((count - done) * kEntryBytes, part_bytes_);
      Entry* target = to != nullptr ? to + done : nullptr;
      // The receiver's earlier work may still use the link, or the workspace that is overwritten.
      // What the host sends is written only in the receiver's own order.
      if (!sender.queue.device().is_host()) Order(to_share, from_share);
      link.Send(sender.queue, target, from != nullptr ? from + done : nullptr, bytes);
      link.Wait(receiver.queue);
      link.Receive(receiver.queue, target, bytes);
      link.AwaitReuse();
    }
    sender.follows_launch = receiver.follows_launch = false;
  }

  const Plan& plan_;
  RankChannel* channel_;
  int64_t part_bytes_;
  // The parts of messages that this process sends in one factorization.
  int64_t num_sends_ = 0;
  std::vector<Share> shares_;
  // By sender and receiver.
  std::map<std::pair<int, int>, Link> links_;
  // For downloads.
  std::multimap<int, const Download*> by_first_launch_;
  std::multimap<int, const Download*> by_last_launch_;
  Array<T> staging_;
  T* host_factor_ = nullptr;
};

template <typename T, typename Real>
class MultifrontalPlan final : public FactorizerPlan<T> {
 public:
  MultifrontalPlan(const LowerPattern& pattern, const FactorLayout& layout,
                   const MultifrontalOptions& options)
      : plan_(PlanInOrOutOfCore(pattern, layout, std::is_same_v<T, Real>, options)) {}

  int64_t workspace_bytes(int index) const override {
    const SharePlan& plan = plan_.shares[index];
    int64_t bytes = sizeof(PivotRecord) + plan.workspace_size * sizeof(Real) +
                    NumValues(plan_, index) * sizeof(double) + plan.num_counters * sizeof(int) +
                    plan.tasks.size() * sizeof(Task) + plan.fronts.size() * sizeof(Front) +
                    SizeOf(plan.runs) * sizeof(EntryRun) +
                    (SizeOf(plan.contributions) + SizeOf(plan.partial_sums)) * sizeof(Contribution);
    for (const SharePlan& other : plan_.shares) {
      if (index == 0) bytes += SizeOf(other.gathered) * int64_t{sizeof(GatheredRun)};
    }
    return bytes;
  }

  std::unique_ptr<NumericFactorizer> NewFactorizer(
      std::vector<FactorShare<T>> shares) const override {
    return std::make_unique<MultifrontalFactorizer<T, Real>>(plan_, shares);
  }

 private:
  Plan plan_;
};

}  // namespace
}  // namespace multifrontal

std::vector<int> OutOfCoreWorkers(const FactorLayout& layout) {
  std::vector<int> workers = layout.owner;
  for (int s = layout.tree.size() - 1; s >= 0; --s) {
    const int parent = layout.tree.parent[s];
    if (workers[s] == layout.num_shares() - 1)
      workers[s] = parent == kNoParent ? 0 : workers[parent];
  }
  return workers;
}

template <typename T>
std::unique_ptr<FactorizerPlan<T>> PlanMultifrontal(const LowerPattern& pattern,
                                                    const FactorLayout& layout,
                                                    const MultifrontalOptions& options) {
  using multifrontal::MultifrontalPlan;
  if (!options.in_float)
    return std::make_unique<MultifrontalPlan<T, double>>(pattern, layout, options);
  Require(std::is_same_v<T, float>, "factorizing in float needs a factor in float");
  return std::make_unique<MultifrontalPlan<T, T>>(pattern, layout, options);
}

template std::unique_ptr<FactorizerPlan<float>> PlanMultifrontal(const LowerPattern&,
                                                                 const FactorLayout&,
                                                                 const MultifrontalOptions&);
template std::unique_ptr<FactorizerPlan<double>> PlanMultifrontal(const LowerPattern&,
                                                                  const FactorLayout&,
                                                                  const MultifrontalOptions&);

}  // namespace occator::internal
