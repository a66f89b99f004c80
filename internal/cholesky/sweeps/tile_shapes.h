// The tiles of M that the kernels of the sweeps are built for.

#ifndef OCCATOR_INTERNAL_CHOLESKY_SWEEPS_TILE_SHAPES_H_
#define OCCATOR_INTERNAL_CHOLESKY_SWEEPS_TILE_SHAPES_H_

#include <algorithm>
#include <array>

namespace occator::internal {

enum class Direction { kForward, kBackward };

// A warp multiplies a tile of M with `outputs` rows (forward) or columns (backward), taking
// `inputs` of the other kind at a time.
struct TileShape {
  constexpr bool operator==(const TileShape& other) const {
    return outputs == other.outputs && inputs == other.inputs &&
           warps_per_block == other.warps_per_block;
  }

  int outputs;
  int inputs;
  int warps_per_block;
};

// The host's kernel also takes any shape with fewer outputs.
inline constexpr TileShape kHostTile = {128, 128, 1};

inline constexpr int kTensorColumns = 16;

// The right-hand sides that one thread block of a GPU takes.
template <typename T>
constexpr int ColumnsPerBlock(int pitch) {
  return std::min(pitch, sizeof(T) == sizeof(double) ? kTensorColumns : 8);
}

// The warps that a multiprocessor has registers for. Blocks of 4 warps serve the many small
// supernodes at the leaves, which gain more from further warps than from further registers.
constexpr int ResidentWarps(int columns, int warps_per_block) {
  if (columns > 4) return 16;
  return std::max(16, 40 - 8 * std::min(warps_per_block / 4, 3) - (columns == 4 ? 8 : 0));
}

// The shapes for which kernels are built. Only the first has a kernel for fused subtrees.
template <typename T, Direction kDirection, int kColumns>
constexpr auto GpuTileShapes() {
  using S = TileShape;
  constexpr bool kForward = kDirection == Direction::kForward;
  if constexpr (kColumns == 1 && sizeof(T) == sizeof(float)) {
    if constexpr (kForward) {
      return std::array{S{32, 32, 8}, S{32, 16, 4}, S{16, 32, 16}};
    } else {
      return std::array{S{16, 64, 8}, S{16, 32, 4}, S{8, 64, 16}};
    }
  } else if constexpr (kColumns == 1) {
    return kForward ? std::array{S{32, 16, 8}, S{32, 16, 4}, S{16, 32, 8}, S{16, 32, 16}}
                    : std::array{S{16, 32, 8}, S{16, 32, 4}, S{8, 64, 8}, S{8, 64, 16}};
  } else if constexpr (kColumns == 4) {
    return kForward ? std::array{S{32, 16, 8}, S{32, 16, 4}, S{16, 16, 16}}
                    : std::array{S{16, 32, 8}, S{16, 16, 4}, S{8, 32, 16}};
  } else if constexpr (kColumns == kTensorColumns) {
    return kForward ? std::array{S{32, 8, 8}, S{32, 8, 4}, S{16, 16, 16}}
                    : std::array{S{16, 32, 8}, S{16, 16, 4}, S{16, 16, 16}};
  } else {
    return std::array{kForward ? S{32, 16, 8} : S{16, 16, 8}};
  }
}

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_CHOLESKY_SWEEPS_TILE_SHAPES_H_
