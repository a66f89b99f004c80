#ifndef OCCATOR_INTERNAL_IO_RANKS_BAL_SHARE_H_
#define OCCATOR_INTERNAL_IO_RANKS_BAL_SHARE_H_

#include <cstdint>
#include <string>
#include <vector>

#include "internal/base/communicator.h"
#include "internal/io/bal_fields.h"
#include "internal/io/geometry.h"
#include "internal/io/ranks/dealt_records.h"

namespace occator::internal {

// One rank's share of a BAL file: all the cameras, and a range of the points with their
// observations. The ranges have about equal numbers of observations. Rank 0 moves the file's bytes,
// and all ranks parse and format them. The methods that are not accessors are collective.
class BalShare {
 public:
  // `reader` is at the first field of the file on rank 0, and null on the others.
  BalShare(Communicator& ranks, TextReader* reader);

  // Its points are numbered from 0, which is first_point() in the file.
  BalScene& scene() { return scene_; }
  int64_t first_point() const { return cuts_[ranks_.rank()]; }

  // Writes what WriteBal would for the whole scene.
  void Write(const std::string& path, int num_threads) const;
  // Whole on rank 0, and empty on the others.
  Geometry GatherGeometry() const;

 private:
  // Returns the number of this rank's observations.
  int64_t ChoosePointRanges();
  void SendObservationsToOwners();
  void ReadPoints(TextReader* reader);

  Communicator& ranks_;
  BalHeader header_;
  // The observations as they were dealt, which keeps their order for writing.
  DealtRecords<BalLine> lines_;
  // The first point of each rank, and the end.
  std::vector<int64_t> cuts_;
  BalScene scene_;
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_IO_RANKS_BAL_SHARE_H_
