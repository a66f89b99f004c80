# Fails if LIBRARY calls a function of CUDA's runtime that is not in KNOWN.

execute_process(COMMAND ${NM} --undefined-only ${LIBRARY} OUTPUT_VARIABLE symbols
                COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCHALL " cuda[A-Za-z0-9_]+" called "${symbols}")
if(NOT called)
  message(FATAL_ERROR "${LIBRARY} does not call CUDA")
endif()
list(TRANSFORM called STRIP)
list(REMOVE_ITEM called ${KNOWN})
if(called)
  message(FATAL_ERROR "the layer over CUDA does not wrap ${called}")
endif()
