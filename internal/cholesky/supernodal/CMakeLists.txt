occator_sources(occator
  elimination.cc inversion.cc inversion_kernels.cc panel_schedule.cc progress.cc substitution.cc
  supernodal_factor.cc supernodal_plan.cc)
