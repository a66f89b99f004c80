occator_sources(occator cores.cc error.cc openmp.cc parallel.cc task_group.cc thread_pool.cc)
