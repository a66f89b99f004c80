#ifndef OCCATOR_INTERNAL_LEAST_SQUARES_OBJECTIVE_H_
#define OCCATOR_INTERNAL_LEAST_SQUARES_OBJECTIVE_H_

#include <optional>
#include <vector>

namespace occator::internal {

// Where the residuals, and the cells of F and of E, of consecutive rows go.
struct JacobianValues {
  double* residuals = nullptr;
  double* f = nullptr;
  double* e = nullptr;
};

// The function to minimize, half a sum of squares, with its rows and columns in the order of a
// JacobianLayout. It runs on the host. A point may have more elements than a step.
class Objective {
 public:
  virtual ~Objective() = default;

  // result = x ⊞ scale · step, projected onto the bounds. False if that cannot be done.
  virtual bool Plus(const std::vector<double>& x, double scale, const std::vector<double>& step,
                    std::vector<double>& result) = 0;

  // Starts a pass over the rows at x. `new_point` is false if the last pass was at x too.
  virtual bool StartPass(const std::vector<double>& x, bool jacobians, bool new_point) = 0;

  // The cost of the rows in [begin, end), or nothing if one of them fails. `values` is null in a
  // pass without Jacobians. Threads call it at the same time, each with a `thread` of its own.
  virtual std::optional<double> EvaluateRows(int begin, int end, int thread,
                                             const JacobianValues* values) = 0;
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_LEAST_SQUARES_OBJECTIVE_H_
