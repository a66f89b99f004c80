// A sparse model of COLMAP's, with all that its files hold, in their order. See docs/colmap.md.

#ifndef OCCATOR_INTERNAL_IO_COLMAP_MODEL_H_
#define OCCATOR_INTERNAL_IO_COLMAP_MODEL_H_

#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace occator::internal {

struct ColmapCameraModel {
  std::string_view name;
  int num_parameters;
};

// By the numbers that binary files give them.
inline constexpr std::array<ColmapCameraModel, 18> kColmapCameraModels = {{
    {"SIMPLE_PINHOLE", 3},
    {"PINHOLE", 4},
    {"SIMPLE_RADIAL", 4},
    {"RADIAL", 5},
    {"OPENCV", 8},
    {"OPENCV_FISHEYE", 8},
    {"FULL_OPENCV", 12},
    {"FOV", 5},
    {"SIMPLE_RADIAL_FISHEYE", 4},
    {"RADIAL_FISHEYE", 5},
    {"THIN_PRISM_FISHEYE", 12},
    {"RAD_TAN_THIN_PRISM_FISHEYE", 16},
    {"SIMPLE_DIVISION", 4},
    {"DIVISION", 5},
    {"SIMPLE_FISHEYE", 3},
    {"FISHEYE", 4},
    {"EUCM", 6},
    {"EQUIRECTANGULAR", 2},
}};

enum class ColmapFormat { kBinary, kText };

struct ColmapModel {
  // qw, qx, qy, qz, tx, ty, tz. The quaternion is not zero, but may be off unit length.
  using Pose = std::array<double, 7>;

  struct Camera {
    uint32_t id = 0;
    // An index into kColmapCameraModels.
    int32_t model = 0;
    uint64_t width = 0;
    uint64_t height = 0;
    std::vector<double> parameters;
  };

  static constexpr int64_t kNoPoint = -1;
  struct Keypoint {
    double x;
    double y;
    int64_t point_id;
  };
  struct Image {
    uint32_t id = 0;
    Pose camera_from_world = {};
    uint32_t camera_id = 0;
    std::string name;
    std::vector<Keypoint> keypoints;
  };

  struct TrackElement {
    uint32_t image_id;
    // An index into that image's keypoints.
    uint32_t keypoint;
  };
  struct Point {
    int64_t id = 0;
    std::array<double, 3> position = {};
    std::array<uint8_t, 3> colour = {};
    // The mean reprojection error, in pixels.
    double error = 0;
    std::vector<TrackElement> track;
  };

  enum class SensorType : int32_t { kCamera, kImu };
  struct Sensor {
    SensorType type = SensorType::kCamera;
    // A camera's is that of its Camera.
    uint32_t id = 0;
    // The first sensor of a rig defines the rig's coordinates, and has neither of these.
    uint8_t has_pose = 0;
    Pose sensor_from_rig = {};
  };
  struct Rig {
    uint32_t id = 0;
    std::vector<Sensor> sensors;
  };

  struct Measurement {
    SensorType sensor_type = SensorType::kCamera;
    uint32_t sensor_id = 0;
    // A camera's is that of its Image.
    uint64_t id = 0;
  };
  // What the sensors of a rig took at one time.
  struct Frame {
    uint32_t id = 0;
    uint32_t rig_id = 0;
    Pose rig_from_world = {};
    std::vector<Measurement> measurements;
  };

  // The path of the file with that stem, such as "images", for messages.
  std::string PathOf(std::string_view stem) const;

  std::string folder;
  ColmapFormat format = ColmapFormat::kBinary;
  std::vector<Camera> cameras;
  std::vector<Image> images;
  std::vector<Point> points;
  // COLMAP writes these two files from version 3.12 on.
  bool has_rig_files = false;
  std::vector<Rig> rigs;
  std::vector<Frame> frames;
  // Those at the top of each text file, by its stem.
  std::map<std::string, std::vector<std::string>, std::less<>> comments;
};

// Such as "images.bin".
inline std::string ColmapFileName(std::string_view stem, ColmapFormat format) {
  return std::string(stem) + (format == ColmapFormat::kBinary ? ".bin" : ".txt");
}

inline std::string ColmapModel::PathOf(std::string_view stem) const {
  return folder + (folder.empty() || folder.back() == '/' ? "" : "/") +
         ColmapFileName(stem, format);
}

// Calls visit(stem, records) for each file of the model.
template <typename Model, typename Visit>
void ForEachColmapFile(Model& model, const Visit& visit) {
  visit("cameras", model.cameras);
  visit("images", model.images);
  visit("points3D", model.points);
  if (!model.has_rig_files) return;
  visit("rigs", model.rigs);
  visit("frames", model.frames);
}

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_IO_COLMAP_MODEL_H_
