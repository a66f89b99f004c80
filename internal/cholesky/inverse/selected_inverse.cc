#include "internal/cholesky/inverse/selected_inverse.h"

#include <utility>

#include "internal/base/error.h"
#include "internal/base/integers.h"

namespace occator::internal::inverse {
namespace {

template <typename Container>
int64_t BytesOf(const Container& elements) {
  return SizeOf(elements) * int64_t{sizeof(typename Container::value_type)};
}

}  // namespace

template <typename T, typename F>
SelectedInverse<T, F>::SelectedInverse(const SymmetricInput& input, const FactorLayout& layout,
                                       std::vector<FactorShare<const F>> factor, SpareMemory& spare)
    : input_(input),
      layout_(layout),
      factor_(std::move(factor)),
      spare_(spare),
      shares_(factor_.size()) {}

template <typename T, typename F>
SelectedInverse<T, F>::~SelectedInverse() {
  Release();
}

template <typename T, typename F>
bool SelectedInverse<T, F>::WritesDirectlyTo(int device) const {
  return num_shares() == 1 && queue(0).device().id() == device;
}

template <typename T, typename F>
void SelectedInverse<T, F>::Prepare(Selection selection, int device) {
  try {
    if (steps_.empty()) AddPlan();
    if (shares_[0].selected.count(selection) == 0) AddSelection(selection);
    for (int k = 0; k < num_shares() && !WritesDirectlyTo(device); ++k) {
      Array<T>& staged = shares_[k].staged;
      const int64_t size = shares_[k].selected.at(selection).sources.size();
      if (staged.size() >= size) continue;
      Take(k, size * int64_t{sizeof(T)} - staged.bytes(), [&] {
        staged = {};
        staged = Array<T>(queue(k).device(), size);
      });
    }
  } catch (...) {
    Release();
    throw;
  }
}

template <typename T, typename F>
template <typename Allocate>
void SelectedInverse<T, F>::Take(int share, int64_t bytes, const Allocate& allocate) {
  const auto take = [&] {
    spare_.Require(share, bytes);
    allocate();
  };
  if (!HasRoomFor(take)) {
    Fail(StatusCode::kOutOfMemory, "the selected inverse needs at least ",
         FormatBytes(shares_[share].bytes + bytes), " beside the factor, and ",
         DeviceName(queue(share).device().id()), " has no room for that");
  }
  spare_.Spend(share, bytes);
  shares_[share].bytes += bytes;
  // The tables are read from other queues.
  queue(share).Synchronize();
}

template <typename T, typename F>
void SelectedInverse<T, F>::Release() noexcept {
  steps_.clear();
  links_.clear();
  for (int k = 0; k < num_shares(); ++k) {
    spare_.Spend(k, -shares_[k].bytes);
    shares_[k] = {};
  }
}

template <typename T, typename F>
void SelectedInverse<T, F>::AddPlan() {
  InversePlan plan = PlanInverse(input_.pattern(), layout_, queue(0).num_threads());
  for (int k = 0; k < num_shares(); ++k) {
    InversePlan::Share tables = std::move(plan.shares[k]);
    const bool reads_in_place = num_shares() == 1 && !queue(k).device().is_host();
    const int64_t bytes =
        tables.z_size * int64_t{sizeof(double)} + BytesOf(tables.columns) +
        BytesOf(tables.positions) + BytesOf(tables.tasks) + BytesOf(tables.column_tasks) +
        (reads_in_place ? 2 : 1) * BytesOf(tables.diagonal_entries) + int64_t{sizeof(AtomicWord)};
    Take(k, bytes, [&] {
      shares_[k].z = Array<double>(queue(k).device(), tables.z_size);
      shares_[k].columns = Array<GatherColumn>(queue(k), tables.columns);
      shares_[k].positions = Array<int>(queue(k), tables.positions);
      shares_[k].tasks = Array<TileTask>(queue(k), tables.tasks);
      shares_[k].column_tasks = Array<ColumnTask>(queue(k), tables.column_tasks);
      shares_[k].diagonal = Array<double>(queue(k).device(), SizeOf(tables.diagonal_entries));
      shares_[k].is_exceeded = Array<AtomicWord>(queue(k).device(), 1);
      if (reads_in_place)
        shares_[k].diagonal_entries_on_gpu = Array<int64_t>(queue(k), tables.diagonal_entries);
    });
    shares_[k].diagonal_entries = std::move(tables.diagonal_entries);
  }
  for (const InversePlan::Halo& halo : plan.halos) {
    links_.emplace_back(queue(halo.sender).device(), queue(halo.receiver).device(),
                        halo.num_entries() * int64_t{sizeof(double)});
  }
  halos_ = std::move(plan.halos);
  steps_ = std::move(plan.steps);
}

template <typename T, typename F>
void SelectedInverse<T, F>::AddSelection(Selection selection) {
  std::vector<SelectedEntries> entries =
      PlanSelection(input_, layout_, selection, queue(0).num_threads());
  for (int k = 0; k < num_shares(); ++k) {
    Take(k, BytesOf(entries[k].sources), [&] {
      shares_[k].selected[selection] = {Array<int64_t>(queue(k), entries[k].sources),
                                        std::move(entries[k].targets)};
    });
  }
}

template <typename T, typename F>
void SelectedInverse<T, F>::Invert(const Queue& origin) {
  for (const InversePlan::Step& step : steps_) Enqueue(queue(step.share, origin), step);
}

template <typename T, typename F>
void SelectedInverse<T, F>::LoadDiagonal(const Queue& origin, const Queue& lower_queue,
                                         const Array<double>& lower) {
  if (Share& only = shares_[0]; only.diagonal_entries_on_gpu.size() > 0 &&
                                lower_queue.device().id() == origin.device().id()) {
    return ForEach(origin, only.diagonal.size(),
                   SelectEntries<double>{lower.data(), only.diagonal_entries_on_gpu.data(),
                                         only.diagonal.data()});
  }
  std::vector<double> copy;
  if (!lower_queue.device().is_host()) copy = lower.Download(lower_queue);
  const double* const values = copy.empty() ? lower.data() : copy.data();
  for (int k = 0; k < num_shares(); ++k) {
    Buffer<double> diagonal(shares_[k].diagonal_entries.size());
    for (size_t j = 0; j < diagonal.size(); ++j)
      diagonal[j] = values[shares_[k].diagonal_entries[j]];
    queue(k, origin).Copy(shares_[k].diagonal.data(), diagonal.data(), SizeOf(diagonal));
  }
}

template <typename T, typename F>
bool SelectedInverse<T, F>::IsAmplificationWithin(const Queue& origin, double limit,
                                                  const Queue& lower_queue,
                                                  const Array<double>& lower) {
  LoadDiagonal(origin, lower_queue, lower);
  for (int k = 0; k < num_shares(); ++k) {
    Share& share = shares_[k];
    queue(k, origin).Zero(share.is_exceeded.data(), 1);
    ForEach(queue(k, origin), share.column_tasks.size() * kTileSize,
            FindAmplification<F>{share.column_tasks.data(),
                                 factor_[k].values,
                                 {share.z.data(), share.columns.data(), share.positions.data()},
                                 share.diagonal.data(),
                                 limit,
                                 share.is_exceeded.data()});
  }
  AtomicWord is_exceeded = 0;
  for (int k = 0; k < num_shares(); ++k) {
    is_exceeded |= DownloadElement(queue(k, origin), shares_[k].is_exceeded.data());
  }
  return is_exceeded == 0;
}

template <typename T, typename F>
void SelectedInverse<T, F>::Select(const Queue& origin, Selection selection, T* results) {
  const bool is_direct = WritesDirectlyTo(DeviceOf(results));
  for (int k = 0; k < num_shares(); ++k) {
    Share& share = shares_[k];
    const Array<int64_t>& sources = share.selected.at(selection).sources;
    ForEach(queue(k, origin), sources.size(),
            SelectEntries<T>{share.z.data(), sources.data(),
                             is_direct ? results : share.staged.data()});
  }
  if (is_direct) return;

  Buffer<T> part;
  for (int k = 0; k < num_shares(); ++k) {
    const Selected& selected = shares_[k].selected.at(selection);
    part.resize(selected.targets.size());
    queue(k, origin).Copy(num_shares() == 1 ? results : part.data(), shares_[k].staged.data(),
                          selected.sources.size());
    queue(k, origin).Synchronize();
    for (size_t i = 0; i < part.size(); ++i) results[selected.targets[i]] = part[i];
  }
}

template <typename T, typename F>
void SelectedInverse<T, F>::Enqueue(const Queue& queue, const InversePlan::Step& step) {
  using Action = InversePlan::Action;
  Share& share = shares_[step.share];
  const ShareOfZ own = {share.z.data(), share.columns.data(), share.positions.data()};
  if (step.action == Action::kBelow || step.action == Action::kDiagonal) {
    const TileLaunch<F> launch = {step.action == Action::kBelow,
                                  share.tasks.data() + step.first,
                                  step.num_tasks,
                                  step.grain,
                                  factor_[step.share].values,
                                  own};
    return Dispatch(queue, [&](const auto& typed) { ComputeTiles(typed, launch); });
  }
  const InversePlan::Halo& halo = halos_[step.first];
  Link& link = links_[step.first];
  double* to = shares_[halo.receiver].z.data() + halo.to;
  const int64_t bytes = halo.num_entries() * int64_t{sizeof(double)};
  if (step.action == Action::kSend) {
    ForEach(queue, halo.size * halo.size,
            PackHalo{own, halo.columns, halo.size, own.z + halo.from});
    link.Send(queue, to, own.z + halo.from, bytes);
  } else {
    link.Wait(queue);
    link.Receive(queue, to, bytes);
  }
}

template class SelectedInverse<float, float>;
template class SelectedInverse<float, double>;
template class SelectedInverse<double, double>;

}  // namespace occator::internal::inverse
