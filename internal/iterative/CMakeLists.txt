occator_sources(occator block_inverse_cuda.cu block_inverse_host.cc cg_solver.cc cg_steps_cuda.cu
                cholesky_preconditioner.cc conjugate_gradients.cc incomplete_cholesky.cc
                incomplete_factor.cc incomplete_sweeps.cc incomplete_sweeps_cuda.cu
                incomplete_sweeps_host.cc jacobi.cc level_order.cc preconditioner_kernels_cuda.cu)
