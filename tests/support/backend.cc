#include "tests/support/backend.h"

#include <optional>

#include "tests/support/fake_gpus.h"

namespace occator::test {
namespace {

// Not 0, so that code which assumes GPU 0 is caught.
constexpr int kFakeGpu = 1;

}  // namespace

struct BackendTest::State {
  std::optional<FakeGpus> machine;
};

std::string BackendName(const ::testing::TestParamInfo<Backend>& info) {
  if (info.param == Backend::kHost) return "Host";
  return info.param == Backend::kFake ? "Fake" : "Cuda";
}

BackendTest::BackendTest() : state_(std::make_unique<State>()) {
  if (GetParam() != Backend::kFake) return;
  FakeOptions options;
  options.count = kFakeGpu + 1;
  options.current = kFakeGpu;
  state_->machine.emplace(options);
}

BackendTest::~BackendTest() = default;

void BackendTest::SetUp() {
  if (GetParam() == Backend::kCuda) OCCATOR_SKIP_WITHOUT_GPU();
}

int BackendTest::device_id() const {
  if (GetParam() == Backend::kHost) return kHost;
  return GetParam() == Backend::kFake ? kFakeGpu : 0;
}

FakeGpus* BackendTest::fake_gpus() const { return state_->machine ? &*state_->machine : nullptr; }

}  // namespace occator::test
