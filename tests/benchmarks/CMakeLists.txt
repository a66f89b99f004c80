occator_add_executable(occator_benchmark
  assembly_race.cc cholmod_race.cc cholmod_solver.cc cusparse_cuda.cc cusparse_race_cuda.cc
  direct_trials.cc generated_problems.cc gpu_rates_cuda.cc inputs.cc least_squares_race.cc
  linear_system.cc main.cc occator_race.cc pcg_race.cc pcg_recipe_cuda.cc product_race.cc race.cc
  resident_memory.cc results.cc scale_inputs.cc)
# The peers get OpenBLAS too, since it comes ahead of Ceres's own libraries.
target_link_libraries(occator_benchmark PRIVATE ${OCCATOR_PRIVATE_LIBRARIES} occator_ceres
                                                occator_problems example_reconstruction)

set(with_cudss OFF)
if(OCCATOR_WITH_CUDA)
  target_link_libraries(occator_benchmark PRIVATE CUDA::cublas CUDA::cusparse)
  find_path(OCCATOR_CUDSS_INCLUDE_DIR cudss.h PATH_SUFFIXES libcudss/${CUDAToolkit_VERSION_MAJOR})
  if(OCCATOR_CUDSS_INCLUDE_DIR)
    file(STRINGS ${OCCATOR_CUDSS_INCLUDE_DIR}/cudss.h cudss_1 REGEX "CUDSS_VERSION_MAJOR +1$")
  endif()
  if(cudss_1)
    set(with_cudss ON)
    occator_sources(occator_benchmark cudss_race_cuda.cc)
    target_include_directories(occator_benchmark SYSTEM PRIVATE ${OCCATOR_CUDSS_INCLUDE_DIR})
    # The benchmark opens the library when it runs, and looks here among other places.
    set_property(TARGET occator_benchmark APPEND PROPERTY
                 BUILD_RPATH ${OCCATOR_CUDSS_INCLUDE_DIR}/../lib)
  endif()
endif()
message(STATUS "The benchmark has cuDSS 1.x: ${with_cudss}")
set_source_files_properties(inputs.cc PROPERTIES
  COMPILE_DEFINITIONS OCCATOR_WITH_CUDSS=$<BOOL:${with_cudss}>)

occator_add_test(benchmark benchmark_test.cc linear_system.cc race.cc results.cc)
add_dependencies(benchmark_test occator_benchmark)
