add_test(NAME install COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/run ${PROJECT_BINARY_DIR}
                              -DCMAKE_CXX_COMPILER=${CMAKE_CXX_COMPILER}
                              "-DCMAKE_CXX_FLAGS=${CMAKE_CXX_FLAGS}" -DCeres_DIR=${Ceres_DIR})
