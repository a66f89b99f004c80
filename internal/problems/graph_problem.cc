#include "internal/problems/graph_problem.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <vector>

#include "internal/base/error.h"
#include "internal/base/integers.h"
#include "internal/problems/edge_models.h"
#include "internal/problems/graph_fill.h"
#include "internal/problems/pose_graph.h"
#include "occator/residuals/poses.h"

namespace occator::internal {
namespace {

int64_t CountQuaternionsOffUnitLength(const G2oGraph& graph) {
  const auto is_off = [](int num_values, const G2oGraph::Values& pose) {
    return num_values == Se3::kPoseSize &&
           std::abs(
               std::sqrt(std::inner_product(pose.begin() + 3, pose.end(), pose.begin() + 3, 0.0)) -
               1) > 0.01;
  };
  int64_t count = 0;
  for (const auto& vertex : graph.vertices)
    count += is_off(NumValues(vertex.kind), vertex.estimate);
  for (const auto& edge : graph.edges)
    count += is_off(FormatOf(edge.type).num_values, edge.measurement);
  for (const auto& offset : graph.offsets) count += is_off(NumValues(offset.kind), offset.pose);
  return count;
}

// A parameter array for each kind of vertex, and a batch for each type of edge.
class GraphProblem final : public FileProblem {
 public:
  GraphProblem(G2oGraph* graph, int num_threads, Communicator* ranks)
      : FileProblem(ranks), graph_(*graph), num_threads_(num_threads) {
    WarnOf("vertices that the file does not define, started from their edges",
           EstimateMissingVertices(graph));
    WarnOf("quaternions more than 1% off unit length, normalized",
           CountQuaternionsOffUnitLength(graph_));
    gauge_ = ChooseGauge(graph_);
    WarnOf("vertices with no edge, left as they are", gauge_.num_isolated_vertices);
    WarnOf(
        "parts that no edge connects, each held by its priors, its FIX vertices or its first pose",
        gauge_.num_parts > 1 ? gauge_.num_parts : 0);
    const int64_t num_edges = ranks != nullptr ? Distribute(*ranks) : SizeOf(graph_.edges);
    LoadVertices();
    LoadEdges(num_edges);
  }

  std::vector<BatchId> AddTo(Problem* problem) override {
    std::array<ParameterArrayId, kNumKinds> ids;
    for (int kind = 0; kind < kNumKinds; ++kind) {
      VertexArray& array = arrays_[kind];
      if (array.values.empty()) continue;
      ids[kind] = G2oKind{kind} == G2oKind::kPose3
                      ? problem->AddParameters(array.values, Se3Manifold())
                      : problem->AddParameters(array.values, NumValues(G2oKind{kind}));
      if (!array.held.empty()) problem->SetConstant(ids[kind], array.held);
    }
    std::vector<BatchId> batch_ids;
    for (const Batch& batch : batches_) {
      const G2oEdgeFormat& format = FormatOf(batch.type);
      std::vector<Argument> arguments = {{ids[static_cast<int>(format.from)], batch.from}};
      if (format.num_vertices == 2)
        arguments.emplace_back(ids[static_cast<int>(format.to)], batch.to);
      batch_ids.push_back(problem->AddResiduals(batch.models.new_batch(), arguments));
    }
    return batch_ids;
  }

  Unanchored AddUnanchoredTo(Problem* problem) override {
    Unanchored posed = {AddTo(problem), {}};
    const std::vector<FileBlock> all = blocks();
    for (int i = 0; i < SizeOf(all); ++i) {
      if (!gauge_.has_edge[i] || !gauge_.held[i] || graph_.vertices[i].fixed) continue;
      problem->SetVariable({all[i].array}, {all[i].index});
      posed.gauge.push_back({"vertex", all[i].id});
    }
    return posed;
  }

  std::vector<FileBlock> blocks() const override {
    std::array<int, kNumKinds> numbers = {};
    for (int kind = 1; kind < kNumKinds; ++kind) {
      numbers[kind] = numbers[kind - 1] + (arrays_[kind - 1].values.empty() ? 0 : 1);
    }
    std::vector<FileBlock> all;
    for (int i = 0; i < SizeOf(graph_.vertices); ++i) {
      const G2oKind kind = graph_.vertices[i].kind;
      all.push_back({"vertex", graph_.vertices[i].id, DegreesOfFreedom(kind), IsPose(kind),
                     gauge_.has_edge[i] ? numbers[static_cast<int>(kind)] : -1, blocks_[i]});
    }
    return all;
  }

  std::vector<Span<double>> parameters() override {
    std::vector<Span<double>> spans;
    for (VertexArray& array : arrays_) {
      if (!array.values.empty()) spans.emplace_back(array.values);
    }
    return spans;
  }

  // A held vertex stays exactly as it was read, with its quaternion not normalized.
  void StoreSolution() override {
    for (int i = 0; i < SizeOf(graph_.vertices); ++i) {
      if (!gauge_.has_edge[i] || gauge_.held[i]) continue;
      G2oGraph::Vertex& vertex = graph_.vertices[i];
      const int64_t size = NumValues(vertex.kind);
      std::copy_n(&ArrayOf(vertex.kind).values[size * blocks_[i]], size, vertex.estimate.begin());
    }
  }

  std::string NameOfEntry(int batch, int64_t entry) const override {
    const G2oGraph::Edge& edge = graph_.edges[batches_[batch].edges[entry]];
    const int64_t from = graph_.vertices[edge.from].id;
    if (edge.is_prior()) return Concat("the prior on vertex ", from);
    return Concat("the edge from vertex ", from, " to vertex ", graph_.vertices[edge.to].id);
  }

  double FactorizationFlops() const override {
    return EstimateFactorizationFlops(graph_, num_threads_);
  }

 private:
  static constexpr int kNumKinds = kG2oVertexFormats.size();

  struct VertexArray {
    std::vector<double> values;
    std::vector<int64_t> held;
  };

  struct Batch {
    G2oEdgeType type;
    // For each entry: its index in the graph, and its blocks.
    std::vector<int> edges;
    std::vector<int> from;
    std::vector<int> to;
    EdgeModels models;
  };

  VertexArray& ArrayOf(G2oKind kind) { return arrays_[static_cast<int>(kind)]; }

  // Returns how many of the graph's first edges are this rank's.
  int64_t Distribute(Communicator& ranks) {
    ranks.Broadcast(graph_.vertices, /*root=*/0);
    ranks.Broadcast(graph_.offsets, /*root=*/0);
    for (std::vector<bool>* flags : {&gauge_.has_edge, &gauge_.held}) {
      std::vector<char> bytes(flags->begin(), flags->end());
      ranks.Broadcast(bytes, /*root=*/0);
      flags->assign(bytes.begin(), bytes.end());
    }
    const int64_t count = SizeOf(graph_.edges);
    const auto start = [&](int rank) { return graph_.edges.begin() + count * rank / ranks.size(); };
    for (int rank = 1; rank < ranks.size(); ++rank) {
      std::vector<std::vector<G2oGraph::Edge>> lists(ranks.size());
      if (ranks.rank() == 0) lists[rank].assign(start(rank), start(rank + 1));
      lists = ranks.AllToAll(lists);
      graph_.edges.insert(graph_.edges.end(), lists.front().begin(), lists.front().end());
    }
    return ranks.rank() == 0 ? count / ranks.size() : SizeOf(graph_.edges);
  }

  void LoadVertices() {
    blocks_.resize(graph_.vertices.size());
    for (int i = 0; i < SizeOf(graph_.vertices); ++i) {
      if (!gauge_.has_edge[i]) continue;
      const G2oGraph::Vertex& vertex = graph_.vertices[i];
      const int size = NumValues(vertex.kind);
      G2oGraph::Values values = vertex.estimate;
      if (vertex.kind == G2oKind::kPose3) Se3::Load(vertex.estimate.data(), values.data());
      VertexArray& array = ArrayOf(vertex.kind);
      blocks_[i] = static_cast<int>(SizeOf(array.values) / size);
      array.values.insert(array.values.end(), values.begin(), values.begin() + size);
      if (gauge_.held[i]) array.held.push_back(blocks_[i]);
      size_.parameters += size;
    }
  }

  void LoadEdges(int64_t count) {
    batches_.resize(kG2oEdgeFormats.size());
    int64_t num_ignored = 0;
    for (int index = 0; index < count; ++index) {
      const G2oGraph::Edge& edge = graph_.edges[index];
      Batch& batch = batches_[static_cast<int>(edge.type)];
      batch.type = edge.type;
      batch.edges.push_back(index);
      batch.from.push_back(blocks_[edge.from]);
      batch.to.push_back(blocks_[edge.to]);
      num_ignored += IgnoresItsOffset(graph_, edge);
    }
    batches_.erase(std::remove_if(batches_.begin(), batches_.end(),
                                  [](const Batch& batch) { return batch.edges.empty(); }),
                   batches_.end());

    int64_t num_indefinite = 0;
    for (Batch& batch : batches_) {
      batch.models = MakeEdgeModels(graph_, batch.type, batch.edges, num_threads_);
      num_indefinite += batch.models.num_indefinite;
      const G2oEdgeFormat& format = FormatOf(batch.type);
      const int64_t num_residuals = format.num_errors * SizeOf(batch.edges);
      size_.residuals += num_residuals;
      size_.jacobian_values +=
          num_residuals *
          (DegreesOfFreedom(format.from) + (format.num_vertices - 1) * DegreesOfFreedom(format.to));
    }
    size_.residuals = Total(size_.residuals);
    size_.jacobian_values = Total(size_.jacobian_values);
    WarnOf(
        "information matrices that are not positive definite, with negative eigenvalues set to 0",
        Total(num_indefinite));
    WarnOf(
        "EDGE_SE2_POINTXY_OFFSET and EDGE_SE3_XYZ_PRIOR lines whose offset is left out, as in g2o",
        Total(num_ignored));
  }

  G2oGraph& graph_;
  int num_threads_;
  Gauge gauge_;
  // For each vertex with an edge, its place in the array of its kind.
  std::vector<int> blocks_;
  std::array<VertexArray, kNumKinds> arrays_;
  std::vector<Batch> batches_;
};

}  // namespace

std::unique_ptr<FileProblem> NewGraphProblem(G2oGraph* graph, int num_threads,
                                             Communicator* ranks) {
  return std::make_unique<GraphProblem>(graph, num_threads, ranks);
}

}  // namespace occator::internal
