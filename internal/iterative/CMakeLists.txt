occator_sources(occator cg_solver.cc cg_steps_cuda.cu conjugate_gradients.cc)
