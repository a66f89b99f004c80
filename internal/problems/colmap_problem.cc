#include "internal/problems/colmap_problem.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <string>
#include <vector>

#include "internal/base/buffer.h"
#include "internal/base/error.h"
#include "internal/base/integers.h"
#include "internal/base/parallel.h"
#include "internal/io/colmap/links.h"
#include "internal/io/flatten.h"
#include "internal/least_squares/ranks/problem_ranks.h"
#include "internal/problems/colmap_lenses.h"
#include "internal/problems/colmap_poses.h"

namespace occator::internal {
namespace {

class ColmapProblem final : public FileProblem {
 public:
  ColmapProblem(ColmapModel* model, const ColmapProblemOptions& options, Communicator* ranks)
      : FileProblem(ranks),
        model_(*model),
        options_(options),
        num_threads_(ResolveNumThreads(options.num_threads)),
        links_(LinkColmapModel(model_, num_threads_)),
        poses_(model_, links_) {
    SelectObservations();
    MakeBatches();
    FillBatches();
  }

  std::vector<BatchId> AddTo(Problem* problem) override {
    const ColmapPoses::Arrays poses = poses_.AddTo(problem);
    const ParameterArrayId points = problem->AddParameters(Flatten(&points_), kPointSize);
    ProblemRanks::SetLocal(*problem, points);
    std::array<ParameterArrayId, kNumModels> intrinsics;
    for (int model = 0; model < kNumModels; ++model) {
      if (!intrinsics_[model].empty()) intrinsics[model] = AddIntrinsics(model, problem);
    }
    std::vector<BatchId> ids;
    for (const Batch& batch : batches_) {
      std::vector<Argument> arguments = {{poses.frames, batch.frames},
                                         {points, batch.points},
                                         {intrinsics[batch.model], batch.cameras}};
      if (batch.on_rig) arguments.emplace_back(poses.mounts, batch.mounts);
      ids.push_back(problem->AddResiduals(
          lenses_[batch.model]->make_batch(batch.pixels, batch.on_rig), arguments));
    }
    return ids;
  }

  Unanchored AddUnanchoredTo(Problem* problem) override {
    const ColmapPoses::Gauge gauge = poses_.Unanchor();
    for (int64_t i = 0; i < SizeOf(points_); ++i) points_[i] = model_.points[i].position;
    Unanchored posed = {AddTo(problem), {}};
    if (gauge.frame < 0) return posed;
    const FileBlock frame = FrameBlock(gauge.frame);
    posed.gauge = {{std::string(frame.kind), frame.id}};
    if (!gauge.holds_scale) return posed;
    std::vector<ColmapPoses::Position> centres(model_.images.size());
    for (int i = 0; i < SizeOf(centres); ++i) centres[i] = poses_.CentreOfImage(i);
    ScaleAnchor anchor(SizeOf(points_));
    for (int64_t point = 0; point < SizeOf(points_); ++point) {
      for (int64_t i = first_element_[point]; i < first_element_[point + 1]; ++i) {
        if (elements_[i].image >= 0)
          anchor.Observe(point, points_[point], centres[elements_[i].image]);
      }
    }
    if (const auto scale = anchor.Choose(poses_.CentreOfFrame(gauge.frame))) {
      posed.gauge.push_back({"point", model_.points[scale->point].id, scale->axis});
    }
    return posed;
  }

  // The arrays are numbered as AddTo adds them.
  std::vector<FileBlock> blocks() const override {
    const std::vector<int64_t> mounts = poses_.MountIds(model_);
    const int points = mounts.empty() ? 1 : 2;
    std::vector<FileBlock> all;
    for (int i = 0; i < SizeOf(model_.cameras); ++i) {
      const ColmapModel::Camera& camera = model_.cameras[i];
      const auto before = std::count_if(intrinsics_.begin(), intrinsics_.begin() + camera.model,
                                        [](const auto& values) { return !values.empty(); });
      all.push_back(
          {"camera", camera.id, static_cast<int>(camera.parameters.size()), /*is_pose=*/false,
           camera_blocks_[i] < 0 ? -1 : points + 1 + static_cast<int>(before), camera_blocks_[i]});
    }
    const int64_t num_frames =
        model_.frames.empty() ? SizeOf(model_.images) : SizeOf(model_.frames);
    for (int i = 0; i < num_frames; ++i) all.push_back(FrameBlock(i));
    for (int64_t i = 0; i < SizeOf(points_); ++i) {
      all.push_back({"point", model_.points[i].id, kPointSize, /*is_pose=*/false, points, i});
    }
    for (int64_t i = 0; i < SizeOf(mounts); ++i) {
      all.push_back(
          {"sensor", mounts[i], Se3Manifold::kTangentSize, /*is_pose=*/false, /*array=*/1, i});
    }
    std::stable_sort(all.end() - SizeOf(mounts), all.end(),
                     [](const FileBlock& a, const FileBlock& b) { return a.id < b.id; });
    return all;
  }

  std::vector<Span<double>> parameters() override {
    std::vector<Span<double>> arrays = poses_.parameters();
    arrays.push_back(Flatten(&points_));
    arrays.insert(arrays.end(), intrinsics_.begin(), intrinsics_.end());
    return arrays;
  }

  void StoreSolution() override {
    poses_.Store(&model_);
    for (int i = 0; i < SizeOf(model_.cameras); ++i) {
      if (camera_blocks_[i] < 0) continue;
      ColmapModel::Camera& camera = model_.cameras[i];
      const int64_t size = SizeOf(camera.parameters);
      std::copy_n(&intrinsics_[camera.model][size * camera_blocks_[i]], size,
                  camera.parameters.begin());
    }
    ParallelFor(num_threads_, SizeOf(points_), kGrain, [&](int64_t i) { StorePoint(i); });
  }

  std::string NameOfEntry(int batch, int64_t entry) const override {
    const int point = batches_[batch].points[entry];
    int64_t element = first_element_[point];
    while (elements_[element].image < 0 || batch_of_image_[elements_[element].image] != batch ||
           elements_[element].entry != entry) {
      ++element;
    }
    return Concat("point ", model_.points[point].id, " in image ",
                  model_.images[elements_[element].image].id);
  }

 private:
  static constexpr int kNumModels = kColmapCameraModels.size();
  static constexpr int kPointSize = 3;
  static constexpr int64_t kGrain = 4096;

  // The observations of the cameras of one model, on a rig or not, in the order of the points.
  struct Batch {
    int model;
    bool on_rig;
    Buffer<ColmapLens::Pixel> pixels = {};
    Buffer<int> frames = {};
    Buffer<int> points = {};
    Buffer<int> cameras = {};
    Buffer<int> mounts = {};
  };
  // An element of a track. `image` is −1 if it is left out.
  struct Element {
    int image;
    int entry;
  };

  FileBlock FrameBlock(int i) const {
    const bool is_image = model_.frames.empty();
    return {is_image ? "image" : "frame",
            is_image ? model_.images[i].id : model_.frames[i].id,
            Se3Manifold::kTangentSize,
            /*is_pose=*/true,
            /*array=*/0,
            i};
  }

  // Like COLMAP, leaves out an observation behind its camera, and the whole point if that leaves
  // it fewer than two.
  void SelectObservations() {
    first_element_.push_back(0);
    for (const ColmapModel::Point& point : model_.points) {
      first_element_.push_back(first_element_.back() + SizeOf(point.track));
    }
    constexpr int kLimit = std::numeric_limits<int>::max();
    Require(first_element_.back() <= kLimit, model_.PathOf("points3D"), ": more than ", kLimit,
            " observations");
    elements_.resize(first_element_.back());
    points_.resize(model_.points.size());
    ParallelFor(num_threads_, SizeOf(points_), kGrain, [&](int64_t i) {
      const ColmapModel::Point& point = model_.points[i];
      for (int k = 0; k < kPointSize; ++k) points_[i][k] = point.position[k] - poses_.origin()[k];
      Element* const elements = elements_.data() + first_element_[i];
      int64_t num_kept = 0;
      for (int64_t k = 0; k < SizeOf(point.track); ++k) {
        const int image = links_.image_by_id.at(point.track[k].image_id);
        const bool behind =
            poses_.InCamera(image, points_[i])[2] < std::numeric_limits<double>::epsilon();
        elements[k] = {behind ? -1 : image, 0};
        num_kept += !behind;
      }
      if (num_kept < std::min<int64_t>(2, SizeOf(point.track))) {
        std::fill_n(elements, point.track.size(), Element{-1, 0});
      }
    });
  }

  // On any rank.
  std::vector<bool> FindObservingImages() const {
    std::vector<int> observers(model_.images.size());
    for (const Element& element : elements_) {
      if (element.image >= 0) observers[element.image] = 1;
    }
    if (ranks_ != nullptr) ranks_->Sum(observers.data(), SizeOf(observers));
    return {observers.begin(), observers.end()};
  }

  // Gives each observing image its batch, each such camera its block, and each element its entry.
  void MakeBatches() {
    batch_of_image_.assign(model_.images.size(), -1);
    camera_blocks_.assign(model_.cameras.size(), -1);
    const std::vector<bool> observing = FindObservingImages();
    for (int image = 0; image < SizeOf(observing); ++image) {
      if (observing[image]) batch_of_image_[image] = BatchFor(image);
    }
    std::vector<int> sizes(batches_.size());
    int64_t num_points = 0;
    for (int64_t point = 0; point < SizeOf(points_); ++point) {
      bool observed = false;
      for (int64_t i = first_element_[point]; i < first_element_[point + 1]; ++i) {
        const int image = elements_[i].image;
        if (image < 0) continue;
        observed = true;
        elements_[i].entry = sizes[batch_of_image_[image]]++;
      }
      num_points += observed;
    }
    num_points = Total(num_points);
    constexpr int kPoseSize = Se3Manifold::kSize;
    size_.parameters +=
        kPoseSize * poses_.ChooseGauge(observing, options_.refine_rigs) + kPointSize * num_points;
    for (int i = 0; i < SizeOf(batches_); ++i) {
      Batch& batch = batches_[i];
      batch.pixels.resize(sizes[i]);
      for (auto* indices : {&batch.frames, &batch.points, &batch.cameras})
        indices->resize(sizes[i]);
      if (batch.on_rig) batch.mounts.resize(sizes[i]);
      const int64_t num_residuals = 2 * Total(sizes[i]);
      size_.residuals += num_residuals;
      size_.jacobian_values += num_residuals * ((batch.on_rig ? 2 : 1) * kPoseSize + kPointSize +
                                                kColmapCameraModels[batch.model].num_parameters);
    }
    WarnOf("observations left out of the cost because their point is behind a camera",
           Total(SizeOf(elements_)) - size_.residuals / 2);
    WarnOf("images with no observation in the cost",
           std::count(observing.begin(), observing.end(), false));
    WarnOf("points with no observation in the cost, left as they are",
           Total(SizeOf(points_)) - num_points);
  }

  int BatchFor(int image) {
    const int index = links_.images[image].camera;
    const ColmapModel::Camera& camera = model_.cameras[index];
    if (camera_blocks_[index] < 0) {
      const std::string_view name = kColmapCameraModels[camera.model].name;
      lenses_[camera.model] = FindColmapLens(name);
      Require(lenses_[camera.model] != nullptr, model_.PathOf("cameras"), ": camera ", camera.id,
              " has the model ", name,
              "; Occator optimizes COLMAP's pinhole, radial, OpenCV and fisheye cameras");
      std::vector<double>& values = intrinsics_[camera.model];
      camera_blocks_[index] = static_cast<int>(values.size() / camera.parameters.size());
      values.insert(values.end(), camera.parameters.begin(), camera.parameters.end());
      size_.parameters += SizeOf(camera.parameters);
    }
    const bool on_rig = poses_.BlocksOf(image).mount >= 0;
    for (int i = 0; i < SizeOf(batches_); ++i) {
      if (batches_[i].model == camera.model && batches_[i].on_rig == on_rig) return i;
    }
    batches_.push_back({camera.model, on_rig});
    return static_cast<int>(batches_.size()) - 1;
  }

  void FillBatches() {
    ParallelFor(num_threads_, SizeOf(points_), kGrain, [&](int64_t point) {
      const std::vector<ColmapModel::TrackElement>& track = model_.points[point].track;
      for (int64_t k = 0; k < SizeOf(track); ++k) {
        const auto [image, entry] = elements_[first_element_[point] + k];
        if (image < 0) continue;
        Batch& batch = batches_[batch_of_image_[image]];
        const ColmapModel::Keypoint& keypoint = model_.images[image].keypoints[track[k].keypoint];
        batch.pixels[entry] = {keypoint.x, keypoint.y};
        batch.frames[entry] = poses_.BlocksOf(image).frame;
        batch.points[entry] = static_cast<int>(point);
        batch.cameras[entry] = camera_blocks_[links_.images[image].camera];
        if (batch.on_rig) batch.mounts[entry] = poses_.BlocksOf(image).mount;
      }
    });
  }

  ParameterArrayId AddIntrinsics(int model, Problem* problem) {
    const int size = kColmapCameraModels[model].num_parameters;
    const int num_focal = lenses_[model]->num_focal_lengths;
    std::vector<int> held;
    for (int i = 0; i < size; ++i) {
      const bool refined = i < num_focal       ? options_.refine_focal_length
                           : i < num_focal + 2 ? options_.refine_principal_point
                                               : options_.refine_distortion;
      if (!refined) held.push_back(i);
    }
    const ParameterArrayId array = problem->AddParameters(intrinsics_[model], size);
    if (SizeOf(held) == size) {
      problem->SetConstant(array);
    } else if (!held.empty()) {
      problem->HoldCoordinates(array, held);
    }
    return array;
  }

  // The cameras are stored already.
  void StorePoint(int64_t index) {
    double sum = 0;
    int count = 0;
    for (int64_t i = first_element_[index]; i < first_element_[index + 1]; ++i) {
      const auto [image, entry] = elements_[i];
      if (image < 0) continue;
      const ColmapModel::Camera& camera = model_.cameras[links_.images[image].camera];
      const ColmapLens::Pixel seen = lenses_[camera.model]->project(
          camera.parameters.data(), poses_.InCamera(image, points_[index]).data());
      const ColmapLens::Pixel& observed = batches_[batch_of_image_[image]].pixels[entry];
      sum += std::hypot(seen[0] - observed[0], seen[1] - observed[1]);
      ++count;
    }
    if (count == 0) return;
    ColmapModel::Point& point = model_.points[index];
    for (int k = 0; k < kPointSize; ++k) point.position[k] = points_[index][k] + poses_.origin()[k];
    point.error = sum / count;
  }

  ColmapModel& model_;
  ColmapProblemOptions options_;
  int num_threads_;
  ColmapLinks links_;
  ColmapPoses poses_;
  // Measured from the poses' origin.
  Buffer<ColmapPoses::Position> points_;

  // The elements of all tracks, and where each point's begin.
  Buffer<Element> elements_;
  std::vector<int64_t> first_element_;

  // By camera model: the parameters of its cameras that observe something, and its functors.
  std::array<std::vector<double>, kNumModels> intrinsics_;
  std::array<const ColmapLens*, kNumModels> lenses_ = {};
  // Each camera's place among those, or −1.
  std::vector<int> camera_blocks_;

  std::vector<Batch> batches_;
  std::vector<int> batch_of_image_;
};

}  // namespace

std::unique_ptr<FileProblem> NewColmapProblem(ColmapModel* model,
                                              const ColmapProblemOptions& options,
                                              Communicator* ranks) {
  return std::make_unique<ColmapProblem>(model, options, ranks);
}

}  // namespace occator::internal
