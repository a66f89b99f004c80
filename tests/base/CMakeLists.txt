occator_add_test(base base_test.cc host_memory_test.cc)
