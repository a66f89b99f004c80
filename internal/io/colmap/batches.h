// Lets the long lists of a COLMAP model, the images with their keypoints and the points, pass
// through its reader and its writer in batches, so that they need never be whole.

#ifndef OCCATOR_INTERNAL_IO_COLMAP_BATCHES_H_
#define OCCATOR_INTERNAL_IO_COLMAP_BATCHES_H_

#include <cstdint>
#include <limits>
#include <type_traits>
#include <vector>

#include "internal/io/colmap/model.h"

namespace occator::internal {

template <typename Record>
inline constexpr bool kIsLongColmapList =
    std::is_same_v<Record, ColmapModel::Image> || std::is_same_v<Record, ColmapModel::Point>;

// Is given the model's list whenever a batch has been added to it.
class ColmapSink {
 public:
  virtual ~ColmapSink() = default;
  // Takes the keypoints away, and leaves the images. The last one's may be yet to come.
  virtual void Take(std::vector<ColmapModel::Image>* images) = 0;
  // Leaves the list empty.
  virtual void Take(std::vector<ColmapModel::Point>* points) = 0;
};

// Stands in for the model's lists.
class ColmapSource {
 public:
  virtual ~ColmapSource() = default;
  virtual int64_t num_points() const = 0;
  // The batches are numbered from 0. False after the last.
  virtual bool Give(int64_t batch, std::vector<ColmapModel::Image>* images) = 0;
  virtual bool Give(int64_t batch, std::vector<ColmapModel::Point>* points) = 0;
};

template <typename Record>
int64_t ColmapBatchSize(const ColmapSink* sink) {
  if (sink == nullptr || !kIsLongColmapList<Record>) return std::numeric_limits<int64_t>::max();
  return std::is_same_v<Record, ColmapModel::Image> ? 32 : 1 << 15;
}

template <typename Record>
void PassColmapBatch([[maybe_unused]] ColmapSink* sink,
                     [[maybe_unused]] std::vector<Record>* records) {
  if constexpr (kIsLongColmapList<Record>) {
    if (sink != nullptr) sink->Take(records);
  }
}

// Calls visit(batch) for the model's list as a whole, or for each that the source has instead.
template <typename Record, typename Visit>
void ForEachColmapBatch(const std::vector<Record>& records, [[maybe_unused]] ColmapSource* source,
                        const Visit& visit) {
  if constexpr (kIsLongColmapList<Record>) {
    if (source != nullptr) {
      std::vector<Record> batch;
      for (int64_t number = 0; source->Give(number, &batch); ++number) visit(batch);
      return;
    }
  }
  visit(records);
}

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_IO_COLMAP_BATCHES_H_
