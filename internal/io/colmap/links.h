#ifndef OCCATOR_INTERNAL_IO_COLMAP_LINKS_H_
#define OCCATOR_INTERNAL_IO_COLMAP_LINKS_H_

#include <cstdint>
#include <unordered_map>
#include <vector>

#include "internal/io/colmap/model.h"

namespace occator::internal {

// What the ids of a model refer to, as indices into its lists.
struct ColmapLinks {
  struct Image {
    int camera = 0;
    // These are −1 in a model with no frames. `sensor` is an index into the rig's sensors; any but
    // the first has a pose.
    int frame = -1;
    int rig = -1;
    int sensor = -1;
  };

  std::unordered_map<int64_t, int> image_by_id;
  std::vector<Image> images;
};

// Fails, naming the file and the ids, if one is repeated or refers to nothing, or if the tracks and
// the keypoints do not list the same observations.
ColmapLinks LinkColmapModel(const ColmapModel& model, int num_threads = 0);

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_IO_COLMAP_LINKS_H_
