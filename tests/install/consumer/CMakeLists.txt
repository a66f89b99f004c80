# A user's project. It enables neither C nor CUDA.
cmake_minimum_required(VERSION 3.25)
project(user LANGUAGES CXX)

add_executable(user ${PROGRAM}.cc)
if(PROGRAM STREQUAL "optimize")
  find_package(occator 0.1 REQUIRED COMPONENTS ceres)
  target_link_libraries(user PRIVATE occator::ceres)
else()
  find_package(occator 0.1 REQUIRED)
  target_link_libraries(user PRIVATE occator::occator)
endif()
