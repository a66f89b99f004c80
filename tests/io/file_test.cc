#include "internal/io/file.h"

#include <gtest/gtest.h>
#include <sys/resource.h>

#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <locale>
#include <string>
#include <utility>
#include <vector>

#include "internal/io/drafts.h"
#include "internal/io/text_reader.h"
#include "internal/io/text_writer.h"
#include "tests/io/texts.h"
#include "tests/support/scratch.h"
#include "tests/support/status.h"

namespace occator::internal {
namespace {

namespace fs = std::filesystem;
using test::ReadAll;
using Names = std::vector<std::string>;

template <typename Body>
::testing::AssertionResult Refuses(const Body& body, const std::string& message) {
  return test::FailedWith(CatchAsStatus(body), StatusCode::kInvalidInput, message);
}

void WriteAll(const std::string& path, const std::string& bytes) {
  OutputFile file(path);
  file.Write(bytes);
  file.Commit();
}

std::string RandomBytes(size_t size) {
  std::mt19937_64 random(1);
  std::string bytes;
  while (bytes.size() < size) bytes += static_cast<char>(random());
  return bytes;
}

TEST(FileTest, CompressesAsTheExtensionSays) {
  const test::ScratchFolder folder;
  const std::string bytes = RandomBytes(200000);
  for (const auto& [name, magic] : {std::pair("a.gz", "\x1f\x8b"),
                                    {"a.bz2", "BZh"},
                                    {"a.xz", "\xfd\x37zXZ"},
                                    {"A.GZ", "\x1f\x8b"}}) {
    WriteAll(folder.Path(name), bytes);
    const std::string packed = folder.Read(name);
    EXPECT_EQ(packed.find(magic), 0) << name;
    EXPECT_TRUE(ReadAll(folder.Path(name)) == bytes) << name;
    EXPECT_TRUE(ReadAll(folder.Write(name, packed + packed)) == bytes + bytes) << name;
  }
}

TEST(FileTest, RefusesACompressedFileThatIsCutOrDamaged) {
  const test::ScratchFolder folder;
  for (const std::string name : {"a.gz", "a.bz2", "a.xz"}) {
    WriteAll(folder.Path(name), RandomBytes(300));
    std::string packed = folder.Read(name);
    for (size_t size = 1; size < packed.size(); size += 3) {
      EXPECT_TRUE(Refuses([&] { ReadAll(folder.Write(name, packed.substr(0, size))); }, name))
          << name << " cut to " << size << " of " << packed.size();
    }
    packed[packed.size() / 2] ^= 1;
    EXPECT_TRUE(Refuses([&] { ReadAll(folder.Write(name, packed)); }, "cannot decompress"));
    EXPECT_TRUE(Refuses([&] { ReadAll(folder.Write(name, "1 2 3\n")); }, "cannot decompress"));
  }
}

TEST(FileTest, NamesWhatCannotBeOpened) {
  const test::ScratchFolder folder;
  EXPECT_TRUE(Refuses([&] { ReadAll(folder.Path("none")); }, "none: cannot open: No such file"));
  EXPECT_TRUE(Refuses([&] { ReadAll(folder.Path("")); }, "is a folder"));
  EXPECT_TRUE(Refuses([&] { RequireWritable(folder.Path("none/x")); }, "none/x: cannot write"));
  EXPECT_TRUE(Refuses([&] { RequireWritable(folder.Path("")); }, "Is a directory"));
  RequireWritable(folder.Path("new"));
  EXPECT_EQ(folder.List(), Names());
}

TEST(FileTest, LeavesTheOldFileUntilTheNewOneIsWhole) {
  const test::ScratchFolder folder;
  {
    OutputFile file(folder.Write("out", "old"));
    file.Write(RandomBytes(200000));
    EXPECT_EQ(folder.Read("out"), "old");
  }
  EXPECT_EQ(folder.Read("out"), "old");
  EXPECT_EQ(folder.List(), Names{"out"});
}

// A limit on the size of files fails a write as a full disk does.
class ScopedFileSizeLimit {
 public:
  explicit ScopedFileSizeLimit(rlim_t bytes) : handler_(std::signal(SIGXFSZ, SIG_IGN)) {
    getrlimit(RLIMIT_FSIZE, &old_);
    const rlimit limit = {bytes, old_.rlim_max};
    setrlimit(RLIMIT_FSIZE, &limit);
  }
  ~ScopedFileSizeLimit() {
    setrlimit(RLIMIT_FSIZE, &old_);
    std::signal(SIGXFSZ, handler_);
  }

 private:
  rlimit old_ = {};
  void (*handler_)(int);
};

TEST(FileTest, AFullDiskLeavesTheOldFile) {
  for (const std::string name : {"out", "out.gz", "out.bz2", "out.xz"}) {
    // The small one fails only as it is flushed.
    for (const size_t size : {101, 200000}) {
      const test::ScratchFolder folder;
      const std::string path = folder.Write(name, "old");
      const auto write = [&] {
        const ScopedFileSizeLimit limit(100);
        WriteAll(path, RandomBytes(size));
      };
      EXPECT_TRUE(Refuses(write, name + ": cannot write: File too large"));
      EXPECT_EQ(folder.Read(name), "old");
      EXPECT_EQ(folder.List(), Names{name});
    }
  }
}

TEST(FileTest, AnInterruptLeavesTheOldFileAndNoOther) {
  const test::ScratchFolder folder;
  const std::string path = folder.Write("out", "old");
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGKILL}) {
    const auto write = [&] {
      // A shell's background jobs start with SIGINT ignored.
      std::signal(signal, SIG_DFL);
      CleanUpOutputOnSignals();
      OutputFile file(path);
      file.Write(RandomBytes(200000));
      std::raise(signal);
      file.Commit();
    };
    EXPECT_EXIT(write(), ::testing::KilledBySignal(signal), "");
    EXPECT_EQ(folder.Read("out"), "old");
    // No program can clean up after SIGKILL.
    EXPECT_EQ(folder.List().size(), signal == SIGKILL ? 2 : 1);
  }
}

TEST(FileTest, AHangUpThatIsIgnoredStaysSo) {
  const auto run = [] {
    std::signal(SIGHUP, SIG_IGN);
    CleanUpOutputOnSignals();
    std::raise(SIGHUP);
    std::_Exit(0);
  };
  EXPECT_EXIT(run(), ::testing::ExitedWithCode(0), "");
}

TEST(FileTest, KeepsALinkAndThePermissionsOfWhatItReplaces) {
  const test::ScratchFolder folder;
  const fs::perms secret = fs::perms::owner_read | fs::perms::owner_write;
  fs::permissions(folder.Write("real", "old"), secret);
  fs::create_symlink("real", folder.Path("link"));
  WriteAll(folder.Path("link"), "new");
  EXPECT_TRUE(fs::is_symlink(folder.Path("link")));
  EXPECT_EQ(folder.Read("real"), "new");
  EXPECT_EQ(fs::status(folder.Path("real")).permissions(), secret);
  fs::create_symlink("later", folder.Path("ahead"));
  WriteAll(folder.Path("ahead"), "first");
  EXPECT_EQ(folder.Read("later"), "first");
}

TEST(TextTest, CountsLinesAcrossItsBuffers) {
  const test::ScratchFolder folder;
  for (const char* line_end : {"\n", "\r", "\r\n"}) {
    // Each shift puts the end of a buffer at another place in a line.
    for (int shift = 0; shift < 5; ++shift) {
      std::string text(shift, ' ');
      constexpr int kNumLines = 300000;
      for (int i = 0; i < kNumLines; ++i) text.append("2.5").append(line_end);
      TextReader reader(folder.Write("text", text));
      double sum = 0;
      while (reader.FindField()) sum += reader.Number("a number");
      EXPECT_EQ(sum, 2.5 * kNumLines);
      EXPECT_EQ(reader.line(), kNumLines);
    }
  }
}

TEST(TextTest, RoundsDecimalsOfAnyLengthAsStrtodDoes) {
  std::mt19937_64 random(2);
  Names words = {"-0", "-0.0", "5.", "-.5", "999999999999999", "9007199254740993", "0.1e1"};
  while (words.size() < 50000) {
    std::string word(1 + random() % 24, '0');
    for (char& digit : word) digit = static_cast<char>('0' + random() % 10);
    if (random() % 8 != 0) word.insert(random() % (word.size() + 1), ".");
    words.push_back(random() % 2 == 0 ? word : "-" + word);
  }
  std::string text;
  for (const std::string& word : words) text.append(word).append("\n");
  TextReader reader(test::ScratchFolder().Write("text", text + "-.\n"));
  for (const std::string& word : words) {
    ASSERT_TRUE(reader.FindField());
    const double value = reader.Number("a number");
    ASSERT_EQ(value, std::strtod(word.c_str(), nullptr)) << word;
    ASSERT_EQ(std::signbit(value), word[0] == '-') << word;
  }
  ASSERT_TRUE(reader.FindField());
  EXPECT_TRUE(Refuses([&] { reader.Number("a number"); }, "but found \"-.\""));
}

TEST(TextTest, RefusesWhatIsNotLinesOfText) {
  const auto read = [](const std::string& text) {
    TextReader reader(test::ScratchFolder().Write("text", text));
    while (reader.FindField()) reader.Word("a word");
  };
  const std::string longest(kMaxLineBytes, 'x');
  EXPECT_OK(CatchAsStatus([&] { read("a\n" + longest); }));
  EXPECT_TRUE(Refuses([&] { read("a\nx" + longest + "\n"); }, "text:2: the line is longer than"));
  EXPECT_TRUE(Refuses([&] { read(std::string("\xFF\xFE\x31\0\n\0", 6)); }, "UTF-16"));
  const test::ScratchFolder folder;
  WriteAll(folder.Path("a.tar.gz"), std::string("a/a.mtx").append(505, '\0'));
  EXPECT_TRUE(Refuses([&] { TextReader(folder.Path("a.tar.gz")); }, "unpack it first"));
}

TEST(TextTest, IgnoresTheLocale) {
  struct DecimalComma : std::numpunct<char> {
    char do_decimal_point() const override { return ','; }
    char do_thousands_sep() const override { return '.'; }
    std::string do_grouping() const override { return "\3"; }
  };
  const test::ScratchFolder folder;
  const std::locale old = std::locale::global(std::locale(std::locale(), new DecimalComma));
  TextWriter writer(folder.Path("text"));
  writer.Number(1234.5).Integer(1234567).EndLine();
  writer.Commit();
  TextReader reader(folder.Path("text"));
  EXPECT_TRUE(reader.FindField());
  EXPECT_EQ(reader.Number("a number"), 1234.5);
  std::locale::global(old);
  EXPECT_EQ(folder.Read("text"), "1234.5 1234567\n");
}

}  // namespace
}  // namespace occator::internal
