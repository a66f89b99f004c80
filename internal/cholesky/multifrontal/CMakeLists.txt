occator_sources(occator assembly_maps.cc assembly_tree.cc factorizer.cc plan.cc schedule.cc
                storage.cc tile_product.cc wave_cuda.cu wave_host.cc workspace.cc)
