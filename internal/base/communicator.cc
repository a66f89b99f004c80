#include "internal/base/communicator.h"

#include <cstring>

namespace occator::internal {
namespace {

Status StatusOfException(const std::exception_ptr& thrown) noexcept {
  try {
    try {
      std::rethrow_exception(thrown);
    } catch (const std::exception&) {
      throw;
    } catch (...) {
      Fail(StatusCode::kInvalidInput, "the caller's code threw an exception");
    }
  } catch (...) {
    return CurrentExceptionAsStatus();
  }
}

}  // namespace

Communicator::Communicator(int rank, int size)
    : rank_(rank), size_(size), headers_(size), sends_(size), receives_(size) {}

void Communicator::Agree(const Header& own) {
  GatherBytes(&own, sizeof(Header), headers_.data());
  bytes_sent_ += (size_ - 1) * int64_t{sizeof(Header)};
  // The outermost failure counts, since its rank has left the inner calls.
  for (int r = 0; r < size_; ++r) {
    const int depth = headers_[r].failed_depth;
    const auto order = [&](int rank) {
      return std::pair(headers_[rank].failed_depth, headers_[rank].is_echo);
    };
    if (depth == 0 || (failed_depth_ != 0 && order(failed_rank_) <= order(r))) continue;
    failed_depth_ = depth;
    failed_rank_ = r;
  }
  if (failed_depth_ != 0) Spread(&failure_, sizeof(failure_), failed_rank_);
}

void Communicator::CheckAndGather(const void* own, int bytes, void* all) {
  if (failed_depth_ == 0) {
    Header header;
    if (bytes > 0) std::memcpy(header.payload.data(), own, bytes);
    Agree(header);
  }
  if (failed_depth_ != 0) throw Error({failure_.code, failure_.message.data()});
  for (int64_t r = 0; r < size_ && bytes > 0; ++r) {
    std::memcpy(static_cast<char*>(all) + r * bytes, headers_[r].payload.data(), bytes);
  }
}

void Communicator::Conclude(const std::exception_ptr& thrown) {
  const int depth = depth_--;
  if (failed_depth_ == 0) {
    Header header;
    if (thrown) {
      const Status status = StatusOfException(thrown);
      header.failed_depth = depth;
      header.is_echo = failed_rank_ != rank_ && status.code() == failure_.code &&
                       status.message() == failure_.message.data();
      failure_ = {status.code(), {}};
      status.message().copy(failure_.message.data(), failure_.message.size() - 1);
    }
    Agree(header);
  }
  if (failed_depth_ == 0) return;
  if (failed_depth_ >= depth) failed_depth_ = 0;
  if (failed_rank_ == rank_ && thrown) std::rethrow_exception(thrown);
  throw Error({failure_.code, failure_.message.data()});
}

void Communicator::Exchange() {
  const Outgoing own = std::exchange(sends_[rank_], {});
  void* to = std::exchange(receives_[rank_], {}).data;
  if (own.bytes > 0 && to != own.data) std::memcpy(to, own.data, own.bytes);
  for (const Outgoing& send : sends_) bytes_sent_ += send.bytes;
  ExchangeBytes(sends_.data(), receives_.data());
}

void Communicator::Spread(void* data, int64_t bytes, int root) {
  std::fill(sends_.begin(), sends_.end(), rank_ == root ? Outgoing{data, bytes} : Outgoing{});
  std::fill(receives_.begin(), receives_.end(), Incoming{});
  receives_[root] = {data, bytes};
  Exchange();
}

void Communicator::BroadcastBytes(void* data, int64_t bytes, int root) {
  Barrier();
  Spread(data, bytes, root);
}

void Communicator::AllToAll(const std::vector<Outgoing>& sends,
                            const std::vector<Incoming>& receives) {
  Barrier();
  std::copy(sends.begin(), sends.end(), sends_.begin());
  std::copy(receives.begin(), receives.end(), receives_.begin());
  Exchange();
}

std::vector<int64_t> Communicator::ExchangeSizes(const std::vector<Outgoing>& sends) {
  std::vector<int64_t> sizes(size_);
  Barrier();
  for (int r = 0; r < size_; ++r) {
    sends_[r] = {&sends[r].bytes, sizeof(int64_t)};
    receives_[r] = {&sizes[r], sizeof(int64_t)};
  }
  Exchange();
  return sizes;
}

template <typename T>
void Communicator::Sum(T* values, int64_t count) {
  // Each rank adds up one slice and sends it to all. Rounds bound the memory for the terms.
  constexpr int64_t kRound = 1 << 18;
  constexpr int64_t kBytes = sizeof(T);
  const int64_t slice = (std::min(count, kRound) + size_ - 1) / size_;
  terms_.resize(std::max<size_t>(terms_.size(), slice * size_ * kBytes));
  auto* terms = reinterpret_cast<T*>(terms_.data());
  Barrier();
  for (int64_t done = 0; done < count; done += slice * size_) {
    const auto first = [&](int r) { return std::min(count, done + r * slice); };
    const auto length = [&](int r) { return first(r + 1) - first(r); };
    T* own = values + first(rank_);
    const int64_t own_length = length(rank_);
    for (int r = 0; r < size_; ++r) {
      sends_[r] = {values + first(r), length(r) * kBytes};
      receives_[r] = {terms + r * slice, own_length * kBytes};
    }
    Exchange();
    std::copy_n(terms, own_length, own);
    for (int r = 1; r < size_; ++r) {
      for (int64_t i = 0; i < own_length; ++i) own[i] += terms[r * slice + i];
    }
    for (int r = 0; r < size_; ++r) {
      sends_[r] = {own, own_length * kBytes};
      receives_[r] = {values + first(r), length(r) * kBytes};
    }
    Exchange();
  }
}

template void Communicator::Sum(double*, int64_t);
template void Communicator::Sum(float*, int64_t);
template void Communicator::Sum(int*, int64_t);
template void Communicator::Sum(int64_t*, int64_t);

}  // namespace occator::internal
