#ifndef OCCATOR_EXAMPLES_RECONSTRUCTION_H_
#define OCCATOR_EXAMPLES_RECONSTRUCTION_H_

#include <ceres/problem.h>

#include <array>
#include <deque>
#include <vector>

#include "poses.h"

namespace example {

// A bundle adjustment as COLMAP poses it: a quaternion and a translation for each image, one
// camera's intrinsics for all of them, a robust loss and a fixed gauge.
//
// The images stand on a grid, and look at points some way off. One observation in 50 is an outlier.
class Reconstruction {
 public:
  Reconstruction(int width, int height, int num_points);

  ceres::Problem* problem() { return &problem_; }
  // The distance of the estimate from the truth, in pixels. It starts at 8.
  double FocalLengthError() const;

 private:
  void AddPoint(const std::vector<Pose>& truth, int width, int height, ceres::LossFunction* loss);

  Noise noise_;
  std::deque<Pose> images_;
  std::deque<Vector3> points_;
  std::array<double, 4> intrinsics_ = {808, 640, 480, 0};
  ceres::Problem problem_;
};

}  // namespace example

#endif  // OCCATOR_EXAMPLES_RECONSTRUCTION_H_
