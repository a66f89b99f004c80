occator_sources(occator
  batch_cholesky.cc batch_factor.cc group_kernels_cuda.cu group_kernels_host.cc group_plan.cc
  interleaved_batch.cc interleaved_share.cc separate_batch.cc step_schedule.cc)
