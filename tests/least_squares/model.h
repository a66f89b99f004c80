// Least-squares problems of any shape, as plain data, and the occator::Problem for one.
//
// Each residual is Σ aⱼ (xⱼ + xⱼ²/10) − b over the numbers xⱼ of its blocks, with random aⱼ. Its b
// puts the minimum near a random truth, or exactly there without noise.

#ifndef OCCATOR_TESTS_LEAST_SQUARES_MODEL_H_
#define OCCATOR_TESTS_LEAST_SQUARES_MODEL_H_

#include <cstdint>
#include <functional>
#include <map>
#include <vector>

#include "occator/device_buffer.h"
#include "occator/least_squares.h"
#include "tests/support/backend.h"
#include "tests/support/status.h"

namespace occator::test {

enum class Space { kEuclidean, kQuaternion, kEigenQuaternion, kSe2, kSe3, kParabola };
// kConvex is s + s², whose positive curvature no built-in loss has. It and kParabola, the curve
// (t, t²), are a user's own.
enum class LossKind { kNone, kHuber, kSoftLOne, kCauchy, kArctan, kTukey, kConvex };

// The values of each parameter array.
using Values = std::vector<std::vector<double>>;

struct Model {
  struct Array {
    int num_blocks() const { return static_cast<int>(values.size()) / size; }

    int size = 0;
    int tangent_size = 0;
    Space space = Space::kEuclidean;
    std::vector<double> truth;
    std::vector<double> values;
    std::vector<int64_t> constant;
    // The coordinates, for some blocks.
    std::map<int64_t, std::vector<int>> held;
    std::vector<double> lower;
    std::vector<double> upper;
    bool manifold_runs_on_gpu = true;
  };
  struct Batch {
    int num_entries() const { return static_cast<int>(indices.front().size()); }

    int height = 0;
    // The sum of the sizes of its arguments.
    int width = 0;
    std::vector<int> arrays;
    std::vector<std::vector<int>> indices;
    // For each residual, its aⱼ and then its b.
    std::vector<double> coefficients;
    std::vector<double> weights;
    LossKind loss = LossKind::kNone;
    double loss_scale = 1;
    FunctionTraits traits = {/*runs_on_host=*/true, /*runs_on_gpu=*/true};
    // If set, is called before each range is evaluated.
    std::function<void(const ResidualRange&)> observe;
  };

  // Each returns the number of what it added. `size` is for a Euclidean space.
  int AddArray(int num_blocks, int size, Space space = Space::kEuclidean);
  int AddBatch(int height, const std::vector<int>& arguments,
               const std::vector<std::vector<int>>& indices);
  // An entry for each block of the array, with a residual for each of its numbers.
  int AddPriors(int array);
  Values values() const;
  Values truth() const;

  double noise = 0.05;
  uint64_t seed = 1;
  std::vector<Array> arrays;
  std::vector<Batch> batches;
};

// Array 0 is the cameras and array 1 the points. Batch 0 is the observations, in a random order.
struct SceneShape {
  int num_cameras = 5;
  int num_points = 40;
  // The cameras that see each point. They are consecutive in a sequence, and else random.
  int track = 3;
  bool is_sequence = false;
  int camera_size = 6;
  int point_size = 3;
  int height = 2;
  Space camera_space = Space::kEuclidean;
  double noise = 0.05;
};
Model MakeScene(const SceneShape& shape = {});
// One array, whose blocks batch 0 joins in a ring with chords. Batch 1 is their priors.
Model MakeGraph(int num_blocks, int size, Space space = Space::kEuclidean);

// A model as an occator::Problem, on copies of its arrays.
class Posed {
 public:
  // `gpu` is the one on which any kernels of the batches will be launched.
  Posed(Model model, int gpu, int device_of_arrays = kHost, bool wide_indices = false);

  Model& model() { return model_; }
  Problem& problem() { return problem_; }
  // Writes the model's values, indices, coefficients and weights over the copies.
  void Upload();
  Values Download() const;

 private:
  struct BatchArrays {
    std::vector<DeviceBuffer<int>> indices;
    std::vector<DeviceBuffer<int64_t>> wide_indices;
    DeviceBuffer<double> coefficients;
    DeviceBuffer<double> weights;
  };

  Model model_;
  std::vector<DeviceBuffer<double>> values_;
  std::vector<BatchArrays> batches_;
  Problem problem_;
};

// The loss, claiming to run on a GPU if it is built in. A fake GPU then runs its host code.
std::unique_ptr<Loss> MakeModelLoss(LossKind kind, double scale);

::testing::AssertionResult AreNear(const Values& actual, const Values& expected, double tolerance);

class LeastSquaresTest : public BackendTest {
 protected:
  // In double on this back end, with tolerances that leave about seven digits.
  SolverOptions Options(LinearSolver solver = LinearSolver::kCholesky) const;
  // kHost, and this back end's GPU if it has one.
  std::vector<int> PlacesForArrays() const;
};

inline constexpr LinearSolver kEveryLinearSolver[] = {  // NOLINT(modernize-avoid-c-arrays)
    LinearSolver::kAuto, LinearSolver::kCholesky, LinearSolver::kIterativeSchur,
    LinearSolver::kCgnr};

}  // namespace occator::test

#endif  // OCCATOR_TESTS_LEAST_SQUARES_MODEL_H_
