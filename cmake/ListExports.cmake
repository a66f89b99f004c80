# Writes to OUTPUT a linker version script with the public symbols of ARCHIVES, as NM lists them.
# A pattern in the script itself could not leave out what is nested in a public class.

execute_process(COMMAND ${NM} --defined-only --extern-only --format=posix ${ARCHIVES}
                OUTPUT_VARIABLE table COMMAND_ERROR_IS_FATAL ANY)

# The functions, vtables and type_info of occator and occator::mpi, whose public names are capitalized.
# DeviceBuffer's inline members call UntypedBuffer.
string(REGEX MATCHALL "\n_Z(T[VIS])?NK?7occator((3mpi)?[0-9]+[A-Z]|8internal13UntypedBuffer)[A-Za-z0-9_]*"
       symbols "${table}")
list(TRANSFORM symbols STRIP)
list(REMOVE_DUPLICATES symbols)
list(FILTER symbols EXCLUDE REGEX "4Impl|11WorkVectors|NS_8internal")
list(SORT symbols)
list(JOIN symbols ";\n    " lines)
file(WRITE ${OUTPUT} "{\n  global:\n    ${lines};\n  local: *;\n};\n")
