occator_sources(occator
  key_sort.cc key_sort_cuda.cu key_sort_host.cc)
