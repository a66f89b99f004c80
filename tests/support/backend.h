// One test suite for every back end:
//
//   class ProductTest : public BackendTest {};
//   TEST_P(ProductTest, MatchesEigen) { ... queue() ... device_id() ... }
//   OCCATOR_ON_EVERY_BACKEND(ProductTest);

#ifndef OCCATOR_TESTS_SUPPORT_BACKEND_H_
#define OCCATOR_TESTS_SUPPORT_BACKEND_H_

#include <gtest/gtest.h>

#include <memory>
#include <string>

#include "internal/device/queue.h"

namespace occator::test {

enum class Backend {
  kHost,
  // Runs the host twins as a GPU would: later, in memory that the host cannot touch.
  kFake,
  // Skipped where there is no GPU.
  kCuda,
};

class FakeGpus;

std::string BackendName(const ::testing::TestParamInfo<Backend>& info);

class BackendTest : public ::testing::TestWithParam<Backend> {
 protected:
  BackendTest();
  ~BackendTest() override;
  void SetUp() override;

  // kHost, or a GPU's id.
  int device_id() const;
  internal::Device& device() const { return internal::GetDevice(device_id()); }
  // On the device's default stream, which is also what a null Stream means.
  internal::Queue queue() const { return {device(), nullptr, 2}; }
  // Null on the other back ends.
  FakeGpus* fake_gpus() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

#define OCCATOR_SKIP_WITHOUT_GPU()                                     \
  do {                                                                 \
    if (::occator::internal::NumGpus() == 0) GTEST_SKIP() << "no GPU"; \
  } while (false)

#define OCCATOR_ON_EVERY_BACKEND(Suite)                                                   \
  INSTANTIATE_TEST_SUITE_P(                                                               \
      , Suite,                                                                            \
      ::testing::Values(::occator::test::Backend::kHost, ::occator::test::Backend::kFake, \
                        ::occator::test::Backend::kCuda),                                 \
      ::occator::test::BackendName)

}  // namespace occator::test

#endif  // OCCATOR_TESTS_SUPPORT_BACKEND_H_
