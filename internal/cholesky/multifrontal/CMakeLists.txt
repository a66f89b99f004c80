occator_sources(occator
  assembly_maps.cc assembly_tree.cc factorizer.cc front_layout.cc front_storage.cc launch_cuda.cu launch_host.cc
  plan.cc schedule.cc task_grain.cc tile_product.cc update_slabs.cc workspace_layout.cc)
