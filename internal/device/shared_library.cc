#include "internal/device/shared_library.h"

#include <dlfcn.h>

#include <utility>

#include "internal/base/error.h"

namespace occator::internal {

SharedLibrary::SharedLibrary(std::string file, const std::string& other_folder)
    : file_(std::move(file)), handle_(dlopen(file_.c_str(), RTLD_LAZY | RTLD_LOCAL)) {
  if (handle_ != nullptr) return;
  const std::string reason = dlerror();
  if (!other_folder.empty()) {
    handle_ = dlopen((other_folder + "/" + file_).c_str(), RTLD_LAZY | RTLD_LOCAL);
  }
  if (handle_ == nullptr) Fail(StatusCode::kDeviceUnavailable, "cannot load ", reason);
}

void* SharedLibrary::FindSymbol(const char* name) const {
  void* symbol = dlsym(handle_, name);
  if (symbol == nullptr) Fail(StatusCode::kDeviceUnavailable, file_, " has no function ", name);
  return symbol;
}

}  // namespace occator::internal
