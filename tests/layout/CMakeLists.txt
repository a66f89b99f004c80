occator_add_test(layout layout_test.cc)
