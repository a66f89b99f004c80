#ifndef OCCATOR_INTERNAL_BASE_SIMD_H_
#define OCCATOR_INTERNAL_BASE_SIMD_H_

namespace occator::internal {

// Calls body() in a copy that is compiled, with all that it calls inlined, for AVX2 and FMA, if the
// CPU has those. A vector of kSimdBytes is then one register, and else two.
inline constexpr int kSimdBytes = 32;

#ifdef __x86_64__
template <typename Body>
[[gnu::target("avx2,fma"), gnu::flatten]] void RunWithAvx2(const Body& body) {
  body();
}
#endif

template <typename Body>
void RunWithWideVectors(const Body& body) {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) return RunWithAvx2(body);
#endif
  body();
}

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_BASE_SIMD_H_
