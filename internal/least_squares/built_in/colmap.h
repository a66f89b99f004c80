// COLMAP's cameras. colmap.cc compiles this list for the host, and colmap_cuda.cu for GPUs.

#ifndef OCCATOR_INTERNAL_LEAST_SQUARES_BUILT_IN_COLMAP_H_
#define OCCATOR_INTERNAL_LEAST_SQUARES_BUILT_IN_COLMAP_H_

#include "internal/least_squares/built_in/built_in.h"
#include "occator/residuals/colmap.h"

namespace occator {

#define OCCATOR_BUILT_IN_CAMERA(Camera)                      \
  OCCATOR_BUILT_IN_BATCH(ColmapObservation<colmap::Camera>); \
  OCCATOR_BUILT_IN_BATCH(ColmapRigObservation<colmap::Camera>)

OCCATOR_BUILT_IN_CAMERA(SimplePinhole);
OCCATOR_BUILT_IN_CAMERA(Pinhole);
OCCATOR_BUILT_IN_CAMERA(SimpleRadial);
OCCATOR_BUILT_IN_CAMERA(Radial);
OCCATOR_BUILT_IN_CAMERA(OpenCv);
OCCATOR_BUILT_IN_CAMERA(FullOpenCv);
OCCATOR_BUILT_IN_CAMERA(SimpleFisheye);
OCCATOR_BUILT_IN_CAMERA(Fisheye);
OCCATOR_BUILT_IN_CAMERA(SimpleRadialFisheye);
OCCATOR_BUILT_IN_CAMERA(RadialFisheye);
OCCATOR_BUILT_IN_CAMERA(OpenCvFisheye);
OCCATOR_BUILT_IN_CAMERA(ThinPrismFisheye);
OCCATOR_BUILT_IN_CAMERA(RadTanThinPrismFisheye);

#undef OCCATOR_BUILT_IN_CAMERA

}  // namespace occator

#endif  // OCCATOR_INTERNAL_LEAST_SQUARES_BUILT_IN_COLMAP_H_
