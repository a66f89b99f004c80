#include "internal/problems/file_problem.h"

#include "internal/base/error.h"
#include "internal/base/parallel.h"
#include "internal/problems/graph_problem.h"
#include "internal/problems/scene_problem.h"

namespace occator::internal {

void FileProblem::WarnOf(std::string_view what, int64_t count) {
  if (count > 0) warnings_.push_back(Concat(what, ": ", count));
}

std::unique_ptr<FileProblem> NewFileProblem(ProblemFile* file, int num_threads) {
  num_threads = ResolveNumThreads(num_threads);
  if (auto* scene = std::get_if<BalScene>(file)) return NewSceneProblem(scene, num_threads);
  return NewGraphProblem(&std::get<G2oGraph>(*file), num_threads);
}

}  // namespace occator::internal
