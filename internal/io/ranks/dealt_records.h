// ReadRecords, with ranks in place of threads. Only rank 0 touches the file.

#ifndef OCCATOR_INTERNAL_IO_RANKS_DEALT_RECORDS_H_
#define OCCATOR_INTERNAL_IO_RANKS_DEALT_RECORDS_H_

#include <cstdint>
#include <string_view>
#include <utility>
#include <vector>

#include "internal/base/communicator.h"
#include "internal/io/records.h"

namespace occator::internal {

// The records that one rank has parsed. In the file's order, each round has those of rank 0, then
// those of rank 1, and so on. All ranks have the same number of rounds.
template <typename Record>
struct DealtRecords {
  struct Round {
    // The index of its first record in the file's run.
    int64_t first;
    std::vector<Record> records;
  };

  std::vector<Round> rounds;
  // Of all ranks.
  int64_t count = 0;
};

// Gives each rank the lines of one of rank 0's slices, or none.
inline std::vector<char> ScatterSlices(Communicator& ranks, const std::vector<TextReader>& slices) {
  std::vector<Communicator::Outgoing> sends(ranks.size());
  std::vector<int64_t> sizes(ranks.size());
  for (size_t r = 0; r < std::min(slices.size(), sends.size()); ++r) {
    const std::string_view lines = slices[r].TextAhead();
    sizes[r] = static_cast<int64_t>(lines.size());
    sends[r] = {lines.data(), sizes[r]};
  }
  ranks.Broadcast(sizes, /*root=*/0);
  std::vector<char> own(sizes[ranks.rank()]);
  std::vector<Communicator::Incoming> receives(ranks.size());
  receives[0] = {own.data(), SizeOf(own)};
  ranks.AllToAll(sends, receives);
  return own;
}

// Reads `count` records, or as many as the file has. Collective; `reader` is null except on rank 0.
// That rank reads again the first slice that has a fault, or too many records, so any message is
// the one of a single reader.
template <typename Record, typename Parse>
DealtRecords<Record> DealRecords(Communicator& ranks, TextReader* reader, char comment_mark,
                                 int64_t count, const Parse& parse) {
  constexpr int64_t kSliceBytes = 1 << 18;
  struct Outcome {
    // −1 after a fault.
    int64_t count;
    TextReader::Progress progress;
  };
  DealtRecords<Record> dealt;
  for (int taken = ranks.size(); taken == ranks.size();) {
    std::vector<TextReader> slices;
    if (reader != nullptr && dealt.count < count && reader->FindField()) {
      slices = reader->SliceAhead(kSliceBytes, ranks.size());
    }
    if (!ranks.Any(!slices.empty())) break;
    const std::vector<char> lines = ScatterSlices(ranks, slices);
    TextReader slice = TextReader::SliceOf({lines.data(), lines.size()}, comment_mark);
    ParsedSlice<Record> parsed;
    parsed.ParseAll(&slice, parse);
    const std::vector<Outcome> outcomes =
        ranks.AllGather(Outcome{parsed.valid ? SizeOf(parsed.records) : -1, slice.progress()});
    dealt.rounds.push_back({});
    for (taken = 0; taken < ranks.size(); ++taken) {
      const Outcome& outcome = outcomes[taken];
      if (outcome.count < 0 || outcome.count > count - dealt.count) break;
      if (taken == ranks.rank())
        dealt.rounds.back() = {dealt.count, {parsed.records.begin(), parsed.records.end()}};
      if (taken < SizeOf(slices)) reader->MovePast(slices[taken], outcome.progress);
      dealt.count += outcome.count;
    }
  }
  dealt.rounds.push_back({dealt.count, {}});
  std::vector<Record>& rest = dealt.rounds.back().records;
  while (reader != nullptr && dealt.count + SizeOf(rest) < count && reader->FindField()) {
    rest.push_back(parse(reader));
  }
  dealt.count += ranks.Sum(SizeOf(rest));
  return dealt;
}

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_IO_RANKS_DEALT_RECORDS_H_
