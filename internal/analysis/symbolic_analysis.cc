#include "internal/analysis/symbolic_analysis.h"

#include <array>
#include <csignal>
#include <cstdlib>
#include <memory>
#include <mutex>
#include <vector>

#include "internal/analysis/cholmod_common.h"
#include "internal/base/error.h"

namespace occator::internal {
namespace {

using Long = SuiteSparse_long;

// METIS reseeds rand() and replaces two signal handlers.
class MetisGuard {
 public:
  MetisGuard() : lock_(Mutex()), random_(initstate(1, state_.data(), state_.size())) {
    sigaction(SIGTERM, nullptr, &terminate_);
    sigaction(SIGABRT, nullptr, &abort_);
  }
  ~MetisGuard() {
    sigaction(SIGTERM, &terminate_, nullptr);
    sigaction(SIGABRT, &abort_, nullptr);
    setstate(random_);
  }

 private:
  static std::mutex& Mutex() {
    static std::mutex mutex;
    return mutex;
  }

  std::lock_guard<std::mutex> lock_;
  alignas(int) std::array<char, 128> state_{};
  char* random_;
  struct sigaction terminate_ {};
  struct sigaction abort_ {};
};

SupernodalTree ToTree(const cholmod_factor& factor) {
  const auto* first_column = static_cast<const Long*>(factor.super);
  const auto* first_row = static_cast<const Long*>(factor.pi);
  const auto* rows = static_cast<const Long*>(factor.s);
  const auto* order = static_cast<const Long*>(factor.Perm);
  SupernodalTree tree;
  tree.order.assign(order, order + factor.n);
  tree.first_column.assign(first_column, first_column + factor.nsuper + 1);
  std::vector<int> holder;
  for (int s = 0; s < factor.nsuper; ++s) holder.resize(first_column[s + 1], s);
  for (int s = 0; s < factor.nsuper; ++s) {
    tree.rows_below.insert(tree.rows_below.end(), rows + first_row[s] + tree.width(s),
                           rows + first_row[s + 1]);
    tree.first_below.push_back(static_cast<int64_t>(tree.rows_below.size()));
    tree.parent.push_back(tree.num_below(s) == 0 ? kNoParent : holder[tree.below(s)[0]]);
  }
  return tree;
}

}  // namespace

SymbolicAnalysis AnalyzeSymbolically(const LowerPattern& pattern, const SymbolicOptions& options) {
  SymbolicAnalysis analysis;
  analysis.ordering = !options.permutation.empty()          ? Ordering::kGiven
                      : options.ordering != Ordering::kAuto ? options.ordering
                      : options.on_gpu                      ? Ordering::kNestedDissection
                                                            : Ordering::kMinimumDegree;
  Require(analysis.ordering != Ordering::kGiven || options.permutation.size() == pattern.num_rows(),
          "the permutation has ", options.permutation.size(), " elements for ", pattern.num_rows(),
          " rows");
  if (pattern.num_rows() == 0) return analysis;
  std::vector<Long> offsets(pattern.offsets.begin(), pattern.offsets.end());
  std::vector<Long> rows(pattern.rows.begin(), pattern.rows.end());
  std::vector<Long> given(options.permutation.begin(), options.permutation.end());
  cholmod_sparse matrix{};
  matrix.nrow = matrix.ncol = pattern.num_rows();
  matrix.nzmax = rows.size();
  matrix.p = offsets.data();
  matrix.i = rows.data();
  matrix.stype = -1;
  matrix.itype = CHOLMOD_LONG;
  matrix.sorted = matrix.packed = 1;

  CholmodCommon common;
  common->supernodal = CHOLMOD_SUPERNODAL;
  common->nmethods = 1;
  common->method[0].ordering = analysis.ordering == Ordering::kGiven           ? CHOLMOD_GIVEN
                               : analysis.ordering == Ordering::kMinimumDegree ? CHOLMOD_AMD
                                                                               : CHOLMOD_METIS;
  for (int k = 0; k < 3 && options.on_gpu; ++k) common->zrelax[k] = common->nrelax[k] = 0;
  const auto release = [&](cholmod_factor* factor) {
    cholmod_l_free_factor(&factor, common.get());
  };
  const MetisGuard guard;
  const std::unique_ptr<cholmod_factor, decltype(release)> factor(
      cholmod_l_analyze_p(&matrix, given.data(), nullptr, 0, common.get()), release);
  common.Check("analyzing the pattern");
  analysis.tree = ToTree(*factor);
  analysis.nonzeros = static_cast<int64_t>(common->lnz);
  return analysis;
}

}  // namespace occator::internal
