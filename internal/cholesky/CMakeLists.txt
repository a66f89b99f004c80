occator_sources(occator blas.cc cholmod_factor.cc cholmod_factorizer.cc)
add_subdirectory(multifrontal)
