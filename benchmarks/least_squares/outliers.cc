#include "benchmarks/least_squares/outliers.h"

#include <cmath>
#include <random>

namespace occator::benchmark {

void AddOutliers(internal::ProblemFile* file) {
  // The standard's distributions differ between libraries, and its engines do not.
  std::mt19937_64 engine(1);
  const auto uniform = [&] { return static_cast<double>(engine() >> 11) * 0x1p-53; };
  const auto is_outlier = [&] { return uniform() < 0.05; };
  const auto displacement = [&] { return 50 * (2 * uniform() - 1); };

  if (auto* scene = std::get_if<internal::BalScene>(file)) {
    for (internal::BalScene::Pixel& pixel : scene->pixels) {
      if (!is_outlier()) continue;
      for (double& coordinate : pixel) coordinate += displacement();
    }
    return;
  }
  for (internal::G2oGraph::Edge& edge : std::get<internal::G2oGraph>(*file).edges) {
    if (is_outlier() && edge.information[0] > 0) {
      edge.measurement[0] += displacement() / std::sqrt(edge.information[0]);
    }
  }
}

}  // namespace occator::benchmark
