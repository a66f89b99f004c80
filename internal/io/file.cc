#include "internal/io/file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <boost/iostreams/device/file_descriptor.hpp>
#include <boost/iostreams/filter/bzip2.hpp>
#include <boost/iostreams/filter/gzip.hpp>
#include <boost/iostreams/filter/lzma.hpp>
#include <boost/iostreams/filtering_streambuf.hpp>
#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <locale>
#include <optional>
#include <system_error>
#include <utility>

#include "internal/base/error.h"
#include "internal/base/integers.h"
#include "internal/base/parallel.h"
#include "internal/io/drafts.h"

namespace occator::internal {
namespace {

namespace fs = std::filesystem;
namespace io = boost::iostreams;

constexpr std::streamsize kBufferBytes = 1 << 16;

void RequireSystem(bool succeeded, const std::string& path, const char* action) {
  if (succeeded) return;
  const std::string reason = std::generic_category().message(errno);
  Fail(StatusCode::kInvalidInput, path, ": cannot ", action, ": ", reason);
}

std::string LowerCaseExtension(const fs::path& path) {
  std::string extension = path.extension();
  for (char& c : extension) c = std::tolower(c, std::locale::classic());
  return extension;
}

template <typename Gzip, typename Bzip2, typename Xz, typename Chain>
void PushFilterFor(const std::string& path, Chain* chain) {
  const std::string extension = LowerCaseExtension(path);
  if (extension == ".gz") chain->push(Gzip(), kBufferBytes);
  if (extension == ".bz2") chain->push(Bzip2(), kBufferBytes);
  if (extension == ".xz") chain->push(Xz(), kBufferBytes);
}

// Boost swallows what a sink throws while it is flushed or closed, so this one keeps its first
// error for the owner to read.
struct RecordingSink : io::sink {
  std::streamsize write(const char* bytes, std::streamsize size) const {
    for (std::streamsize done = 0; done < size && *error == 0;) {
      const ssize_t written = ::write(descriptor, bytes + done, size - done);
      if (written >= 0) done += written;
      if (written < 0 && errno != EINTR) *error = errno;
    }
    return size;
  }

  int descriptor;
  int* error;
};

bool IsReplaceable(const std::string& path) {
  std::error_code missing;
  const fs::file_status status = fs::status(path, missing);
  return !fs::is_other(status) && !fs::is_directory(status);
}

// The end of a chain of symbolic links, which need not exist yet.
fs::path BehindLinks(fs::path path) {
  std::error_code missing;
  if (fs::exists(path, missing)) return fs::canonical(path);
  // A loop of links has another status, and ends this at once.
  while (fs::status(path, missing).type() == fs::file_type::not_found &&
         fs::is_symlink(path, missing)) {
    path = path.parent_path() / fs::read_symlink(path);
  }
  return path;
}

}  // namespace

struct InputFile::State {
  io::filtering_istreambuf chain;
  // A regular file that is not compressed is read by position, not through the chain.
  int plain_descriptor = -1;
  int64_t position = 0;
  int64_t size = 0;
};

InputFile::InputFile(std::string path) : path_(std::move(path)), state_(std::make_unique<State>()) {
  std::error_code missing;
  Require(!fs::is_directory(path_, missing), path_, ": is a folder, not a file");
  const int descriptor = open(path_.c_str(), O_RDONLY | O_CLOEXEC);
  RequireSystem(descriptor >= 0, path_, "open");
  const io::file_descriptor_source source(descriptor, io::close_handle);
  PushFilterFor<io::gzip_decompressor, io::bzip2_decompressor, io::lzma_decompressor>(
      path_, &state_->chain);
  struct stat status = {};
  if (state_->chain.empty() && fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode) &&
      status.st_size > 0) {
    state_->plain_descriptor = descriptor;
    state_->size = status.st_size;
  }
  state_->chain.push(source, kBufferBytes);
}

InputFile::~InputFile() = default;

int64_t InputFile::KnownBytesLeft() const { return state_->size - state_->position; }

int64_t InputFile::Read(char* bytes, int64_t size, int num_threads) {
  if (state_->plain_descriptor >= 0) {
    size = std::min(size, KnownBytesLeft());
    ParallelRanges(num_threads, size, 4 * kBufferBytes, [&](int64_t begin, int64_t end, int) {
      while (begin < end) {
        const ssize_t count =
            pread(state_->plain_descriptor, bytes + begin, end - begin, state_->position + begin);
        RequireSystem(count >= 0 || errno == EINTR, path_, "read");
        Require(count != 0, path_, ": the file became shorter while it was read");
        begin += std::max<ssize_t>(count, 0);
      }
    });
    state_->position += size;
    return size;
  }
  try {
    return state_->chain.sgetn(bytes, size);
  } catch (const std::ios_base::failure& failure) {
    const bool compressed = state_->chain.size() > 1;
    Fail(StatusCode::kInvalidInput, path_, ": ",
         compressed ? "cannot decompress: it is truncated, damaged or not what its extension says"
                    : failure.what());
  }
}

struct OutputFile::State {
  // Closes after the chain's destructor, which still writes.
  struct Descriptor {
    ~Descriptor() {
      if (number >= 0) close(number);
    }
    int number = -1;
  };

  fs::path target;
  std::optional<Draft> draft;
  Descriptor descriptor;
  int write_error = 0;
  int64_t bytes_since_writeback = 0;
  io::filtering_ostreambuf chain;
};

OutputFile::OutputFile(std::string path)
    : path_(std::move(path)), state_(std::make_unique<State>()) {
  int& descriptor = state_->descriptor.number;
  if (IsReplaceable(path_)) {
    std::error_code missing;
    const fs::file_status existing = fs::status(path_, missing);
    RequireSystem(!fs::exists(existing) || access(path_.c_str(), W_OK) == 0, path_, "write");
    // A symbolic link stays, and the file behind it is replaced.
    state_->target = BehindLinks(path_);
    const std::string& name =
        state_->draft.emplace(NewDraftPath(state_->target.parent_path())).path();
    descriptor = open(name.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    RequireSystem(descriptor >= 0, path_, "write");
    if (fs::exists(existing)) fs::permissions(name, existing.permissions(), missing);
  } else {
    descriptor = open(path_.c_str(), O_WRONLY | O_CLOEXEC);
    RequireSystem(descriptor >= 0, path_, "write");
  }
  PushFilterFor<io::gzip_compressor, io::bzip2_compressor, io::lzma_compressor>(path_,
                                                                                &state_->chain);
  state_->chain.push(RecordingSink{{}, descriptor, &state_->write_error}, kBufferBytes);
}

OutputFile::~OutputFile() = default;

void OutputFile::Write(std::string_view bytes) {
  state_->chain.sputn(bytes.data(), SizeOf(bytes));
  errno = state_->write_error;
  RequireSystem(errno == 0, path_, "write");
  // The disk then works while the rest is formatted, and Commit has less to wait for.
  constexpr int64_t kWritebackBytes = 16 << 20;
  state_->bytes_since_writeback += SizeOf(bytes);
  if (state_->bytes_since_writeback >= kWritebackBytes) {
    sync_file_range(state_->descriptor.number, 0, 0, SYNC_FILE_RANGE_WRITE);
    state_->bytes_since_writeback = 0;
  }
}

void OutputFile::Commit() {
  state_->chain.reset();
  errno = state_->write_error;
  RequireSystem(errno == 0, path_, "write");
  const std::optional<Draft>& draft = state_->draft;
  if (!draft) return;
  RequireSystem(fsync(state_->descriptor.number) == 0, path_, "write");
  RequireSystem(rename(draft->path().c_str(), state_->target.c_str()) == 0, path_, "write");
}

std::string FormatExtension(const std::string& path) {
  const std::string last = LowerCaseExtension(path);
  const bool compressed = last == ".gz" || last == ".bz2" || last == ".xz";
  return compressed ? LowerCaseExtension(fs::path(path).stem()) : last;
}

void RequireWritable(const std::string& path) {
  std::error_code missing;
  // Opening a pipe and closing it again would end its reader.
  if (!fs::is_other(path, missing)) const OutputFile trial(path);
}

}  // namespace occator::internal
