#include <string>
#include <utility>
#include <vector>

#include "internal/base/error.h"
#include "internal/base/parallel.h"
#include "internal/cli/commands.h"
#include "occator/device.h"

namespace occator::internal {

void RunDevices(const Arguments& arguments, Report* report) {
  std::vector<DeviceInfo> devices;
  std::string why_no_gpu;
  ThrowIfFailed(ListDevices(&devices, &why_no_gpu));
  std::vector<int> ids;
  std::vector<Report::Fields> gpus;
  for (const DeviceInfo& device : devices) {
    ids.push_back(device.id);
    if (device.id == kHost) {
      report->Add({{"threads", int64_t{ResolveNumThreads(arguments.num_threads)}},
                   {"host_bytes", device.total_bytes}});
    } else {
      gpus.push_back({{"id", int64_t{device.id}},
                      {"name", device.name},
                      {"total_bytes", device.total_bytes},
                      {"architecture", Concat("sm_", device.compute_capability)}});
    }
  }
  if (gpus.empty()) report->Add({{"why_no_gpu", why_no_gpu}});
  report->AddTable("gpus", std::move(gpus));
  report->SetDevices(arguments.devices.empty() ? ids : arguments.devices);
}

}  // namespace occator::internal
