#include "tests/least_squares/model.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

#include "tests/least_squares/model_kernel.h"
#include "tests/support/generators.h"

namespace occator::test {
namespace {

class ModelBatch final : public ResidualBatch {
 public:
  ModelBatch(const Model& model, int batch, Span<const double> coefficients, int gpu)
      : batch_(model.batches[batch]), coefficients_(coefficients), gpu_(gpu) {
    for (const int array : batch_.arrays) sizes_.push_back(model.arrays[array].size);
  }

  Shape shape() const override {
    const Span<const char> bytes(reinterpret_cast<const char*>(coefficients_.data()),
                                 coefficients_.size() * int64_t{sizeof(double)});
    return {batch_.traits, batch_.num_entries(), batch_.height, sizes_, bytes, true};
  }
  void EvaluateOnHost(const ResidualRange& range) const override {
    const EvaluateModel call = CallFor(range);
    for (int64_t i = 0; i < range.end - range.begin; ++i) call(i);
  }
  Status EvaluateOnGpu(const ResidualRange& range, Stream stream) const override {
    ForEach(internal::Queue(internal::GetDevice(gpu_), stream, 1), range.end - range.begin,
            CallFor(range));
    return {};
  }

 private:
  EvaluateModel CallFor(const ResidualRange& range) const {
    if (batch_.observe) batch_.observe(range);
    EvaluateModel call = {{},
                          static_cast<const double*>(range.measurements),
                          range.residuals,
                          range.begin,
                          static_cast<int>(sizes_.size()),
                          batch_.height,
                          batch_.width,
                          range.float_jacobians};
    for (int k = 0; k < call.arity; ++k) {
      call.arguments[k] = {range.parameters[k], range.indices[k],
                           range.jacobians != nullptr ? range.jacobians[k] : nullptr, sizes_[k]};
    }
    return call;
  }

  const Model::Batch& batch_;
  Span<const double> coefficients_;
  std::vector<int> sizes_;
  int gpu_;
};

// Without CUDA the built-in functors say that they run only on the host.
class LossForGpus final : public Loss {
 public:
  explicit LossForGpus(std::unique_ptr<Loss> loss) : loss_(std::move(loss)) {}
  FunctionTraits traits() const override { return {true, true, true, false, /*divisible=*/true}; }
  void EvaluateOnHost(const LossRange& range) const override { loss_->EvaluateOnHost(range); }
  Status EvaluateOnGpu(const LossRange& range, Stream stream) const override {
    return loss_->EvaluateOnGpu(range, stream);
  }

 private:
  std::unique_ptr<Loss> loss_;
};

class PlacedManifold final : public Manifold {
 public:
  PlacedManifold(std::unique_ptr<Manifold> manifold, bool on_gpu)
      : manifold_(std::move(manifold)), on_gpu_(on_gpu) {}
  Shape shape() const override {
    Shape shape = manifold_->shape();
    shape.runs_on_gpu = on_gpu_;
    return shape;
  }
  void EvaluateOnHost(const ManifoldRange& range) const override {
    manifold_->EvaluateOnHost(range);
  }
  Status EvaluateOnGpu(const ManifoldRange& range, Stream stream) const override {
    return manifold_->EvaluateOnGpu(range, stream);
  }

 private:
  std::unique_ptr<Manifold> manifold_;
  bool on_gpu_;
};

struct ConvexLoss {
  void Evaluate(double s, double* rho) const {
    rho[0] = s + s * s;
    rho[1] = 1 + 2 * s;
    rho[2] = 2;
  }
};

struct Parabola {
  static constexpr int kSize = 2;
  static constexpr int kTangentSize = 1;

  template <typename T>
  bool Plus(const T* x, const T* delta, T* result) const {
    result[0] = x[0] + delta[0];
    result[1] = result[0] * result[0];
    return true;
  }
};

std::unique_ptr<Manifold> ManifoldOf(const Model::Array& array) {
  const auto place = [&](const auto& manifold) {
    return std::make_unique<PlacedManifold>(MakeManifold(manifold), array.manifold_runs_on_gpu);
  };
  if (array.space == Space::kQuaternion) return place(QuaternionManifold());
  if (array.space == Space::kEigenQuaternion) return place(EigenQuaternionManifold());
  if (array.space == Space::kSe2) return place(Se2Manifold());
  if (array.space == Space::kSe3) return place(Se3Manifold());
  return MakeManifold(Parabola());
}

void ProjectOntoSpace(const Model::Array& array, std::vector<double>& values) {
  for (auto block = values.begin(); block != values.end(); block += array.size) {
    if (array.space == Space::kParabola) block[1] = block[0] * block[0];
    if (array.space == Space::kParabola || array.size == array.tangent_size) continue;
    const auto end = block + array.size;
    const double norm = std::sqrt(std::inner_product(end - 4, end, end - 4, 0.0));
    std::for_each(end - 4, end, [&](double& value) { value /= norm; });
  }
}

}  // namespace

int Model::AddArray(int num_blocks, int size, Space space) {
  const std::map<Space, std::pair<int, int>> sizes = {{Space::kEuclidean, {size, size}},
                                                      {Space::kQuaternion, {4, 3}},
                                                      {Space::kEigenQuaternion, {4, 3}},
                                                      {Space::kSe2, {3, 3}},
                                                      {Space::kSe3, {7, 6}},
                                                      {Space::kParabola, {2, 1}}};
  Array& array = arrays.emplace_back();
  array.space = space;
  std::tie(array.size, array.tangent_size) = sizes.at(space);
  array.truth = RandomVector(int64_t{num_blocks} * array.size, ++seed);
  ProjectOntoSpace(array, array.truth);
  array.values = RandomVector(int64_t{num_blocks} * array.size, ++seed);
  for (size_t i = 0; i < array.values.size(); ++i) {
    array.values[i] = array.truth[i] + 0.2 * array.values[i];
  }
  ProjectOntoSpace(array, array.values);
  return static_cast<int>(arrays.size()) - 1;
}

int Model::AddBatch(int height, const std::vector<int>& arguments,
                    const std::vector<std::vector<int>>& indices) {
  Batch& batch = batches.emplace_back();
  batch.height = height;
  batch.arrays = arguments;
  batch.indices = indices;
  for (const int array : arguments) batch.width += arrays[array].size;
  const int64_t num_rows = int64_t{batch.num_entries()} * height;
  batch.coefficients = RandomVector(num_rows * (batch.width + 1), ++seed);
  double* coefficient = batch.coefficients.data();
  for (int64_t row = 0; row < num_rows; ++row, ++coefficient) {
    double sum = 0;
    for (size_t k = 0; k < arguments.size(); ++k) {
      const Array& array = arrays[arguments[k]];
      const double* x = &array.truth[int64_t{indices[k][row / height]} * array.size];
      for (int j = 0; j < array.size; ++j) sum += *coefficient++ * (x[j] + x[j] * x[j] / 10);
    }
    *coefficient = sum + noise * *coefficient;
  }
  return static_cast<int>(batches.size()) - 1;
}

int Model::AddPriors(int array) {
  std::vector<int> blocks(arrays[array].num_blocks());
  std::iota(blocks.begin(), blocks.end(), 0);
  return AddBatch(arrays[array].size, {array}, {blocks});
}

Values Model::values() const {
  Values all;
  for (const Array& array : arrays) all.push_back(array.values);
  return all;
}

Values Model::truth() const {
  Values all;
  for (const Array& array : arrays) all.push_back(array.truth);
  return all;
}

Model MakeScene(const SceneShape& shape) {
  Model model;
  model.noise = shape.noise;
  model.AddArray(shape.num_cameras, shape.camera_size, shape.camera_space);
  model.AddArray(shape.num_points, shape.point_size);
  std::mt19937 random(7);
  std::vector<int> cameras(shape.num_cameras);
  std::iota(cameras.begin(), cameras.end(), 0);
  std::vector<std::pair<int, int>> observations;
  for (int point = 0; point < shape.num_points; ++point) {
    if (!shape.is_sequence) std::shuffle(cameras.begin(), cameras.end(), random);
    const int first = point % (shape.num_cameras - shape.track + 1);
    for (int k = 0; k < shape.track; ++k) observations.emplace_back(cameras[first + k], point);
  }
  std::shuffle(observations.begin(), observations.end(), random);
  std::vector<std::vector<int>> indices(2);
  for (const auto& [camera, point] : observations) {
    indices[0].push_back(camera);
    indices[1].push_back(point);
  }
  model.AddBatch(shape.height, {0, 1}, indices);
  return model;
}

Model MakeGraph(int num_blocks, int size, Space space) {
  Model model;
  model.AddArray(num_blocks, size, space);
  std::vector<std::vector<int>> indices(2);
  for (int block = 0; block < num_blocks; ++block) {
    for (const int reach : {1, 3}) {
      indices[0].push_back(block);
      indices[1].push_back((block + reach) % num_blocks);
    }
  }
  model.AddBatch(model.arrays[0].tangent_size, {0, 0}, indices);
  model.AddPriors(0);
  return model;
}

std::unique_ptr<Loss> MakeModelLoss(LossKind kind, double scale) {
  const auto claim = [](const auto& loss) { return std::make_unique<LossForGpus>(MakeLoss(loss)); };
  if (kind == LossKind::kHuber) return claim(HuberLoss(scale));
  if (kind == LossKind::kSoftLOne) return claim(SoftLOneLoss(scale));
  if (kind == LossKind::kCauchy) return claim(CauchyLoss(scale));
  if (kind == LossKind::kArctan) return claim(ArctanLoss(scale));
  if (kind == LossKind::kTukey) return claim(TukeyLoss(scale));
  return MakeLoss(ConvexLoss());
}

Posed::Posed(Model model, int gpu, int device_of_arrays, bool wide_indices)
    : model_(std::move(model)) {
  const Context context(device_of_arrays);
  for (size_t a = 0; a < model_.arrays.size(); ++a) values_.emplace_back(context);
  for (const Model::Batch& batch : model_.batches) {
    batches_.push_back({{}, {}, DeviceBuffer<double>(context), DeviceBuffer<double>(context)});
    for (size_t k = 0; k < batch.arrays.size(); ++k) {
      batches_.back().indices.emplace_back(context);
      batches_.back().wide_indices.emplace_back(context);
    }
  }
  Upload();
  for (size_t a = 0; a < values_.size(); ++a) {
    const Model::Array& array = model_.arrays[a];
    const ParameterArrayId id = array.space == Space::kEuclidean
                                    ? problem_.AddParameters(values_[a], array.size)
                                    : problem_.AddParameters(values_[a], ManifoldOf(array));
    if (!array.constant.empty()) problem_.SetConstant(id, array.constant);
    for (const auto& [block, held] : array.held) problem_.HoldCoordinates(id, held, {block});
    problem_.SetBounds(id, array.lower, array.upper);
  }
  for (int b = 0; b < static_cast<int>(batches_.size()); ++b) {
    const Model::Batch& batch = model_.batches[b];
    const BatchArrays& arrays = batches_[b];
    std::vector<Argument> arguments;
    for (size_t k = 0; k < batch.arrays.size(); ++k) {
      arguments.emplace_back(
          ParameterArrayId{batch.arrays[k]},
          wide_indices ? IndexSpan(arrays.wide_indices[k]) : IndexSpan(arrays.indices[k]));
    }
    std::unique_ptr<ResidualBatch> function =
        std::make_unique<ModelBatch>(model_, b, arrays.coefficients, gpu);
    const BatchId id = problem_.AddResiduals(std::move(function), arguments);
    problem_.SetWeights(id, arrays.weights);
    if (batch.loss != LossKind::kNone) {
      problem_.SetLoss(id, MakeModelLoss(batch.loss, batch.loss_scale));
    }
  }
}

void Posed::Upload() {
  for (size_t a = 0; a < values_.size(); ++a) EXPECT_OK(values_[a].Assign(model_.arrays[a].values));
  for (size_t b = 0; b < batches_.size(); ++b) {
    const Model::Batch& batch = model_.batches[b];
    EXPECT_OK(batches_[b].coefficients.Assign(batch.coefficients));
    EXPECT_OK(batches_[b].weights.Assign(batch.weights));
    for (size_t k = 0; k < batch.indices.size(); ++k) {
      const std::vector<int>& indices = batch.indices[k];
      EXPECT_OK(batches_[b].indices[k].Assign(indices));
      EXPECT_OK(
          batches_[b].wide_indices[k].Assign(std::vector<int64_t>(indices.begin(), indices.end())));
    }
  }
}

Values Posed::Download() const {
  Values all;
  for (const DeviceBuffer<double>& values : values_) {
    EXPECT_OK(values.CopyTo(all.emplace_back(values.size())));
  }
  return all;
}

::testing::AssertionResult AreNear(const Values& actual, const Values& expected, double tolerance) {
  for (size_t a = 0; a < expected.size(); ++a) {
    for (size_t i = 0; i < expected[a].size(); ++i) {
      if (std::abs(actual.at(a).at(i) - expected[a][i]) <= tolerance) continue;
      return ::testing::AssertionFailure()
             << "number " << i << " of array " << a << " is " << actual[a][i] << ", which is "
             << actual[a][i] - expected[a][i] << " too large";
    }
  }
  return ::testing::AssertionSuccess();
}

SolverOptions LeastSquaresTest::Options(LinearSolver solver) const {
  SolverOptions options;
  options.devices = {device_id()};
  options.num_threads = 1;
  options.linear_solver = solver;
  options.precision = Precision::kDouble;
  options.function_tolerance = 1e-14;
  options.max_iterations = 100;
  return options;
}

std::vector<int> LeastSquaresTest::PlacesForArrays() const {
  return device_id() == kHost ? std::vector<int>{kHost} : std::vector<int>{kHost, device_id()};
}

}  // namespace occator::test
