#include <algorithm>
#include <cmath>
#include <limits>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "internal/base/error.h"
#include "internal/base/integers.h"
#include "internal/io/colmap/fields.h"
#include "internal/io/colmap/formats.h"
#include "internal/io/records.h"
#include "internal/io/text_reader.h"
#include "internal/io/text_writer.h"

namespace occator::internal {
namespace {

using SensorType = ColmapModel::SensorType;

class TextInput : public ColmapInput<TextInput> {
 public:
  explicit TextInput(TextReader* reader) : reader_(*reader) {}

  void Field(double& value, const char* what) { value = reader_.Number(what); }
  void Field(SensorType& type, const char* what) {
    const std::string_view word = reader_.Word(what);
    type = SameWord(word, "CAMERA") ? SensorType::kCamera : SensorType::kImu;
    if (type == SensorType::kImu && !SameWord(word, "IMU"))
      Reject("unknown sensor type ", Quote(word));
  }
  template <typename T>
  void Field(T& value, const char* what) {
    const int64_t number = reader_.Integer(what);
    value = static_cast<T>(number);
    if (number < 0 || static_cast<int64_t>(value) != number) {
      Reject("expected ", what, ", but ", number, " is out of range");
    }
  }
  void CameraModel(int32_t& model) {
    const std::string_view name = reader_.Word("a camera model");
    for (model = 0; model < SizeOf(kColmapCameraModels); ++model) {
      if (SameWord(name, kColmapCameraModels[model].name)) return;
    }
    Reject("unknown camera model ", Quote(name));
  }
  void Error(double& value) { Field(value, "the point's error"); }
  void Name(std::string& name) {
    name = reader_.RestOfLine();
    if (name.find('\0') != std::string::npos) Reject("the image's name has a NUL byte");
  }
  template <typename Element>
  void Length(std::vector<Element>& list, const char* what) {
    const int length = reader_.Count(what);
    const size_t line_bytes = reader_.TextAhead().find_first_of("\r\n");
    if (static_cast<size_t>(length) > line_bytes)
      Reject(what, " is ", length, ", but the line ends sooner");
    list.resize(length);
  }
  // They have a line of their own.
  void Tail(std::vector<ColmapModel::Keypoint>& /*keypoints*/) {}
  void Tail(std::vector<ColmapModel::TrackElement>& track) {
    while (!reader_.AtEndOfLine()) {
      ColmapModel::TrackElement& element = track.emplace_back();
      Field(element.image_id, "an image id of the track");
      Field(element.keypoint, "a keypoint index of the track");
    }
  }

  template <typename... Parts>
  [[noreturn]] void Reject(const Parts&... parts) const {
    reader_.Reject(parts...);
  }

 private:
  TextReader& reader_;
};

template <typename Record>
Record ParseRecord(TextReader* reader) {
  Record record;
  TextInput input(reader);
  VisitFields(input, record);
  reader->EndLine("the last field of the record");
  return record;
}

// Calls take(records) for each batch of that many lines.
template <typename Record, typename Parse, typename Take>
void ReadAllLines(TextReader* reader, int64_t batch, const Parse& parse, const Take& take) {
  for (int64_t left = kMaxCount; reader->FindField();) {
    if (left == 0) reader->Reject("more than ", kMaxCount, " records");
    std::vector<Record> records;
    // The size of the file says little about the number of lines, so the list grows by doubling.
    records.resize(ReadRecords(
        reader, std::min(batch, left), /*min_bytes=*/std::numeric_limits<int>::max(), parse,
        [&](int64_t size) { records.resize(size); },
        [&](int64_t i, Record&& record) { records[i] = std::move(record); }));
    left -= SizeOf(records);
    take(records);
  }
}

template <typename Record>
void ReadTextRecords(TextReader* reader, std::vector<Record>* records, ColmapSink* sink) {
  ReadAllLines<Record>(reader, ColmapBatchSize<Record>(sink), ParseRecord<Record>,
                       [&](std::vector<Record>& batch) {
                         *records = std::move(batch);
                         PassColmapBatch(sink, records);
                       });
}

// Whether the line that starts this text has an image's id, pose, camera and name, and not triples
// of numbers. Going by content lets any thread start at any line, and lets blank lines pass.
bool IsImageLine(std::string_view text) {
  constexpr int kFieldsBeforeName = 9;
  constexpr int kMaxFields = 100;
  int num_fields = 0;
  bool has_name = false;
  for (size_t begin = 0; num_fields < kMaxFields; ++num_fields) {
    begin = text.find_first_not_of(" \t", begin);
    if (text[begin] == '\r' || text[begin] == '\n') break;
    const std::string_view field = text.substr(begin, text.find_first_of(" \t\r\n", begin) - begin);
    // A comment, unless it stands where a name does.
    if (field[0] == '#' && num_fields != kFieldsBeforeName) break;
    has_name |= num_fields >= kFieldsBeforeName &&
                field.find_first_not_of("0123456789+-.,eEdD") != std::string_view::npos;
    begin += field.size();
  }
  return num_fields > kFieldsBeforeName && num_fields < kMaxFields &&
         (has_name || num_fields % 3 != 0);
}

// An image without its keypoints, or else keypoints with no name.
ColmapModel::Image ParseImageOrKeypoints(TextReader* reader) {
  if (IsImageLine(reader->TextAhead())) return ParseRecord<ColmapModel::Image>(reader);
  constexpr std::string_view kWhat = "a keypoint (x, y, point id), or an image's line of 10 fields";
  ColmapModel::Image image;
  while (!reader->AtEndOfLine()) {
    image.keypoints.push_back(
        {reader->Number(kWhat), reader->Number(kWhat), reader->Integer(kWhat)});
  }
  image.keypoints.shrink_to_fit();
  return image;
}

void ReadTextRecords(TextReader* reader, std::vector<ColmapModel::Image>* images,
                     ColmapSink* sink) {
  bool awaits_keypoints = false;
  const auto take = [&](std::vector<ColmapModel::Image>& lines) {
    for (ColmapModel::Image& line : lines) {
      if (line.keypoints.empty()) {
        images->push_back(std::move(line));
        awaits_keypoints = true;
        continue;
      }
      Require(
          std::exchange(awaits_keypoints, false), reader->path(),
          ": expected an image's id, pose, camera and name ",
          images->empty() ? "first" : Concat("after the keypoints of image ", images->back().id),
          ", but found only numbers");
      images->back().keypoints = std::move(line.keypoints);
    }
    PassColmapBatch(sink, images);
  };
  ReadAllLines<ColmapModel::Image>(reader, ColmapBatchSize<ColmapModel::Image>(sink),
                                   ParseImageOrKeypoints, take);
}

class TextOutput : public ColmapOutput<TextOutput> {
 public:
  explicit TextOutput(TextWriter* writer) : writer_(*writer) {}

  void Field(double value, const char* /*what*/) { writer_.Number(value); }
  void Field(SensorType type, const char* /*what*/) {
    writer_.Word(type == SensorType::kCamera ? "CAMERA" : "IMU");
  }
  template <typename T>
  void Field(T value, const char* /*what*/) {
    writer_.Integer(static_cast<int64_t>(value));
  }
  void CameraModel(int32_t model) { writer_.Word(kColmapCameraModels[model].name); }
  // COLMAP's mark for an error that is not known is −1.
  void Error(double value) { writer_.Number(std::isfinite(value) ? value : -1); }
  void Name(const std::string& name) {
    Require(!name.empty() && name.find_first_of("\r\n") == std::string::npos,
            "a text model cannot hold the image name ", Quote(name));
    writer_.Word(name).EndLine();
  }
  void Tail(const std::vector<ColmapModel::Keypoint>& keypoints) {
    for (const auto& [x, y, point_id] : keypoints) writer_.Number(x).Number(y).Integer(point_id);
  }
  void Tail(const std::vector<ColmapModel::TrackElement>& track) {
    for (const auto& [image_id, keypoint] : track) writer_.Integer(image_id).Integer(keypoint);
  }

 private:
  TextWriter& writer_;
};

template <typename Record>
void WriteTextRecords(const std::vector<Record>& records, TextWriter* writer) {
  const int64_t grain = std::is_same_v<Record, ColmapModel::Image> ? 1 : 1000;
  WriteRecords(writer, SizeOf(records), grain, [&](int64_t i, TextWriter* text) {
    TextOutput output(text);
    VisitFields(output, records[i]);
    text->EndLine();
  });
}

}  // namespace

void ReadColmapText(int num_threads, ColmapModel* model, ColmapSink* sink) {
  ForEachColmapFile(*model, [&](const char* stem, auto& records) {
    TextReader reader(model->PathOf(stem), num_threads);
    reader.set_comment_mark('#');
    reader.KeepComments(&model->comments[stem]);
    const bool has_records = reader.FindField();
    reader.KeepComments(nullptr);
    if (has_records) ReadTextRecords(&reader, &records, sink);
  });
}

void WriteColmapText(const ColmapModel& model, ColmapSource* source, int num_threads,
                     OutputFolder* folder) {
  ForEachColmapFile(model, [&](const char* stem, const auto& records) {
    folder->Add(ColmapFileName(stem, ColmapFormat::kText), [&](const std::string& path) {
      TextWriter writer(path, num_threads);
      if (const auto comments = model.comments.find(stem); comments != model.comments.end()) {
        for (const std::string& comment : comments->second) writer.Word(comment).EndLine();
      }
      ForEachColmapBatch(records, source,
                         [&](const auto& batch) { WriteTextRecords(batch, &writer); });
      writer.Commit();
    });
  });
}

}  // namespace occator::internal
