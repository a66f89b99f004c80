#include <algorithm>
#include <cmath>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "internal/base/buffer.h"
#include "internal/base/error.h"
#include "internal/base/integers.h"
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
  BinaryInput(InputFile* file, int num_threads)
      : file_(file), num_threads_(num_threads), size_(file->KnownBytesLeft()) {}
  explicit BinaryInput(const std::vector<char>& bytes)
      : size_(SizeOf(bytes)), ahead_(bytes.data(), bytes.size()) {}

  template <typename Record>
  void ReadAll(std::vector<Record>* records, ColmapSink* sink) {
    // No record is shorter, apart from a rig with no sensor.
    constexpr int kMinBytes = 8;
    const int64_t count = Count<uint64_t>(kMinBytes, "the number of records");
    const int64_t batch = ColmapBatchSize<Record>(sink);
    records->reserve(
        std::min<int64_t>({count, batch, static_cast<int64_t>(bytes_left() / sizeof(Record))}));
    for (int64_t i = 1; i <= count; ++i) {
      VisitFields(*this, records->emplace_back());
      if (i % batch == 0 || i == count) PassColmapBatch(sink, records);
    }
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
    for (char letter = 0; Field(letter, "the image's name"), letter != 0;) name += letter;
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
    Fail(StatusCode::kInvalidInput, file_ != nullptr ? file_->path() : "a message", ": byte ",
         last_field_, ": ", parts...);
  }

 private:
  int64_t bytes_left() const { return size_ - position_; }

  void Take(void* destination, int64_t size, const char* what) {
    last_field_ = position_;
    if (size > bytes_left()) Reject("the file ends in ", what);
    position_ += size;
    for (char* to = static_cast<char*>(destination); size > 0;) {
      if (ahead_.empty() && !Refill()) Reject("the file ends in ", what);
      const size_t taken = ahead_.copy(to, size);
      ahead_.remove_prefix(taken);
      to += taken;
      size -= static_cast<int64_t>(taken);
    }
  }

  bool Refill() {
    constexpr int64_t kBufferBytes = 4 << 20;
    buffer_.resize(std::min(size_, kBufferBytes));
    ahead_ = {buffer_.data(),
              static_cast<size_t>(file_->Read(buffer_.data(), SizeOf(buffer_), num_threads_))};
    return !ahead_.empty();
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

  // Null if all the bytes are in memory.
  InputFile* file_ = nullptr;
  int num_threads_ = 1;
  int64_t size_;
  Buffer<char> buffer_;
  std::string_view ahead_;
  int64_t position_ = 0;
  int64_t last_field_ = 0;
};

class BinaryOutput : public ColmapOutput<BinaryOutput> {
 public:
  template <typename Record>
  void WriteAll(const std::vector<Record>& records, ColmapSource* source, const std::string& path) {
    constexpr size_t kFlushBytes = 1 << 20;
    OutputFile file(path);
    const bool is_elsewhere = source != nullptr && std::is_same_v<Record, ColmapModel::Point>;
    Field(is_elsewhere ? source->num_points() : SizeOf(records), "");
    ForEachColmapBatch(records, source, [&](const std::vector<Record>& batch) {
      for (const Record& record : batch) {
        VisitFields(*this, record);
        if (bytes_.size() < kFlushBytes) continue;
        file.Write(bytes_);
        bytes_.clear();
      }
    });
    file.Write(bytes_);
    file.Commit();
  }

  const std::string& bytes() const { return bytes_; }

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

void ReadColmapBinary(int num_threads, ColmapModel* model, ColmapSink* sink) {
  ForEachColmapFile(*model, [&](const char* stem, auto& records) {
    InputFile file(model->PathOf(stem));
    BinaryInput(&file, num_threads).ReadAll(&records, sink);
  });
}

void WriteColmapBinary(const ColmapModel& model, ColmapSource* source, OutputFolder* folder) {
  ForEachColmapFile(model, [&](const char* stem, const auto& records) {
    folder->Add(ColmapFileName(stem, ColmapFormat::kBinary),
                [&](const std::string& path) { BinaryOutput().WriteAll(records, source, path); });
  });
}

template <typename Record>
std::vector<char> EncodeColmapRecords(Span<const Record> records) {
  BinaryOutput output;
  output.Field(records.size(), "");
  for (const Record& record : records) VisitFields(output, record);
  return {output.bytes().begin(), output.bytes().end()};
}

template <typename Record>
std::vector<Record> DecodeColmapRecords(const std::vector<char>& bytes) {
  std::vector<Record> records;
  if (!bytes.empty()) BinaryInput(bytes).ReadAll(&records, nullptr);
  return records;
}

#define OCCATOR_COLMAP_CODEC(Record)                                               \
  template std::vector<char> EncodeColmapRecords(Span<const ColmapModel::Record>); \
  template std::vector<ColmapModel::Record> DecodeColmapRecords(const std::vector<char>&)

OCCATOR_COLMAP_CODEC(Camera);
OCCATOR_COLMAP_CODEC(Image);
OCCATOR_COLMAP_CODEC(Point);
OCCATOR_COLMAP_CODEC(Rig);
OCCATOR_COLMAP_CODEC(Frame);

}  // namespace occator::internal
