occator_add_library(occator_io bal.cc colmap/binary_format.cc colmap/folder.cc
                    colmap/links.cc colmap/text_format.cc drafts.cc file.cc float_rounding.cc
                    foreign_formats.cc g2o.cc g2o_record.cc geometry.cc matrix_market.cc
                    output_folder.cc plain_table.cc plot.cc problem_file.cc text_reader.cc
                    text_writer.cc ranks/bal_share.cc ranks/colmap_share.cc)
target_link_libraries(occator_io PUBLIC occator PRIVATE Boost::iostreams)
