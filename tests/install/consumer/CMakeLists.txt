# A user's project. It enables neither C nor CUDA.
cmake_minimum_required(VERSION 3.25)
project(user LANGUAGES CXX)

if(OCCATOR_URL)
  include(FetchContent)
  FetchContent_Declare(occator GIT_REPOSITORY ${OCCATOR_URL} GIT_TAG ${OCCATOR_TAG})
  FetchContent_MakeAvailable(occator)
elseif(WITH_CERES)
  find_package(occator 0.1 REQUIRED COMPONENTS ceres)
else()
  find_package(occator 0.1 REQUIRED)
endif()

add_executable(solve solve.cc)
target_link_libraries(solve PRIVATE occator::occator)

if(WITH_CERES)
  add_executable(optimize optimize.cc)
  target_link_libraries(optimize PRIVATE occator::occator occator::ceres)
endif()

if(WITHOUT_CHOLMOD)
  add_executable(without_cholmod without_cholmod.cc)
  target_link_libraries(without_cholmod PRIVATE occator::occator)
endif()
