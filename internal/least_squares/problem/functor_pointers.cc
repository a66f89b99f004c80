#include "internal/least_squares/problem/functor_pointers.h"

#include <sys/uio.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <vector>

#include "internal/base/integers.h"
#include "internal/base/parallel.h"
#include "internal/least_squares/problem/solver_device.h"
#include "occator/residuals/functors.h"

namespace occator {
namespace internal {
namespace {

constexpr int64_t kAddressBytes = sizeof(void*);

struct Pointers {
  const void* host = nullptr;
  const void* gpu = nullptr;
};

// The word, if it is in the range of a process's addresses, and else null. A double in that range
// is subnormal.
void* AddressAt(const char* bytes) {
  constexpr uintptr_t kLowest = uintptr_t{1} << 16;
  constexpr uintptr_t kEnd = uintptr_t{1} << 52;
  void* word = nullptr;
  std::memcpy(static_cast<void*>(&word), bytes, kAddressBytes);
  return reinterpret_cast<uintptr_t>(word) - kLowest < kEnd - kLowest ? word : nullptr;
}

// Where the system refuses to tell, the answer is the safe one.
bool IsReadable(void* address) {
  char byte = 0;
  const iovec to = {&byte, 1};
  const iovec from = {address, 1};
  return process_vm_readv(getpid(), &to, 1, &from, 1, 0) == 1 || errno != EFAULT;
}

// Returns whether memory exists at the address.
bool NoteAddress(void* address, Pointers& found) {
  if (DeviceOf(address) != kHost) {
    found.gpu = address;
  } else if (IsReadable(address)) {
    found.host = address;
  } else {
    return false;
  }
  return true;
}

Pointers FindPointers(const char* functors, int64_t count, int64_t size, int num_threads) {
  // Each part of the array gives the first word in range at each place. A pair of integers is often
  // in range, and an address only by chance, so one word alone must not decide.
  constexpr int64_t kParts = 16;
  constexpr int64_t kBytesWorthThreads = 1 << 18;
  const int64_t places = size / kAddressBytes;
  const int64_t part = DivideUp(count, kParts);
  std::vector<void*> samples(kParts * places);
  ParallelRanges(count * size >= kBytesWorthThreads ? num_threads : 1, count, part,
                 [&](int64_t begin, int64_t end, int) {
                   void** first = &samples[begin / part * places];
                   for (const char* at = functors + begin * size; at < functors + end * size;) {
                     for (int64_t place = 0; place < places; ++place, at += kAddressBytes) {
                       void* address = AddressAt(at);
                       if (address != nullptr && first[place] == nullptr) first[place] = address;
                     }
                   }
                 });
  Pointers all;
  for (int64_t place = 0; place < places; ++place) {
    Pointers found = all;
    int in_range = 0;
    int existing = 0;
    for (int64_t at = place; at < SizeOf(samples); at += places) {
      in_range += samples[at] != nullptr ? 1 : 0;
      existing += samples[at] != nullptr && NoteAddress(samples[at], found) ? 1 : 0;
    }
    if (4 * existing >= in_range) all = found;
  }
  return all;
}

}  // namespace

bool FindFunctorPointers(ProblemDescription& problem, int num_threads) {
  bool changed = false;
  for (Batch& batch : problem.batches) {
    ResidualBatch::Shape& shape = batch.shape;
    if (shape.functor_size == 0 || shape.functor_size % kAddressBytes != 0) continue;
    if (shape.num_entries == 0) continue;
    const char* functors = shape.measurements.data();
    Array<char> copy;
    if (const int holder = DeviceOf(functors); holder != kHost) {
      copy = Array<char>(GetDevice(kHost), shape.measurements.size());
      CopyAndWait(copy.data(), functors, copy.size(), holder, num_threads);
      functors = copy.data();
    }
    const Pointers found =
        FindPointers(functors, shape.num_entries, shape.functor_size, num_threads);
    batch.host_pointer = shape.follows_host_pointers ? found.host : nullptr;
    batch.gpu_pointer = found.gpu;
    const bool on_gpu = batch.host_pointer == nullptr;
    const bool on_host = batch.gpu_pointer == nullptr;
    changed = changed || on_gpu != shape.runs_on_gpu || on_host != shape.runs_on_host;
    shape.runs_on_gpu = on_gpu;
    shape.runs_on_host = on_host;
  }
  return changed;
}

}  // namespace internal

FunctionTraits TraitsOfFunctor(Span<const char> bytes, bool follows_host_pointers) {
  internal::Pointers found;
  for (int64_t at = 0; at + internal::kAddressBytes <= bytes.size();
       at += internal::kAddressBytes) {
    if (void* address = internal::AddressAt(&bytes[at])) internal::NoteAddress(address, found);
  }
  FunctionTraits traits;
  traits.runs_on_host = found.gpu == nullptr;
  traits.runs_on_gpu = found.host == nullptr || !follows_host_pointers;
  traits.needs_check = true;
  traits.divisible = found.gpu == nullptr;
  return traits;
}

}  // namespace occator
