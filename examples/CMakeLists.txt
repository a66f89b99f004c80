# occator_add_example(SOURCE LIBRARY...) builds bin/example_NAME from NAME.cc or NAME.cu, and runs
# it as a test.
function(occator_add_example source)
  cmake_path(GET source STEM name)
  occator_add_executable(example_${name} ${source})
  target_link_libraries(example_${name} PRIVATE ${ARGN})
  add_test(NAME example_${name} COMMAND example_${name})
endfunction()

occator_add_example(conjugate_gradients.cc occator::occator)
occator_add_example(device_vector.cc occator::occator)
occator_add_example(direct_solve.cc occator::occator)
occator_add_example(eigen.cc occator::occator Eigen3::Eigen)
occator_add_example(inverse_and_factor.cc occator::occator)
occator_add_example(matrices.cc occator::occator)
occator_add_example(pose_graph_ellipses.cc occator::occator)
occator_add_example(problem_from_arrays.cc occator::occator)
occator_add_example(matrix_free.cu occator::occator)
occator_add_example(own_residuals.cu occator::occator Eigen3::Eigen)
occator_compile_for_gpu_or_cpu(ceres_on_gpu.cu matrix_free.cu own_residuals.cu)

if(OCCATOR_WITH_MPI)
  # tests/mpi starts them.
  occator_add_executable(example_mpi_least_squares mpi_least_squares.cc)
  target_link_libraries(example_mpi_least_squares PRIVATE occator::mpi)
  occator_add_executable(example_mpi_solve mpi_solve.cc)
  target_link_libraries(example_mpi_solve PRIVATE occator::mpi)
endif()

if(OCCATOR_WITH_CERES)
  # The benchmark times this problem too.
  add_library(example_reconstruction OBJECT reconstruction.cc)
  occator_configure_target(example_reconstruction)
  target_link_libraries(example_reconstruction PUBLIC Ceres::ceres)
  occator_add_example(bundle_adjustment.cc occator::ceres example_reconstruction)
  occator_add_example(ceres_on_gpu.cu occator::ceres)
  occator_add_example(least_squares.cc occator::ceres)
endif()

add_test(NAME example_refine_colmap
         COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/refine_colmap.sh ${CMAKE_CURRENT_BINARY_DIR}/refined)
set_tests_properties(example_refine_colmap PROPERTIES ENVIRONMENT_MODIFICATION
                     PATH=path_list_prepend:$<TARGET_FILE_DIR:occator_cli>)
