occator_add_test(io colmap_test.cc file_test.cc foreign_formats_test.cc g2o_test.cc geometry_test.cc
                 matrix_market_test.cc problem_file_test.cc records_test.cc shares_test.cc)
target_link_libraries(io_test PRIVATE occator_io)
