// `occator-mpi optimize`. Rank 0 alone opens files.

#include <sys/resource.h>

#include <memory>
#include <optional>
#include <vector>

#include "internal/base/stopwatch.h"
#include "internal/cli/commands.h"
#include "internal/cli/optimization.h"
#include "internal/io/colmap/folder.h"
#include "internal/io/plot.h"
#include "internal/io/ranks/bal_share.h"
#include "internal/io/ranks/colmap_share.h"
#include "internal/problems/graph_problem.h"
#include "internal/problems/scene_problem.h"

namespace occator::internal {
namespace {

// A pose graph. Rank 0 has all of it, and its problem gives the others their edges.
class GraphShare {
 public:
  GraphShare(Communicator& ranks, TextReader* reader, std::vector<std::string> comments)
      : holds_all_(ranks.rank() == 0),
        file_(holds_all_ ? ReadG2o(reader, std::move(comments)) : G2oGraph()) {}

  G2oGraph& graph() { return std::get<G2oGraph>(file_); }
  void Write(const std::string& path, int num_threads) const {
    if (holds_all_) WriteProblemFile(file_, path, num_threads);
  }
  Geometry GatherGeometry() const { return holds_all_ ? GeometryOf(file_) : Geometry(); }

 private:
  bool holds_all_;
  ProblemFile file_;
};

template <typename Share>
void OptimizeShare(const Arguments& arguments, Communicator& ranks, const Stopwatch& reading,
                   Share& share, const std::unique_ptr<FileProblem>& problem, Report* report) {
  report->Add({{"read_seconds", reading.seconds()}});
  const bool plots = !arguments.plot.empty();
  const Geometry before = plots ? share.GatherGeometry() : Geometry();
  const std::vector<double> costs = Optimize(arguments, problem.get(), report, &ranks);

  const bool writes_ply =
      !arguments.output_is_folder && FormatExtension(arguments.output) == ".ply";
  // The result goes first, so that a plot which cannot be written does not lose it.
  if (!arguments.output.empty() && !writes_ply)
    share.Write(arguments.output, arguments.num_threads);
  const Geometry after = plots || writes_ply ? share.GatherGeometry() : Geometry();
  if (ranks.rank() == 0 && writes_ply) WritePly(after, arguments.output, arguments.num_threads);
  if (ranks.rank() == 0 && plots) WritePlot(before, after, costs, arguments.plot);

  rusage usage = {};
  getrusage(RUSAGE_SELF, &usage);
  report->Add({{"rank_resident_bytes", ranks.Max(int64_t{usage.ru_maxrss} * 1024)}});
}

}  // namespace

void RunOptimizeOnRanks(const Arguments& arguments, Communicator& ranks, Report* report) {
  CheckOptimizeArguments(arguments);
  const int num_threads = arguments.num_threads;
  const bool opens = ranks.rank() == 0;
  const Stopwatch reading;
  if (arguments.command == Command::kOptimizeColmap) {
    if (opens && arguments.output_is_folder) RequireWritableColmapFolder(arguments.output);
    ColmapShare share(ranks, arguments.input, num_threads);
    return OptimizeShare(WithColmapLimits(arguments), ranks, reading, share,
                         NewColmapProblem(&share.model(), ColmapOptionsOf(arguments), &ranks),
                         report);
  }

  std::vector<std::string> comments;
  std::unique_ptr<TextReader> reader =
      opens ? std::make_unique<TextReader>(arguments.input, num_threads) : nullptr;
  if (ranks.Any(opens && StartsAsBal(reader.get(), &comments))) {
    BalShare share(ranks, reader.get());
    reader.reset();
    return OptimizeShare(arguments, ranks, reading, share,
                         NewSceneProblem(&share.scene(), num_threads, &ranks, share.first_point()),
                         report);
  }
  GraphShare share(ranks, reader.get(), std::move(comments));
  OptimizeShare(arguments, ranks, reading, share,
                NewGraphProblem(&share.graph(), num_threads, &ranks), report);
}

}  // namespace occator::internal
