#ifndef OCCATOR_INTERNAL_PROBLEMS_COST_FUNCTIONS_H_
#define OCCATOR_INTERNAL_PROBLEMS_COST_FUNCTIONS_H_

#include <array>
#include <memory>

#include "ceres/cost_function.h"
#include "internal/io/bal.h"
#include "internal/io/g2o.h"

namespace occator::internal {

// Over a camera and a point: where the camera sees the point, less where it was observed.
std::unique_ptr<ceres::CostFunction> NewReprojectionCost(const BalScene::Pixel& pixel);

// A matrix W whose WᵀW is an edge's information matrix, with any negative eigenvalue set to 0.
struct EdgeWeight {
  // By rows, with as many columns as the edge has degrees of freedom.
  std::array<double, 36> matrix = {};
  bool clamped = false;
};
EdgeWeight WeightOf(const G2oGraph::Edge& edge);

// Over the edge's two vertices, whose quaternions have unit length: W times g2o's error.
std::unique_ptr<ceres::CostFunction> NewEdgeCost(const G2oGraph& graph, const G2oGraph::Edge& edge,
                                                 const EdgeWeight& weight);

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_PROBLEMS_COST_FUNCTIONS_H_
