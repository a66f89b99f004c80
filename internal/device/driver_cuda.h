// The few things that need CUDA's driver API. The runtime cannot put back "no current device"
// without starting GPU 0, nor ask about a pointer without starting CUDA.

#ifndef OCCATOR_INTERNAL_DEVICE_DRIVER_CUDA_H_
#define OCCATOR_INTERNAL_DEVICE_DRIVER_CUDA_H_

struct CUctx_st;

namespace occator::internal::driver {

// Whether anything in this process has loaded the driver.
bool IsLoaded();

// Starts the GPU. Its primary context is the one that the runtime uses.
CUctx_st* RetainPrimaryContext(int gpu);
void PushContext(CUctx_st* context);
void PopContext() noexcept;

// These two never load the driver. See CurrentGpu and DeviceOf.
int CurrentGpu();
int DeviceOf(const void* address);

}  // namespace occator::internal::driver

#endif  // OCCATOR_INTERNAL_DEVICE_DRIVER_CUDA_H_
