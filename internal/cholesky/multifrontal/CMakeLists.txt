occator_sources(occator
  assembly_maps.cc assembly_tree.cc factorizer.cc launch_cuda.cu launch_host.cc plan.cc schedule.cc
  storage.cc tile_product.cc workspace.cc)
