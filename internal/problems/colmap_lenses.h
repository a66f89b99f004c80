// The built-in functors of each of COLMAP's camera models, for a program that picks one by name.

#ifndef OCCATOR_INTERNAL_PROBLEMS_COLMAP_LENSES_H_
#define OCCATOR_INTERNAL_PROBLEMS_COLMAP_LENSES_H_

#include <array>
#include <memory>
#include <string_view>

#include "occator/residuals/interfaces.h"

namespace occator::internal {

struct ColmapLens {
  using Pixel = std::array<double, 2>;

  std::string_view name;
  int num_focal_lengths;
  // Views the pixels as ColmapRigObservation if `on_rig`, and else as ColmapObservation.
  std::unique_ptr<ResidualBatch> (*make_batch)(Span<const Pixel> pixels, bool on_rig);
  // Where the camera sees a point of its own frame.
  Pixel (*project)(const double* intrinsics, const double* point);
};

// Null if Occator has no such model.
const ColmapLens* FindColmapLens(std::string_view name);

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_PROBLEMS_COLMAP_LENSES_H_
