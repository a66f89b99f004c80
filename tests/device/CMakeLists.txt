occator_add_test(device device_layer_test.cc queue_test.cc runtime_cuda_test.cu)
