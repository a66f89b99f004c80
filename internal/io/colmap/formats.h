// The two encodings of a COLMAP model's files. They check each record, but no id across records.

#ifndef OCCATOR_INTERNAL_IO_COLMAP_FORMATS_H_
#define OCCATOR_INTERNAL_IO_COLMAP_FORMATS_H_

#include "internal/io/colmap/model.h"
#include "internal/io/output_folder.h"

namespace occator::internal {

// The model's `folder`, `format` and `has_rig_files` are set already.
void ReadColmapText(int num_threads, ColmapModel* model);
void ReadColmapBinary(int num_threads, ColmapModel* model);

void WriteColmapText(const ColmapModel& model, int num_threads, OutputFolder* folder);
void WriteColmapBinary(const ColmapModel& model, OutputFolder* folder);

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_IO_COLMAP_FORMATS_H_
