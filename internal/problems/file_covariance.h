// The marginal covariances of all the blocks of a file. docs/covariance.md has their order.

#ifndef OCCATOR_INTERNAL_PROBLEMS_FILE_COVARIANCE_H_
#define OCCATOR_INTERNAL_PROBLEMS_FILE_COVARIANCE_H_

#include <string>
#include <vector>

#include "internal/io/geometry.h"
#include "internal/problems/file_problem.h"
#include "internal/problems/loss_choice.h"

namespace occator::internal {

class FileCovariance {
 public:
  // Each of `holds` is the text of a Hold, or "undetermined". Fails unless the problem has them.
  FileCovariance(FileProblem* problem, const std::vector<std::string>& holds);

  // At the problem's present values, after any StoreSolution. No solve may follow. A lack of rank
  // fails with a message that says what to hold, in the file's terms.
  CovarianceSummary Compute(const LossChoice& loss, const CovarianceOptions& options);
  // What that held besides the file's own fixed blocks and the undetermined coordinates.
  const std::vector<Hold>& holds() const { return holds_; }
  // The blocks with an infinite variance.
  int64_t CountUnbounded() const;

  // As a symmetric, block diagonal Matrix Market file.
  void Write(const std::string& path, int num_threads) const;
  // For a graph. Empty unless it is in 2D.
  std::vector<Geometry::Ellipse> Ellipses(const G2oGraph& graph) const;

 private:
  const FileBlock& Find(const Hold& hold) const;
  const FileBlock& Find(const CovarianceSummary::Coordinate& coordinate) const;
  bool IsUnbounded(const FileBlock& block) const;
  double At(const FileBlock& block, int i, int j) const;
  [[noreturn]] void FailForLackOfRank(const CovarianceSummary& summary) const;

  FileProblem& problem_;
  std::vector<FileBlock> blocks_;
  // Their places, sorted by id and kind.
  std::vector<int64_t> by_name_;
  std::vector<Hold> holds_;
  bool holds_undetermined_ = false;
  bool holds_a_pose_ = false;
  // What to suggest while the gauge is known to be free.
  std::vector<Hold> gauge_;
  // For each parameter array: the places of its blocks in `blocks_`, their covariances, and
  // whether they are undetermined.
  struct Array {
    std::vector<int64_t> blocks;
    std::vector<double> values;
    std::vector<bool> undetermined;
  };
  std::vector<Array> arrays_;
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_PROBLEMS_FILE_COVARIANCE_H_
