// One warp's task of the dataflow kernel.

#ifndef OCCATOR_INTERNAL_CHOLESKY_SWEEPS_DATAFLOW_WARP_CUH_
#define OCCATOR_INTERNAL_CHOLESKY_SWEEPS_DATAFLOW_WARP_CUH_

#include "internal/cholesky/sweeps/dataflow_traffic.cuh"

namespace occator::internal::dataflow {

template <typename T>
class Warp {
 public:
  static constexpr int kSlot = kSlotBytes / sizeof(T);

  // `slots` is the block's shared memory. A slot has the inputs of a piece, and then the piece.
  __device__ __forceinline__ Warp(const Rounds<T>& rounds, const Task& task, T* slots, int warp)
      : rounds_(rounds),
        task_(task),
        slot_(slots + warp * kSlot),
        warp_(warp),
        lane_(threadIdx.x % kWarpSize),
        log_lanes_(task.log_lanes) {}

  __device__ __forceinline__ void Run() {
    if (task_.kind == TaskKind::kForward) {
      IsPacked(task_.height) ? Forward<true>() : Forward<false>();
    } else if (task_.kind == TaskKind::kBackward) {
      IsPacked(task_.height) ? Backward<true>() : Backward<false>();
    } else if (task_.kind == TaskKind::kSum) {
      Sum();
    }
  }

 private:
  // The lanes that cover the outputs make up a part. The parts take pairs of inputs in turn.
  __device__ __forceinline__ int part_size() const { return 1 << log_lanes_; }
  __device__ __forceinline__ int num_parts() const { return kWarpSize >> log_lanes_; }
  __device__ __forceinline__ int part() const { return lane_ >> log_lanes_; }
  __device__ __forceinline__ int lane_in_part() const { return lane_ & (part_size() - 1); }
  // The turns that this lane's part has among that many inputs, from its own first on.
  __device__ __forceinline__ int NumTurns(int inputs) const {
    return (inputs * part_size() + 2 * kWarpSize - 1) >> 6;
  }

  // What follows the wait for the inputs is the critical path of the solve, so all that can be
  // worked out before it is.
  template <bool kPacked>
  __device__ __forceinline__ void Forward() {
    T* const piece = slot_ + kForwardRows;
    const int first_row = kPacked ? 0 : task_.first_output;
    const int row = first_row + 2 * lane_in_part();
    const int end_row = first_row + task_.num_outputs;
    const int first_below = max(first_row, task_.width);
    const int end = kPacked ? task_.first_input + task_.num_inputs : min(end_row, task_.width);
    Pair<T> sums = {0, 0};
    int first = task_.first_input;
    do {
      const int count = kPacked ? task_.num_inputs : min(task_.num_inputs, end - first);
      // This lane's rows have entries in the columns before this one.
      const int stop = min(first + count, row < end_row ? row + 2 : 0);
      const int column = first + 2 * part();
      // From that column to the next.
      int gap = kPacked ? task_.stride - column : 2 * part_size();
      T* entry = piece;
      if constexpr (kPacked) {
        const int start = FetchPacked(first, first + count, piece);
        entry += PackedColumnOffset(task_.stride, column) + row - start;
        if (stop % 2 != 0)
          ClearPair(piece + (PackedColumnOffset(task_.stride, stop) + row - start));
      } else {
        FetchRows(row, first + part(), stop, piece);
        entry += 2 * part() * gap + 2 * lane_in_part();
        if (stop % 2 != 0) ClearPair(piece + (count * gap + 2 * lane_in_part()));
      }
      const int next = first + task_.step();
      // They are added last, or each product would be rounded to their size.
      const bool passes_on = task_.rank == 0 && (kPacked || next >= end);
      const int num_below = passes_on ? max(end_row - first_below, 0) : 0;
      const int turns = NumTurns(stop - column);
      const int below = part() == 0 ? row - first_below : kWarpSize * kWarpSize;
      GatherFront(first, count, first_below, num_below);
      FinishCopies();

      const int step = 2 * num_parts();
      const T* input = slot_ + 2 * part();
#pragma unroll 2
      for (int turn = 0; turn < turns; ++turn) {
        const auto left = PairAt(entry);
        const auto right = PairAt(entry + gap);
        const auto inputs = PairAt(input);
        sums.x += left.x * inputs.x;
        sums.y += left.y * inputs.x;
        sums.x += right.x * inputs.y;
        sums.y += right.y * inputs.y;
        input += step;
        entry += kPacked ? step * (gap - step / 2) : 4 * kWarpSize;
        if (kPacked) gap -= step;
      }
      if (static_cast<unsigned>(below) < num_below) sums.x += slot_[count + below];
      if (static_cast<unsigned>(below + 1) < num_below) sums.y += slot_[count + below + 1];
      __syncwarp();
      first = next;
    } while (!kPacked && first < end);
#pragma unroll 1
    for (int d = part_size(); d < kWarpSize; d *= 2) {
      sums.x += __shfl_xor_sync(kWholeWarp, sums.x, d);
      sums.y += __shfl_xor_sync(kWholeWarp, sums.y, d);
    }
    if (!AddGroup(&sums) || part() > 0) return;
    const int width = task_.width;
    const int first_y = rounds_.first_y + task_.pivots;
    const int first_update = task_.update - width;
    if (row < end_row)
      Publish(sums.x, rounds_.work + (row + (row < width ? first_y : first_update)));
    if (row + 1 < end_row) {
      Publish(sums.y, rounds_.work + (row + 1 + (row + 1 < width ? first_y : first_update)));
    }
  }

  // Columns are taken in pairs, so an odd one out gets a partner.
  __device__ __forceinline__ void ClearPair(T* pair) const {
    if (part() == 0) *reinterpret_cast<Pair<T>*>(pair) = {0, 0};
  }

  // Puts `count` rows of the front from `first` on into the slot, and after them `num_below` rows
  // from `first_below` on, and then zeros.
  __device__ __forceinline__ void GatherFront(int first, int count, int first_below,
                                              int num_below) const {
    constexpr int kItems = kForwardRows / kWarpSize;
    // The lists of updates that are read side by side.
    constexpr int kLists = 3;
    const int fan_in = task_.fan_in;
    const int height = task_.height;
    int sources[kLists * kItems];
    const auto find = [&](int first_list) {
#pragma unroll
      for (int item = 0; item < kItems; ++item) {
        const int k = lane_ + item * kWarpSize;
        const int row = k + (k < count ? first : first_below - count);
        const int* list = rounds_.table + (task_.table + first_list * height + row);
        const int lists = k < count + num_below ? fan_in - first_list : 0;
#pragma unroll
        for (int n = 0; n < kLists; ++n) {
          sources[n * kItems + item] = LookUpIf(n < lists, list, n * height, kNoRow);
        }
      }
    };
    if (fan_in > 0) find(0);
    const int b = rounds_.first_b + task_.pivots + first + lane_;
    WaitForPreviousKernel();
    T sums[kItems] = {};
#pragma unroll
    for (int item = 0; item < kItems; ++item) {
      ReadIf(lane_ + item * kWarpSize < count, rounds_.work, b + item * kWarpSize, &sums[item]);
    }
#pragma unroll 1
    for (int list = 0; list < fan_in;) {
      T updates[kLists * kItems];
      Await(rounds_, sources, updates);
#pragma unroll
      for (int n = 0; n < kLists * kItems; ++n) sums[n % kItems] += updates[n];
      list += kLists;
      if (list < fan_in) find(list);
    }
#pragma unroll
    for (int item = 0; item < kItems; ++item) slot_[lane_ + item * kWarpSize] = sums[item];
  }

  template <bool kPacked>
  __device__ __forceinline__ void Backward() {
    constexpr int kItems = (kPacked ? kMostPackedRows : kBackwardRows) / kWarpSize;
    const int rows = task_.num_inputs;
    const int height = task_.height;
    T* const piece = slot_ + rows;
    const int column = task_.first_output + lane_in_part();
    const bool has_column = lane_in_part() < task_.num_outputs;
    const bool writes = task_.rank == 0 && lane_ < task_.num_outputs;
    const bool writes_x = writes && rounds_.x.is_wanted();
    const bool publishes = writes && (task_.fan_in > 0 || !writes_x);
    const int pivot = task_.pivots + column;
    const int row_of_x = LookUpIf(writes_x, rounds_.x.order, pivot, 0);
    Pair<T> sums = {0, 0};
    int first = task_.first_input;
    do {
      const int end = kPacked ? height : min(first + rows, height);
      const int row = max(first, column & ~1) + 2 * part();
      const T* entry = piece + row;
      if constexpr (kPacked) {
        entry += PackedColumnOffset(task_.stride, column) -
                 FetchPacked(first, first + task_.num_outputs, piece);
      } else {
        entry += lane_in_part() * BackwardPitch(rows) - first;
        FetchColumns(first, end, piece);
      }
      int sources[kItems];
      const int width = task_.width;
      const int* const table = rounds_.table + (task_.table - width + first + lane_);
      const int first_y = rounds_.first_y + task_.pivots;
#pragma unroll
      for (int item = 0; item < kItems; ++item) {
        const int i = first + lane_ + item * kWarpSize;
        sources[item] = LookUpIf(i >= width && i < end, table, item * kWarpSize,
                                 i < end ? first_y + i : kNoRow);
      }
      const int turns = has_column ? NumTurns(end - row) : 0;
      WaitForPreviousKernel();
      T inputs[kItems];
      Await(rounds_, sources, inputs);
#pragma unroll
      for (int item = 0; item < kItems; ++item) {
        if (lane_ + item * kWarpSize < rows) slot_[lane_ + item * kWarpSize] = inputs[item];
      }
      FinishCopies();

      const int step = 2 * num_parts();
      const T* input = slot_ + (row - first);
#pragma unroll 4
      for (int turn = 0; turn < turns; ++turn, entry += step, input += step) {
        const auto entries = PairAt(entry);
        const auto pair = PairAt(input);
        sums.x += entries.x * pair.x;
        sums.y += entries.y * pair.y;
      }
      __syncwarp();
      first += task_.step();
    } while (!kPacked && first < height);
    T* const x = writes_x ? rounds_.x.Find(row_of_x) : nullptr;
    sums = {AddParts(sums.x + sums.y), 0};
    if (!kPacked && !AddGroup(&sums)) return;
    if (publishes) Publish(sums.x, rounds_.work + pivot);
    if (writes_x) *x = sums.x;
  }

  __device__ __forceinline__ void Sum() const {
    const int sources[1] = {lane_ < task_.height ? __ldg(rounds_.sum_sources + task_.table + lane_)
                                                 : kNoRow};
    WaitForPreviousKernel();
    T terms[1];
    Await(rounds_, sources, terms);
    const T sum = AddParts(terms[0]);
    if (lane_ == 0) Publish(sum, rounds_.work + task_.update);
  }

  // Copies the columns [first, end) of a packed block, and returns where they start in it.
  __device__ __forceinline__ int FetchPacked(int first, int end, T* piece) const {
    constexpr int kAtOnce = 4;
    constexpr int kRow = 2 * kWarpSize;
    const int start = PackedColumnOffset(task_.stride, first) + first;
    const T* from = rounds_.factor + (task_.values + (start + 2 * lane_));
    unsigned to = SharedAddress(piece + 2 * lane_);
    int left = PackedColumnOffset(task_.stride, end - 1) + task_.stride - start - 2 * lane_;
#pragma unroll 1
    for (; left > 0;
         left -= kAtOnce * kRow, from += kAtOnce * kRow, to += kAtOnce * kRow * sizeof(T)) {
#pragma unroll
      for (int n = 0; n < kAtOnce; ++n) {
        StartCopyIf(n * kRow < left, to + n * kRow * sizeof(T), from + n * kRow);
      }
    }
    return start;
  }

  // Copies this lane's two rows, in every num_parts() column from `column` on.
  __device__ __forceinline__ void FetchRows(int row, int column, int stop, T* piece) const {
    constexpr int kAtOnce = 4;
    const T* from = rounds_.factor + (task_.values + int64_t{column} * task_.stride + row);
    unsigned to = SharedAddress(piece + 2 * lane_);
    const int parts = num_parts();
    const int step = parts * task_.stride;
#pragma unroll 1
    while (column < stop) {
#pragma unroll
      for (int n = 0; n < kAtOnce; ++n, column += parts, from += step) {
        StartCopyIf(column < stop, to + n * 2 * kWarpSize * sizeof(T), from);
      }
      to += kAtOnce * 2 * kWarpSize * sizeof(T);
    }
  }

  // Copies the rows [first, end) of the strip's columns, four columns at a time.
  __device__ __forceinline__ void FetchColumns(int first, int end, T* piece) const {
    constexpr int kAcross = 4;
    constexpr int kDown = 2 * kWarpSize / kAcross;
    constexpr int kAtOnce = 3;
    const int pitch = BackwardPitch(task_.num_inputs);
    const int stride = task_.stride;
    const int own = 2 * lane_ / kDown;
    const int row = 2 * lane_ % kDown;
    const T* column = rounds_.factor +
                      (task_.values + int64_t{task_.first_output + own} * stride + (first + row));
    unsigned target = SharedAddress(piece + (own * pitch + row));
#pragma unroll 1
    for (int left = end - first - row; left > 0; left -= kAtOnce * kDown) {
      const T* from = column;
      unsigned to = target;
#pragma unroll 1
      for (int j = own; j < task_.num_outputs; j += kAcross) {
#pragma unroll
        for (int n = 0; n < kAtOnce; ++n) {
          StartCopyIf(n * kDown < left, to + n * kDown * sizeof(T), from + n * kDown);
        }
        from += kAcross * stride;
        to += kAcross * pitch * sizeof(T);
      }
      column += kAtOnce * kDown;
      target += kAtOnce * kDown * sizeof(T);
    }
  }

  __device__ __forceinline__ T AddParts(T sum) const {
#pragma unroll 1
    for (int d = part_size(); d < kWarpSize; d *= 2) sum += __shfl_xor_sync(kWholeWarp, sum, d);
    return sum;
  }

  // Adds the sums of the group into those of rank 0. Returns whether this is that warp.
  __device__ __forceinline__ bool AddGroup(Pair<T>* sums) const {
    const int group = task_.group;
    const int own_rank = task_.rank;
    if (group == 1) return true;
    if (own_rank > 0) reinterpret_cast<Pair<T>*>(slot_)[lane_] = *sums;
    SynchronizeWarps(1 + warp_ - own_rank, group);
    if (own_rank > 0) return false;
#pragma unroll
    for (int rank = 1; rank < kRound; ++rank) {
      Pair<T> other = {0, 0};
      if (rank < group) other = PairAt(slot_ + rank * kSlot + 2 * lane_);
      sums->x += other.x;
      sums->y += other.y;
    }
    return true;
  }

  const Rounds<T>& rounds_;
  const Task& task_;
  T* const slot_;
  const int warp_;
  const int lane_;
  const int log_lanes_;
};

}  // namespace occator::internal::dataflow

#endif  // OCCATOR_INTERNAL_CHOLESKY_SWEEPS_DATAFLOW_WARP_CUH_
