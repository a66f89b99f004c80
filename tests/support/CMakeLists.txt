occator_add_library(occator_test_support data.cc)
target_link_libraries(occator_test_support PUBLIC occator GTest::gmock)
occator_sources(occator_test_support scratch.cc)
