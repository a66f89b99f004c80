# Finds what the build needs. Sets OCCATOR_PRIVATE_LIBRARIES, OCCATOR_WITH_CUDA,
# OCCATOR_WITH_CERES and OCCATOR_WITH_MPI.

# Stops unless the variable is true, and names the package to install.
function(occator_require variable what package)
  if(NOT ${variable})
    message(FATAL_ERROR "${what} was not found. On Debian or Ubuntu: sudo apt install ${package}")
  endif()
endfunction()

find_package(Threads REQUIRED)

include(${CMAKE_CURRENT_LIST_DIR}/Libraries.cmake)
set(OCCATOR_PRIVATE_LIBRARIES "")
set(OCCATOR_SUITESPARSE_INCLUDE_DIRS "")
if(OCCATOR_CHOLMOD)
  find_path(OCCATOR_CHOLMOD_INCLUDE_DIR cholmod.h PATH_SUFFIXES suitesparse)
  occator_require(OCCATOR_OPENBLAS_LIBRARY OpenBLAS libopenblas-dev)
  occator_require(OCCATOR_CHOLMOD_LIBRARY CHOLMOD libsuitesparse-dev)
  occator_require(OCCATOR_CHOLMOD_INCLUDE_DIR cholmod.h libsuitesparse-dev)
  # OpenBLAS comes first, so that CHOLMOD binds to it and not to whichever BLAS Ceres brings.
  set(OCCATOR_PRIVATE_LIBRARIES occator::openblas occator::cholmod)
  set(OCCATOR_SUITESPARSE_INCLUDE_DIRS ${OCCATOR_CHOLMOD_INCLUDE_DIR})
endif()
find_path(OCCATOR_AMD_INCLUDE_DIR amd.h HINTS ${OCCATOR_SUITESPARSE_INCLUDE_DIRS}
          PATH_SUFFIXES suitesparse)
occator_require(OCCATOR_AMD_LIBRARY AMD libsuitesparse-dev)
occator_require(OCCATOR_AMD_INCLUDE_DIR amd.h libsuitesparse-dev)
list(APPEND OCCATOR_SUITESPARSE_INCLUDE_DIRS ${OCCATOR_AMD_INCLUDE_DIR})
list(APPEND OCCATOR_PRIVATE_LIBRARIES occator::amd Threads::Threads ${CMAKE_DL_LIBS})

set(OCCATOR_WITH_CUDA OFF)
if(OCCATOR_CUDA)
  # This also looks in /usr/local/cuda, whose nvcc is often not on the PATH.
  find_package(CUDAToolkit QUIET)
  if(NOT CUDAToolkit_FOUND)
    message(STATUS "Occator: no GPU support, since no CUDA Toolkit was found")
  elseif(CUDAToolkit_VERSION VERSION_LESS 12)
    message(WARNING "Occator: no GPU support, since CUDA ${CUDAToolkit_VERSION} is older than 12")
  else()
    if(NOT CMAKE_CUDA_COMPILER AND NOT DEFINED ENV{CUDACXX})
      set(CMAKE_CUDA_COMPILER ${CUDAToolkit_NVCC_EXECUTABLE})
    endif()
    # Other GPUs run the code of an older one of their generation, or compile the PTX for sm_90.
    # Jetson Orin, sm_87, can do neither.
    if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
      set(architectures 75-real 80-real 87-real 90)
      if(CUDAToolkit_VERSION VERSION_GREATER_EQUAL 12.8)
        list(APPEND architectures 100-real 120-real)
      endif()
      set(CMAKE_CUDA_ARCHITECTURES "${architectures}" CACHE STRING "The GPUs to compile for")
    endif()
    enable_language(CUDA)
    set(OCCATOR_WITH_CUDA ON)
    list(APPEND OCCATOR_PRIVATE_LIBRARIES CUDA::cudart_static)
    message(STATUS "Occator: CUDA ${CUDAToolkit_VERSION}, for ${CMAKE_CUDA_ARCHITECTURES}")
  endif()
endif()

set(OCCATOR_WITH_CERES OFF)
if(OCCATOR_CERES)
  find_package(Ceres QUIET)
  set(without_ceres "Occator: occator::ceres is left out, since")
  if(NOT Ceres_FOUND AND Ceres_DIR)
    message(WARNING "${without_ceres} the Ceres in ${Ceres_DIR} cannot be used. "
                    "${Ceres_NOT_FOUND_MESSAGE}")
  elseif(NOT Ceres_FOUND)
    message(STATUS "${without_ceres} Ceres was not found. "
                   "On Debian or Ubuntu: sudo apt install libceres-dev")
  elseif(Ceres_VERSION VERSION_LESS 2.1)
    message(WARNING "${without_ceres} Ceres ${Ceres_VERSION} has no manifolds. "
                    "Set Ceres_DIR to Ceres 2.1 or later.")
  else()
    set(OCCATOR_WITH_CERES ON)
    message(STATUS "Occator: Ceres ${Ceres_VERSION}")
  endif()
endif()

set(OCCATOR_WITH_MPI OFF)
if(OCCATOR_MPI)
  # Only the C interface is called.
  set(MPI_CXX_SKIP_MPICXX ON)
  find_package(MPI 3 QUIET COMPONENTS CXX)
  if(MPI_CXX_FOUND)
    set(OCCATOR_WITH_MPI ON)
    message(STATUS "Occator: MPI ${MPI_CXX_VERSION}")
  else()
    message(STATUS "Occator: occator::mpi is left out, since MPI 3 was not found. "
                   "On Debian or Ubuntu: sudo apt install libopenmpi-dev")
  endif()
endif()

if(OCCATOR_BUILD_CLI)
  find_package(Boost QUIET CONFIG COMPONENTS iostreams)
  occator_require(Boost_FOUND Boost.Iostreams libboost-iostreams-dev)
  find_package(CLI11 QUIET CONFIG)
  occator_require(CLI11_FOUND CLI11 libcli11-dev)
  find_package(nlohmann_json QUIET CONFIG)
  occator_require(nlohmann_json_FOUND nlohmann-json nlohmann-json3-dev)
endif()

if(OCCATOR_BUILD_TESTS)
  # Some tests stand for programs that have parallel regions of their own.
  find_package(OpenMP QUIET COMPONENTS CXX)
  occator_require(OpenMP_CXX_FOUND OpenMP libomp-dev)
  find_package(GTest QUIET CONFIG)
  occator_require(GTest_FOUND GoogleTest "libgtest-dev libgmock-dev")
  find_package(Eigen3 QUIET CONFIG)
  occator_require(Eigen3_FOUND Eigen libeigen3-dev)
endif()
