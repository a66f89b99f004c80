#ifndef OCCATOR_INTERNAL_IO_PLAIN_TABLE_H_
#define OCCATOR_INTERNAL_IO_PLAIN_TABLE_H_

#include "internal/io/matrix_market.h"

namespace occator::internal {

class TextReader;

// Right-hand sides with no banner, as NumPy's savetxt and MATLAB's save -ascii write them: a line
// for each of the rows, or one right-hand side on one line. The reader is at the first field.
ArrayMatrix ReadPlainTable(TextReader* reader, int num_rows);

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_IO_PLAIN_TABLE_H_
