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

// The parts of that check for the points, for a model whose records are not all in one place.

// Sorts the ids, and fails if one is negative or repeated.
void CheckPointIds(const ColmapModel& model, std::vector<int64_t>* ids);
// The index of the image that an element of a point's track names.
int ImageOfElement(const ColmapModel& model, const ColmapLinks& links, int64_t point_id,
                   const ColmapModel::TrackElement& element);

// Which of a model's keypoints are in a track.
class TrackedKeypoints {
 public:
  explicit TrackedKeypoints(const ColmapModel& model);

  // Fails unless the keypoint exists, names the point, and is in no track yet. Threads may add the
  // tracks of different points at once.
  const ColmapModel::Keypoint& Add(int64_t point_id, int image, uint32_t keypoint);
  // Fails if a keypoint that names a point is in no track. `ids` are those of all the points,
  // sorted, or null if they are not known.
  void RequireComplete(const std::vector<int64_t>* ids, int num_threads) const;

 private:
  const ColmapModel& model_;
  std::vector<std::vector<char>> in_track_;
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_IO_COLMAP_LINKS_H_
