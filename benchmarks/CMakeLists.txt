occator_add_library(benchmark_harness
  harness/benchmark.cc harness/resident_memory.cc harness/results.cc linear/linear_system.cc)
target_link_libraries(benchmark_harness PUBLIC occator)

occator_add_library(ceres_file_problems
  ceres_files/ceres_file_problem.cc ceres_files/cost_functions.cc)
target_link_libraries(ceres_file_problems PUBLIC occator_problems Ceres::ceres)

occator_add_executable(occator_benchmark
  inputs.cc machine.cc main.cc
  harness/gpu_rates_cuda.cc
  least_squares/arrays.cc least_squares/ceres_problems.cc least_squares/covariances.cc
  least_squares/inverse_columns.cc
  least_squares/file_cost.cc
  least_squares/file_problems.cc least_squares/generated_problems.cc least_squares/outliers.cc
  least_squares/movable_problem.cc least_squares/own_functors.cu least_squares/scale_inputs.cc
  linear/assembly.cc linear/batches.cc
  linear/cholmod.cc linear/cholmod_solver.cc linear/cpu.cc linear/cusparse_cuda.cc
  linear/cusparse_solve_cuda.cc linear/direct_trials.cc linear/occator.cc linear/pardiso.cc
  linear/host_share.cc
  linear/pcg.cc linear/pcg_recipe_cuda.cc linear/products.cc linear/selected_inverse.cc)
occator_compile_for_gpu_or_cpu(least_squares/own_functors.cu)
# The peers get OpenBLAS too, since it comes ahead of Ceres's own libraries.
target_link_libraries(occator_benchmark PRIVATE ${OCCATOR_PRIVATE_LIBRARIES} benchmark_harness
                      occator_ceres ceres_file_problems example_reconstruction)

set(with_cudss OFF)
if(OCCATOR_WITH_CUDA)
  target_link_libraries(occator_benchmark PRIVATE CUDA::cublas CUDA::cusparse)
  find_path(OCCATOR_CUDSS_INCLUDE_DIR cudss.h PATH_SUFFIXES libcudss/${CUDAToolkit_VERSION_MAJOR})
  if(OCCATOR_CUDSS_INCLUDE_DIR)
    file(STRINGS ${OCCATOR_CUDSS_INCLUDE_DIR}/cudss.h cudss_1 REGEX "CUDSS_VERSION_MAJOR +1$")
  endif()
  if(cudss_1)
    set(with_cudss ON)
    occator_sources(occator_benchmark linear/cudss_cuda.cc)
    target_include_directories(occator_benchmark SYSTEM PRIVATE ${OCCATOR_CUDSS_INCLUDE_DIR})
    # The benchmark opens the library when it runs, and looks here among other places.
    set_property(TARGET occator_benchmark APPEND PROPERTY
                 BUILD_RPATH ${OCCATOR_CUDSS_INCLUDE_DIR}/../lib)
  endif()
endif()
message(STATUS "The benchmark has cuDSS 1.x: ${with_cudss}")
target_compile_definitions(occator_benchmark PRIVATE OCCATOR_WITH_CUDSS=$<BOOL:${with_cudss}>)
