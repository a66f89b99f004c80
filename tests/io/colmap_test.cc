#include <gtest/gtest.h>
#include <sys/resource.h>

#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "internal/base/error.h"
#include "internal/io/colmap/folder.h"
#include "internal/io/colmap/links.h"
#include "internal/io/drafts.h"
#include "internal/io/geometry.h"
#include "internal/io/output_folder.h"
#include "tests/io/texts.h"
#include "tests/support/scratch.h"
#include "tests/support/status.h"

namespace occator::internal {
namespace {

using test::Replaced;
// Contents by name.
using Files = std::map<std::string, std::string>;

// Exactly as the writer spells it. Image 9 has no keypoints.
Files TextModel() {
  return {{"cameras.txt", "7 SIMPLE_RADIAL 100 80 1000 50 40 1.5\n3 FOV 8 6 1 2 3 4 5\n"},
          {"images.txt",
           "2 1 0 0 0 0 0 0 7 a.png\n61 45 12 1.5 1000 -1\n"
           "9 0 2 0 0 1 2 3 7 0001\n\n"
           "1 1 0 0 0 -1 0 0 3 b#.png\n40 47 12\n"},
          {"points3D.txt", "12 0.5 0.25 5 200 100 0 1.5 1 0 2 0\n4 1 2 3 1 2 3 -1\n"},
          {"rigs.txt", "5 3 CAMERA 7 IMU 7 0 CAMERA 3 1 1 0 0 0 -1 0 0\n"},
          {"frames.txt",
           "1 5 1 0 0 0 0 0 0 3 CAMERA 7 2 CAMERA 3 1 IMU 7 2\n2 5 0 1 0 0 1 2 3 1 CAMERA 7 9\n"}};
}

template <typename T, typename... Values>
std::string Bytes(Values... values) {
  const std::vector<T> list = {static_cast<T>(values)...};
  return {reinterpret_cast<const char*>(list.data()), list.size() * sizeof(T)};
}

// The same model, laid out by hand from COLMAP's description of the format.
Files BinaryModel() {
  using U32 = uint32_t;
  using U64 = uint64_t;
  const auto name = [](const std::string& text) { return text + '\0'; };
  return {
      {"cameras.bin", Bytes<U64>(2) + Bytes<U32>(7, 2) + Bytes<U64>(100, 80) +
                          Bytes<double>(1000, 50, 40, 1.5) + Bytes<U32>(3, 7) + Bytes<U64>(8, 6) +
                          Bytes<double>(1, 2, 3, 4, 5)},
      {"images.bin", Bytes<U64>(3) + Bytes<U32>(2) + Bytes<double>(1, 0, 0, 0, 0, 0, 0) +
                         Bytes<U32>(7) + name("a.png") + Bytes<U64>(2) + Bytes<double>(61, 45) +
                         Bytes<U64>(12) + Bytes<double>(1.5, 1000) + Bytes<U64>(-1) +
                         Bytes<U32>(9) + Bytes<double>(0, 2, 0, 0, 1, 2, 3) + Bytes<U32>(7) +
                         name("0001") + Bytes<U64>(0) + Bytes<U32>(1) +
                         Bytes<double>(1, 0, 0, 0, -1, 0, 0) + Bytes<U32>(3) + name("b#.png") +
                         Bytes<U64>(1) + Bytes<double>(40, 47) + Bytes<U64>(12)},
      {"points3D.bin", Bytes<U64>(2, 12) + Bytes<double>(0.5, 0.25, 5) +
                           Bytes<uint8_t>(200, 100, 0) + Bytes<double>(1.5) + Bytes<U64>(2) +
                           Bytes<U32>(1, 0, 2, 0) + Bytes<U64>(4) + Bytes<double>(1, 2, 3) +
                           Bytes<uint8_t>(1, 2, 3) + Bytes<double>(-1) + Bytes<U64>(0)},
      {"rigs.bin", Bytes<U64>(1) + Bytes<U32>(5, 3, 0, 7, 1, 7) + Bytes<uint8_t>(0) +
                       Bytes<U32>(0, 3) + Bytes<uint8_t>(1) + Bytes<double>(1, 0, 0, 0, -1, 0, 0)},
      {"frames.bin", Bytes<U64>(2) + Bytes<U32>(1, 5) + Bytes<double>(1, 0, 0, 0, 0, 0, 0) +
                         Bytes<U32>(3, 0, 7) + Bytes<U64>(2) + Bytes<U32>(0, 3) + Bytes<U64>(1) +
                         Bytes<U32>(1, 7) + Bytes<U64>(2) + Bytes<U32>(2, 5) +
                         Bytes<double>(0, 1, 0, 0, 1, 2, 3) + Bytes<U32>(1, 0, 7) + Bytes<U64>(9)}};
}

void Put(const Files& files, const test::ScratchFolder& folder) {
  for (const auto& [name, bytes] : files) folder.Write(name, bytes);
}

// With an empty text for each folder in it.
Files ContentsOf(const test::ScratchFolder& folder) {
  Files files;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(folder.Path(""))) {
    const std::string name = entry.path().lexically_relative(folder.Path(""));
    files[name] = entry.is_directory() ? "" : folder.Read(name);
  }
  return files;
}

ColmapModel ReadModel(const Files& files, int num_threads = 1) {
  const test::ScratchFolder folder;
  Put(files, folder);
  ColmapModel model = ReadColmapModel(folder.Path(""), num_threads);
  LinkColmapModel(model, num_threads);
  return model;
}

Files WrittenAs(ColmapFormat format, ColmapModel model, int num_threads = 1) {
  const test::ScratchFolder folder;
  model.format = format;
  WriteColmapModel(model, folder.Path(""), num_threads);
  return ContentsOf(folder);
}

template <typename Body>
::testing::AssertionResult RefusesWith(const std::string& message, const Body& body) {
  return test::FailedWith(CatchAsStatus(body), StatusCode::kInvalidInput, message);
}

TEST(ColmapFilesTest, EachFormatGivesBothWithNothingLost) {
  for (const Files& files : {TextModel(), BinaryModel()}) {
    EXPECT_EQ(WrittenAs(ColmapFormat::kText, ReadModel(files)), TextModel());
    EXPECT_EQ(WrittenAs(ColmapFormat::kBinary, ReadModel(files)), BinaryModel());
  }
}

TEST(ColmapFilesTest, ReadsTheSameHoweverItIsSaved) {
  for (const auto& [name, clean] : TextModel()) {
    Files files = TextModel();
    for (const std::string& text : test::Respellings(clean)) {
      files[name] = text;
      EXPECT_EQ(WrittenAs(ColmapFormat::kText, ReadModel(files)), TextModel()) << text;
    }
  }
}

TEST(ColmapFilesTest, KeepsTheTopCommentsAndWholeNames) {
  for (const char* name : {"my photos/2020 01 a.jpg", "#1.jpg", "1 2", "a #2 b.jpg"}) {
    Files files = TextModel();
    files["images.txt"] =
        "# Images.\n#   Two lines each.\n" + Replaced(files["images.txt"], "a.png", name);
    EXPECT_EQ(ReadModel(files).images[0].name, name);
    EXPECT_EQ(WrittenAs(ColmapFormat::kText, ReadModel(files)), files);
  }
}

TEST(ColmapFilesTest, ThreadsReadAndWriteALargeModelInOrder) {
  Files files = {{"cameras.txt", "1 PINHOLE 8 6 1 2 3 4\n"}};
  constexpr int kNumImages = 60;
  constexpr int kNumKeypoints = 700;
  for (int image = 0; image < kNumImages; ++image) {
    files["images.txt"] += Concat(image, " 1 0 0 0 0 0 0 1 a.png\n");
    for (int k = 0; k < kNumKeypoints; ++k) {
      const std::string id = std::to_string(image * kNumKeypoints + k);
      files["images.txt"] += "0.5 1.5 " + id + (k + 1 < kNumKeypoints ? " " : "\n");
      files["points3D.txt"] +=
          id + " 1 2 3 4 5 6 7 " + std::to_string(image) + " " + std::to_string(k) + "\n";
    }
  }
  EXPECT_TRUE(WrittenAs(ColmapFormat::kText, ReadModel(files, 3), 3) == files);
}

TEST(ColmapFilesTest, NamesTheFileAndTheCauseOfEachFault) {
  struct Fault {
    std::string file, from, to, message;
  };
  for (const Fault& fault : std::vector<Fault>{
           {"cameras.txt", "FOV", "MEI", "cameras.txt:2: unknown camera model \"MEI\""},
           {"cameras.txt", " 1.5", "", ":1: expected a parameter of the camera model"},
           {"cameras.txt", " 1.5", " 1.5 2", ":1: unexpected \"2\""},
           {"cameras.txt", "3 FOV", "7 FOV", "cameras.txt: the id 7 is defined twice"},
           {"cameras.txt", "3 FOV", "4 FOV", "images.txt: image 1 has camera 3, which"},
           {"images.txt", "0 2 0 0", "0 0 0 0", "images.txt:3: the quaternion cannot be scaled"},
           {"images.txt", "9 0 2", "4294967296 0 2", ":3: expected an image id, but 4294967296"},
           {"images.txt", "1000 -1", "1000", "images.txt:2: expected a keypoint"},
           {"images.txt", " 0001", "", "after the keypoints of image 2, but found only numbers"},
           {"images.txt", "1000 -1", "1000 8",
            "keypoint 1 of image 2 has point 8, which the model"},
           {"images.txt", "1000 -1", "1000 4", "has point 4, whose track does not have it"},
           {"images.txt", "40 47 12\n", "", "keypoint 0 of image 1, but the image has 0"},
           {"points3D.txt", "200", "256", "points3D.txt:1: expected a colour, but 256"},
           {"points3D.txt", "2 0\n", "2\n", ":1: expected a keypoint index"},
           {"points3D.txt", "2 0\n", "8 0\n", "but the model has no such image"},
           {"points3D.txt", "2 0\n", "2 1\n", "keypoint 1 of image 2, whose point id is -1"},
           {"points3D.txt", "2 0\n", "2 0 2 0\n", "keypoint 0 of image 2 twice"},
           {"points3D.txt", "\n4 ", "\n12 ", "points3D.txt: the id 12 is defined twice"},
           {"rigs.txt", "IMU", "LIDAR", "rigs.txt:1: unknown sensor type \"LIDAR\""},
           {"rigs.txt", "5 3", "5 2000000000", ":1: the number of sensors is 2000000000"},
           {"rigs.txt", "3 1 1 0 0 0 -1 0 0", "3 0", "camera 3, which has no pose in rig 5"},
           {"frames.txt", "2 5 0", "2 6 0", "frames.txt: frame 2 belongs to rig 6"},
           {"frames.txt", "7 9", "7 2", "has image 2, which is in a frame already"},
           {"frames.txt", "7 9", "3 9", "but the image's camera is 7"},
           {"frames.txt", "7 9", "7 8", "no frame has image 9"}}) {
    Files files = TextModel();
    files[fault.file] = Replaced(files[fault.file], fault.from, fault.to);
    EXPECT_TRUE(RefusesWith(fault.message, [&] { ReadModel(files); }));
  }
}

TEST(ColmapFilesTest, RefusesABinaryFileThatIsCutOrDamaged) {
  const test::ScratchFolder folder;
  const auto refuses = [&](const std::string& name, const std::string& bytes,
                           const std::string& message) {
    folder.Write(name, bytes);
    return RefusesWith(message, [&] { ReadColmapModel(folder.Path("")); });
  };
  Files clean = BinaryModel();
  for (const auto& [name, bytes] : clean) {
    Put(clean, folder);
    for (size_t size = 0; size < bytes.size(); size += 3) {
      EXPECT_TRUE(refuses(name, bytes.substr(0, size), name + ": byte ")) << size;
    }
    EXPECT_TRUE(refuses(name, bytes + '\0', "more data than"));
    EXPECT_TRUE(
        refuses(name, Bytes<uint64_t>(-1) + bytes.substr(8), "byte 0: the number of records"));
  }
  const std::string cameras = clean["cameras.bin"];
  EXPECT_TRUE(refuses("cameras.bin", Replaced(cameras, Bytes<int>(7, 2), Bytes<int>(7, 99)),
                      "byte 12: unknown camera model number 99"));
  EXPECT_TRUE(refuses("cameras.bin", Replaced(cameras, Bytes<double>(50), Bytes<double>(NAN)),
                      "byte 40: a parameter of the camera model is not finite"));
}

TEST(ColmapFilesTest, SaysWhatAFolderLacks) {
  const test::ScratchFolder folder;
  std::filesystem::create_directory(folder.Path("sparse"));
  WriteColmapModel(ReadModel(TextModel()), folder.Path("sparse/0/"));
  EXPECT_TRUE(RefusesWith("there is one in " + folder.Path("sparse/0"),
                          [&] { ReadColmapModel(folder.Path("")); }));
  EXPECT_TRUE(RefusesWith("give its folder",
                          [&] { NamesColmapFolder(folder.Path("sparse/0/images.txt")); }));
  EXPECT_FALSE(NamesColmapFolder(folder.Write("images.txt", "")));
  for (const char* name : {"images.txt", "rigs.txt", "frames.txt"}) {
    Files files = TextModel();
    files.erase(name);
    EXPECT_TRUE(RefusesWith(name + std::string(": cannot open"), [&] { ReadModel(files); }));
  }
  Files mixed = TextModel();
  mixed.erase("rigs.txt");
  mixed.erase("frames.txt");
  mixed["rigs.bin"] = BinaryModel()["rigs.bin"];
  EXPECT_TRUE(RefusesWith("rigs and frames are not in the format", [&] { ReadModel(mixed); }));
}

TEST(ColmapFilesTest, LeavesNoPartOfTheOldModelAndEveryOtherFile) {
  const test::ScratchFolder folder;
  Put(BinaryModel(), folder);
  folder.Write("project.ini", "mine");
  Files files = TextModel();
  files.erase("rigs.txt");
  files.erase("frames.txt");
  files["cameras.txt"] = Replaced(files["cameras.txt"], "1000", "900");
  WriteColmapModel(ReadModel(files), folder.Path(""));
  EXPECT_EQ(folder.List(),
            (std::vector<std::string>{"cameras.bin", "cameras.txt", "images.bin", "images.txt",
                                      "points3D.bin", "points3D.txt", "project.ini"}));
  const ColmapModel read = ReadColmapModel(folder.Path(""));
  EXPECT_EQ(read.format, ColmapFormat::kBinary);
  EXPECT_EQ(read.cameras[0].parameters[0], 900);
}

TEST(ColmapFilesTest, AFailureLeavesTheFolderAsItWas) {
  const test::ScratchFolder folder;
  Put(TextModel(), folder);
  ColmapModel model = ReadModel(TextModel());
  model.cameras[0].parameters[0] = 900;
  model.points.resize(1000);
  for (const char* output : {"", "new"}) {
    // The first two files fit under this limit.
    const auto write = [&] {
      CleanUpOutputOnSignals();
      const rlimit limit = {1000, 1000};
      setrlimit(RLIMIT_FSIZE, &limit);
      const std::string path = std::filesystem::path(folder.Path(output)) / "points3D.txt";
      std::_Exit(!RefusesWith(path + ": cannot write: File too large",
                              [&] { WriteColmapModel(model, folder.Path(output), 1); }));
    };
    EXPECT_EXIT(write(), ::testing::ExitedWithCode(0), "");
    EXPECT_EQ(ContentsOf(folder), TextModel());
  }
  EXPECT_TRUE(RefusesWith("it is not a folder",
                          [&] { RequireWritableColmapFolder(folder.Path("rigs.txt")); }));
  EXPECT_TRUE(
      RefusesWith("cannot write", [&] { RequireWritableColmapFolder(folder.Path("a/b")); }));
  RequireWritableColmapFolder(folder.Path("new"));
  EXPECT_EQ(ContentsOf(folder), TextModel());
}

TEST(OutputFolderTest, AnInterruptOrAFailedRenameChangesNothing) {
  const test::ScratchFolder folder;
  const Files old = {{"a", "old"}, {"b", "old"}, {"c", "old"}};
  Put(old, folder);
  const auto replace = [&](const auto& write_b) {
    OutputFolder output(folder.Path(""));
    output.Add("a", [](const std::string& path) { OutputFile(path).Commit(); });
    output.Remove("c");
    output.Add("b", write_b);
    output.Commit();
  };
  const auto interrupt = [](const std::string& path) {
    std::signal(SIGTERM, SIG_DFL);
    CleanUpOutputOnSignals();
    const OutputFile unfinished(path);
    std::raise(SIGTERM);
  };
  EXPECT_EXIT(replace(interrupt), ::testing::KilledBySignal(SIGTERM), "");
  EXPECT_EQ(ContentsOf(folder), old);
  EXPECT_TRUE(RefusesWith("cannot write", [&] { replace([](const std::string&) {}); }));
  EXPECT_EQ(ContentsOf(folder), old);
}

TEST(OutputFolderTest, ASignalWaitsForTheRenames) {
  const test::ScratchFolder folder;
  const auto run = [&] {
    std::signal(SIGTERM, SIG_DFL);
    CleanUpOutputOnSignals();
    const SignalDelay delay;
    std::raise(SIGTERM);
    folder.Write("a", "new");
  };
  EXPECT_EXIT(run(), ::testing::KilledBySignal(SIGTERM), "");
  EXPECT_EQ(folder.Read("a"), "new");
}

TEST(ColmapFilesTest, ShowsCameraCentresAndThePointsInTheirColours) {
  const test::ScratchFolder folder;
  const Geometry geometry = GeometryOf(ReadModel(TextModel()));
  EXPECT_EQ(geometry.poses, (std::vector<Geometry::Position>{{0, 0, 0}, {-1, 2, 3}, {1, 0, 0}}));
  WritePly(geometry, folder.Path("a.ply"));
  EXPECT_NE(folder.Read("a.ply").find("\n0.5 0.25 5 200 100 0\n"), std::string::npos);
}

}  // namespace
}  // namespace occator::internal
