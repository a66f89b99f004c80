// The public classes, and the choice of devices.

#include <gmock/gmock.h>

#include <cmath>
#include <cstdlib>
#include <limits>
#include <numeric>
#include <vector>

#include "internal/base/error.h"
#include "internal/device/selection.h"
#include "occator/device_vector.h"
#include "tests/support/backend.h"
#include "tests/support/fake_gpus.h"
#include "tests/support/status.h"

namespace occator::test {
namespace {

using internal::CatchAsStatus;
using ::testing::ElementsAre;
using ::testing::IsEmpty;

template <typename T>
std::vector<T> Read(const DeviceBuffer<T>& buffer) {
  std::vector<T> elements(buffer.size());
  EXPECT_OK(buffer.CopyTo(elements));
  return elements;
}

class DeviceBufferTest : public BackendTest {
 protected:
  Context context() const { return Context(device_id()); }
};

TEST_P(DeviceBufferTest, HoldsItsElementsOnItsDevice) {
  DeviceBuffer<int> buffer(context());
  ASSERT_OK(buffer.Assign(std::vector{3, 1, 4}));
  EXPECT_EQ(buffer.device(), device_id());
  EXPECT_EQ(internal::DeviceOf(buffer.data()), device_id());
  EXPECT_EQ(reinterpret_cast<uintptr_t>(buffer.data()) % 256, 0);
  EXPECT_THAT(Read(buffer), ElementsAre(3, 1, 4));
  ASSERT_OK(buffer.SetZero());
  EXPECT_THAT(Read(buffer), ElementsAre(0, 0, 0));
  ASSERT_OK(buffer.Resize(0));
  EXPECT_THAT(Read(buffer), IsEmpty());
}

TEST_P(DeviceBufferTest, TakesElementsFromItsOwnDeviceAndFromItself) {
  DeviceBuffer<int> first(context());
  DeviceBuffer<int> second(context());
  ASSERT_OK(first.Assign(std::vector{3, 1, 4}));
  ASSERT_OK(second.Assign(first));
  ASSERT_OK(first.Assign({first.data() + 1, 2}));
  EXPECT_THAT(Read(first), ElementsAre(1, 4));
  EXPECT_THAT(Read(second), ElementsAre(3, 1, 4));
}

TEST_P(DeviceBufferTest, MovesWithItsDevice) {
  DeviceBuffer<int> source(context());
  ASSERT_OK(source.Assign(std::vector{2, 7}));
  DeviceBuffer<int> target;
  ASSERT_OK(target.Resize(5));
  target = std::move(source);
  EXPECT_EQ(target.device(), device_id());
  EXPECT_THAT(Read(target), ElementsAre(2, 7));
}

TEST_P(DeviceBufferTest, KeepsItsElementsAfterARefusal) {
  DeviceBuffer<double> buffer(context());
  ASSERT_OK(buffer.Assign(std::vector{2.0, 7.0}));
  std::vector<double> three(3);
  EXPECT_TRUE(FailedWith(buffer.Resize(int64_t{1} << 47), StatusCode::kOutOfMemory, "1.0 PiB"));
  EXPECT_TRUE(FailedWith(buffer.Resize(int64_t{1} << 62), StatusCode::kOutOfMemory));
  EXPECT_TRUE(FailedWith(buffer.Resize(-1), StatusCode::kInvalidInput, "-1"));
  EXPECT_TRUE(FailedWith(buffer.Assign({nullptr, 4}), StatusCode::kInvalidInput, "null"));
  EXPECT_TRUE(FailedWith(buffer.CopyTo(three), StatusCode::kInvalidInput, "has 3"));
  EXPECT_THAT(Read(buffer), ElementsAre(2, 7));
}

OCCATOR_ON_EVERY_BACKEND(DeviceBufferTest);

class DeviceVectorTest : public DeviceBufferTest {
 protected:
  // With x = (1, 2, ..., n) and y all ones, each result has a closed form.
  template <typename T>
  void ExpectClosedForms(const Context& where) {
    constexpr int kSize = 50'000;
    const double tolerance = 16 * std::numeric_limits<T>::epsilon();
    std::vector<T> counting(kSize);
    std::iota(counting.begin(), counting.end(), T{1});
    DeviceVector<T> x(where);
    DeviceVector<T> y(where);
    ASSERT_OK(x.Assign(counting));
    ASSERT_OK(y.Assign(std::vector<T>(kSize, 1)));

    T result = 0;
    ASSERT_OK(x.Dot(y, &result));
    EXPECT_NEAR(result / (kSize * (kSize + 1.0) / 2), 1, tolerance);
    ASSERT_OK(x.Norm(&result));
    EXPECT_NEAR(result / std::sqrt(kSize * (kSize + 1.0) * (2 * kSize + 1) / 6), 1, tolerance);

    ASSERT_OK(y.Axpy(3, x));
    ASSERT_OK(y.Scale(-0.5));
    for (T& value : counting) value = -(1 + 3 * value) / 2;
    EXPECT_EQ(Read(y), counting);
  }
};

TEST_P(DeviceVectorTest, MatchesClosedFormsInBothPrecisions) {
  const internal::OwnedQueue own(device(), 1);
  ExpectClosedForms<float>(context());
  ExpectClosedForms<double>(Context(device_id(), own.stream(), 2));
}

TEST_P(DeviceVectorTest, NormNeitherOverflowsNorUnderflowsNorHidesNan) {
  DeviceVector<double> x(context());
  double norm = 1;
  ASSERT_OK(x.Norm(&norm));
  EXPECT_EQ(norm, 0);
  for (const double scale : {1e200, 1e-200, 0.0}) {
    ASSERT_OK(x.Assign(std::vector{3 * scale, -4 * scale}));
    ASSERT_OK(x.Norm(&norm));
    EXPECT_DOUBLE_EQ(norm, 5 * scale);
  }
  ASSERT_OK(x.Assign(std::vector{0.0, std::nan("")}));
  ASSERT_OK(x.Norm(&norm));
  EXPECT_TRUE(std::isnan(norm));
}

TEST_P(DeviceVectorTest, RefusesAnOperandOfAnotherSize) {
  DeviceVector<float> x(context());
  DeviceVector<float> y(context());
  ASSERT_OK(x.Resize(2));
  ASSERT_OK(y.Resize(3));
  EXPECT_TRUE(FailedWith(x.Axpy(1, y), StatusCode::kInvalidInput, "2 elements, and x has 3"));
  EXPECT_TRUE(FailedWith(x.Dot(x, nullptr), StatusCode::kInvalidInput, "null"));
}

OCCATOR_ON_EVERY_BACKEND(DeviceVectorTest);

TEST(DeviceVectorOnTwoGpusTest, RefusesAnotherDevicesMemoryWithBothIds) {
  const FakeGpus machine({.count = 4});
  DeviceVector<double> x(Context(2));
  DeviceVector<double> y(Context(3));
  ASSERT_OK(x.Resize(2));
  ASSERT_OK(y.Resize(2));
  double dot = 0;
  for (const Status& status : {x.Axpy(1, y), x.Dot(y, &dot), x.Assign(y), x.CopyTo(y)}) {
    EXPECT_TRUE(FailedWith(status, StatusCode::kInvalidInput, "on GPU 3, and must be on GPU 2"));
  }
  EXPECT_TRUE(FailedWith(x.Axpy(1, std::vector{1.0, 2.0}), StatusCode::kInvalidInput, "the host"));
  EXPECT_EQ(machine.counts().calls_on[0], 0);
}

TEST(ListDevicesTest, ListsTheHostAndThenEachGpu) {
  const FakeGpus machine({.count = 2, .bytes = {1000, 3000}});
  std::vector<DeviceInfo> devices;
  ASSERT_OK(ListDevices(&devices));
  ASSERT_EQ(devices.size(), 3);
  EXPECT_EQ(devices[0].id, kHost);
  EXPECT_GT(devices[0].total_bytes, 0);
  EXPECT_EQ(devices[2].id, 1);
  EXPECT_EQ(devices[2].total_bytes, 3000);
}

TEST(ListDevicesTest, GivesAReasonExactlyWhenThisMachineHasNoGpu) {
  std::vector<DeviceInfo> devices;
  std::string reason;
  ASSERT_OK(ListDevices(&devices, &reason));
  EXPECT_EQ(reason.empty(), devices.size() > 1) << reason;
  const Context missing(static_cast<int>(devices.size()) - 1);
  EXPECT_TRUE(FailedWith(missing.Synchronize(), StatusCode::kDeviceUnavailable, reason));
}

class SelectionTest : public ::testing::Test {
 protected:
  SelectionTest() { unsetenv("OCCATOR_DEVICES"); }
  ~SelectionTest() override { unsetenv("OCCATOR_DEVICES"); }
  static Status Request(const std::vector<int>& ids) {
    return CatchAsStatus([&] { internal::RequestedDevices(ids); });
  }
  FakeGpus machine_{{.count = 3, .current = 2}};
};

TEST_F(SelectionTest, ParsesListsAndNamesWhatIsNotOne) {
  EXPECT_THAT(internal::ParseDevices("auto"), IsEmpty());
  EXPECT_THAT(internal::ParseDevices("cpu"), ElementsAre(kHost));
  EXPECT_THAT(internal::ParseDevices(" 2, 0,2 "), ElementsAre(2, 0, 2));
  for (const char* text : {"", "gpu", "0,", ",0", "-1", "0 1", "1.5", "cpu 0", "99999999999"}) {
    EXPECT_TRUE(FailedWith(CatchAsStatus([&] { internal::ParseDevices(text); }),
                           StatusCode::kInvalidInput, text));
  }
}

TEST_F(SelectionTest, AnExplicitListIsObeyedOrRefused) {
  EXPECT_THAT(internal::RequestedDevices({2, 1, 1}), ElementsAre(2, 1, 1));
  EXPECT_TRUE(FailedWith(Request({0, 3}), StatusCode::kDeviceUnavailable, "GPU 3"));
  EXPECT_TRUE(FailedWith(Request({-2}), StatusCode::kDeviceUnavailable, "-2"));
  EXPECT_TRUE(FailedWith(Request({0, kHost}), StatusCode::kInvalidInput, "host"));
  EXPECT_THAT(internal::RequestedShares(internal::ParseDevices("2,cpu,0")),
              ElementsAre(2, 0, kHost));
}

TEST_F(SelectionTest, TheEnvironmentSetsOnlyTheDefault) {
  EXPECT_THAT(internal::RequestedDevices({}), IsEmpty());
  setenv("OCCATOR_DEVICES", "1,2", 1);
  EXPECT_THAT(internal::RequestedDevices({}), ElementsAre(1, 2));
  EXPECT_THAT(internal::RequestedDevices({kHost}), ElementsAre(kHost));
  setenv("OCCATOR_DEVICES", "all", 1);
  EXPECT_TRUE(FailedWith(Request({}), StatusCode::kInvalidInput, "OCCATOR_DEVICES"));
}

TEST_F(SelectionTest, AutoPassesOverGpusThatCannotBeUsedAndSaysWhy) {
  std::vector<std::string> warnings;
  {
    const FakeGpus some({.count = 3, .current = 1, .busy = {0, 1}});
    EXPECT_THAT(internal::CandidateGpus(kHost), ElementsAre(1, 0, 2));
    EXPECT_THAT(internal::CandidateGpus(2), ElementsAre(2, 0, 1));
    EXPECT_EQ(internal::AutomaticDevice(kHost, true, &warnings), 2);
    EXPECT_FALSE(internal::IsWorthAdding(0, 1));
  }
  EXPECT_THAT(warnings,
              ElementsAre("GPU 1 cannot be used: it is busy", "GPU 0 cannot be used: it is busy"));
  const FakeGpus all({.count = 2, .busy = {0, 1}});
  EXPECT_EQ(internal::AutomaticDevice(kHost, true), kHost);
}

TEST_F(SelectionTest, AutoFollowsTheArraysAndThenTheCurrentGpu) {
  EXPECT_EQ(internal::AutomaticDevice(1, false), 1);
  EXPECT_EQ(internal::AutomaticDevice(kHost, true), 2);
  EXPECT_EQ(internal::AutomaticDevice(kHost, false), kHost);
  const FakeGpus none({.count = 0});
  EXPECT_EQ(internal::AutomaticDevice(kHost, true), kHost);
}

}  // namespace
}  // namespace occator::test
