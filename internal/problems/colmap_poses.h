#ifndef OCCATOR_INTERNAL_PROBLEMS_COLMAP_POSES_H_
#define OCCATOR_INTERNAL_PROBLEMS_COLMAP_POSES_H_

#include <array>
#include <cstdint>
#include <vector>

#include "internal/io/colmap/links.h"
#include "internal/io/colmap/model.h"
#include "occator/least_squares.h"

namespace occator::internal {

// The poses of a COLMAP model as parameter blocks: one for each frame, and one for each camera that
// is mounted on a rig. In a model with no frames, each image is one.
//
// Their origin is among the cameras. A pose turns about the origin, so far from it, as in map
// coordinates, a small turn would need a long translation that no linear step follows.
class ColmapPoses {
 public:
  // x, y, z, qx, qy, qz, qw.
  using Pose = std::array<double, 7>;
  using Position = std::array<double, 3>;

  // An image's blocks. `mount` is −1 if its camera defines the frame's coordinates.
  struct Blocks {
    int frame;
    int mount;
  };
  struct Arrays {
    ParameterArrayId frames;
    ParameterArrayId mounts;
  };

  // Fails if an image's pose disagrees with its frame's.
  ColmapPoses(const ColmapModel& model, const ColmapLinks& links);

  const Position& origin() const { return origin_; }
  const Blocks& BlocksOf(int image) const { return images_[image]; }
  // A position, measured from origin(), in the coordinates of the image's camera.
  Position InCamera(int image, const Position& position) const;

  // Chooses what to hold, as COLMAP does. `observing` tells which images have a residual. Returns
  // the number of blocks that those read.
  int64_t ChooseGauge(const std::vector<bool>& observing, bool refine_rigs);
  Arrays AddTo(Problem* problem);
  std::vector<Span<double>> parameters();
  // Writes the poses that may have moved.
  void Store(ColmapModel* model) const;

  // For covariances. The first measures from the file's origin again, and holds no gauge any more.
  struct Gauge {
    // −1 if no frame is held.
    int frame;
    bool holds_scale;
  };
  Gauge Unanchor();
  Position CentreOfImage(int image) const;
  Position CentreOfFrame(int frame) const;
  // The id of each mount's sensor.
  std::vector<int64_t> MountIds(const ColmapModel& model) const;

 private:
  enum class Role { kUnused, kHeld, kFree };
  struct Mount {
    int rig;
    int sensor;
  };

  Pose CameraFromWorld(int image) const;
  void RequireImagesAgreeWithFrames(const ColmapModel& model) const;
  void MoveOriginToCameras();
  void HoldFrames(const std::vector<int>& candidates, bool hold_scale);

  std::vector<Blocks> images_;
  // −1 for each in a model with no frames.
  std::vector<int> rig_of_image_;
  std::vector<Pose> frames_;
  std::vector<Pose> mounts_;
  std::vector<Mount> mount_places_;
  Position origin_ = {};

  std::vector<Role> frame_roles_;
  std::vector<Role> mount_roles_;
  // One coordinate of this frame's translation fixes the scale, unless it is −1.
  int scale_frame_ = -1;
  int scale_axis_ = 0;
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_PROBLEMS_COLMAP_POSES_H_
