#ifndef OCCATOR_TESTS_SUPPORT_DATA_H_
#define OCCATOR_TESTS_SUPPORT_DATA_H_

#include <gtest/gtest.h>

#include <string>

namespace occator::test {

// The path of a public data file, such as "mtx/nos7.mtx.xz": under $OCCATOR_DATA, or else under
// ../shared/data from the working directory.
std::string DataPath(const std::string& name);
bool HasData();

#define OCCATOR_SKIP_WITHOUT_DATA() \
  if (!::occator::test::HasData()) GTEST_SKIP() << "no public data; set OCCATOR_DATA"

}  // namespace occator::test

#endif  // OCCATOR_TESTS_SUPPORT_DATA_H_
