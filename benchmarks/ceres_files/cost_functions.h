#ifndef OCCATOR_BENCHMARKS_CERES_FILES_COST_FUNCTIONS_H_
#define OCCATOR_BENCHMARKS_CERES_FILES_COST_FUNCTIONS_H_

#include <memory>
#include <optional>

#include "ceres/cost_function.h"
#include "internal/io/bal.h"
#include "internal/io/g2o.h"

namespace occator::internal {

// Over a camera and a point: where the camera sees the point, less where it was observed.
std::unique_ptr<ceres::CostFunction> NewReprojectionCost(const BalScene::Pixel& pixel);

// The pixel of such a cost function, and nothing for another.
std::optional<BalScene::Pixel> PixelOf(const ceres::CostFunction& cost);

// Over the edge's two vertices, whose quaternions have unit length: g2o's error, times the root of
// the information matrix.
std::unique_ptr<ceres::CostFunction> NewEdgeCost(const G2oGraph& graph, const G2oGraph::Edge& edge);

}  // namespace occator::internal

#endif  // OCCATOR_BENCHMARKS_CERES_FILES_COST_FUNCTIONS_H_
