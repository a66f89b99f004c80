#include "internal/python/models.h"

#include <nanobind/stl/string.h>

#include <map>

#include "internal/python/gil.h"
#include "occator/residuals/bal.h"
#include "occator/residuals/colmap.h"
#include "occator/residuals/functors.h"
#include "occator/residuals/information.h"
#include "occator/residuals/losses.h"
#include "occator/residuals/manifolds.h"
#include "occator/residuals/pose_graph.h"

namespace occator::python {
namespace {

// A functor is its measurement, then any square root of the information, then any offsets.
struct Model {
  std::unique_ptr<ResidualBatch> (*make)(Span<const double> values);
  int measurement_size;
  int functor_size;
};

template <typename Functor>
Model ModelOf(int measurement_size) {
  constexpr int kSize = sizeof(Functor) / sizeof(double);
  const auto make = [](Span<const double> values) {
    return MakeBatch<Functor>(
        {reinterpret_cast<const Functor*>(values.data()), values.size() / kSize});
  };
  return {make, measurement_size, kSize};
}

template <typename Functor>
Model GraphModel() {
  return ModelOf<Functor>(std::extent_v<decltype(Functor::measurement)>);
}

template <typename Camera>
void AddColmapCamera(const std::string& name, std::map<std::string, Model>& models) {
  models["colmap_" + name] = ModelOf<ColmapObservation<Camera>>(2);
  models["colmap_rig_" + name] = ModelOf<ColmapRigObservation<Camera>>(2);
}

std::map<std::string, Model> ListModels() {
  std::map<std::string, Model> models = {
      {"bal", ModelOf<BalObservation>(2)},
      {"se2_edge", GraphModel<Se2Edge>()},
      {"se3_edge", GraphModel<Se3Edge>()},
      {"se2_offset_edge", GraphModel<Se2OffsetEdge>()},
      {"se3_offset_edge", GraphModel<Se3OffsetEdge>()},
      {"se2_point_edge", GraphModel<Se2PointEdge>()},
      {"se3_point_edge", GraphModel<Se3PointEdge>()},
      {"se2_bearing_edge", GraphModel<Se2BearingEdge>()},
      {"point2_edge", GraphModel<Point2Edge>()},
      {"point3_edge", GraphModel<Point3Edge>()},
      {"se2_prior", GraphModel<Se2Prior>()},
      {"se3_prior", GraphModel<Se3Prior>()},
      {"se2_position_prior", GraphModel<Se2PositionPrior>()},
      {"se3_position_prior", GraphModel<Se3PositionPrior>()},
      {"point2_prior", GraphModel<Point2Prior>()},
      {"point3_prior", GraphModel<Point3Prior>()},
  };
  AddColmapCamera<colmap::SimplePinhole>("simple_pinhole", models);
  AddColmapCamera<colmap::Pinhole>("pinhole", models);
  AddColmapCamera<colmap::SimpleRadial>("simple_radial", models);
  AddColmapCamera<colmap::Radial>("radial", models);
  AddColmapCamera<colmap::OpenCv>("opencv", models);
  AddColmapCamera<colmap::FullOpenCv>("full_opencv", models);
  AddColmapCamera<colmap::SimpleFisheye>("simple_fisheye", models);
  AddColmapCamera<colmap::Fisheye>("fisheye", models);
  AddColmapCamera<colmap::SimpleRadialFisheye>("simple_radial_fisheye", models);
  AddColmapCamera<colmap::RadialFisheye>("radial_fisheye", models);
  AddColmapCamera<colmap::OpenCvFisheye>("opencv_fisheye", models);
  AddColmapCamera<colmap::ThinPrismFisheye>("thin_prism_fisheye", models);
  AddColmapCamera<colmap::RadTanThinPrismFisheye>("rad_tan_thin_prism_fisheye", models);
  return models;
}

const std::map<std::string, Model>& Models() {
  static const std::map<std::string, Model> models = ListModels();
  return models;
}

template <typename Functor>
std::unique_ptr<Loss> LossOf(double scale) {
  return MakeLoss(Functor(scale));
}

const auto& Losses() {
  static const std::map<std::string, std::unique_ptr<Loss> (*)(double)> losses = {
      {"huber", LossOf<HuberLoss>},   {"soft_l1", LossOf<SoftLOneLoss>},
      {"cauchy", LossOf<CauchyLoss>}, {"arctan", LossOf<ArctanLoss>},
      {"tukey", LossOf<TukeyLoss>},
  };
  return losses;
}

template <typename Functor>
std::unique_ptr<Manifold> ManifoldOf() {
  return MakeManifold(Functor());
}

const auto& Manifolds() {
  static const std::map<std::string, std::unique_ptr<Manifold> (*)()> manifolds = {
      {"quaternion_wxyz", ManifoldOf<QuaternionManifold>},
      {"quaternion_xyzw", ManifoldOf<EigenQuaternionManifold>},
      {"se2", ManifoldOf<Se2Manifold>},
      {"se3", ManifoldOf<Se3Manifold>},
  };
  return manifolds;
}

template <typename T>
std::unique_ptr<T> Allocated(std::unique_ptr<T> pointer) {
  if (pointer == nullptr) throw std::bad_alloc();
  return pointer;
}

// Returns the number of the first matrix that is not positive semidefinite, or -1.
int64_t SqrtInformations(int size, const Array& information, const Array& roots) {
  const std::map<int, bool (*)(const double*, double*)> by_size = {{1, SqrtInformation<1>},
                                                                   {2, SqrtInformation<2>},
                                                                   {3, SqrtInformation<3>},
                                                                   {6, SqrtInformation<6>}};
  const auto take_root = by_size.at(size);
  const Span<const double> from = information.AsSpan<const double>();
  const Span<double> to = roots.AsSpan<double>();
  const int64_t stride = int64_t{size} * size;
  return WithoutGil([&] {
    for (int64_t i = 0; i < from.size() / stride; ++i) {
      if (!take_root(&from[i * stride], &to[i * stride])) return i;
    }
    return int64_t{-1};
  });
}

}  // namespace

std::unique_ptr<ResidualBatch> BatchNamed(const std::string& name, const Array& functors) {
  return Allocated(Models().at(name).make(functors.AsSpan<const double>()));
}

std::unique_ptr<Loss> LossNamed(const std::string& name, double scale) {
  std::unique_ptr<Loss> loss = Allocated(Losses().at(name)(scale));
  if (!loss->IsValid()) {
    Raise(PyExc_ValueError, std::string("the loss's scale is ") +
                                nb::repr(nb::cast(scale)).c_str() + "; expected a positive number");
  }
  return loss;
}

std::unique_ptr<Manifold> ManifoldNamed(const std::string& name) {
  return Allocated(Manifolds().at(name)());
}

void DefineModels(nb::module_& module) {
  nb::dict models;
  for (const auto& [name, model] : Models()) {
    const std::unique_ptr<ResidualBatch> batch = Allocated(model.make({}));
    const ResidualBatch::Shape shape = batch->shape();
    nb::list sizes;
    for (const int size : shape.parameter_sizes) sizes.append(size);
    models[name.c_str()] = nb::make_tuple(shape.num_residuals, nb::tuple(sizes),
                                          model.measurement_size, model.functor_size);
  }
  nb::list losses;
  for (const auto& loss : Losses()) losses.append(loss.first);
  nb::dict manifolds;
  for (const auto& manifold : Manifolds()) {
    const Manifold::Shape shape = ManifoldNamed(manifold.first)->shape();
    manifolds[manifold.first.c_str()] = nb::make_tuple(shape.size, shape.tangent_size);
  }
  module.attr("MODELS") = models;
  module.attr("LOSSES") = losses;
  module.attr("MANIFOLDS") = manifolds;
  module.def("check_loss", [](const std::string& name, double scale) { LossNamed(name, scale); });
  module.def("sqrt_information", &SqrtInformations);
}

}  // namespace occator::python
