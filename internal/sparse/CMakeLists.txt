occator_sources(occator assembler.cc block_diagonal_matrix.cc block_product_cuda.cu
                block_sparse_matrix.cc block_structure.cc block_triple_product.cc csr_matrix.cc
                csr_product_cuda.cu device_sparse_matrix.cc entry_merger.cc folded_pattern.cc
                host_pattern.cc index_check.cc key_sort.cc key_sort_cuda.cu key_sort_host.cc
                matrix_kernels_cuda.cu operands.cc pattern_fingerprint.cc products_host.cc
                symmetric_input.cc symmetric_input_cuda.cu)
