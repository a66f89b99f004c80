#ifndef OCCATOR_INTERNAL_DEVICE_SHARED_LIBRARY_H_
#define OCCATOR_INTERNAL_DEVICE_SHARED_LIBRARY_H_

#include <string>

namespace occator::internal {

// A library loaded at run time, for the rest of the process, so that programs start without it.
// Fails with kDeviceUnavailable if the library or a function is missing.
class SharedLibrary {
 public:
  // Looks where the dynamic linker does, and then in `other_folder`, if there is one.
  explicit SharedLibrary(std::string file, const std::string& other_folder = "");

  template <typename Function>
  Function* Find(const char* name) const {
    return reinterpret_cast<Function*>(FindSymbol(name));
  }

 private:
  void* FindSymbol(const char* name) const;

  std::string file_;
  void* handle_;
};

// The function as its header declares it. The header may rename it, as from `f` to `f_v2`.
#define OCCATOR_FIND_FUNCTION(library, function) OCCATOR_FIND_RENAMED_FUNCTION(library, function)
#define OCCATOR_FIND_RENAMED_FUNCTION(library, function) \
  (library).Find<decltype(::function)>(#function)

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_DEVICE_SHARED_LIBRARY_H_
