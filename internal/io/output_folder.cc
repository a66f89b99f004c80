#include "internal/io/output_folder.h"

#include <unistd.h>

#include <system_error>
#include <utility>

#include "internal/base/error.h"

namespace occator::internal {
namespace {

namespace fs = std::filesystem;

}  // namespace

OutputFolder::OutputFolder(const std::string& path) : path_(path) {
  std::error_code error;
  while (!path_.has_filename() && path_.has_relative_path()) path_ = path_.parent_path();
  exists_ = fs::exists(fs::symlink_status(path_, error));
  Require(!exists_ || fs::is_directory(path_, error), path, ": cannot write: it is not a folder");
  staging_.emplace(NewDraftPath(exists_ ? path_ : path_.parent_path()));
  fs::create_directory(staging_->path(), error);
  Require(!error, path, ": cannot write: ", error.message());
}

void OutputFolder::Remove(const std::string& name) {
  const fs::path path = path_ / name;
  std::error_code missing;
  const fs::file_status status = fs::status(path, missing);
  Require(!fs::exists(status) || (fs::is_regular_file(status) && access(path.c_str(), W_OK) == 0),
          path.string(), ": cannot write: it is read-only, or not a regular file");
  names_.push_back(name);
}

const std::string& OutputFolder::Stage(const std::string& name) {
  Remove(name);
  return staged_.emplace_back(fs::path(staging_->path()) / name).path();
}

void OutputFolder::RethrowNaming(const std::string& name) const {
  try {
    throw;
  } catch (const Error& error) {
    const std::string& staged = staged_.back().path();
    const std::string& message = error.status().message();
    if (message.rfind(staged, 0) != 0) throw;
    Fail(error.status().code(), (path_ / name).string(), message.substr(staged.size()));
  }
}

void OutputFolder::Commit() {
  const SignalDelay delay;
  if (exists_) return ReplaceFiles();
  std::error_code error;
  fs::rename(staging_->path(), path_, error);
  Require(!error, path_.string(), ": cannot write: ", error.message());
}

void OutputFolder::ReplaceFiles() {
  const fs::path staging = staging_->path();
  std::vector<std::pair<fs::path, fs::path>> moves;
  std::error_code error;
  // Every old file leaves before any new one comes, so that even a crash never mixes the two.
  for (const std::string& name : names_) {
    if (!fs::exists(fs::symlink_status(path_ / name, error))) continue;
    moves.emplace_back(path_ / name, staging / ("old-" + name));
    const fs::file_status old = fs::status(path_ / name, error);
    if (fs::exists(old)) fs::permissions(staging / name, old.permissions(), error);
  }
  const size_t num_old = moves.size();
  for (const Draft& file : staged_) {
    moves.emplace_back(file.path(), path_ / fs::path(file.path()).filename());
  }
  for (size_t done = 0; done < moves.size(); ++done) {
    fs::rename(moves[done].first, moves[done].second, error);
    if (!error) continue;
    std::error_code ignored;
    while (done-- > 0) fs::rename(moves[done].second, moves[done].first, ignored);
    Fail(StatusCode::kInvalidInput, path_.string(), ": cannot write: ", error.message());
  }
  for (size_t i = 0; i < num_old; ++i) fs::remove(moves[i].second, error);
}

}  // namespace occator::internal
