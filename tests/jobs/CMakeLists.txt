occator_add_library(occator_test_jobs
  covariance_job.cc fault_sample.cc job.cc linear_job.cc problem_job.cc)
target_link_libraries(occator_test_jobs PUBLIC occator_test_support)
target_compile_options(occator_test_jobs PRIVATE ${OCCATOR_TEST_OPTIMIZATION})
set(with_ceres $<TARGET_EXISTS:occator_ceres>)
target_compile_definitions(occator_test_jobs PRIVATE OCCATOR_WITH_CERES=${with_ceres})
if(TARGET occator_ceres)
  occator_sources(occator_test_jobs least_squares_job.cc)
  target_link_libraries(occator_test_jobs PRIVATE occator::ceres)
endif()

find_library(OCCATOR_SUITESPARSE_CONFIG_LIBRARY suitesparseconfig REQUIRED)
occator_add_test(jobs faults_test.cc host_faults.cc jobs_test.cc process_test.cc)
occator_start_test_early(jobs)
target_link_options(jobs_test PRIVATE LINKER:--wrap=posix_memalign)
target_link_libraries(jobs_test PRIVATE occator_test_jobs ${OCCATOR_SUITESPARSE_CONFIG_LIBRARY})

# Debian has three builds of OpenBLAS, each in a folder of its own.
foreach(build serial openmp)
  set(folder /usr/lib/${CMAKE_LIBRARY_ARCHITECTURE}/openblas-${build})
  add_test(NAME openblas_${build}
           COMMAND sh -c "test -d ${folder} || exit 77; LD_LIBRARY_PATH=${folder} exec \"$@\"" sh
                   $<TARGET_FILE:jobs_test> --gtest_brief=1 --gtest_filter=ProcessTest.*/Cholmod)
  set_tests_properties(openblas_${build} PROPERTIES SKIP_RETURN_CODE 77)
endforeach()
