#include "internal/io/ranks/bal_share.h"

#include <algorithm>
#include <numeric>
#include <optional>

#include "internal/base/partition.h"
#include "internal/io/flatten.h"
#include "internal/io/problem_file.h"

namespace occator::internal {
namespace {

template <typename Items, typename Format>
std::vector<char> FormatLines(const Items& items, const Format& format) {
  TextWriter writer = TextWriter::InMemory({});
  for (const auto& item : items) format(item, &writer);
  const std::string text = writer.TakeText();
  return {text.begin(), text.end()};
}

// `writer` is null except on rank 0.
void WriteInOrderOfRanks(Communicator& ranks, const std::vector<char>& lines, TextWriter* writer) {
  for (const std::vector<char>& part : ranks.Gather(lines, /*root=*/0)) {
    if (!part.empty()) writer->Lines({part.data(), part.size()});
  }
}

}  // namespace

BalShare::BalShare(Communicator& ranks, TextReader* reader) : ranks_(ranks) {
  header_ = ranks.AllGather(reader != nullptr ? ReadBalHeader(reader) : BalHeader()).front();
  lines_ = DealRecords<BalLine>(ranks, reader, kProblemCommentMark, header_.num_observations,
                                [&](TextReader* text) { return ReadBalLine(text, header_); });
  if (reader != nullptr) {
    RequireBalCount(*reader, lines_.count, header_.num_observations, "observations");
    scene_.cameras = ReadBalCameras(reader, header_);
  }
  ranks.Broadcast(scene_.cameras, /*root=*/0);
  const int64_t num_observations = ChoosePointRanges();
  scene_.camera_indices.reserve(num_observations);
  scene_.point_indices.reserve(num_observations);
  scene_.pixels.reserve(num_observations);
  SendObservationsToOwners();
  ReadPoints(reader);
  if (reader != nullptr) RequireBalEnd(reader, header_);
  ranks.Barrier();
}

int64_t BalShare::ChoosePointRanges() {
  constexpr int64_t kBucketsPerRank = 256;
  const int64_t width =
      std::max<int64_t>(DivideUp(header_.num_points, kBucketsPerRank * ranks_.size()), 1);
  std::vector<int64_t> observations(DivideUp(header_.num_points, width));
  for (const auto& round : lines_.rounds) {
    for (const BalLine& line : round.records) ++observations[line.point / width];
  }
  ranks_.Sum(observations.data(), SizeOf(observations));
  const std::vector<int64_t> buckets = CutEvenly(observations, ranks_.size());
  for (const int64_t bucket : buckets)
    cuts_.push_back(std::min<int64_t>(bucket * width, header_.num_points));
  return std::accumulate(observations.begin() + buckets[ranks_.rank()],
                         observations.begin() + buckets[ranks_.rank() + 1], int64_t{0});
}

void BalShare::SendObservationsToOwners() {
  for (const auto& round : lines_.rounds) {
    std::vector<std::vector<BalLine>> by_owner(ranks_.size());
    for (const BalLine& line : round.records) by_owner[PartOf(cuts_, line.point)].push_back(line);
    for (const std::vector<BalLine>& part : ranks_.AllToAll(by_owner)) {
      for (const BalLine& line : part) {
        scene_.AddObservation(line.camera, static_cast<int>(line.point - first_point()),
                              line.pixel);
      }
    }
  }
}

void BalShare::ReadPoints(TextReader* reader) {
  constexpr int64_t kSize = std::tuple_size_v<BalScene::Point>;
  const DealtRecords<double> values = DealRecords<double>(
      ranks_, reader, kProblemCommentMark, kSize * header_.num_points, ReadBalParameter);
  if (reader != nullptr)
    RequireBalCount(*reader, values.count / kSize, header_.num_points, "points");
  // Only now is the header's count known to be true.
  ranks_.Barrier();
  scene_.points.resize(cuts_[ranks_.rank() + 1] - first_point());
  double* next = Flatten(&scene_.points).data();
  for (const auto& [first, records] : values.rounds) {
    std::vector<std::vector<double>> by_owner(ranks_.size());
    for (int64_t i = 0; i < SizeOf(records); ++i) {
      by_owner[PartOf(cuts_, (first + i) / kSize)].push_back(records[i]);
    }
    for (const std::vector<double>& part : ranks_.AllToAll(by_owner)) {
      next = std::copy(part.begin(), part.end(), next);
    }
  }
}

void BalShare::Write(const std::string& path, int num_threads) const {
  std::optional<TextWriter> file;
  if (ranks_.rank() == 0) WriteBalHeader(header_, &file.emplace(path, num_threads));
  TextWriter* writer = file ? &*file : nullptr;
  for (const auto& round : lines_.rounds) {
    WriteInOrderOfRanks(ranks_, FormatLines(round.records, WriteBalLine), writer);
  }
  if (file) WriteBalCameras(scene_.cameras, writer);
  const std::vector<char> points = FormatLines(scene_.points, WriteBalBlock<BalScene::Point>);
  const std::vector<char> nothing;
  for (int r = 0; r < ranks_.size(); ++r) {
    WriteInOrderOfRanks(ranks_, r == ranks_.rank() ? points : nothing, writer);
  }
  if (file) file->Commit();
}

Geometry BalShare::GatherGeometry() const {
  Geometry geometry = GeometryOf(scene_);
  const auto parts = ranks_.Gather(std::exchange(geometry.points, {}), /*root=*/0);
  for (const auto& part : parts)
    geometry.points.insert(geometry.points.end(), part.begin(), part.end());
  return ranks_.rank() == 0 ? geometry : Geometry();
}

}  // namespace occator::internal
