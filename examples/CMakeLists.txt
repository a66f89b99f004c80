# occator_add_example(NAME LIBRARY...) builds bin/example_NAME from NAME.cc, and runs it as a test.
function(occator_add_example name)
  occator_add_executable(example_${name} ${name}.cc)
  target_link_libraries(example_${name} PRIVATE ${ARGN})
  add_test(NAME example_${name} COMMAND example_${name})
endfunction()

occator_add_example(device_vector occator::occator)

if(OCCATOR_WITH_CERES)
  # The benchmark times this problem too.
  add_library(example_reconstruction OBJECT reconstruction.cc)
  occator_configure_target(example_reconstruction)
  target_link_libraries(example_reconstruction PUBLIC Ceres::ceres)
  occator_add_example(least_squares occator::ceres)
  occator_add_example(bundle_adjustment occator::ceres example_reconstruction)
endif()
