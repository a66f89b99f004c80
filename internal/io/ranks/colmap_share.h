#ifndef OCCATOR_INTERNAL_IO_RANKS_COLMAP_SHARE_H_
#define OCCATOR_INTERNAL_IO_RANKS_COLMAP_SHARE_H_

#include <cstdint>
#include <string>
#include <vector>

#include "internal/base/communicator.h"
#include "internal/io/colmap/batches.h"
#include "internal/io/geometry.h"

namespace occator::internal {

// One rank's share of a COLMAP model. Rank 0 reads and writes the files, a batch at a time. It cuts
// each batch of points into a part for each rank, and gives the images' keypoints to the ranks in
// turn. The methods that are not accessors are collective.
class ColmapShare : private ColmapSink, private ColmapSource {
 public:
  // Reads the model, and checks it as LinkColmapModel does.
  ColmapShare(Communicator& ranks, const std::string& folder, int num_threads);

  // A valid model with all the cameras, images, rigs and frames, and with this rank's points. Its
  // images have only the keypoints of those.
  ColmapModel& model() { return model_; }

  // Writes what WriteColmapModel would for the whole model.
  void Write(const std::string& folder, int num_threads);
  // Whole on rank 0, and empty on the others.
  Geometry GatherGeometry();

 private:
  // What rank 0 asks the others to take part in, while it reads or writes.
  struct Task {
    enum Kind : int64_t { kEnd, kTakeKeypoints, kTakePoints, kGiveKeypoints, kGivePoints };
    Kind kind = kEnd;
    int64_t batch = 0;
  };
  using Messages = std::vector<std::vector<char>>;

  // Rank 0 runs `lead`, and the others serve its tasks.
  template <typename Lead>
  void Follow(const Lead& lead);
  // Tells the task to all, and does this rank's part. Returns false for kEnd. The messages are
  // those from rank 0 to each rank, and afterwards those from each rank to rank 0.
  bool Perform(Task task, Messages* messages);
  void TakeKeypoints(const std::vector<char>& message);
  std::vector<char> GiveKeypoints(int64_t batch) const;
  std::vector<char> GivePoints(int64_t batch) const;

  void Take(std::vector<ColmapModel::Image>* images) override;
  void Take(std::vector<ColmapModel::Point>* points) override;
  int64_t num_points() const override { return num_points_; }
  bool Give(int64_t batch, std::vector<ColmapModel::Image>* images) override;
  bool Give(int64_t batch, std::vector<ColmapModel::Point>* points) override;

  void BroadcastShortLists(ColmapModel whole);
  void CheckIds() const;
  // Gets the pixel of each element of a track from the rank that has its image's keypoints.
  void FetchKeypoints(int num_threads);

  Communicator& ranks_;
  ColmapModel model_;
  // All the images, with the keypoints of those that this rank keeps for writing.
  ColmapModel kept_;
  // For each element of this rank's tracks, the index of its keypoint in the file.
  std::vector<uint32_t> file_keypoints_;
  // Where each batch of this rank's points starts, and its elements, and the ends.
  std::vector<int64_t> first_points_ = {0};
  std::vector<int64_t> first_elements_ = {0};
  int64_t num_points_ = 0;
  // On rank 0: the images before this one have no keypoints to hand out.
  int64_t next_image_ = 0;
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_IO_RANKS_COLMAP_SHARE_H_
