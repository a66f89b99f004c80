#ifndef OCCATOR_INTERNAL_PYTHON_FUNCTION_BATCH_H_
#define OCCATOR_INTERNAL_PYTHON_FUNCTION_BATCH_H_

#include <cstdint>
#include <vector>

#include "internal/python/errors.h"
#include "internal/python/gil.h"
#include "occator/residuals/interfaces.h"

namespace occator::python {

// Thrown through the library once Python code has raised.
struct PythonRaised {};

// The call into the library that is under way. A problem holds no Python object between calls,
// which the garbage collector could not see.
struct ActiveCall {
  ReleasedGil* gil = nullptr;
  // Takes the number of a function, and the fields of occator._functions.Range.
  nb::handle evaluate;
};

// Residuals that Python computes, for a range at a time.
class FunctionBatch final : public ResidualBatch {
 public:
  FunctionBatch(const ActiveCall& call, int function, int64_t num_entries, int num_residuals,
                std::vector<int> parameter_sizes, bool runs_on_gpu);

  Shape shape() const override { return shape_; }
  void EvaluateOnHost(const ResidualRange& range) const override;
  Status EvaluateOnGpu(const ResidualRange& range, Stream stream) const override;

 private:
  void Evaluate(const ResidualRange& range, bool on_gpu, Stream stream) const;

  const ActiveCall& call_;
  int function_;
  std::vector<int> parameter_sizes_;
  Shape shape_;
};

// Defines `borrow`, with which Python views the memory of a range.
void DefineBorrow(nb::module_& module);

}  // namespace occator::python

#endif  // OCCATOR_INTERNAL_PYTHON_FUNCTION_BATCH_H_
