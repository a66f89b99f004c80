#ifndef OCCATOR_INTERNAL_LEAST_SQUARES_MINIMIZER_TRUST_REGION_H_
#define OCCATOR_INTERNAL_LEAST_SQUARES_MINIMIZER_TRUST_REGION_H_

#include <functional>
#include <memory>

#include "internal/least_squares/linear/linear_model.h"

namespace occator::internal {

struct TrustRegionOptions {
  enum Strategy { kLevenbergMarquardt, kTraditionalDogleg, kSubspaceDogleg };

  Strategy strategy = kLevenbergMarquardt;
  double initial_radius = 1e4;
  double max_radius = 1e16;
};

// Finds a step within the region in which the model is trusted, and resizes that region. The rules
// and their constants are Ceres's.
class TrustRegion {
 public:
  // LinearModel::Solve for a λ.
  using SolveDamped = std::function<Step(double lambda)>;

  virtual ~TrustRegion() = default;
  // The same region, for a model that has been built anew.
  virtual std::unique_ptr<TrustRegion> Copy() const = 0;

  virtual double radius() const = 0;
  virtual Step FindStep(LinearModel& model, const SolveDamped& solve) = 0;
  // `relative_decrease` is the actual decrease over the predicted one.
  virtual void Accepted(double relative_decrease) = 0;
  virtual void Rejected() = 0;
  // No step was found, or the model did not fall along it.
  virtual void Invalid() = 0;
};

std::unique_ptr<TrustRegion> MakeTrustRegion(const TrustRegionOptions& options);

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_LEAST_SQUARES_MINIMIZER_TRUST_REGION_H_
