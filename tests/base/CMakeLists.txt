occator_add_test(base base_test.cc cgroup_test.cc)
