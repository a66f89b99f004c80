#include "internal/cholesky/supernodal/inversion.h"

#include <algorithm>
#include <array>
#include <memory>
#include <utility>
#include <vector>

#include "internal/analysis/front_positions.h"
#include "internal/base/integers.h"
#include "internal/base/parallel.h"
#include "internal/cholesky/supernodal/inversion_kernels.h"

namespace occator::internal::supernodal {
namespace {

// What the threads share.
struct InverseJob {
  double* z(int panel) const { return inversion.z + starts[panel]; }

  const SupernodalPlan& plan;
  const double* values;
  const HostInversion& inversion;
  // Where each panel's part of Z starts, and the panel of each column.
  Buffer<int64_t> starts = {};
  Buffer<int> panel_of = {};
};

// Inverts one panel at a time, after its ancestors. Other threads may help with its loops.
class alignas(64) PanelInverter {
 public:
  explicit PanelInverter(const InverseJob& job) : job_(job) {}

  double amplification() const { return amplification_; }

  void Run(int index, int num_threads) {
    panel_ = job_.plan.panels[index];
    z_ = job_.z(index);
    const int width = panel_.width;
    num_below_ = panel_.height - width;
    stride_ = RowStride(width);
    const int64_t size = panel_.padded_height() * stride_;
    Extend(arrays_, 2 * size + width * stride_ + kBlockRows);
    void* aligned = arrays_.data();
    size_t room = arrays_.size() * sizeof(double);
    m_ = static_cast<double*>(std::align(64, sizeof(double), aligned, room));
    y_ = m_ + size;
    z11_ = y_ + size;
    if (size < kWorthHelpers) num_threads = 1;

    // Each loop's first task is another job, which would otherwise keep the helpers waiting.
    const auto for_rows = [&](int count, int grain, const auto& first_task, const auto& visit) {
      ParallelFor(num_threads, 1 + DivideUp(count, grain), 1, [&](int64_t task) {
        const int begin = static_cast<int>(task - 1) * grain;
        task == 0 ? first_task() : visit(begin, std::min(begin + grain, count));
      });
    };
    for_rows(
        panel_.padded_height(), kRowsOfATask, [&] { FindAncestors(); },
        [&](int begin, int end) {
          InvertRows(panel_, job_.values + panel_.values, begin, end, m_);
        });
    for_rows(
        num_below_, kRowsOfATask, [&] { Measure(); },
        [&](int begin, int end) { ComputeBelow(begin, end); });
    for_rows(
        width, kBlockRows, [] {}, [&](int begin, int end) { ComputeDiagonal(begin, end); });
    ParallelFor(num_threads, panel_.num_chunks(), 2,
                [&](int64_t chunk) { Select(static_cast<int>(chunk)); });
  }

 private:
  static constexpr int kRowsOfATask = 48;
  static constexpr int64_t kWorthHelpers = 4096;
  // So many rows of M stay in the cache while all the rows of a task pass.
  static constexpr int kDepth = 128;

  // The rows [begin, end) below the panel are pivots of one ancestor. For those k, and for any row
  // i from `begin` on, Z22(i, k) is z[rows_[table + i] + columns_[k]].
  struct Ancestor {
    const double* z;
    int begin;
    int end;
    int64_t table;
  };

  template <typename Table>
  static void Extend(Table& table, int64_t size) {
    if (SizeOf(table) < size) table.resize(size + size / 4);
  }

  void FindAncestors() {
    ancestors_.clear();
    Extend(columns_, num_below_);
    const int* const below = panel_.below;
    int64_t used = 0;
    for (int begin = 0, end = 0; begin < num_below_; begin = end) {
      const int index = job_.panel_of[below[begin]];
      const Panel& ancestor = job_.plan.panels[index];
      Extend(rows_, used + num_below_ - begin);
      int* row = &rows_[used];
      for (; end < num_below_ && below[end] < ancestor.first_column + ancestor.width; ++end) {
        columns_[end] = below[end] - ancestor.first_column;
        *row++ = columns_[end] * ancestor.width;
      }
      LocateInList({ancestor.below, ancestor.height - ancestor.width},
                   {below + end, num_below_ - end},
                   [row, width = ancestor.width](int64_t i, int place) {
                     row[i] = (width + place) * width;
                   });
      ancestors_.push_back({job_.z(index), begin, end, used - begin});
      used += num_below_ - begin;
    }
  }

  // Also readies the rows of M11 for ComputeDiagonal.
  void Measure() {
    std::copy_n(m_, panel_.width * stride_, y_);
    std::array<double, kMaxWidth> sums;
    std::fill_n(sums.begin(), stride_, 0.0);
    for (const Ancestor& ancestor : ancestors_) {
      for (int k = ancestor.begin; k < ancestor.end; ++k) {
        const double diagonal = ancestor.z[rows_[ancestor.table + k] + columns_[k]];
        const double* row = m_ + (panel_.width + k) * stride_;
        for (int j = 0; j < stride_; ++j) sums[j] += diagonal * row[j] * row[j];
      }
    }
    for (int j = 0; j < panel_.width; ++j) {
      amplification_ =
          job_.inversion.Larger(amplification_, sums[j], job_.plan.order[panel_.first_column + j]);
    }
  }

  // Those rows of Z21 = Z22 M21.
  void ComputeBelow(int begin, int end) const {
    const double* const m21 = m_ + panel_.width * stride_;
    double* const z21 = y_ + panel_.width * stride_;
    std::fill(z21 + begin * stride_, z21 + end * stride_, 0.0);
    const auto add = [&](const double* z, const int* rows, int first_row, int end_row,
                         const int* steps, int first, int last) {
      if (first_row >= end_row) return;
      const auto stride = static_cast<int>(stride_);
      IndexedProduct{z,
                     rows,
                     end_row - first_row,
                     steps,
                     last - first,
                     m21 + first * stride_,
                     z21 + first_row * stride_,
                     stride,
                     stride}
          .Add();
    };
    const auto own = std::partition_point(ancestors_.begin(), ancestors_.end(),
                                          [=](const Ancestor& a) { return a.end <= begin; });
    for (auto a = ancestors_.begin(); a != ancestors_.end();) {
      // Below the diagonal, each ancestor has its columns.
      const int first = a->begin;
      for (; a != ancestors_.end() && a->end <= first + kDepth; ++a) {
        const int row = std::max(begin, a->end);
        add(a->z, rows_.data() + (a->table + row), row, end, &columns_[a->begin], a->begin, a->end);
      }
      // The rest of a row is a column of the row's own ancestor.
      for (auto b = own; b < a && b->begin < end; ++b) {
        const int row = std::max(begin, b->begin);
        const int k = std::max(first, b->begin);
        add(b->z, &columns_[row], row, std::min(end, b->end), &rows_[b->table + k], k, a[-1].end);
      }
    }
    for (int i = begin; i < end; ++i)
      std::copy_n(z21 + i * stride_, panel_.width, z_ + int64_t{panel_.width + i} * panel_.width);
  }

  // Those rows of the lower triangle of Z11 = Mᵀ [M11; Z21], and their mirror image.
  void ComputeDiagonal(int begin, int end) const {
    static constexpr std::array<int, kBlockRows> kColumns = {0, 1, 2, 3, 4, 5, 6, 7};
    const auto stride = static_cast<int>(stride_);
    std::array<int, kDepth> steps;
    for (int k = 0; k < std::min(kDepth, panel_.height - begin); ++k) steps[k] = k * stride;
    double* const sums = z11_ + begin * stride_;
    std::fill_n(sums, (end - begin) * stride, 0.0);
    const auto add = [&](int first, int last) {
      IndexedProduct{m_ + first * stride_ + begin,
                     kColumns.data(),
                     end - begin,
                     steps.data(),
                     last - first,
                     y_ + first * stride_,
                     sums,
                     stride,
                     std::min(stride, begin + kBlockRows)}
          .Add();
    };
    // The diagonal's own term comes last, since many small ones would each be rounded to its size.
    for (int k = end; k < panel_.height; k += kDepth) add(k, std::min(k + kDepth, panel_.height));
    add(begin, end);
    for (int i = begin; i < end; ++i) {
      for (int j = 0; j <= i; ++j)
        z_[i * panel_.width + j] = z_[j * panel_.width + i] = z11_[i * stride + j];
    }
  }

  void Select(int chunk) const {
    const double* const rows = z_ + int64_t{panel_.chunk_begin(chunk)} * panel_.width;
    for (const EntryRun& run : job_.plan.runs_of(panel_.first_chunk + chunk)) {
      const EntryRun::Place place = run.place;
      const double* from = rows + place.row * panel_.width + place.column;
      const int step = place.shape.is_along_row ? 1 : panel_.width;
      double* to = job_.inversion.entries + run.source;
      for (int k = 0; k < place.shape.length; ++k, from += step) to[k] = *from;
    }
  }

  const InverseJob& job_;
  double amplification_ = 0;
  Panel panel_ = {};
  int num_below_ = 0;
  double* z_ = nullptr;
  // M, [M11; Z21] and Z11, by rows.
  Buffer<double> arrays_;
  int64_t stride_ = 0;
  double* m_ = nullptr;
  double* y_ = nullptr;
  double* z11_ = nullptr;
  std::vector<Ancestor> ancestors_;
  Buffer<int> rows_;
  Buffer<int> columns_;
};

// The panels above the subtrees, by their number of ancestors.
std::vector<std::vector<int>> TopByDepth(const SupernodalPlan& plan) {
  const PanelSchedule& schedule = plan.schedule;
  std::vector<std::vector<int>> levels;
  std::vector<int> depths(schedule.size());
  for (int task = schedule.size() - 1; task >= schedule.num_subtree_tasks(); --task) {
    if (schedule.tasks[task].chunk > 0) continue;
    const int parent = plan.panels[schedule.tasks[task].first_panel].parent;
    depths[task] = parent == kNoParent ? 0 : depths[plan.panels[parent].first_task] + 1;
    if (depths[task] == SizeOf(levels)) levels.emplace_back();
    levels[depths[task]].push_back(schedule.tasks[task].first_panel);
  }
  return levels;
}

}  // namespace

int64_t InverseSize(const SupernodalPlan& plan) {
  int64_t size = 0;
  for (const Panel& panel : plan.panels) size += int64_t{panel.height} * panel.width;
  return size;
}

double InvertPanels(const SupernodalPlan& plan, const double* values,
                    const HostInversion& inversion) {
  InverseJob job = {plan, values, inversion};
  job.starts.resize(plan.panels.size());
  job.panel_of.resize(plan.num_rows());
  int64_t start = 0;
  for (int p = 0; p < SizeOf(plan.panels); ++p) {
    const Panel& panel = plan.panels[p];
    job.starts[p] = std::exchange(start, start + int64_t{panel.height} * panel.width);
    std::fill_n(&job.panel_of[panel.first_column], panel.width, p);
  }
  const PanelSchedule& schedule = plan.schedule;
  const int num_threads = schedule.num_threads;
  std::vector<PanelInverter> inverters(num_threads, PanelInverter(job));
  for (const std::vector<int>& level : TopByDepth(plan)) {
    ParallelRanges(num_threads, SizeOf(level), 1, [&](int64_t k, int64_t /*end*/, int thread) {
      inverters[thread].Run(level[k], num_threads);
    });
  }
  ParallelRanges(
      num_threads, schedule.num_subtree_tasks(), 1, [&](int64_t k, int64_t /*end*/, int thread) {
        for (int p = schedule.tasks[k].end_panel - 1; p >= schedule.tasks[k].first_panel; --p)
          inverters[thread].Run(p, 1);
      });
  double largest = 0;
  for (const PanelInverter& inverter : inverters)
    largest = std::max(largest, inverter.amplification());
  return largest;
}

}  // namespace occator::internal::supernodal
