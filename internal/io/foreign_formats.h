#ifndef OCCATOR_INTERNAL_IO_FOREIGN_FORMATS_H_
#define OCCATOR_INTERNAL_IO_FOREIGN_FORMATS_H_

namespace occator::internal {

class TextReader;

// Fails, naming the format, if the file is in one that Occator knows but does not read. Nothing has
// been taken from the reader yet.
void RefuseForeignFormat(const TextReader& reader);

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_IO_FOREIGN_FORMATS_H_
