#include "internal/problems/file_blocks.h"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "internal/base/error.h"
#include "internal/base/integers.h"
#include "internal/io/text_reader.h"

namespace occator::internal {

Hold ParseHold(std::string_view text) {
  Hold hold = {std::string(text.substr(0, text.find(':')))};
  const char* next = text.data() + hold.kind.size();
  const char* const end = text.data() + text.size();
  const auto read = [&](auto& number) {
    if (next == end || *next != ':') return false;
    const std::from_chars_result result = std::from_chars(next + 1, end, number);
    next = result.ptr;
    return result.ec == std::errc();
  };
  const bool is_valid =
      read(hold.id) && (next == end || (read(hold.coordinate) && hold.coordinate >= 0));
  Require(is_valid && next == end, "cannot hold ", Quote(text),
          "; give KIND:ID or KIND:ID:COORDINATE, as in camera:0 or point:7:2");
  return hold;
}

std::string FormatHolds(const std::vector<Hold>& holds) {
  std::string text;
  for (const Hold& hold : holds) {
    text += Concat(text.empty() ? "" : ",", hold.kind, ":", hold.id);
    if (hold.coordinate != Hold::kWholeBlock) text += Concat(":", hold.coordinate);
  }
  return text;
}

void ScaleAnchor::Observe(int64_t point, const Position& position, const Position& camera_centre) {
  const auto along = [&](int axis) { return position[axis] - camera_centre[axis]; };
  const double distance = std::hypot(along(0), along(1), along(2));
  if (!(distance > 0)) return;
  Rays& rays = points_[point];
  rays.position = position;
  for (int axis = 0; axis < 3; ++axis) rays.sum[axis] += along(axis) / distance;
  ++rays.count;
}

std::optional<ScaleAnchor::Choice> ScaleAnchor::Choose(const Position& held_centre) const {
  std::optional<Choice> best;
  double most_parallax = 0;
  for (int64_t point = 0; point < SizeOf(points_); ++point) {
    const auto& [position, sum, count] = points_[point];
    const double parallax = static_cast<double>(count) - std::hypot(sum[0], sum[1], sum[2]);
    if (count < 2 || !(parallax > most_parallax)) continue;
    most_parallax = parallax;
    // A change of scale moves the point away from the held camera.
    Position moves;
    for (int axis = 0; axis < 3; ++axis) moves[axis] = std::abs(position[axis] - held_centre[axis]);
    best = {point, static_cast<int>(std::max_element(moves.begin(), moves.end()) - moves.begin())};
  }
  return best;
}

}  // namespace occator::internal
