find_package(OpenMP REQUIRED COMPONENTS CXX)
find_package(Threads REQUIRED)
find_library(OCCATOR_OPENBLAS_LIBRARY openblas REQUIRED)
find_library(OCCATOR_CHOLMOD_LIBRARY cholmod REQUIRED)
find_path(OCCATOR_CHOLMOD_INCLUDE_DIR cholmod.h PATH_SUFFIXES suitesparse REQUIRED)

# OpenBLAS comes first, so that CHOLMOD binds to it and not to whichever BLAS Ceres brings.
set(OCCATOR_PRIVATE_LIBRARIES ${OCCATOR_OPENBLAS_LIBRARY} ${OCCATOR_CHOLMOD_LIBRARY}
                              OpenMP::OpenMP_CXX Threads::Threads ${CMAKE_DL_LIBS})

set(OCCATOR_WITH_CUDA OFF)
if(OCCATOR_CUDA)
  include(CheckLanguage)
  check_language(CUDA)
  if(CMAKE_CUDA_COMPILER)
    set(OCCATOR_WITH_CUDA ON)
    if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES)
      set(CMAKE_CUDA_ARCHITECTURES 75 80-real 90)
    endif()
    enable_language(CUDA)
    find_package(CUDAToolkit 12 REQUIRED)
    list(APPEND OCCATOR_PRIVATE_LIBRARIES CUDA::cudart_static)
  endif()
endif()

find_package(Ceres 2.1 QUIET)
set(OCCATOR_WITH_CERES ${Ceres_FOUND})
