add_test(NAME missing_dependencies COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/missing)

if(OCCATOR_INSTALL)
  set(arguments ${PROJECT_BINARY_DIR} -DCMAKE_CXX_COMPILER=${CMAKE_CXX_COMPILER}
                "-DCMAKE_CXX_FLAGS=${CMAKE_CXX_FLAGS}" -DCeres_DIR=${Ceres_DIR})
  set(cuda_arguments "")
  if(OCCATOR_WITH_CUDA)
    list(GET CMAKE_CUDA_ARCHITECTURES -1 architecture)
    set(cuda_arguments -DCMAKE_CUDA_COMPILER=${CMAKE_CUDA_COMPILER}
                       -DCMAKE_CUDA_ARCHITECTURES=${architecture})
  endif()
  add_test(NAME install COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/installed ${arguments} ${cuda_arguments})
  add_test(NAME without_cholmod COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/without-cholmod
           -DCMAKE_CXX_COMPILER=${CMAKE_CXX_COMPILER} -DOCCATOR_PYTHON=${OCCATOR_PYTHON}
           -DPython_EXECUTABLE=${Python_EXECUTABLE} -DOCCATOR_AMD_LIBRARY=${OCCATOR_AMD_LIBRARY}
           -DOCCATOR_AMD_INCLUDE_DIR=${OCCATOR_AMD_INCLUDE_DIR})
  find_program(OCCATOR_DPKG_SHLIBDEPS dpkg-shlibdeps)
  # A Debian package can depend only on the system's libraries.
  if(OCCATOR_DPKG_SHLIBDEPS AND PROJECT_IS_TOP_LEVEL AND OCCATOR_CHOLMOD_LIBRARY MATCHES ^/usr/lib/)
    add_test(NAME debian_package COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/debian ${arguments})
    # Both write the build's install_manifest.txt.
    set_tests_properties(install debian_package PROPERTIES RESOURCE_LOCK install_manifest)
  endif()
endif()
