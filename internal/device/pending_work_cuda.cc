#include "internal/device/pending_work_cuda.h"

#include <vector>

#include "internal/base/error.h"
#include "internal/device/cuda_check.h"
#include "internal/device/graph_cuda.h"

namespace occator::internal {

void PendingWork::AddOwnStream(cudaStream_t stream) {
  const std::lock_guard lock(mutex_);
  own_streams_.insert(stream);
}

void PendingWork::RemoveOwnStream(cudaStream_t stream) noexcept {
  const std::lock_guard lock(mutex_);
  own_streams_.erase(stream);
  Entry* entry = FindLasting(stream);
  if (entry == nullptr) return;
  entry->is_lasting = false;
  if (entry->is_recorded || CatchAsStatus([&] { Record(*entry, stream); }).ok()) return;
  Discard(cudaStreamSynchronize(stream));
  entries_.remove_if([&](const Entry& other) { return &other == entry; });
}

void PendingWork::Note(cudaStream_t stream) noexcept {
  const Status status = CatchAsStatus([&] {
    const std::lock_guard lock(mutex_);
    Entry& entry = EntryOf(stream);
    entry.last_note = ++num_notes_;
    if (entry.is_lasting) {
      entry.is_recorded = false;
    } else {
      Record(entry, stream);
    }
  });
  if (!status.ok()) Discard(cudaStreamSynchronize(stream));
}

cudaError_t PendingWork::Synchronize(cudaStream_t stream) {
  std::unique_lock lock(mutex_);
  const int64_t last_note = num_notes_;
  lock.unlock();
  const cudaError_t error = cudaStreamSynchronize(stream);
  if (error != cudaSuccess) return error;
  lock.lock();
  entries_.remove_if([&](const Entry& entry) {
    return entry.is_lasting && entry.stream == stream && entry.last_note <= last_note;
  });
  return cudaSuccess;
}

bool PendingWork::Wait() noexcept {
  const auto wait = [&] {
    std::vector<std::shared_ptr<CUevent_st>> events;
    std::unique_lock lock(mutex_);
    const int64_t last_note = num_notes_;
    for (Entry& entry : entries_) {
      if (entry.is_lasting && !entry.is_recorded) Record(entry, entry.stream);
      if (entry.is_recorded) events.push_back(entry.event);
    }
    lock.unlock();
    for (const auto& event : events) CheckCuda(cudaEventSynchronize(event.get()), "waiting");
    lock.lock();
    entries_.remove_if([&](const Entry& entry) { return entry.last_note <= last_note; });
  };
  return CatchAsStatus(wait).ok();
}

PendingWork::Entry* PendingWork::FindLasting(cudaStream_t stream) {
  for (Entry& entry : entries_) {
    if (entry.is_lasting && entry.stream == stream) return &entry;
  }
  return nullptr;
}

PendingWork::Entry& PendingWork::EntryOf(cudaStream_t stream) {
  if (Entry* entry = FindLasting(stream)) return *entry;
  Entry added;
  added.is_lasting =
      stream == nullptr || stream == cudaStreamLegacy || own_streams_.count(stream) > 0;
  if (added.is_lasting) {
    added.stream = stream;
    return entries_.emplace_back(added);
  }
  CheckCuda(cudaStreamGetId(stream, &added.id), "asking about a stream");
  for (Entry& entry : entries_) {
    // An entry that RemoveOwnStream has left keeps its handle, and has no id.
    if (!entry.is_lasting && entry.stream == nullptr && entry.id == added.id) return entry;
  }
  // A program may make a stream for each call, and never free anything.
  constexpr size_t kManyStreams = 32;
  if (entries_.size() >= kManyStreams) {
    entries_.remove_if([](const Entry& entry) {
      if (!entry.is_recorded) return false;
      const cudaError_t error = cudaEventQuery(entry.event.get());
      Discard(error);
      return error == cudaSuccess;
    });
  }
  return entries_.emplace_back(added);
}

void PendingWork::Record(Entry& entry, cudaStream_t stream) {
  // The event would become a part of the graph. For the default stream, this call fails if using it
  // would ruin another stream's capture.
  cudaStreamCaptureStatus capture = cudaStreamCaptureStatusNone;
  CheckCuda(cudaStreamIsCapturing(stream, &capture), "asking about a stream");
  Require(capture == cudaStreamCaptureStatusNone, "the stream is being captured");
  if (!entry.event) {
    cudaEvent_t event = nullptr;
    CheckCuda(cudaEventCreateWithFlags(&event, cudaEventDisableTiming), "creating an event");
    entry.event.reset(event, [](cudaEvent_t done) { Discard(cudaEventDestroy(done)); });
  }
  CheckCuda(cudaEventRecordWithFlags(entry.event.get(), stream, cudaEventRecordDefault),
            "recording an event");
  entry.is_recorded = true;
}

}  // namespace occator::internal
