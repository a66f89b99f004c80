// Runs host code in a copy that is compiled for the vector instructions of the CPU at hand, with
// all that it calls inlined.

#ifndef OCCATOR_INTERNAL_BASE_SIMD_H_
#define OCCATOR_INTERNAL_BASE_SIMD_H_

#include <type_traits>

namespace occator::internal {

// A vector of this size is one register with AVX2, and else two.
inline constexpr int kSimdBytes = 32;

#ifdef __x86_64__
template <typename Body>
[[gnu::target("avx2,fma"), gnu::flatten]] void RunWithAvx2(const Body& body) {
  body();
}

template <typename Body>
[[gnu::target("avx512f,avx512vl,fma"), gnu::flatten]] void RunWithAvx512(const Body& body) {
  body();
}

inline bool HasAvx2() { return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"); }
#endif

// Calls body(), with AVX2 and FMA if the CPU has them.
template <typename Body>
void RunWithWideVectors(const Body& body) {
#ifdef __x86_64__
  if (HasAvx2()) return RunWithAvx2(body);
#endif
  body();
}

// For code that is bound by arithmetic, and so gains from AVX-512 too. Calls body(bytes), with the
// size of a register as a constant.
template <typename Body>
void RunWithWidestVectors(const Body& body) {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx512vl"))
    return RunWithAvx512([&] { body(std::integral_constant<int, 64>()); });
  if (HasAvx2()) return RunWithAvx2([&] { body(std::integral_constant<int, 32>()); });
#endif
  body(std::integral_constant<int, 16>());
}

// kLanes elements that arithmetic treats side by side. It may lie wherever an element may. Pass it
// by reference: how it is passed by value depends on the instruction set.
template <typename T, int kLanes>
struct Simd {
  // NOLINTNEXTLINE(modernize-use-using): GCC drops the attributes from a dependent alias.
  typedef T Vector __attribute__((vector_size(kLanes * sizeof(T)), aligned(sizeof(T))));

  static Vector& At(T* first) { return *reinterpret_cast<Vector*>(first); }
  static const Vector& At(const T* first) { return *reinterpret_cast<const Vector*>(first); }
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_BASE_SIMD_H_
