occator_add_library(occator_test_support backend.cc data.cc event_log.cc generators.cc
                    fake_device.cc fake_gpus.cc fake_memory.cc fake_scheduler.cc scratch.cc)
target_link_libraries(occator_test_support PUBLIC occator GTest::gmock)
target_compile_options(occator_test_support PRIVATE ${OCCATOR_TEST_OPTIMIZATION})
