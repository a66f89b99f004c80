#ifndef OCCATOR_LINEAR_OPERATOR_H_
#define OCCATOR_LINEAR_OPERATOR_H_

#include <cstdint>

#include "occator/device.h"
#include "occator/status.h"

namespace occator {

// A linear map between vectors in one device's memory. A preconditioner is one too: its Apply
// solves M y = x. T is float or double.
template <typename T>
class LinearOperator {
 public:
  virtual ~LinearOperator() = default;

  virtual int64_t num_rows() const = 0;
  virtual int64_t num_columns() const = 0;
  // kHost, or the GPU that holds x and y.
  virtual int device() const = 0;

  // y = A x, for arrays that do not overlap. On a GPU it queues its work on `stream`, and need not
  // wait for it. ConjugateGradients calls it with that GPU current.
  virtual Status Apply(const T* x, T* y, Stream stream) const = 0;

 protected:
  LinearOperator() = default;
  LinearOperator(const LinearOperator&) = default;
  LinearOperator& operator=(const LinearOperator&) = default;
};

}  // namespace occator

#endif  // OCCATOR_LINEAR_OPERATOR_H_
