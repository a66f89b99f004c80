// A layer over CUDA that presents the one real GPU as several. The linker sends every call that
// depends on the current GPU here first (--wrap). The layer notes which GPU was current when each
// allocation, stream, event, graph or handle was made, and fails the test if it is used with
// another.

#ifndef OCCATOR_TESTS_VIRTUAL_GPUS_LEDGER_H_
#define OCCATOR_TESTS_VIRTUAL_GPUS_LEDGER_H_

#include <cstdint>
#include <vector>

#include "occator/device.h"

namespace occator::test::virtual_gpus {

inline constexpr int kCount = 4;

// What the calling thread chose, as CUDA keeps it: cudaSetDevice replaces the last, the driver
// pushes and pops, and with none it is GPU 0.
std::vector<int>& ChosenGpus();
int CurrentGpu();

// Counts a call as a use of that GPU, and returns it.
int Use(int gpu);
inline int UseCurrentGpu() { return Use(CurrentGpu()); }
int64_t UsesOf(int gpu);

// Gives the current GPU an allocation, or with one byte any other kind of object.
void Own(const void* address, int64_t bytes = 1);
void Disown(const void* address);
// The GPU that owns the address, or kHost.
int OwnerOf(const void* address);
int64_t CountOwned();

// Fails the test if another GPU than the current one owns the address.
void CheckNotForeign(const void* address, const char* what);

// Makes one call of the runtime on this thread fail, after `skipped` more that can. A negative
// number calls it off. Returns how many the earlier order still had to skip, or -1 if it struck.
int64_t FailCall(int64_t skipped);
bool CallFails();

// Checks the stream, and returns the one to use: each GPU has a default stream of its own.
Stream Resolve(Stream stream);

}  // namespace occator::test::virtual_gpus

#endif  // OCCATOR_TESTS_VIRTUAL_GPUS_LEDGER_H_
