// A problem's parameter blocks under the names that their file gives them, for covariances.

#ifndef OCCATOR_INTERNAL_PROBLEMS_FILE_BLOCKS_H_
#define OCCATOR_INTERNAL_PROBLEMS_FILE_BLOCKS_H_

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace occator::internal {

struct FileBlock {
  // Such as "vertex".
  std::string_view kind;
  int64_t id = 0;
  // Of its step.
  int size = 0;
  bool is_pose = false;
  // Its place in the occator::Problem. The array is −1 if it has none.
  int array = -1;
  int64_t index = 0;
};

// A block, or one coordinate of its step. As text it is KIND:ID or KIND:ID:COORDINATE.
struct Hold {
  static constexpr int kWholeBlock = -1;

  std::string kind;
  int64_t id = 0;
  int coordinate = kWholeBlock;
};

// Fails if it is not of that form.
Hold ParseHold(std::string_view text);
// With commas between them.
std::string FormatHolds(const std::vector<Hold>& holds);

// Chooses the coordinate that fixes the scale of a scene: one of the point with the most parallax.
// Unlike one of a camera's translation, it means the same wherever the origin is.
class ScaleAnchor {
 public:
  using Position = std::array<double, 3>;
  struct Choice {
    int64_t point;
    int axis;
  };

  explicit ScaleAnchor(int64_t num_points) : points_(num_points) {}

  void Observe(int64_t point, const Position& position, const Position& camera_centre);
  // `held_centre` is that of the camera that is held. Nothing if no point has any parallax.
  std::optional<Choice> Choose(const Position& held_centre) const;

 private:
  struct Rays {
    Position position = {};
    // Of their unit vectors.
    Position sum = {};
    int64_t count = 0;
  };

  std::vector<Rays> points_;
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_PROBLEMS_FILE_BLOCKS_H_
