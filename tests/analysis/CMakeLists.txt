occator_add_test(analysis patterns.cc dissection_test.cc ordering_test.cc subtree_mapping_test.cc
                 tree_shaping_test.cc)
