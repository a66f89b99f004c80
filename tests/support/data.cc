#include "tests/support/data.h"

#include <cstdlib>
#include <filesystem>

namespace occator::test {

std::string DataPath(const std::string& name) {
  const char* folder = std::getenv("OCCATOR_DATA");
  return std::string(folder != nullptr ? folder : "../shared/data") + "/" + name;
}

bool HasData() { return std::filesystem::is_directory(DataPath("mtx")); }

}  // namespace occator::test
