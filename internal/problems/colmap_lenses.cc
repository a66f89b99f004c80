#include "internal/problems/colmap_lenses.h"

#include "occator/residuals/colmap.h"
#include "occator/residuals/functors.h"

namespace occator::internal {
namespace {

template <typename Functor>
std::unique_ptr<ResidualBatch> BatchOfPixels(Span<const ColmapLens::Pixel> pixels) {
  static_assert(sizeof(Functor) == sizeof(ColmapLens::Pixel));
  return MakeBatch<Functor>({reinterpret_cast<const Functor*>(pixels.data()), pixels.size()});
}

template <typename Camera>
constexpr ColmapLens LensOf(std::string_view name) {
  return {name, Camera::kNumFocalLengths,
          [](Span<const ColmapLens::Pixel> pixels, bool on_rig) {
            return on_rig ? BatchOfPixels<ColmapRigObservation<Camera>>(pixels)
                          : BatchOfPixels<ColmapObservation<Camera>>(pixels);
          },
          [](const double* intrinsics, const double* point) {
            ColmapLens::Pixel pixel = {};
            Camera::Project(intrinsics, point, pixel.data());
            return pixel;
          }};
}

constexpr std::array kColmapLenses = {
    LensOf<colmap::SimplePinhole>("SIMPLE_PINHOLE"),
    LensOf<colmap::Pinhole>("PINHOLE"),
    LensOf<colmap::SimpleRadial>("SIMPLE_RADIAL"),
    LensOf<colmap::Radial>("RADIAL"),
    LensOf<colmap::OpenCv>("OPENCV"),
    LensOf<colmap::FullOpenCv>("FULL_OPENCV"),
    LensOf<colmap::SimpleFisheye>("SIMPLE_FISHEYE"),
    LensOf<colmap::Fisheye>("FISHEYE"),
    LensOf<colmap::SimpleRadialFisheye>("SIMPLE_RADIAL_FISHEYE"),
    LensOf<colmap::RadialFisheye>("RADIAL_FISHEYE"),
    LensOf<colmap::OpenCvFisheye>("OPENCV_FISHEYE"),
    LensOf<colmap::ThinPrismFisheye>("THIN_PRISM_FISHEYE"),
    LensOf<colmap::RadTanThinPrismFisheye>("RAD_TAN_THIN_PRISM_FISHEYE"),
};

}  // namespace

const ColmapLens* FindColmapLens(std::string_view name) {
  for (const ColmapLens& lens : kColmapLenses) {
    if (lens.name == name) return &lens;
  }
  return nullptr;
}

}  // namespace occator::internal
