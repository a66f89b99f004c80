#ifndef OCCATOR_INTERNAL_DEVICE_SELECTION_H_
#define OCCATOR_INTERNAL_DEVICE_SELECTION_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace occator::internal {

// "auto" is an empty list, "cpu" is {kHost}, and "0,2,cpu" is {0, 2, kHost}. Fails on anything
// else.
std::vector<int> ParseDevices(std::string_view text);

// The devices that the caller insists on: `option`, or OCCATOR_DEVICES if that is empty. An empty
// result leaves the choice to Occator. Fails if a device is missing, or the host is listed with
// anything else.
std::vector<int> RequestedDevices(const std::vector<int>& option);
// The same for a factor, of which the host may hold a share beside GPUs. It then comes last.
std::vector<int> RequestedShares(const std::vector<int>& option);

// Every GPU, in the order in which the automatic choice tries them: the device of the arrays if
// that is a GPU, or else the current one; then the others by id. Starts CUDA, but no GPU.
std::vector<int> CandidateGpus(int device_of_arrays);

// Empty if the GPU can be used. Otherwise the reason, such as "GPU 0 cannot be used: ...": it is
// too old, busy or full, or this build has no code for it. Starts the GPU.
std::string WhyUnusable(int gpu);

// The automatic choice: the device of the arrays if that is a GPU; else the first candidate that
// can be used, if the job is `worth_a_gpu`; else the host. Each GPU that is passed over adds a
// warning. Starts CUDA only for a job that is worth it.
int AutomaticDevice(int device_of_arrays, bool worth_a_gpu,
                    std::vector<std::string>* warnings = nullptr);

// Whether Occator should by itself give this GPU part of a job that is too large for one: it can
// be used, and is not nearly full. Starts the GPU.
bool IsWorthAdding(int gpu, int64_t job_bytes);

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_DEVICE_SELECTION_H_
