occator_sources(occator
  dataflow_cuda.cu dataflow_host.cc dataflow_plan.cc program.cc rows_cuda.cu solve_plan.cc
  sweep_cuda.cu sweep_host.cc sweep_plan.cc sweep_solver.cc tiling.cc)
