occator_add_test(virtual_gpus ledger.cc libraries_cuda.cc runtime_cuda.cc layer_cuda_test.cu
                 jobs_test.cc)

set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS runtime_cuda.cc)
file(READ runtime_cuda.cc source)
string(REGEX MATCHALL "\nWRAP\\([A-Za-z_]+" wrapped "${source}")
list(TRANSFORM wrapped REPLACE ".*\\(" "")
set(find_symbol _ZNK7occator8internal13SharedLibrary10FindSymbolEPKc)
# The first is its name in CUDA 12.
list(APPEND wrapped cudaGetDeviceProperties_v2 ${find_symbol})
list(TRANSFORM wrapped PREPEND "LINKER:--wrap=" OUTPUT_VARIABLE options)
target_link_options(virtual_gpus_test PRIVATE ${options})
target_compile_definitions(virtual_gpus_test PRIVATE OCCATOR_FIND_SYMBOL="${find_symbol}")
target_link_libraries(virtual_gpus_test PRIVATE occator_test_jobs CUDA::cudart_static)

set(independent_of_the_gpu cudaDriverGetVersion cudaGetErrorString cudaGetLastError cudaGraphDestroy
                           cudaPeekAtLastError cudaThreadExchangeStreamCaptureMode
                           cudaGraphGetNodes cudaGraphNodeGetType cudaGraphKernelNodeGetParams)
add_test(NAME virtual_gpus_wrap_every_call
         COMMAND ${CMAKE_COMMAND} -DNM=${CMAKE_NM} -DLIBRARY=$<TARGET_FILE:occator>
                 "-DKNOWN=${wrapped};${independent_of_the_gpu}"
                 -P ${CMAKE_CURRENT_SOURCE_DIR}/check_complete.cmake)
