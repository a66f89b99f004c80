// The two encodings of a COLMAP model's files. They check each record, but no id across records.

#ifndef OCCATOR_INTERNAL_IO_COLMAP_FORMATS_H_
#define OCCATOR_INTERNAL_IO_COLMAP_FORMATS_H_

#include <vector>

#include "internal/io/colmap/batches.h"
#include "internal/io/colmap/model.h"
#include "internal/io/output_folder.h"
#include "occator/views.h"

namespace occator::internal {

// The model's `folder`, `format` and `has_rig_files` are set already. `sink` and `source` may be
// null.
void ReadColmapText(int num_threads, ColmapModel* model, ColmapSink* sink);
void ReadColmapBinary(int num_threads, ColmapModel* model, ColmapSink* sink);

void WriteColmapText(const ColmapModel& model, ColmapSource* source, int num_threads,
                     OutputFolder* folder);
void WriteColmapBinary(const ColmapModel& model, ColmapSource* source, OutputFolder* folder);

// Records as a binary file has them, for sending them to another process.
template <typename Record>
std::vector<char> EncodeColmapRecords(Span<const Record> records);
// No bytes are no records.
template <typename Record>
std::vector<Record> DecodeColmapRecords(const std::vector<char>& bytes);

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_IO_COLMAP_FORMATS_H_
