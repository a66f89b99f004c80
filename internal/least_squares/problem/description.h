// A least-squares problem as its owner describes it. occator::Problem and the Ceres bridge each
// fill one in, and nothing else tells them apart.

#ifndef OCCATOR_INTERNAL_LEAST_SQUARES_PROBLEM_DESCRIPTION_H_
#define OCCATOR_INTERNAL_LEAST_SQUARES_PROBLEM_DESCRIPTION_H_

#include <cstdint>
#include <exception>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "internal/base/error.h"
#include "occator/residuals/interfaces.h"
#include "occator/views.h"

namespace occator::internal {

// Bit j holds coordinate j of a block's step, and the last bit holds them all.
using HeldMask = uint64_t;
inline constexpr int kMaskedCoordinates = 63;
inline constexpr HeldMask kConstantBlock = HeldMask{1} << kMaskedCoordinates;

struct ParameterArray {
  int64_t num_blocks() const { return values.size() / size; }
  bool has_bounds() const { return !lower.empty() || !upper.empty(); }

  Span<double> values;
  int size = 1;
  int tangent_size = 1;
  // Null for a Euclidean space.
  std::shared_ptr<const Manifold> manifold;
  // Empty, or a mask for each block.
  std::vector<HeldMask> held;
  // Empty, or a bound for each number of a block, or for each of the array.
  std::vector<double> lower;
  std::vector<double> upper;
  // In a rank's share of a problem, the first blocks are the same on every rank, and are never
  // eliminated. The others are local: no other rank has them.
  int64_t num_replicated = 0;
};

struct Batch {
  struct Argument {
    int array;
    IndexSpan indices;
  };

  int arity() const { return static_cast<int>(arguments.size()); }

  std::shared_ptr<const ResidualBatch> function;
  ResidualBatch::Shape shape;
  std::vector<Argument> arguments;
  // Null for none.
  std::shared_ptr<const Loss> loss;
  // Empty, or a weight for each entry, or for each residual.
  Span<const double> weights;
  // For messages. If empty, its number serves.
  std::string name = {};
  // An address on the host, and one on a GPU, that its functors held at the last Solve, or null.
  const void* host_pointer = nullptr;
  const void* gpu_pointer = nullptr;
  // Whether it is one of ranks/padding.h, and no part of the cost.
  bool is_padding = false;
};

// Blocks are numbered through all the arrays, and rows through the entries of all the batches. A
// point holds the values of all the arrays, one after another.
struct ProblemDescription {
  bool has_bounds() const;
  // Whether every batch, loss and manifold does.
  bool runs_on_host() const;
  int64_t num_blocks() const;
  int64_t num_rows() const;
  // These count the constant blocks too.
  int64_t num_values() const;
  int64_t num_unknowns() const;
  int64_t num_jacobian_values() const;
  int64_t num_residuals() const;

  std::vector<ParameterArray> arrays;
  std::vector<Batch> batches;
  // Empty, or flags the blocks that may be eliminated. No row reads two of them.
  std::vector<char> eliminable;
  // Whether the owner has made sure that no row reads a variable block twice.
  bool arguments_are_distinct = false;
  // Set during a run, it says that the measurements of batches with a functor_size, or the constant
  // blocks, no longer hold what the host's code reads. From then on the host evaluates those.
  bool functors_are_stale = false;
  // If set, gets the point, in host memory, before each pass over the batches. `new_point` is false
  // if the last pass was at the same one.
  std::function<void(const double* x, bool jacobians, bool new_point)> prepare_pass;
};

// An entry of a batch, or none.
struct EntryId {
  int batch = -1;
  int64_t entry = -1;
};

EntryId EntryOfRow(const ProblemDescription& problem, int64_t row);
// Such as "residual batch 2".
std::string NameOfBatch(const ProblemDescription& problem, int batch);
// Such as "residual batch 2, entry 17".
std::string NameOf(const EntryId& id);

// Invalid input in one entry.
class EntryError : public Error {
 public:
  EntryError(const EntryId& id, const std::string& complaint)
      : Error({StatusCode::kInvalidInput, NameOf(id) + ": " + complaint}), id_(id) {}
  const EntryId& id() const { return id_; }

 private:
  EntryId id_;
};

// Thrown for a problem that overflows the 32-bit offsets of the tables.
class TooLarge : public std::exception {
 public:
  const char* what() const noexcept override {
    return "the Jacobian or its products have more than 2^31 entries";
  }
};

// The number as an int, or TooLarge.
int CheckedInt(int64_t number);

// The GPU that holds any of the arrays, or kHost. Fails if they are on two GPUs.
int DeviceOfArrays(const ProblemDescription& problem);
// The first array on that device, as in "the indices of residual batch 2".
std::string NameOfArrayOn(const ProblemDescription& problem, int device);

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_LEAST_SQUARES_PROBLEM_DESCRIPTION_H_
