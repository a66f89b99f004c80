occator_sources(occator device.cc device_cuda.cc driver_cuda.cc host_device.cc launch_cuda.cu link.cc
                selection.cc shared_library.cc)
