// Reads and writes long runs of like records, such as a matrix's entries, on several threads.

#ifndef OCCATOR_INTERNAL_IO_RECORDS_H_
#define OCCATOR_INTERNAL_IO_RECORDS_H_

#include <algorithm>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "internal/base/error.h"
#include "internal/base/integers.h"
#include "internal/base/parallel.h"
#include "internal/io/text_reader.h"
#include "internal/io/text_writer.h"

namespace occator::internal {

// What one thread made of some whole lines.
template <typename Record>
struct ParsedSlice {
  template <typename Parse>
  void ParseAll(TextReader* slice, const Parse& parse) {
    // Local copies share no cache line with those of other threads.
    TextReader reader = std::move(*slice);
    std::vector<Record> parsed = std::move(records);
    parsed.clear();
    try {
      while (reader.FindField()) parsed.push_back(parse(&reader));
      valid = true;
    } catch (const Error&) {
      valid = false;
    }
    records = std::move(parsed);
    *slice = std::move(reader);
  }

  std::vector<Record> records;
  bool valid = false;
  // The index of its first record in the whole run.
  int64_t first = 0;
};

// Reads `count` records, or as many as the file has, and returns their number. A record lies on one
// line, and takes `min_bytes` of the file or more.
//
//   parse(TextReader*)    returns the record that starts at the reader's field, or rejects it.
//   make_room(n)          sizes the destination for n records. The last n is `count` if the file
//                         has that many, and no n is out of proportion to the file's real size.
//   store(index, record)  puts a record in the destination.
//
// Threads parse slices of the text before it is known where the run ends. The first slice that has
// a fault, or too many records, is read again by `reader` itself. So the result and any message are
// those of a single thread.
template <typename Parse, typename MakeRoom, typename Store>
int64_t ReadRecords(TextReader* reader, int64_t count, int min_bytes, const Parse& parse,
                    const MakeRoom& make_room, const Store& store) {
  constexpr int64_t kFewRecords = 20000;
  int64_t done = 0;
  int64_t room = 0;
  const auto need = [&](int64_t size) {
    if (size <= room) return;
    room = std::min(count, std::max(2 * room, size + reader->KnownBytesLeft() / min_bytes));
    make_room(room);
  };

  std::vector<ParsedSlice<decltype(parse(reader))>> parsed;
  const int num_threads = reader->num_threads();
  while (num_threads > 1 && count - done > kFewRecords && reader->FindField()) {
    std::vector<TextReader> slices = reader->SliceAhead();
    parsed.resize(std::max(parsed.size(), slices.size()));
    ParallelFor(num_threads, SizeOf(slices), 1,
                [&](int64_t i) { parsed[i].ParseAll(&slices[i], parse); });
    int64_t num_taken = 0;
    for (; num_taken < SizeOf(slices); ++num_taken) {
      auto& slice = parsed[num_taken];
      if (!slice.valid || SizeOf(slice.records) > count - done) break;
      slice.first = done;
      done += SizeOf(slice.records);
      reader->MovePast(slices[num_taken], slices[num_taken].progress());
    }
    need(done);
    ParallelFor(num_threads, num_taken, 1, [&](int64_t i) {
      int64_t index = parsed[i].first;
      for (auto& record : parsed[i].records) store(index++, std::move(record));
    });
    if (num_taken < SizeOf(slices)) break;
  }
  for (; done < count && reader->FindField(); ++done) {
    need(done + 1);
    store(done, parse(reader));
  }
  return done;
}

// Calls format(index, TextWriter*) for each index in [0, count), and writes the lines in that
// order. `grain` records make about 100 KB of text.
template <typename Format>
void WriteRecords(TextWriter* writer, int64_t count, int64_t grain, const Format& format) {
  const int num_threads = writer->num_threads();
  const int64_t slices_per_round = std::min(8 * num_threads, 256);
  std::vector<std::string> ready;
  std::vector<std::string> next;
  for (int64_t first = 0; first < count || !ready.empty(); first += slices_per_round * grain) {
    next.resize(std::clamp<int64_t>(DivideUp(count - first, grain), 0, slices_per_round));
    // One thread writes the last round's text while the others format this round's.
    ParallelFor(count > grain ? num_threads : 1, 1 + SizeOf(next), 1, [&](int64_t task) {
      if (task == 0) {
        for (const std::string& lines : ready) writer->Lines(lines);
        return;
      }
      TextWriter slice = TextWriter::InMemory(std::move(next[task - 1]));
      const int64_t begin = first + (task - 1) * grain;
      for (int64_t i = begin; i < std::min(begin + grain, count); ++i) format(i, &slice);
      next[task - 1] = slice.TakeText();
    });
    ready.swap(next);
  }
}

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_IO_RECORDS_H_
