# The Python package. In the build folder, python/ can be put on PYTHONPATH.

find_package(Python 3.10 QUIET COMPONENTS Interpreter Development.Module)
occator_require(Python_FOUND "Python 3.10 or later, with its headers," python3-dev)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
                OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
find_package(nanobind QUIET CONFIG)
if(NOT nanobind_FOUND)
  message(FATAL_ERROR "nanobind was not found. Run: ${Python_EXECUTABLE} -m pip install nanobind")
endif()

nanobind_add_module(occator_python NB_SUPPRESS_WARNINGS NB_DOMAIN occator PROTECT_STACK)
occator_sources(occator_python array.cc batch.cc factor.cc function_batch.cc gil.cc iteration.cc
                models.cc
                module.cc problem.cc schur.cc)
occator_configure_target(occator_python)
target_compile_definitions(occator_python PRIVATE OCCATOR_VERSION="${PROJECT_VERSION}")
target_link_libraries(occator_python PRIVATE occator)
# The process may hold another CUDA runtime, or another Occator.
target_link_options(occator_python PRIVATE LINKER:--exclude-libs,ALL)

set(package ${PROJECT_BINARY_DIR}/python/occator)
set_target_properties(occator_python PROPERTIES OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${package})
file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/occator
     occator/*.py occator/*.pyi occator/py.typed)
foreach(source IN LISTS sources)
  configure_file(occator/${source} ${package}/${source} COPYONLY)
endforeach()

if(SKBUILD)
  install(TARGETS occator_python LIBRARY DESTINATION occator)
endif()
