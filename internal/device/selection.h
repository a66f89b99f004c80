#ifndef OCCATOR_INTERNAL_DEVICE_SELECTION_H_
#define OCCATOR_INTERNAL_DEVICE_SELECTION_H_

#include <cstdint>
#include <string_view>
#include <vector>

namespace occator::internal {

// "auto" is an empty list, "cpu" is {kHost}, and "0,2" is {0, 2}. Fails on anything else.
std::vector<int> ParseDevices(std::string_view text);

// The devices that the caller insists on: `option`, or OCCATOR_DEVICES if that is empty. An empty
// result leaves the choice to Occator. Fails if a device is missing, or the host is listed with
// anything else.
std::vector<int> RequestedDevices(const std::vector<int>& option);

// The automatic choice: the device of the arrays if that is a GPU; else the current GPU, if the job
// is `worth_a_gpu` and there is one; else the host. Starts CUDA only for a job that is worth it.
int AutomaticDevice(int device_of_arrays, bool worth_a_gpu);

// Whether Occator should by itself give this GPU part of a job that is too large for one: it runs
// the kernels, no other process has it for itself, and it is not nearly full. Starts the GPU.
bool IsWorthAdding(int gpu, int64_t job_bytes);

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_DEVICE_SELECTION_H_
