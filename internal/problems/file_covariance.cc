#include "internal/problems/file_covariance.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "internal/base/error.h"
#include "internal/base/integers.h"
#include "internal/io/records.h"
#include "internal/io/text_reader.h"
#include "internal/io/text_writer.h"

namespace occator::internal {

FileCovariance::FileCovariance(FileProblem* problem, const std::vector<std::string>& holds)
    : problem_(*problem), blocks_(problem->blocks()), by_name_(blocks_.size()) {
  std::iota(by_name_.begin(), by_name_.end(), 0);
  std::stable_sort(by_name_.begin(), by_name_.end(), [&](int64_t a, int64_t b) {
    return std::pair(blocks_[a].id, blocks_[a].kind) < std::pair(blocks_[b].id, blocks_[b].kind);
  });
  for (const std::string& text : holds) {
    if (text == "undetermined") {
      holds_undetermined_ = true;
      continue;
    }
    const Hold& hold = holds_.emplace_back(ParseHold(text));
    const FileBlock& block = Find(hold);
    Require(hold.coordinate < block.size, "cannot hold ", Quote(text), ": the coordinates of a ",
            block.kind, " like that are 0 to ", block.size - 1);
    holds_a_pose_ = holds_a_pose_ || (block.is_pose && hold.coordinate == Hold::kWholeBlock);
  }
  for (int64_t i = 0; i < SizeOf(blocks_); ++i) {
    const FileBlock& block = blocks_[i];
    if (block.array < 0) continue;
    arrays_.resize(std::max<size_t>(arrays_.size(), block.array + 1));
    std::vector<int64_t>& places = arrays_[block.array].blocks;
    places.resize(std::max<size_t>(places.size(), block.index + 1));
    places[block.index] = i;
  }
}

const FileBlock& FileCovariance::Find(const Hold& hold) const {
  const auto name = [&](int64_t i) { return std::pair(blocks_[i].id, blocks_[i].kind); };
  const std::pair<int64_t, std::string_view> wanted = {hold.id, hold.kind};
  const auto found = std::partition_point(by_name_.begin(), by_name_.end(),
                                          [&](int64_t i) { return name(i) < wanted; });
  if (found != by_name_.end() && name(*found) == wanted) return blocks_[*found];
  std::string kinds;
  for (int64_t i = 0; i < SizeOf(blocks_); ++i) {
    if (i > 0 && blocks_[i].kind == blocks_[i - 1].kind) continue;
    kinds +=
        Concat(i == 0 ? "; it has such blocks as " : ", ", blocks_[i].kind, ":", blocks_[i].id);
  }
  Fail(StatusCode::kInvalidInput, "cannot hold ", Quote(FormatHolds({hold})),
       ", which the problem lacks", kinds);
}

const FileBlock& FileCovariance::Find(const CovarianceSummary::Coordinate& coordinate) const {
  return blocks_[arrays_[coordinate.array].blocks[coordinate.block]];
}

CovarianceSummary FileCovariance::Compute(const LossChoice& loss,
                                          const CovarianceOptions& options) {
  Problem problem;
  const FileProblem::Unanchored posed = problem_.AddUnanchoredTo(&problem);
  for (const BatchId batch : posed.batches) ApplyLoss(loss, batch, &problem);
  if (posed.is_usual && !holds_a_pose_) {
    holds_.insert(holds_.begin(), posed.gauge.begin(), posed.gauge.end());
  } else if (!holds_a_pose_) {
    gauge_ = posed.gauge;
  }
  for (const Hold& hold : holds_) {
    const FileBlock& block = Find(hold);
    if (block.array < 0) continue;
    if (hold.coordinate == Hold::kWholeBlock) {
      problem.SetConstant({block.array}, {block.index});
    } else {
      problem.HoldCoordinates({block.array}, {hold.coordinate}, {block.index});
    }
  }

  std::vector<CovarianceOutput> outputs;
  for (int a = 0; a < SizeOf(arrays_); ++a) {
    Array& array = arrays_[a];
    if (array.blocks.empty()) continue;
    const int64_t size = blocks_[array.blocks.front()].size;
    array.values.resize(array.blocks.size() * size * size);
    array.undetermined.resize(array.blocks.size());
    outputs.push_back({{a}, array.values});
  }
  CovarianceSummary summary;
  if (problem_.size().residuals == 0) {
    for (Array& array : arrays_) array.undetermined.assign(array.blocks.size(), true);
    summary.devices = {kHost};
    return summary;
  }
  // Each round holds more coordinates.
  while (true) {
    const Status status = problem.ComputeCovariances(outputs, options, &summary);
    if (summary.failed_entry >= 0) {
      Fail(StatusCode::kNotConverged, "the derivatives of ",
           problem_.NameOfEntry(summary.failed_batch, summary.failed_entry), " are not finite");
    }
    if (summary.undetermined.empty()) {
      ThrowIfFailed(status);
      return summary;
    }
    if (!holds_undetermined_ || summary.undetermined_jointly) FailForLackOfRank(summary);
    for (const auto& [array, block, coordinate] : summary.undetermined) {
      problem.HoldCoordinates({array}, {coordinate}, {block});
      arrays_[array].undetermined[block] = true;
    }
  }
}

void FileCovariance::FailForLackOfRank(const CovarianceSummary& summary) const {
  constexpr size_t kMostNamed = 5;
  std::vector<Hold> named;
  for (const CovarianceSummary::Coordinate& coordinate : summary.undetermined) {
    const FileBlock& block = Find(coordinate);
    named.push_back({std::string(block.kind), block.id, coordinate.coordinate});
    if (named.size() == kMostNamed) break;
  }
  if (!summary.undetermined_jointly) {
    const size_t others = summary.undetermined.size() - named.size();
    Fail(
        StatusCode::kNotPositiveDefinite, "there is no covariance: nothing determines ",
        FormatHolds(named), others > 0 ? Concat(" and ", others, " more coordinates") : "",
        ", as with a point that is seen from one place. --hold undetermined leaves such blocks out",
        gauge_.empty() ? "" : ". The gauge is free too: add --hold " + FormatHolds(gauge_));
  }
  if (!gauge_.empty()) {
    Fail(StatusCode::kNotPositiveDefinite,
         "there is no covariance while the gauge is free: the scene can shift, turn and scale. Add "
         "--hold ",
         FormatHolds(gauge_));
  }
  Fail(StatusCode::kNotPositiveDefinite,
       "there is no covariance: the residuals leave a direction free, or too nearly so for double "
       "precision, as a free gauge or scale does. Add --hold ",
       FormatHolds(named), ", which that direction moves");
}

bool FileCovariance::IsUnbounded(const FileBlock& block) const {
  if (block.array < 0 || arrays_[block.array].undetermined[block.index]) return true;
  const double* values = &arrays_[block.array].values[block.index * block.size * block.size];
  return std::count(values, values + int64_t{block.size} * block.size, INFINITY) > 0;
}

double FileCovariance::At(const FileBlock& block, int i, int j) const {
  return arrays_[block.array].values[(block.index * block.size + i) * block.size + j];
}

int64_t FileCovariance::CountUnbounded() const {
  return std::count_if(blocks_.begin(), blocks_.end(),
                       [&](const FileBlock& block) { return IsUnbounded(block); });
}

void FileCovariance::Write(const std::string& path, int num_threads) const {
  std::vector<int64_t> first_rows = {0};
  int64_t num_entries = 0;
  for (const FileBlock& block : blocks_) {
    first_rows.push_back(first_rows.back() + block.size);
    num_entries += block.size * (block.size + 1) / 2;
  }
  TextWriter writer(path, num_threads);
  writer.Word("%%MatrixMarket matrix coordinate real symmetric").EndLine();
  if (!holds_.empty()) writer.Word("% held:").Word(FormatHolds(holds_)).EndLine();
  writer.Integer(first_rows.back()).Integer(first_rows.back()).Integer(num_entries).EndLine();
  WriteRecords(&writer, SizeOf(blocks_), /*grain=*/400, [&](int64_t b, TextWriter* text) {
    const FileBlock& block = blocks_[b];
    const bool is_unbounded = IsUnbounded(block);
    for (int j = 0; j < block.size; ++j) {
      for (int i = j; i < block.size; ++i) {
        text->Integer(first_rows[b] + i + 1).Integer(first_rows[b] + j + 1);
        text->Number(is_unbounded ? (i == j ? INFINITY : 0) : At(block, i, j)).EndLine();
      }
    }
  });
  writer.Commit();
}

std::vector<Geometry::Ellipse> FileCovariance::Ellipses(const G2oGraph& graph) const {
  std::vector<Geometry::Ellipse> ellipses;
  for (int64_t i = 0; i < SizeOf(graph.vertices); ++i) {
    const G2oGraph::Vertex& vertex = graph.vertices[i];
    if (vertex.kind == G2oKind::kPose3 || vertex.kind == G2oKind::kPoint3) return {};
    const FileBlock& block = blocks_[i];
    if (IsUnbounded(block) || At(block, 0, 0) + At(block, 1, 1) == 0) continue;
    ellipses.push_back({{vertex.estimate[0], vertex.estimate[1], 0},
                        At(block, 0, 0),
                        At(block, 0, 1),
                        At(block, 1, 1)});
  }
  return ellipses;
}

}  // namespace occator::internal
