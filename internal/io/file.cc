#include "internal/io/file.h"

#include <fcntl.h>
#include <unistd.h>

#include <boost/iostreams/device/file_descriptor.hpp>
#include <boost/iostreams/filter/bzip2.hpp>
#include <boost/iostreams/filter/gzip.hpp>
#include <boost/iostreams/filter/lzma.hpp>
#include <boost/iostreams/filtering_streambuf.hpp>
#include <cerrno>
#include <filesystem>
#include <locale>
#include <random>
#include <system_error>
#include <utility>

#include "internal/base/error.h"
#include "internal/base/integers.h"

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

template <typename Gzip, typename Bzip2, typename Xz, typename Chain>
void PushFilterFor(const std::string& path, Chain* chain) {
  const fs::path extension = fs::path(path).extension();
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

}  // namespace

struct InputFile::State {
  io::filtering_istreambuf chain;
};

InputFile::InputFile(std::string path) : path_(std::move(path)), state_(std::make_unique<State>()) {
  std::error_code missing;
  Require(!fs::is_directory(path_, missing), path_, ": is a folder, not a file");
  const int descriptor = open(path_.c_str(), O_RDONLY | O_CLOEXEC);
  RequireSystem(descriptor >= 0, path_, "open");
  const io::file_descriptor_source source(descriptor, io::close_handle);
  PushFilterFor<io::gzip_decompressor, io::bzip2_decompressor, io::lzma_decompressor>(
      path_, &state_->chain);
  state_->chain.push(source, kBufferBytes);
}

InputFile::~InputFile() = default;

int64_t InputFile::Read(char* bytes, int64_t size) {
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
  // Runs after the chain's destructor, which still writes.
  struct Draft {
    ~Draft() {
      if (descriptor >= 0) close(descriptor);
      if (!path.empty()) unlink(path.c_str());
    }
    int descriptor = -1;
    std::string path;
  };

  fs::path target;
  Draft draft;
  int write_error = 0;
  io::filtering_ostreambuf chain;
};

OutputFile::OutputFile(std::string path)
    : path_(std::move(path)), state_(std::make_unique<State>()) {
  State::Draft& draft = state_->draft;
  if (IsReplaceable(path_)) {
    std::error_code missing;
    const fs::file_status existing = fs::status(path_, missing);
    RequireSystem(!fs::exists(existing) || access(path_.c_str(), W_OK) == 0, path_, "write");
    // A symbolic link stays, and the file behind it is replaced.
    state_->target = fs::exists(existing) ? fs::canonical(path_) : fs::path(path_);
    std::string name = state_->target.parent_path() / Concat(".occator-", std::random_device()());
    draft.descriptor = open(name.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    RequireSystem(draft.descriptor >= 0, path_, "write");
    draft.path = std::move(name);
    if (fs::exists(existing)) fs::permissions(draft.path, existing.permissions(), missing);
  } else {
    draft.descriptor = open(path_.c_str(), O_WRONLY | O_CLOEXEC);
    RequireSystem(draft.descriptor >= 0, path_, "write");
  }
  PushFilterFor<io::gzip_compressor, io::bzip2_compressor, io::lzma_compressor>(path_,
                                                                                &state_->chain);
  state_->chain.push(RecordingSink{{}, draft.descriptor, &state_->write_error}, kBufferBytes);
}

OutputFile::~OutputFile() = default;

void OutputFile::Write(std::string_view bytes) {
  state_->chain.sputn(bytes.data(), SizeOf(bytes));
  errno = state_->write_error;
  RequireSystem(errno == 0, path_, "write");
}

void OutputFile::Commit() {
  state_->chain.reset();
  errno = state_->write_error;
  RequireSystem(errno == 0, path_, "write");
  State::Draft& draft = state_->draft;
  if (draft.path.empty()) return;
  RequireSystem(fsync(draft.descriptor) == 0, path_, "write");
  RequireSystem(rename(draft.path.c_str(), state_->target.c_str()) == 0, path_, "write");
  draft.path.clear();
}

std::string FormatExtension(const std::string& path) {
  fs::path name = fs::path(path).filename();
  if (name.extension() == ".gz" || name.extension() == ".bz2" || name.extension() == ".xz") {
    name = name.stem();
  }
  std::string extension = name.extension();
  for (char& c : extension) c = std::tolower(c, std::locale::classic());
  return extension;
}

void RequireWritable(const std::string& path) {
  std::error_code missing;
  // Opening a pipe and closing it again would end its reader.
  if (!fs::is_other(path, missing)) const OutputFile trial(path);
}

}  // namespace occator::internal
