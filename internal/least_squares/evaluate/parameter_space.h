#ifndef OCCATOR_INTERNAL_LEAST_SQUARES_EVALUATE_PARAMETER_SPACE_H_
#define OCCATOR_INTERNAL_LEAST_SQUARES_EVALUATE_PARAMETER_SPACE_H_

#include <optional>
#include <utility>
#include <vector>

#include "internal/least_squares/evaluate/far_scene.h"
#include "internal/least_squares/evaluate/step_kernels.h"
#include "internal/least_squares/problem/device_problem.h"
#include "internal/least_squares/problem/jacobian_layout.h"

namespace occator::internal {

// How far a step leads from a point x, over the variable blocks.
struct Displacement {
  double norm = 0;
  double max_norm = 0;
  double norm_of_x = 0;
};

// The manifolds and bounds of all the parameter arrays. Steps are on the solver's device, in the
// order of the layout's unknowns. A manifold that a GPU cannot run is called on the host.
class ParameterSpace {
 public:
  ParameterSpace(DeviceProblem& problem, const JacobianLayout& layout);

  // Until it is called with an empty list, a step turns each camera of the arrays that have a form
  // about its own centre. That is a part of ⊞, and so of the Jacobian.
  void SetPivots(std::vector<PoseForm> pivots) { pivots_ = std::move(pivots); }
  bool has_pivots() const { return !pivots_.empty(); }
  // Writes into a step of 0 the same turn for each camera of such an array, about its centre or
  // about the origin. It follows Differentiate.
  void WriteTurns(int array, bool about_centres, double* step);

  // result = x ⊞ scale · step, projected onto the bounds. Nothing if a manifold fails. A null step
  // is 0, and with a null result the step is only measured.
  std::optional<Displacement> Plus(Point& x, double scale, const double* step, Point* result);
  // The same with no result, but in the tangent space where it can be: then the answer does not
  // depend on how far x is from the origin.
  std::optional<Displacement> Measure(Point& x, double scale, const double* step);

  // Raises the D of a step's damping λD where the gradient leads towards a near bound.
  void AddDampingOfBounds(const Point& x, const double* gradient, double lambda, double* diagonal);

  // Computes the derivative of each manifold at x. Returns a block for which that fails, or -1.
  int64_t Differentiate(Point& x);
  // For each block of the array, `size` by `tangent_size` numbers. Null if ⊞ is +.
  const double* plus_jacobians(int array) const {
    const bool adds = manifolds_[array].delta == nullptr && PivotOf(array) == PoseForm::kNone;
    return adds ? nullptr : manifolds_[array].jacobians;
  }

 private:
  struct ManifoldArrays {
    bool is_resident = false;
    double* delta = nullptr;
    double* moved = nullptr;
    double* jacobians = nullptr;
    // For a manifold that runs on the host for a GPU.
    Array<double> host_delta;
    Array<double> host_result;
  };

  PoseForm PivotOf(int array) const { return has_pivots() ? pivots_[array] : PoseForm::kNone; }
  ArrayStep StepOf(int array, double scale, const double* step) const;
  // The step that turns the array's cameras about the origin, to the same effect.
  ArrayStep Pivot(int array, const Point& x, const ArrayStep& step);
  std::optional<Displacement> Displace(Point& x, double scale, const double* step, Point* result,
                                       bool in_tangent_space);
  // With a null delta, the derivative.
  void CallManifold(int array, Point& x, const double* delta, double* result);

  DeviceProblem& problem_;
  const JacobianLayout& layout_;
  Arena arena_;
  std::vector<ManifoldArrays> manifolds_;
  std::vector<PoseForm> pivots_;
  double* pivoted_step_ = nullptr;
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_LEAST_SQUARES_EVALUATE_PARAMETER_SPACE_H_
