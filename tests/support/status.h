#ifndef OCCATOR_TESTS_SUPPORT_STATUS_H_
#define OCCATOR_TESTS_SUPPORT_STATUS_H_

#include <gtest/gtest.h>

#include <string>

#include "occator/status.h"

namespace occator::test {

inline ::testing::AssertionResult Succeeded(const Status& status) {
  if (status.ok()) return ::testing::AssertionSuccess();
  return ::testing::AssertionFailure() << ToString(status.code()) << ": " << status.message();
}

// Whether the status has that code, and `text` in its message.
inline ::testing::AssertionResult FailedWith(const Status& status, StatusCode code,
                                             const std::string& text = "") {
  if (status.code() == code && status.message().find(text) != std::string::npos) {
    return ::testing::AssertionSuccess();
  }
  return ::testing::AssertionFailure() << ToString(status.code()) << ": " << status.message();
}

#define ASSERT_OK(status) ASSERT_TRUE(::occator::test::Succeeded(status))
#define EXPECT_OK(status) EXPECT_TRUE(::occator::test::Succeeded(status))

}  // namespace occator::test

#endif  // OCCATOR_TESTS_SUPPORT_STATUS_H_
