// The fields of each record of a COLMAP model, in the order that its text and binary files share.
//
// An archive reads or writes one format, so a record is const for one that writes. It has:
//
//   Field(value, what)     a number, or a sensor's type; `what` names it in messages
//   CameraModel(model)     a valid index into kColmapCameraModels
//   Pose(pose)
//   Error(value)           a point's error, which need not be finite in a binary file
//   Name(text)
//   Resize(list, size)     sizes a list whose length the file does not give
//   Length(list, what)     the length of a list whose elements follow
//   Tail(list)             the keypoints or the track that end a record, with their length

#ifndef OCCATOR_INTERNAL_IO_COLMAP_FIELDS_H_
#define OCCATOR_INTERNAL_IO_COLMAP_FIELDS_H_

#include <cmath>
#include <cstddef>
#include <numeric>
#include <type_traits>

#include "internal/io/colmap/model.h"

namespace occator::internal {

template <typename Archive, typename Record>
void VisitFields(Archive& archive, Record& record) {
  using Type = std::remove_const_t<Record>;
  if constexpr (std::is_same_v<Type, ColmapModel::Camera>) {
    archive.Field(record.id, "a camera id");
    archive.CameraModel(record.model);
    archive.Field(record.width, "the width");
    archive.Field(record.height, "the height");
    archive.Resize(record.parameters, kColmapCameraModels[record.model].num_parameters);
    for (auto& value : record.parameters) archive.Field(value, "a parameter of the camera model");
  } else if constexpr (std::is_same_v<Type, ColmapModel::Image>) {
    archive.Field(record.id, "an image id");
    archive.Pose(record.camera_from_world);
    archive.Field(record.camera_id, "a camera id");
    archive.Name(record.name);
    archive.Tail(record.keypoints);
  } else if constexpr (std::is_same_v<Type, ColmapModel::Point>) {
    archive.Field(record.id, "a point id");
    for (auto& value : record.position) archive.Field(value, "a coordinate of the point");
    for (auto& value : record.colour) archive.Field(value, "a colour");
    archive.Error(record.error);
    archive.Tail(record.track);
  } else if constexpr (std::is_same_v<Type, ColmapModel::Rig>) {
    archive.Field(record.id, "a rig id");
    archive.Length(record.sensors, "the number of sensors");
    for (auto& sensor : record.sensors) {
      archive.Field(sensor.type, "a sensor type");
      archive.Field(sensor.id, "a sensor id");
      if (&sensor == record.sensors.data()) continue;
      archive.Field(sensor.has_pose, "whether the sensor has a pose");
      if (sensor.has_pose != 0) archive.Pose(sensor.sensor_from_rig);
    }
  } else {
    archive.Field(record.id, "a frame id");
    archive.Field(record.rig_id, "a rig id");
    archive.Pose(record.rig_from_world);
    archive.Length(record.measurements, "the number of data ids");
    for (auto& measurement : record.measurements) {
      archive.Field(measurement.sensor_type, "a sensor type");
      archive.Field(measurement.sensor_id, "a sensor id");
      archive.Field(measurement.id, "a data id");
    }
  }
}

// What the two archives that read have in common. Derived has Field and Reject.
template <typename Derived>
class ColmapInput {
 public:
  void Pose(ColmapModel::Pose& pose) {
    auto& archive = static_cast<Derived&>(*this);
    for (double& value : pose) archive.Field(value, "a coordinate of the pose");
    if (!std::isnormal(std::inner_product(pose.begin(), pose.begin() + 4, pose.begin(), 0.0))) {
      archive.Reject("the quaternion cannot be scaled to unit length");
    }
  }
  void Resize(std::vector<double>& list, size_t size) { list.resize(size); }
};

// The same for the two that write.
template <typename Derived>
class ColmapOutput {
 public:
  void Pose(const ColmapModel::Pose& pose) {
    for (const double value : pose) static_cast<Derived&>(*this).Field(value, "");
  }
  void Resize(const std::vector<double>& /*list*/, size_t /*size*/) {}
  template <typename Element>
  void Length(const std::vector<Element>& list, const char* what) {
    static_cast<Derived&>(*this).Field(static_cast<uint32_t>(list.size()), what);
  }
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_IO_COLMAP_FIELDS_H_
