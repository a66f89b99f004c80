#include <gtest/gtest.h>

#include <filesystem>

#include "internal/base/cores.h"
#include "internal/base/host_memory.h"
#include "tests/support/scratch.h"

namespace occator::internal {
namespace {

constexpr int64_t kMiB = 1 << 20;

class CgroupTest : public ::testing::Test {
 protected:
  void Write(const std::string& name, const std::string& text) const {
    std::filesystem::create_directories(std::filesystem::path(root_.Path(name)).parent_path());
    root_.Write(name, text + "\n");
  }
  void Write(const std::string& name, int64_t mebibytes) const {
    Write(name, std::to_string(mebibytes * kMiB));
  }
  MemoryLeft Left() const { return CgroupMemoryLeft(root_.Path("")); }

  test::ScratchFolder root_;
};

TEST_F(CgroupTest, TheTightestAncestorDecidesAndItsFileCacheIsFree) {
  Write("proc/self/cgroup", "0::/jobs/a:b/step");
  Write("sys/fs/cgroup/jobs/a:b/step/memory.max", "max");
  EXPECT_EQ(Left().under_limit, "");
  Write("sys/fs/cgroup/jobs/a:b/memory.max", 900);
  Write("sys/fs/cgroup/jobs/a:b/memory.current", 100);
  Write("sys/fs/cgroup/jobs/memory.max", 1024);
  Write("sys/fs/cgroup/jobs/memory.current", 1000);
  Write("sys/fs/cgroup/jobs/memory.stat", "anon 5\ninactive_file 104857600\nactive_file 1048576");
  EXPECT_EQ(Left().bytes, 125 * kMiB);
  EXPECT_EQ(Left().under_limit, " under the cgroup's limit of 1.0 GiB");
}

TEST_F(CgroupTest, ReadsVersionOneAtTheRootOfAContainersMount) {
  Write("proc/self/cgroup", "5:cpu,cpuacct:/other\n4:memory:/docker/12ab\n0::/");
  Write("sys/fs/cgroup/memory/memory.limit_in_bytes", "9223372036854771712");
  EXPECT_EQ(Left().under_limit, "");
  Write("sys/fs/cgroup/memory/memory.limit_in_bytes", 512);
  Write("sys/fs/cgroup/memory/memory.usage_in_bytes", 112);
  EXPECT_EQ(Left().bytes, 400 * kMiB);
}

TEST_F(CgroupTest, ACpuQuotaIsRoundedUpToCores) {
  Write("proc/self/cgroup", "3:cpuset:/other\n2:cpu,cpuacct:/\n0::/job");
  Write("sys/fs/cgroup/job/cpu.max", "max 100000");
  Write("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1");
  Write("sys/fs/cgroup/cpu/cpu.cfs_period_us", "50000");
  EXPECT_EQ(CgroupCores(root_.Path("")), 1024);
  Write("sys/fs/cgroup/cpu.max", "450000 100000");
  EXPECT_EQ(CgroupCores(root_.Path("")), 5);
  Write("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "100000");
  EXPECT_EQ(CgroupCores(root_.Path("")), 2);
}

}  // namespace
}  // namespace occator::internal
