// A COLMAP model as a folder of files.

#ifndef OCCATOR_INTERNAL_IO_COLMAP_FOLDER_H_
#define OCCATOR_INTERNAL_IO_COLMAP_FOLDER_H_

#include <string>

#include "internal/io/colmap/batches.h"
#include "internal/io/colmap/model.h"

namespace occator::internal {

// Whether the path is a folder. Fails if it is one of the files of a model instead.
bool NamesColmapFolder(const std::string& path);

// Like COLMAP, reads the binary files if the folder has both formats. LinkColmapModel checks the
// ids. 0 threads is every core.
ColmapModel ReadColmapModel(const std::string& folder, int num_threads = 0,
                            ColmapSink* sink = nullptr);

// Replaces the model in the folder, which is made if it does not exist, or on failure leaves the
// folder as it was. Writes the model's own format, and the other too if the folder has it, so that
// no reader finds the old model.
void WriteColmapModel(const ColmapModel& model, const std::string& folder, int num_threads = 0,
                      ColmapSource* source = nullptr);

// Fails now if WriteColmapModel could not write there later.
void RequireWritableColmapFolder(const std::string& folder);

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_IO_COLMAP_FOLDER_H_
