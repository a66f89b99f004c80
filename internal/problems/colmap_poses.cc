#include "internal/problems/colmap_poses.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <utility>

#include "internal/base/error.h"
#include "internal/base/integers.h"
#include "internal/io/flatten.h"
#include "occator/residuals/rotation.h"

namespace occator::internal {
namespace {

// Cameras that are closer than this stand in one place.
constexpr double kShortestBaseline = 1e-9;

// A rigid motion, which takes X to R X + t.
struct Rigid {
  using Position = ColmapPoses::Position;

  static Rigid FromFile(const ColmapModel::Pose& p) {
    return Rigid{{p[0], p[1], p[2], p[3]}, {p[4], p[5], p[6]}}.Normalized();
  }
  static Rigid FromBlock(const ColmapPoses::Pose& p) {
    return {{p[6], p[3], p[4], p[5]}, {p[0], p[1], p[2]}};
  }
  ColmapModel::Pose ToFile() const { return {q[0], q[1], q[2], q[3], t[0], t[1], t[2]}; }
  ColmapPoses::Pose ToBlock() const { return {t[0], t[1], t[2], q[1], q[2], q[3], q[0]}; }

  Rigid Normalized() const {
    const double norm = std::sqrt(q[0] * q[0] + DotProduct(&q[1], &q[1]));
    return {{q[0] / norm, q[1] / norm, q[2] / norm, q[3] / norm}, t};
  }
  Position operator*(Position position) const {
    UnitQuaternionRotatePoint(q.data(), position.data(), position.data());
    return {position[0] + t[0], position[1] + t[1], position[2] + t[2]};
  }
  Rigid operator*(const Rigid& first) const {
    Rigid product = {{}, *this * first.t};
    QuaternionProduct(q.data(), first.q.data(), product.q.data());
    return product;
  }
  // The position that it takes to 0.
  Position Centre() const {
    return Rigid{{-q[0], q[1], q[2], q[3]}, {}} * Position{-t[0], -t[1], -t[2]};
  }
  // The same motion, for positions that are measured from `origin`.
  Rigid From(const Position& origin) const { return {q, *this * origin}; }
  double shift() const { return std::hypot(t[0], t[1], t[2]); }

  // w, x, y, z.
  std::array<double, 4> q;
  Position t;
};

}  // namespace

ColmapPoses::ColmapPoses(const ColmapModel& model, const ColmapLinks& links) {
  for (const ColmapModel::Frame& frame : model.frames) {
    frames_.push_back(Rigid::FromFile(frame.rig_from_world).ToBlock());
  }
  std::map<std::pair<int, int>, int> mounts;
  for (int i = 0; i < SizeOf(model.images); ++i) {
    const ColmapLinks::Image& link = links.images[i];
    Blocks& blocks = images_.emplace_back(Blocks{link.frame, -1});
    rig_of_image_.push_back(link.rig);
    if (link.frame < 0) {
      blocks.frame = i;
      frames_.push_back(Rigid::FromFile(model.images[i].camera_from_world).ToBlock());
    } else if (link.sensor > 0) {
      const auto [entry, is_new] = mounts.try_emplace({link.rig, link.sensor}, SizeOf(mounts_));
      blocks.mount = entry->second;
      if (!is_new) continue;
      mount_places_.push_back({link.rig, link.sensor});
      mounts_.push_back(
          Rigid::FromFile(model.rigs[link.rig].sensors[link.sensor].sensor_from_rig).ToBlock());
    }
  }
  if (!model.frames.empty()) RequireImagesAgreeWithFrames(model);
  MoveOriginToCameras();
}

// Older versions of COLMAP go by the images' poses, and newer ones by the frames'.
void ColmapPoses::RequireImagesAgreeWithFrames(const ColmapModel& model) const {
  // Text with six digits passes.
  constexpr double kTolerance = 1e-4;
  for (int i = 0; i < SizeOf(images_); ++i) {
    const Rigid own = Rigid::FromFile(model.images[i].camera_from_world);
    const Rigid framed = Rigid::FromBlock(CameraFromWorld(i));
    const double cosine = own.q[0] * framed.q[0] + DotProduct(&own.q[1], &framed.q[1]);
    const double gap =
        std::hypot(own.t[0] - framed.t[0], own.t[1] - framed.t[1], own.t[2] - framed.t[2]);
    const double scale = own.shift() + Rigid::FromBlock(frames_[images_[i].frame]).shift();
    Require(1 - std::abs(cosine) <= kTolerance * kTolerance && gap <= kTolerance * scale + 1e-9,
            model.PathOf("images"), ": the pose of image ", model.images[i].id,
            " is not that of its frame and rig; if a program that knows no rigs wrote the images, "
            "remove the files of rigs and frames");
  }
}

void ColmapPoses::MoveOriginToCameras() {
  std::vector<Position> centres;
  for (const Pose& frame : frames_) {
    const Position centre = Rigid::FromBlock(frame).Centre();
    if (std::isfinite(centre[0] + centre[1] + centre[2])) centres.push_back(centre);
  }
  for (int axis = 0; axis < 3 && !centres.empty(); ++axis) {
    const auto median = centres.begin() + SizeOf(centres) / 2;
    std::nth_element(centres.begin(), median, centres.end(),
                     [axis](const Position& a, const Position& b) { return a[axis] < b[axis]; });
    origin_[axis] = (*median)[axis];
  }
  for (Pose& frame : frames_) frame = Rigid::FromBlock(frame).From(origin_).ToBlock();
}

ColmapPoses::Pose ColmapPoses::CameraFromWorld(int image) const {
  const auto [frame, mount] = images_[image];
  if (mount < 0) return frames_[frame];
  return (Rigid::FromBlock(mounts_[mount]) * Rigid::FromBlock(frames_[frame])).ToBlock();
}

ColmapPoses::Position ColmapPoses::InCamera(int image, const Position& position) const {
  return Rigid::FromBlock(CameraFromWorld(image)) * position;
}

int64_t ColmapPoses::ChooseGauge(const std::vector<bool>& observing, bool refine_rigs) {
  // Without an image from its first camera, nothing ties a rig's coordinates to its other cameras.
  std::set<int> anchored_rigs;
  for (int i = 0; i < SizeOf(images_); ++i) {
    if (observing[i] && images_[i].mount < 0) anchored_rigs.insert(rig_of_image_[i]);
  }
  frame_roles_.assign(frames_.size(), Role::kUnused);
  mount_roles_.assign(mounts_.size(), Role::kUnused);
  std::vector<int> candidates;
  // Two cameras that keep their distance give the scale.
  bool has_scale = false;
  std::vector<int> rigid_image(frames_.size(), -1);
  for (int i = 0; i < SizeOf(images_); ++i) {
    if (!observing[i]) continue;
    const auto [frame, mount] = images_[i];
    frame_roles_[frame] = Role::kFree;
    if (mount >= 0) {
      const bool free = refine_rigs && anchored_rigs.count(rig_of_image_[i]) > 0;
      mount_roles_[mount] = free ? Role::kFree : Role::kHeld;
      if (free) continue;
    }
    const int other = std::exchange(rigid_image[frame], i);
    if (other < 0) {
      candidates.push_back(frame);
    } else {
      has_scale |= Rigid::FromBlock(CameraFromWorld(i))
                       .From(Rigid::FromBlock(CameraFromWorld(other)).Centre())
                       .shift() > kShortestBaseline;
    }
  }
  HoldFrames(candidates, !has_scale);
  const auto is_used = [](Role role) { return role != Role::kUnused; };
  return std::count_if(frame_roles_.begin(), frame_roles_.end(), is_used) +
         std::count_if(mount_roles_.begin(), mount_roles_.end(), is_used);
}

// The first frame is held. Of the next one that stands elsewhere, so is the coordinate of the
// translation that a change of scale would move most.
void ColmapPoses::HoldFrames(const std::vector<int>& candidates, bool hold_scale) {
  if (candidates.empty()) return;
  frame_roles_[candidates.front()] = Role::kHeld;
  const Position centre = Rigid::FromBlock(frames_[candidates.front()]).Centre();
  for (size_t i = 1; i < candidates.size() && hold_scale && scale_frame_ < 0; ++i) {
    const Position baseline = Rigid::FromBlock(frames_[candidates[i]]) * centre;
    const auto longest = std::max_element(baseline.begin(), baseline.end(), [](double a, double b) {
      return std::abs(a) < std::abs(b);
    });
    if (std::abs(*longest) <= kShortestBaseline) continue;
    scale_frame_ = candidates[i];
    scale_axis_ = static_cast<int>(longest - baseline.begin());
  }
}

ColmapPoses::Arrays ColmapPoses::AddTo(Problem* problem) {
  const auto add = [&](std::vector<Pose>* poses, const std::vector<Role>& roles) {
    const ParameterArrayId array = problem->AddParameters(Flatten(poses), Se3Manifold());
    std::vector<int64_t> held;
    for (int64_t i = 0; i < SizeOf(roles); ++i) {
      if (roles[i] == Role::kHeld) held.push_back(i);
    }
    problem->SetConstant(array, held);
    return array;
  };
  Arrays arrays;
  arrays.frames = add(&frames_, frame_roles_);
  if (!mounts_.empty()) arrays.mounts = add(&mounts_, mount_roles_);
  if (scale_frame_ >= 0) problem->HoldCoordinates(arrays.frames, {scale_axis_}, {scale_frame_});
  return arrays;
}

std::vector<Span<double>> ColmapPoses::parameters() {
  return {Flatten(&frames_), Flatten(&mounts_)};
}

ColmapPoses::Gauge ColmapPoses::Unanchor() {
  const Position old_origin = {-origin_[0], -origin_[1], -origin_[2]};
  for (Pose& frame : frames_) frame = Rigid::FromBlock(frame).From(old_origin).ToBlock();
  origin_ = {};
  const bool holds_scale = std::exchange(scale_frame_, -1) >= 0;
  const auto held = std::find(frame_roles_.begin(), frame_roles_.end(), Role::kHeld);
  if (held == frame_roles_.end()) return {-1, false};
  *held = Role::kFree;
  return {static_cast<int>(held - frame_roles_.begin()), holds_scale};
}

ColmapPoses::Position ColmapPoses::CentreOfImage(int image) const {
  return Rigid::FromBlock(CameraFromWorld(image)).Centre();
}

ColmapPoses::Position ColmapPoses::CentreOfFrame(int frame) const {
  return Rigid::FromBlock(frames_[frame]).Centre();
}

std::vector<int64_t> ColmapPoses::MountIds(const ColmapModel& model) const {
  std::vector<int64_t> ids;
  for (const auto& [rig, sensor] : mount_places_) ids.push_back(model.rigs[rig].sensors[sensor].id);
  return ids;
}

void ColmapPoses::Store(ColmapModel* model) const {
  const Position old_origin = {-origin_[0], -origin_[1], -origin_[2]};
  const auto in_file = [&](const Pose& pose) {
    return Rigid::FromBlock(pose).Normalized().From(old_origin).ToFile();
  };
  for (int i = 0; i < SizeOf(model->frames); ++i) {
    if (frame_roles_[i] == Role::kFree) model->frames[i].rig_from_world = in_file(frames_[i]);
  }
  for (int i = 0; i < SizeOf(mounts_); ++i) {
    if (mount_roles_[i] != Role::kFree) continue;
    model->rigs[mount_places_[i].rig].sensors[mount_places_[i].sensor].sensor_from_rig =
        Rigid::FromBlock(mounts_[i]).Normalized().ToFile();
  }
  for (int i = 0; i < SizeOf(images_); ++i) {
    const auto [frame, mount] = images_[i];
    if (frame_roles_[frame] == Role::kFree || (mount >= 0 && mount_roles_[mount] == Role::kFree)) {
      model->images[i].camera_from_world = in_file(CameraFromWorld(i));
    }
  }
}

}  // namespace occator::internal
