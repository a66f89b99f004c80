// What occator::Problem calls to evaluate residuals, losses and manifolds, a range at a time.
//
// Most programs write a functor instead, and least_squares.h implements these for it. Implement
// them yourself for code that works on whole arrays, such as a function of PyTorch's.
//
// All the pointers of a range are into the memory of the device that evaluates it. Matrices are
// stored by rows. A NaN in the result says that an entry cannot be evaluated there. Work for a GPU
// is queued on the stream, with that GPU current.

#ifndef OCCATOR_RESIDUALS_INTERFACES_H_
#define OCCATOR_RESIDUALS_INTERFACES_H_

#include <cstdint>

#include "occator/device.h"
#include "occator/status.h"
#include "occator/views.h"

namespace occator {

// What every kind of function says of itself.
struct FunctionTraits {
  bool runs_on_host = true;
  bool runs_on_gpu = false;
  // Whether several threads may evaluate short ranges at once. If not, the thread that called Solve
  // evaluates long ones.
  bool thread_safe = true;
  // Whether each Solve on a GPU first compares a few of its results there with the host's.
  bool needs_check = false;
  // Whether several devices may each take some of the entries or blocks, from threads of Occator's
  // and under new numbers. The function must then tell them apart by nothing but what its range
  // points to, and a batch's measurements must be an equal number of bytes for each entry.
  bool divisible = false;
};

// The entries of a batch from `begin` up to `end`.
struct ResidualRange {
  int64_t begin = 0;
  int64_t end = 0;
  // The whole of ResidualBatch::Shape::measurements.
  const void* measurements = nullptr;
  // The next three are lists on the host, with a pointer for each argument. Argument k of entry i
  // is the block at parameters[k] + indices[k][i] * parameter_sizes[k].
  const double* const* parameters = nullptr;
  const int* const* indices = nullptr;
  // For each entry from `begin` on, num_residuals by parameter_sizes[k] derivatives. The list is
  // null if only residuals are wanted.
  void* const* jacobians = nullptr;
  // Whether those are floats. Otherwise they are doubles.
  bool float_jacobians = false;
  // num_residuals for each entry from `begin` on.
  double* residuals = nullptr;
};

// Residual blocks of one kind, its entries.
class ResidualBatch {
 public:
  struct Shape : FunctionTraits {
    int64_t num_entries = 0;
    int num_residuals = 0;
    // The size of each argument.
    Span<const int> parameter_sizes;
    // Bytes in host or GPU memory, which each Solve brings to the device that evaluates the batch.
    Span<const char> measurements;
    bool has_float_jacobians = false;
    // If not 0, the measurements are a functor of this many bytes for each entry. Those that hold a
    // pointer are evaluated only where it points to, unless it is to the host and not followed.
    int64_t functor_size = 0;
    bool follows_host_pointers = true;
  };

  virtual ~ResidualBatch() = default;
  virtual Shape shape() const = 0;
  virtual void EvaluateOnHost(const ResidualRange& range) const = 0;
  virtual Status EvaluateOnGpu(const ResidualRange& /*range*/, Stream /*stream*/) const {
    return {StatusCode::kInvalidInput, "the residuals have no code for a GPU"};
  }
};

// The entries of a batch from `begin` up to `end`.
struct LossRange {
  int64_t begin = 0;
  int64_t end = 0;
  // Three numbers for each of those. The first is the squared norm s of its weighted residuals.
  // They become ρ(s), ρ'(s) and ρ''(s).
  double* rho = nullptr;
};

// A robust loss ρ.
class Loss {
 public:
  virtual ~Loss() = default;
  virtual FunctionTraits traits() const = 0;
  // False if its constants, such as a scale, make no sense.
  virtual bool IsValid() const { return true; }
  virtual void EvaluateOnHost(const LossRange& range) const = 0;
  virtual Status EvaluateOnGpu(const LossRange& /*range*/, Stream /*stream*/) const {
    return {StatusCode::kInvalidInput, "the loss has no code for a GPU"};
  }
};

// The blocks of a parameter array from `begin` up to `end`. The pointers are to the first of them.
struct ManifoldRange {
  int64_t begin = 0;
  int64_t end = 0;
  const double* x = nullptr;
  // If not null, the result is x ⊞ delta. If null, it is the derivative of that by delta at 0:
  // `size` by `tangent_size` numbers for each block.
  const double* delta = nullptr;
  double* result = nullptr;
};

// How a block of `size` numbers takes a step of `tangent_size` numbers.
class Manifold {
 public:
  struct Shape : FunctionTraits {
    int size = 0;
    int tangent_size = 0;
    // `thread_safe` is for x ⊞ delta, and this is for its derivative.
    bool jacobian_is_thread_safe = true;
  };

  virtual ~Manifold() = default;
  virtual Shape shape() const = 0;
  virtual void EvaluateOnHost(const ManifoldRange& range) const = 0;
  virtual Status EvaluateOnGpu(const ManifoldRange& /*range*/, Stream /*stream*/) const {
    return {StatusCode::kInvalidInput, "the manifold has no code for a GPU"};
  }
};

}  // namespace occator

#endif  // OCCATOR_RESIDUALS_INTERFACES_H_
