occator_sources(occator
  assembler.cc block_diagonal_matrix.cc block_product_cuda.cu block_sparse_matrix.cc
  block_structure.cc block_triple_product.cc csr_matrix.cc csr_product_cuda.cu
  device_sparse_matrix.cc entry_merger.cc index_check.cc matrix_kernels_cuda.cu products_host.cc)
