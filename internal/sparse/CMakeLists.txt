occator_sources(occator
  operands.cc)
add_subdirectory(input)
add_subdirectory(matrices)
