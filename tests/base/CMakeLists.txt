occator_add_test(base base_test.cc cgroup_test.cc communicator_test.cc)
target_link_libraries(base_test PRIVATE OpenMP::OpenMP_CXX)
