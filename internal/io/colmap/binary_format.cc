#include <algorithm>
#include <cmath>
#include <cstring>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "internal/base/error.h"
#include "internal/base/integers.h"
#include "internal/io/bulk_vector.h"
#include "internal/io/colmap/fields.h"
#include "internal/io/colmap/formats.h"
#include "internal/io/file.h"
#include "internal/io/text_reader.h"

namespace occator::internal {
namespace {

// Numbers, keypoints and tracks are copied as they lie in the file.
static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__);
static_assert(sizeof(ColmapModel::Keypoint) == 24 && sizeof(ColmapModel::TrackElement) == 8);

class BinaryInput : public ColmapInput<BinaryInput> {
 public:
  BinaryInput(std::string path, int num_threads) : file_(std::move(path)) {
    bytes_.resize(file_.KnownBytesLeft());
    file_.Read(bytes_.data(), SizeOf(bytes_), num_threads);
  }

  template <typename Record>
  void ReadAll(std::vector<Record>* records) {
    // No record is shorter, apart from a rig with no sensor.
    constexpr int kMinBytes = 8;
    const int64_t count = Count<uint64_t>(kMinBytes, "the number of records");
    records->reserve(std::min<int64_t>(count, bytes_left() / sizeof(Record)));
    for (int64_t i = 0; i < count; ++i) VisitFields(*this, records->emplace_back());
    last_field_ = position_;
    if (bytes_left() > 0) Reject("more data than the header's ", count, " records");
  }

  template <typename T>
  void Field(T& value, const char* what) {
    Take(&value, sizeof(T), what);
    if constexpr (std::is_same_v<T, double>) {
      if (!std::isfinite(value)) Reject(what, " is not finite");
    } else if constexpr (std::is_enum_v<T>) {
      if (value != T::kCamera && value != T::kImu)
        Reject("unknown sensor type ", static_cast<int>(value));
    }
  }
  void CameraModel(int32_t& model) {
    Field(model, "a camera model");
    if (model < 0 || model >= SizeOf(kColmapCameraModels)) {
      Reject("unknown camera model number ", model);
    }
  }
  void Error(double& value) { Take(&value, sizeof(value), "the point's error"); }
  void Name(std::string& name) {
    const auto begin = bytes_.begin() + position_;
    name.assign(begin, std::find(begin, bytes_.end(), '\0'));
    position_ += SizeOf(name);
    char terminator = 0;
    Field(terminator, "the image's name");
  }
  template <typename Element>
  void Length(std::vector<Element>& list, const char* what) {
    list.resize(Count<uint32_t>(/*min_bytes=*/8, what));
  }
  void Tail(std::vector<ColmapModel::Keypoint>& keypoints) {
    TakeList(&keypoints, "the number of keypoints");
    for (const ColmapModel::Keypoint& keypoint : keypoints) {
      if (!std::isfinite(keypoint.x) || !std::isfinite(keypoint.y)) {
        Reject("keypoint ", &keypoint - keypoints.data(), " of the image is not finite");
      }
    }
  }
  void Tail(std::vector<ColmapModel::TrackElement>& track) {
    TakeList(&track, "the length of the track");
  }

  template <typename... Parts>
  [[noreturn]] void Reject(const Parts&... parts) const {
    Fail(StatusCode::kInvalidInput, file_.path(), ": byte ", last_field_, ": ", parts...);
  }

 private:
  int64_t bytes_left() const { return SizeOf(bytes_) - position_; }

  void Take(void* destination, int64_t size, const char* what) {
    last_field_ = position_;
    if (size > bytes_left()) Reject("the file ends in ", what);
    if (size > 0) std::memcpy(destination, bytes_.data() + position_, size);
    position_ += size;
  }

  // The length of a list that the rest of the file can hold.
  template <typename T>
  int64_t Count(int min_bytes, const char* what) {
    T count = 0;
    Field(count, what);
    if (count > static_cast<uint64_t>(bytes_left() / min_bytes)) {
      Reject(what, " is ", count, ", but the file ends after ", bytes_left(), " more bytes");
    }
    if (count > static_cast<uint64_t>(kMaxCount))
      Reject(what, " is ", count, ", and the limit is ", kMaxCount);
    return static_cast<int64_t>(count);
  }

  template <typename Element>
  void TakeList(std::vector<Element>* list, const char* what) {
    list->resize(Count<uint64_t>(sizeof(Element), what));
    Take(list->data(), SizeOf(*list) * int64_t{sizeof(Element)}, what);
  }

  InputFile file_;
  BulkVector<char> bytes_;
  int64_t position_ = 0;
  int64_t last_field_ = 0;
};

class BinaryOutput : public ColmapOutput<BinaryOutput> {
 public:
  template <typename Record>
  void WriteAll(const std::vector<Record>& records, const std::string& path) {
    constexpr size_t kFlushBytes = 1 << 20;
    OutputFile file(path);
    Field(uint64_t{records.size()}, "");
    for (const Record& record : records) {
      VisitFields(*this, record);
      if (bytes_.size() < kFlushBytes) continue;
      file.Write(bytes_);
      bytes_.clear();
    }
    file.Write(bytes_);
    file.Commit();
  }

  template <typename T>
  void Field(const T& value, const char* /*what*/) {
    Append(&value, sizeof(T));
  }
  void CameraModel(int32_t model) { Field(model, ""); }
  void Error(double value) { Field(value, ""); }
  void Name(const std::string& name) { Append(name.c_str(), name.size() + 1); }
  template <typename Element>
  void Tail(const std::vector<Element>& list) {
    Field(uint64_t{list.size()}, "");
    Append(list.data(), list.size() * sizeof(Element));
  }

 private:
  void Append(const void* data, size_t size) {
    bytes_.append(static_cast<const char*>(data), size);
  }

  std::string bytes_;
};

}  // namespace

void ReadColmapBinary(int num_threads, ColmapModel* model) {
  ForEachColmapFile(*model, [&](const char* stem, auto& records) {
    BinaryInput(model->PathOf(stem), num_threads).ReadAll(&records);
  });
}

void WriteColmapBinary(const ColmapModel& model, OutputFolder* folder) {
  ForEachColmapFile(model, [&](const char* stem, const auto& records) {
    folder->Add(ColmapFileName(stem, ColmapFormat::kBinary),
                [&](const std::string& path) { BinaryOutput().WriteAll(records, path); });
  });
}

}  // namespace occator::internal
