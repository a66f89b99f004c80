occator_add_library(occator_matrix_reference reference.cc)
target_link_libraries(occator_matrix_reference PUBLIC occator_test_support PRIVATE Eigen3::Eigen)
target_compile_options(occator_matrix_reference PRIVATE -O1)
occator_add_test(matrices block_matrices_test.cc device_sparse_matrix_test.cc
                 symmetric_input_test.cc)
target_link_libraries(matrices_test PRIVATE occator_matrix_reference)
