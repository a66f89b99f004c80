// Must not compile, for either functor. They come before Occator's headers, so no pragma covers
// them.

double OnlyOnTheHost(double x);

struct Careless {
  template <typename T>
  __host__ __device__ bool operator()(const T* x, T* residual) const {
    residual[0] = x[0] - OnlyOnTheHost(y);
    return true;
  }

  double y;
};

struct Unmarked {
  template <typename T>
  bool operator()(const T* x, T* residual) const {
    residual[0] = x[0];
    return true;
  }
};

#include <occator/least_squares.h>

void Add(occator::Span<const FUNCTOR> functors, const occator::Argument& x,
         occator::Problem& problem) {
  problem.AddResiduals<1, 1>(functors, x);
}
