#include "internal/cholesky/sweeps/program.h"

#include <algorithm>
#include <utility>

#include "internal/analysis/grouping.h"

namespace occator::internal {
namespace {

using Action = SweepProgram::Action;

// Appends steps, and puts the waits for a share's messages just before its next step. It keeps a
// vector clock for each share: for every other share, how many of its messages are known to have
// been sent before this share's next step. A wait that the clock implies is left out.
class ProgramWriter {
 public:
  explicit ProgramWriter(int num_shares)
      : clocks_(num_shares, Clock(num_shares, 0)), expected_(num_shares) {}

  void Add(Action action, int share, int index = 0) {
    Collect(share);
    program_.steps.push_back({action, share, index});
  }

  void Add(const SweepPlan::Sum& sum) {
    Add(Action::kSum, sum.share, static_cast<int>(program_.sums.size()));
    program_.sums.push_back(sum);
  }

  int Send(const SweepProgram::Message& message) {
    const int index = static_cast<int>(program_.messages.size());
    const int sender = message.from.share;
    Add(Action::kSend, sender, index);
    program_.messages.push_back(message);
    ++clocks_[sender][sender];
    stamps_.push_back(clocks_[sender]);
    return index;
  }

  // The receiver's next step needs the message.
  void Expect(int message) { expected_[program_.messages[message].to.share].push_back(message); }

  SweepProgram Finish(int origin) {
    Collect(origin);
    program_.origin = origin;
    return std::move(program_);
  }

 private:
  using Clock = std::vector<int>;

  void Collect(int share) {
    std::vector<int>& expected = expected_[share];
    Clock& clock = clocks_[share];
    // Only a later message can imply an earlier one.
    std::sort(expected.rbegin(), expected.rend());
    for (const int message : expected) {
      const Clock& stamp = stamps_[message];
      const int sender = program_.messages[message].from.share;
      if (clock[sender] < stamp[sender]) {
        program_.steps.push_back({Action::kWait, share, message});
        for (size_t k = 0; k < clock.size(); ++k) clock[k] = std::max(clock[k], stamp[k]);
      }
      program_.steps.push_back({Action::kReceive, share, message});
    }
    expected.clear();
  }

  SweepProgram program_;
  std::vector<Clock> clocks_;
  std::vector<Clock> stamps_;
  std::vector<std::vector<int>> expected_;
};

void WriteSweeps(const FactorLayout& layout, const SweepPlan& plan, Sweeps sweeps,
                 ProgramWriter* writer) {
  const int num_levels = plan.schedule.num_levels;
  std::vector<std::vector<bool>> busy(plan.num_shares(), std::vector<bool>(num_levels, false));
  for (int s = 0; s < layout.tree.size(); ++s) busy[layout.owner[s]][plan.schedule.level[s]] = true;
  const auto add_level = [&](Action action, int level) {
    for (int share = 0; share < plan.num_shares(); ++share) {
      if (busy[share][level]) writer->Add(action, share, level);
    }
  };
  std::vector<int> lower_levels;
  std::vector<int> upper_levels;
  for (const SweepPlan::Cut& cut : plan.cuts) {
    lower_levels.push_back(cut.lower_level);
    upper_levels.push_back(cut.upper_level);
  }
  const Grouping leaving(lower_levels, num_levels);
  const Grouping entering(upper_levels, num_levels);
  const auto upwards = [&](int k) -> SweepProgram::Message {
    const SweepPlan::Cut& cut = plan.cuts[k];
    return {{cut.lower_share, cut.lower_row},
            {cut.gather.share, cut.gather.first_target},
            cut.gather.count};
  };

  std::vector<int> sent(plan.cuts.size());
  for (int level = 0; sweeps != Sweeps::kBackward && level < num_levels; ++level) {
    for (const int k : entering[level]) writer->Expect(sent[k]);
    for (const SweepPlan::Sum& sum : plan.sums[level]) writer->Add(sum);
    add_level(Action::kForward, level);
    for (const int k : leaving[level]) sent[k] = writer->Send(upwards(k));
  }
  for (int level = num_levels - 1; sweeps != Sweeps::kForward && level >= 0; --level) {
    for (const int k : leaving[level]) {
      if (plan.cuts[k].sends_down) writer->Expect(sent[k]);
    }
    add_level(Action::kBackward, level);
    for (const int k : entering[level]) {
      if (!plan.cuts[k].sends_down) continue;
      writer->Add(plan.cuts[k].gather);
      const SweepProgram::Message up = upwards(k);
      sent[k] = writer->Send({up.to, up.from, up.num_rows});
    }
  }
}

}  // namespace

// The forward sweep ends in the rows of y, and the backward sweep starts from them.
int InputRow(const SweepPlan::Share& share, Sweeps sweeps, SweepMethod method) {
  if (sweeps == Sweeps::kBackward) return share.num_pivots;
  return method.by_dataflow ? share.num_work_rows : 0;
}

int OutputRow(const SweepPlan::Share& share, Sweeps sweeps) {
  return sweeps == Sweeps::kForward ? share.num_pivots : 0;
}

SweepProgram WriteSweepProgram(const FactorLayout& layout, const SweepPlan& plan, int source,
                               int sink, Sweeps sweeps, SweepMethod method) {
  const int origin = source != kHostSide ? source : std::max(sink, 0);
  ProgramWriter writer(plan.num_shares());
  const auto deliver = [&](const SweepProgram::Message& message) {
    if (message.from.share != message.to.share) writer.Expect(writer.Send(message));
  };
  std::vector<int> used;
  for (int k = 0; k < plan.num_shares(); ++k) {
    if (plan.shares[k].num_pivots > 0) used.push_back(k);
  }
  const auto input = [&](int k) { return InputRow(plan.shares[k], sweeps, method); };
  const auto output = [&](int k) { return OutputRow(plan.shares[k], sweeps); };

  if (source != kHostSide) writer.Add(Action::kLoad, source);
  for (const int k : used) {
    const SweepPlan::Share& share = plan.shares[k];
    deliver({{origin, share.first_pivot, source != kHostSide},
             {k, input(k)},
             source != kHostSide ? share.num_pivots : 0});
  }
  for (const int k : used) {
    if (source == kHostSide) writer.Add(Action::kUpload, k, input(k));
  }

  method.by_dataflow ? writer.Add(Action::kDataflow, 0)
                     : WriteSweeps(layout, plan, sweeps, &writer);

  for (const int k : used) {
    const SweepPlan::Share& share = plan.shares[k];
    if (sink != kHostSide) {
      deliver({{k, output(k)}, {sink, share.first_pivot, true}, share.num_pivots});
    } else {
      writer.Add(Action::kDownload, k, output(k));
    }
  }
  if (sink != kHostSide) {
    if (!method.writes_x) writer.Add(Action::kStore, sink);
    deliver({{sink}, {origin}});
  } else {
    for (const int k : used) deliver({{k}, {origin}});
  }
  return writer.Finish(origin);
}

}  // namespace occator::internal
