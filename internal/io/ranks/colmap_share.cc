#include "internal/io/ranks/colmap_share.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "internal/base/integers.h"
#include "internal/base/parallel.h"
#include "internal/base/partition.h"
#include "internal/io/colmap/folder.h"
#include "internal/io/colmap/formats.h"
#include "internal/io/colmap/links.h"

namespace occator::internal {
namespace {

constexpr int64_t kImagesPerBatch = 32;

// An image's keypoints, as a record whose id is its index.
ColmapModel::Image KeypointRecord(int64_t index, std::vector<ColmapModel::Keypoint> keypoints) {
  return {static_cast<uint32_t>(index), {1, 0, 0, 0, 0, 0, 0}, 0, "", std::move(keypoints)};
}

template <typename Record>
void AppendRecords(std::vector<Record> records, std::vector<Record>* list) {
  std::move(records.begin(), records.end(), std::back_inserter(*list));
}

}  // namespace

template <typename Lead>
void ColmapShare::Follow(const Lead& lead) {
  if (ranks_.rank() == 0) lead();
  for (bool goes_on = true; goes_on;) {
    Messages none(ranks_.size());
    goes_on = Perform({}, &none);
  }
}

bool ColmapShare::Perform(Task task, Messages* messages) {
  task = ranks_.AllGather(task).front();
  if (task.kind == Task::kTakeKeypoints) {
    TakeKeypoints(ranks_.AllToAll(*messages).front());
  } else if (task.kind == Task::kTakePoints) {
    int64_t num_elements = first_elements_.back();
    for (auto& point :
         DecodeColmapRecords<ColmapModel::Point>(ranks_.AllToAll(*messages).front())) {
      num_elements += SizeOf(point.track);
      model_.points.push_back(std::move(point));
    }
    first_points_.push_back(SizeOf(model_.points));
    first_elements_.push_back(num_elements);
  } else if (task.kind != Task::kEnd) {
    *messages = ranks_.Gather(
        task.kind == Task::kGivePoints ? GivePoints(task.batch) : GiveKeypoints(task.batch),
        /*root=*/0);
  }
  return task.kind != Task::kEnd;
}

ColmapShare::ColmapShare(Communicator& ranks, const std::string& folder, int num_threads)
    : ranks_(ranks) {
  ColmapModel whole;
  Follow([&] { whole = ReadColmapModel(folder, num_threads, this); });
  whole.folder = folder;
  BroadcastShortLists(std::move(whole));
  num_points_ = ranks.Sum(SizeOf(model_.points));
  FetchKeypoints(ResolveNumThreads(num_threads));
}

void ColmapShare::Take(std::vector<ColmapModel::Image>* images) {
  std::vector<std::vector<ColmapModel::Image>> by_rank(ranks_.size());
  for (int64_t i = next_image_; i < SizeOf(*images); ++i) {
    if ((*images)[i].keypoints.empty()) continue;
    by_rank[i % ranks_.size()].push_back(
        KeypointRecord(i, std::exchange((*images)[i].keypoints, {})));
    next_image_ = i + 1;
  }
  Messages messages;
  for (const auto& records : by_rank)
    messages.push_back(EncodeColmapRecords<ColmapModel::Image>(records));
  Perform({Task::kTakeKeypoints}, &messages);
}

void ColmapShare::TakeKeypoints(const std::vector<char>& message) {
  for (ColmapModel::Image& record : DecodeColmapRecords<ColmapModel::Image>(message)) {
    kept_.images.resize(size_t{record.id} + 1);
    kept_.images.back().keypoints = std::move(record.keypoints);
  }
}

void ColmapShare::Take(std::vector<ColmapModel::Point>* points) {
  std::vector<int64_t> lengths;
  for (const ColmapModel::Point& point : *points) lengths.push_back(SizeOf(point.track) + 1);
  const std::vector<int64_t> cuts = CutEvenly(lengths, ranks_.size());
  Messages messages;
  for (int r = 0; r < ranks_.size(); ++r) {
    messages.push_back(
        EncodeColmapRecords<ColmapModel::Point>({points->data() + cuts[r], cuts[r + 1] - cuts[r]}));
  }
  points->clear();
  Perform({Task::kTakePoints}, &messages);
}

void ColmapShare::BroadcastShortLists(ColmapModel whole) {
  whole.format = ranks_.AllGather(whole.format).front();
  whole.has_rig_files = ranks_.Any(whole.has_rig_files);
  ForEachColmapFile(whole, [&](const char* /*stem*/, auto& records) {
    using Record = typename std::decay_t<decltype(records)>::value_type;
    std::vector<char> bytes = EncodeColmapRecords<Record>(records);
    ranks_.Broadcast(bytes, /*root=*/0);
    records = DecodeColmapRecords<Record>(bytes);
  });
  std::vector<ColmapModel::Image> keypoints = std::move(kept_.images);
  kept_ = whole;
  for (size_t i = 0; i < keypoints.size(); ++i)
    kept_.images[i].keypoints = std::move(keypoints[i].keypoints);
  whole.points = std::move(model_.points);
  model_ = std::move(whole);
}

void ColmapShare::CheckIds() const {
  std::vector<std::vector<int64_t>> by_rank(ranks_.size());
  for (const ColmapModel::Point& point : model_.points) {
    by_rank[static_cast<uint64_t>(point.id) % ranks_.size()].push_back(point.id);
  }
  std::vector<int64_t> ids;
  for (std::vector<int64_t>& part : ranks_.AllToAll(by_rank)) AppendRecords(std::move(part), &ids);
  CheckPointIds(model_, &ids);
}

void ColmapShare::FetchKeypoints(int num_threads) {
  struct Request {
    int64_t point_id;
    int image;
    uint32_t keypoint;
  };
  // With no points and no keypoints, that checks everything else.
  std::vector<ColmapModel::Point> points = std::exchange(model_.points, {});
  const ColmapLinks links = LinkColmapModel(model_, num_threads);
  model_.points = std::move(points);
  CheckIds();

  TrackedKeypoints tracked(kept_);
  file_keypoints_.reserve(first_elements_.back());
  for (size_t batch = 0; batch + 1 < first_points_.size(); ++batch) {
    const Span<ColmapModel::Point> own(model_.points.data() + first_points_[batch],
                                       first_points_[batch + 1] - first_points_[batch]);
    std::vector<std::vector<Request>> requests(ranks_.size());
    for (const ColmapModel::Point& point : own) {
      for (const ColmapModel::TrackElement& element : point.track) {
        const int image = ImageOfElement(model_, links, point.id, element);
        requests[image % ranks_.size()].push_back({point.id, image, element.keypoint});
      }
    }
    std::vector<std::vector<ColmapModel::Keypoint>> answers;
    for (const std::vector<Request>& part : ranks_.AllToAll(requests)) {
      std::vector<ColmapModel::Keypoint>& found = answers.emplace_back();
      for (const auto& [point_id, image, keypoint] : part)
        found.push_back(tracked.Add(point_id, image, keypoint));
    }
    answers = ranks_.AllToAll(answers);
    std::vector<size_t> num_used(ranks_.size());
    for (ColmapModel::Point& point : own) {
      for (ColmapModel::TrackElement& element : point.track) {
        const int image = links.image_by_id.at(element.image_id);
        const int keeper = image % ranks_.size();
        std::vector<ColmapModel::Keypoint>& keypoints = model_.images[image].keypoints;
        file_keypoints_.push_back(
            std::exchange(element.keypoint, static_cast<uint32_t>(keypoints.size())));
        keypoints.push_back(answers[keeper][num_used[keeper]++]);
      }
    }
  }
  tracked.RequireComplete(/*ids=*/nullptr, num_threads);
  ranks_.Barrier();
}

std::vector<char> ColmapShare::GiveKeypoints(int64_t batch) const {
  std::vector<ColmapModel::Image> records;
  const int64_t end = std::min((batch + 1) * kImagesPerBatch, SizeOf(kept_.images));
  for (int64_t i = batch * kImagesPerBatch; i < end; ++i) {
    if (i % ranks_.size() == ranks_.rank())
      records.push_back(KeypointRecord(i, kept_.images[i].keypoints));
  }
  return EncodeColmapRecords<ColmapModel::Image>(records);
}

std::vector<char> ColmapShare::GivePoints(int64_t batch) const {
  std::vector<ColmapModel::Point> points(model_.points.begin() + first_points_[batch],
                                         model_.points.begin() + first_points_[batch + 1]);
  int64_t next = first_elements_[batch];
  for (ColmapModel::Point& point : points) {
    for (ColmapModel::TrackElement& element : point.track)
      element.keypoint = file_keypoints_[next++];
  }
  return EncodeColmapRecords<ColmapModel::Point>(points);
}

bool ColmapShare::Give(int64_t batch, std::vector<ColmapModel::Image>* images) {
  const int64_t first = batch * kImagesPerBatch;
  if (first >= SizeOf(model_.images)) return false;
  images->assign(model_.images.begin() + first,
                 model_.images.begin() + std::min(first + kImagesPerBatch, SizeOf(model_.images)));
  Messages messages;
  Perform({Task::kGiveKeypoints, batch}, &messages);
  for (const std::vector<char>& message : messages) {
    for (ColmapModel::Image& record : DecodeColmapRecords<ColmapModel::Image>(message)) {
      (*images)[record.id - first].keypoints = std::move(record.keypoints);
    }
  }
  return true;
}

bool ColmapShare::Give(int64_t batch, std::vector<ColmapModel::Point>* points) {
  if (batch + 1 >= SizeOf(first_points_)) return false;
  Messages messages;
  Perform({Task::kGivePoints, batch}, &messages);
  points->clear();
  for (const std::vector<char>& message : messages) {
    AppendRecords(DecodeColmapRecords<ColmapModel::Point>(message), points);
  }
  return true;
}

void ColmapShare::Write(const std::string& folder, int num_threads) {
  Follow([&] { WriteColmapModel(model_, folder, num_threads, this); });
}

Geometry ColmapShare::GatherGeometry() {
  Geometry geometry;
  Follow([&] {
    geometry.poses = GeometryOf(model_).poses;
    ForEachColmapBatch(model_.points, this, [&](const std::vector<ColmapModel::Point>& batch) {
      for (const ColmapModel::Point& point : batch) {
        geometry.points.push_back(point.position);
        geometry.colours.push_back(point.colour);
      }
    });
  });
  return geometry;
}

}  // namespace occator::internal
