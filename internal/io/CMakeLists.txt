occator_add_library(occator_io bal.cc file.cc g2o.cc matrix_market.cc problem_file.cc text_reader.cc
                    text_writer.cc)
target_link_libraries(occator_io PUBLIC occator PRIVATE Boost::iostreams)
