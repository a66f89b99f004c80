cmake_minimum_required(VERSION 3.25)
project(occator VERSION 0.1.0 LANGUAGES C CXX)

option(OCCATOR_CUDA "Use CUDA if it is found" ON)
option(OCCATOR_BUILD_TESTS "Build the tests, the examples and the benchmark" ${PROJECT_IS_TOP_LEVEL})
option(OCCATOR_WARNINGS_AS_ERRORS "Stop at a compiler warning" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()

include(cmake/Dependencies.cmake)
include(cmake/Targets.cmake)

occator_add_library(occator)
add_library(occator::occator ALIAS occator)
target_compile_features(occator PUBLIC cxx_std_17)
target_include_directories(occator PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(occator PRIVATE ${OCCATOR_PRIVATE_LIBRARIES})

foreach(folder base device sparse analysis cholesky iterative least_squares io)
  add_subdirectory(internal/${folder})
endforeach()
if(OCCATOR_WITH_CERES)
  foreach(folder ceres_bridge problems cli)
    add_subdirectory(internal/${folder})
  endforeach()
endif()

if(OCCATOR_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(examples)
endif()
