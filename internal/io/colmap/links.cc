#include "internal/io/colmap/links.h"

#include <algorithm>
#include <map>
#include <string>
#include <string_view>
#include <utility>

#include "internal/base/error.h"
#include "internal/base/integers.h"
#include "internal/base/parallel.h"

namespace occator::internal {
namespace {

using IndexById = std::unordered_map<int64_t, int>;

template <typename... Parts>
[[noreturn]] void RejectFile(const ColmapModel& model, std::string_view stem,
                             const Parts&... parts) {
  Fail(StatusCode::kInvalidInput, model.PathOf(stem), ": ", parts...);
}

template <typename Record>
IndexById IndexRecords(const ColmapModel& model, std::string_view stem,
                       const std::vector<Record>& records) {
  IndexById index;
  for (int i = 0; i < SizeOf(records); ++i) {
    if (!index.emplace(records[i].id, i).second) {
      RejectFile(model, stem, "the id ", records[i].id, " is defined twice");
    }
  }
  return index;
}

// −1 if there is none.
int IndexOfId(const IndexById& index, int64_t id) {
  const auto found = index.find(id);
  return found == index.end() ? -1 : found->second;
}

void LinkFrames(const ColmapModel& model, ColmapLinks* links) {
  constexpr auto kCamera = ColmapModel::SensorType::kCamera;
  const IndexById rigs = IndexRecords(model, "rigs", model.rigs);
  IndexRecords(model, "frames", model.frames);
  std::map<std::pair<int, uint32_t>, int> sensor_by_rig_and_camera;
  for (int rig = 0; rig < SizeOf(model.rigs); ++rig) {
    const std::vector<ColmapModel::Sensor>& sensors = model.rigs[rig].sensors;
    for (int i = 0; i < SizeOf(sensors); ++i) {
      if (sensors[i].type == kCamera &&
          !sensor_by_rig_and_camera.emplace(std::pair(rig, sensors[i].id), i).second) {
        RejectFile(model, "rigs", "rig ", model.rigs[rig].id, " lists camera ", sensors[i].id,
                   " twice");
      }
    }
  }
  for (int i = 0; i < SizeOf(model.frames); ++i) {
    const ColmapModel::Frame& frame = model.frames[i];
    const auto reject = [&](const auto&... parts) {
      RejectFile(model, "frames", "frame ", frame.id, parts...);
    };
    const int rig = IndexOfId(rigs, frame.rig_id);
    if (rig < 0) reject(" belongs to rig ", frame.rig_id, ", which the model does not have");
    for (const auto& [type, camera_id, image_id] : frame.measurements) {
      const int image = IndexOfId(links->image_by_id, static_cast<int64_t>(image_id));
      if (type != kCamera || image < 0) continue;
      ColmapLinks::Image& link = links->images[image];
      if (link.frame >= 0) reject(" has image ", image_id, ", which is in a frame already");
      if (model.images[image].camera_id != camera_id) {
        reject(" has image ", image_id, " from camera ", camera_id, ", but the image's camera is ",
               model.images[image].camera_id);
      }
      const auto sensor = sensor_by_rig_and_camera.find({rig, camera_id});
      if (sensor == sensor_by_rig_and_camera.end() ||
          (sensor->second > 0 && model.rigs[rig].sensors[sensor->second].has_pose == 0)) {
        reject(" has an image from camera ", camera_id, ", which has no pose in rig ",
               frame.rig_id);
      }
      link = {link.camera, i, rig, sensor->second};
    }
  }
  for (int i = 0; i < SizeOf(model.images); ++i) {
    if (links->images[i].frame < 0) {
      RejectFile(model, "frames", "no frame has image ", model.images[i].id);
    }
  }
}

template <typename... Parts>
[[noreturn]] void RejectTrack(const ColmapModel& model, int64_t point_id,
                              const ColmapModel::TrackElement& element, const Parts&... parts) {
  RejectFile(model, "points3D", "the track of point ", point_id, " has keypoint ", element.keypoint,
             " of image ", element.image_id, parts...);
}

void CheckTracks(const ColmapModel& model, const ColmapLinks& links, int num_threads) {
  std::vector<int64_t> ids;
  ids.reserve(model.points.size());
  for (const ColmapModel::Point& point : model.points) ids.push_back(point.id);
  CheckPointIds(model, &ids);
  TrackedKeypoints tracked(model);
  ParallelFor(num_threads, SizeOf(model.points), 4096, [&](int64_t i) {
    const ColmapModel::Point& point = model.points[i];
    for (const ColmapModel::TrackElement& element : point.track) {
      tracked.Add(point.id, ImageOfElement(model, links, point.id, element), element.keypoint);
    }
  });
  tracked.RequireComplete(&ids, num_threads);
}

}  // namespace

void CheckPointIds(const ColmapModel& model, std::vector<int64_t>* ids) {
  std::sort(ids->begin(), ids->end());
  if (!ids->empty() && ids->front() < 0)
    RejectFile(model, "points3D", "the id ", ids->front(), " is negative");
  if (const auto twice = std::adjacent_find(ids->begin(), ids->end()); twice != ids->end()) {
    RejectFile(model, "points3D", "the id ", *twice, " is defined twice");
  }
}

int ImageOfElement(const ColmapModel& model, const ColmapLinks& links, int64_t point_id,
                   const ColmapModel::TrackElement& element) {
  const int image = IndexOfId(links.image_by_id, element.image_id);
  if (image < 0) RejectTrack(model, point_id, element, ", but the model has no such image");
  return image;
}

TrackedKeypoints::TrackedKeypoints(const ColmapModel& model) : model_(model) {
  in_track_.reserve(model.images.size());
  for (const ColmapModel::Image& image : model.images)
    in_track_.emplace_back(image.keypoints.size());
}

const ColmapModel::Keypoint& TrackedKeypoints::Add(int64_t point_id, int image, uint32_t keypoint) {
  const auto reject = [&](const auto&... parts) {
    RejectTrack(model_, point_id, {model_.images[image].id, keypoint}, parts...);
  };
  const std::vector<ColmapModel::Keypoint>& keypoints = model_.images[image].keypoints;
  if (keypoint >= keypoints.size())
    reject(", but the image has ", keypoints.size(), ", counted from 0");
  if (keypoints[keypoint].point_id != point_id)
    reject(", whose point id is ", keypoints[keypoint].point_id);
  // Only the point that a keypoint names marks it, so no two threads share a mark.
  if (std::exchange(in_track_[image][keypoint], 1) != 0) reject(" twice");
  return keypoints[keypoint];
}

void TrackedKeypoints::RequireComplete(const std::vector<int64_t>* ids, int num_threads) const {
  ParallelFor(num_threads, SizeOf(model_.images), 16, [&](int64_t i) {
    const ColmapModel::Image& image = model_.images[i];
    for (int64_t k = 0; k < SizeOf(image.keypoints); ++k) {
      const int64_t id = image.keypoints[k].point_id;
      if (id == ColmapModel::kNoPoint || in_track_[i][k] != 0) continue;
      const char* fault = ", but is in no track";
      if (ids != nullptr) {
        fault = std::binary_search(ids->begin(), ids->end(), id)
                    ? ", whose track does not have it"
                    : ", which the model does not have";
      }
      RejectFile(model_, "images", "keypoint ", k, " of image ", image.id, " has point ", id,
                 fault);
    }
  });
}

ColmapLinks LinkColmapModel(const ColmapModel& model, int num_threads) {
  ColmapLinks links;
  const IndexById cameras = IndexRecords(model, "cameras", model.cameras);
  links.image_by_id = IndexRecords(model, "images", model.images);
  for (const ColmapModel::Image& image : model.images) {
    links.images.push_back({IndexOfId(cameras, image.camera_id)});
    if (links.images.back().camera < 0) {
      RejectFile(model, "images", "image ", image.id, " has camera ", image.camera_id,
                 ", which the model does not have");
    }
  }
  if (!model.rigs.empty() || !model.frames.empty()) LinkFrames(model, &links);
  CheckTracks(model, links, ResolveNumThreads(num_threads));
  return links;
}

}  // namespace occator::internal
