// Every tile shape of the sweeps, also those that no small matrix would be given, at
// offsets beyond 32 bits.

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "internal/analysis/amalgamation.h"
#include "internal/analysis/subtree_mapping.h"
#include "internal/analysis/symbolic_analysis.h"
#include "internal/cholesky/sweeps/dataflow_launcher.h"
#include "internal/cholesky/sweeps/tiling.h"
#include "internal/sparse/input/symmetric_input.h"
#include "tests/cholesky/far_offsets.h"
#include "tests/cholesky/solver_test.h"

namespace occator::test {
namespace {

using internal::Array;
using internal::Direction;
using internal::FactorLayout;

// A forest with leaves, a chain to fuse, rows with many updates, and a supernode of many tiles.
FactorLayout LayoutOfEveryKind() {
  const Triplets a =
      BlockDiagonal({Grid(7, 6, 5), Grid(150), Arrow(90, 3), DenseMatrix(1001), DenseMatrix(63)});
  const internal::SymmetricInput input(a.view().pattern, nullptr, 1);
  internal::SymbolicOptions options;
  options.ordering = Ordering::kMinimumDegree;
  options.on_gpu = true;
  internal::AmalgamationCosts costs;
  costs.supernode = 16;
  return internal::MapSubtrees(
      AmalgamateSupernodes(AnalyzeSymbolically(input.pattern(), options).tree, costs, 1), {1});
}

template <typename Visit>
void ForEntriesOf(const FactorLayout& layout, int s, const Visit& visit) {
  const internal::SupernodalTree& tree = layout.tree;
  for (int j = 0; j < tree.width(s); ++j) {
    for (int i = j; i < tree.height(s); ++i) {
      const int row =
          i < tree.width(s) ? tree.first_column[s] + i : tree.below(s)[i - tree.width(s)];
      visit(row, tree.first_column[s] + j, layout.column(s, j) + i);
    }
  }
}

// Both sweeps by their definition, an entry at a time.
template <typename T>
std::vector<double> SweepByEntries(const FactorLayout& layout, const std::vector<T>& m,
                                   std::vector<double> b, int pitch) {
  std::vector<double> y(b.size(), 0);
  std::vector<double> x(b.size(), 0);
  for (int s = 0; s < layout.tree.size(); ++s) {
    ForEntriesOf(layout, s, [&](int row, int column, int64_t k) {
      std::vector<double>& sums = row < layout.tree.first_column[s + 1] ? y : b;
      for (int c = 0; c < pitch; ++c) sums[row * pitch + c] += m[k] * b[column * pitch + c];
    });
  }
  for (int s = layout.tree.size() - 1; s >= 0; --s) {
    ForEntriesOf(layout, s, [&](int row, int column, int64_t k) {
      const std::vector<double>& known = row < layout.tree.first_column[s + 1] ? y : x;
      for (int c = 0; c < pitch; ++c) x[column * pitch + c] += m[k] * known[row * pitch + c];
    });
  }
  return x;
}

class SweepKernelsTest : public BackendTest {
 protected:
  template <typename T>
  void ExpectEveryShapeRight() const {
    const std::vector<double> random = RandomVector(layout_.share_size[0], 1);
    std::vector<T> m(random.size(), 0);
    for (int s = 0; s < layout_.tree.size(); ++s) {
      ForEntriesOf(layout_, s, [&](int row, int column, int64_t k) {
        m[k] = static_cast<T>((row == column ? 1 : 0) + random[k] / layout_.tree.height(s));
      });
    }
    for (const int pitch : {1, 4, 8, 16, 32}) {
      const std::vector<double> b = RandomVector(int64_t{layout_.tree.num_rows()} * pitch, 2);
      const std::vector<double> expected = SweepByEntries(layout_, m, b, pitch);
      const auto is_right = [&](const std::vector<T>& x) {
        return std::equal(expected.begin(), expected.end(), x.begin(), [](double want, double got) {
          return std::abs(got - want) <= 1000 * std::numeric_limits<T>::epsilon();
        });
      };
      if (pitch == 1 &&
          device().properties().shared_bytes >= internal::dataflow::kSharedBytesOfMultiprocessor) {
        // On one multiprocessor, a warp takes several pieces of a strip.
        for (const int multiprocessors : {1, 1000}) {
          EXPECT_TRUE(is_right(RunDataflow(multiprocessors, m, b))) << multiprocessors;
        }
      }
      const internal::TileChoices all = internal::TileChoicesOf(device(), sizeof(T), pitch);
      for (size_t k = 0; k < std::max(all.shapes[0].size(), all.shapes[1].size()); ++k) {
        internal::TileChoices one = all;
        for (auto& shapes : one.shapes) shapes = {shapes[k % shapes.size()]};
        EXPECT_TRUE(is_right(RunSweeps(one, m, b, pitch)))
            << "shape " << k << " with " << pitch << " right-hand sides";
      }
    }
  }

 private:
  template <typename T>
  std::vector<T> RunDataflow(int num_multiprocessors, const std::vector<T>& m,
                             const std::vector<double>& b) const {
    const internal::SweepPlan sweeps = PlanSweeps(layout_, internal::FusionLimitsOf(device()), 1);
    const internal::SweepPlan::Share& share = sweeps.shares[0];
    const internal::dataflow::Plan plan =
        internal::dataflow::MakePlan(MovedFar(layout_), sweeps, sizeof(T), num_multiprocessors, 1);
    std::vector<T> rows(share.num_work_rows, 0);
    rows.insert(rows.end(), b.begin(), b.end());

    const internal::Queue q(device(), nullptr, 1);
    const Array<T> factor(q, m);
    const Array<int> table(q, share.table);
    const Array<int> sources(q, share.sum_sources);
    Array<T> work(q, rows);
    internal::dataflow::Launcher<T> launcher(q, plan, share);
    launcher.MarkPending(q, internal::Sweeps::kBoth, work.data());
    launcher.Launch(
        q, internal::Sweeps::kBoth,
        {StartOfFarArray(factor.data()), table.data(), sources.data(), work.data(), {}});
    return work.Download(q);
  }

  template <typename T>
  std::vector<T> RunSweeps(const internal::TileChoices& choices, const std::vector<T>& m,
                           const std::vector<double>& b, int pitch) const {
    const internal::SweepPlan plan = PlanSweeps(layout_, internal::FusionLimitsOf(device()), 1);
    const internal::SweepPlan::Share& share = plan.shares[0];
    const internal::SweepTiling tiling = TileShare(MovedFar(layout_), plan, 0, choices, 1);
    // A row that is read before it is written spoils the result.
    std::vector<T> rows(b.begin(), b.end());
    rows.resize(int64_t{share.num_work_rows} * pitch, std::numeric_limits<T>::quiet_NaN());

    const internal::Queue q(device(), nullptr, 1);
    const Array<T> factor(q, m);
    const Array<internal::SweepTask> tasks(q, tiling.tasks);
    const Array<int> table(q, share.table);
    const Array<int> offsets(q, share.sum_offsets);
    const Array<int> sources(q, share.sum_sources);
    Array<T> work(q, rows);
    const auto sweep = [&](Direction direction, int index) {
      const internal::SweepTiling::Launch& launch = tiling.launch(direction, index);
      const internal::SweepLevel<T> level = {direction,
                                             launch.shape,
                                             tasks.data() + launch.first_task,
                                             launch.num_blocks,
                                             launch.has_fused_subtrees,
                                             StartOfFarArray(factor.data()),
                                             table.data(),
                                             work.data(),
                                             pitch,
                                             share.num_pivots};
      Dispatch(q, [&](const auto& typed) { Sweep(typed, level); });
    };
    for (int level = 0; level < plan.schedule.num_levels; ++level) {
      for (const internal::SweepPlan::Sum& sum : plan.sums[level]) {
        ForEach(q, int64_t{sum.count} * pitch,
                internal::SumRows<T>{offsets.data() + sum.first_list, sources.data(),
                                     sum.first_target, pitch, work.data()});
      }
      sweep(Direction::kForward, level);
    }
    for (int level = plan.schedule.num_levels - 1; level >= 0; --level) {
      sweep(Direction::kBackward, level);
    }
    return work.Download(q);
  }

  FactorLayout layout_ = LayoutOfEveryKind();
};

TEST_P(SweepKernelsTest, MatchTheDefinitionInDouble) { ExpectEveryShapeRight<double>(); }
TEST_P(SweepKernelsTest, MatchTheDefinitionInFloat) { ExpectEveryShapeRight<float>(); }

OCCATOR_ON_EVERY_BACKEND(SweepKernelsTest);

}  // namespace
}  // namespace occator::test
