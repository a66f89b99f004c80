occator_sources(occator
  program.cc rows_cuda.cu sweep_cuda.cu sweep_host.cc sweep_plan.cc tiling.cc)
