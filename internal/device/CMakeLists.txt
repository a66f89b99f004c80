occator_sources(occator
  block_cache.cc context.cc device.cc device_buffer.cc device_cuda.cc device_vector.cc
  driver_cuda.cc graph_cuda.cc host_device.cc launch_cuda.cu link.cc pending_work_cuda.cc
  selection.cc shared_library.cc trace_cuda.cc vector_blas_cuda.cc vector_blas_host.cc)
set_source_files_properties(vector_blas_cuda.cc TARGET_DIRECTORY occator PROPERTIES
  COMPILE_DEFINITIONS OCCATOR_CUDA_LIBRARY_DIR="${CUDAToolkit_LIBRARY_DIR}")
# Tests wrap the lookup of symbols, which the linker can do only between two objects.
set_source_files_properties(shared_library.cc TARGET_DIRECTORY occator PROPERTIES
  SKIP_UNITY_BUILD_INCLUSION ON)
