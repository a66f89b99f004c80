occator_sources(occator
  buffer.cc communicator.cc cores.cc error.cc fork.cc host_memory.cc openmp.cc page_release.cc
  parallel.cc system_files.cc task_group.cc thread_pool.cc thread_ranks.cc)
