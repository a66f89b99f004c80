// The contents of a file as the arrays of an occator::Problem. docs/file-formats.md has the costs.
//
//   ProblemFile file = ReadProblemFile(path);
//   std::unique_ptr<FileProblem> arrays = NewFileProblem(&file);
//   Problem problem;
//   arrays->AddTo(&problem);
//   if (problem.Solve().ok()) arrays->StoreSolution();

#ifndef OCCATOR_INTERNAL_PROBLEMS_FILE_PROBLEM_H_
#define OCCATOR_INTERNAL_PROBLEMS_FILE_PROBLEM_H_

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "internal/base/communicator.h"
#include "internal/io/problem_file.h"
#include "internal/problems/file_blocks.h"
#include "occator/least_squares.h"

namespace occator::internal {

class FileProblem {
 public:
  struct Size {
    // The numbers of the blocks that some residual reads, held or not.
    int64_t parameters = 0;
    int64_t residuals = 0;
    // The entries of the Jacobian's blocks.
    int64_t jacobian_values = 0;
  };

  struct Unanchored {
    std::vector<BatchId> batches;
    // What would fix the gauge, and whether the format's solve holds a gauge by itself.
    std::vector<Hold> gauge;
    bool is_usual = true;
  };

  virtual ~FileProblem() = default;

  // Points an empty problem at the arrays, and returns its batches. It copies nothing large.
  virtual std::vector<BatchId> AddTo(Problem* problem) = 0;
  // The same for covariances, after the last StoreSolution: in the file's own coordinates, and
  // holding only what the file or the options ask for.
  virtual Unanchored AddUnanchoredTo(Problem* problem) = 0;
  // All those of the file, in the order of the rows of its covariance.
  virtual std::vector<FileBlock> blocks() const = 0;
  // What a solve changes. The file keeps its values until StoreSolution.
  virtual std::vector<Span<double>> parameters() = 0;
  // Copies the blocks that may have moved into the file.
  virtual void StoreSolution() = 0;
  // In the file's terms, as in "point 7 in camera 2".
  virtual std::string NameOfEntry(int batch, int64_t entry) const = 0;
  // The operations of a step's Cholesky factorization, or 0 where iterative steps can avoid it. It
  // takes an ordering to find out.
  virtual double FactorizationFlops() const { return 0; }

  const Size& size() const { return size_; }
  // What was assumed or left out.
  const std::vector<std::string>& warnings() const { return warnings_; }

 protected:
  // With `ranks`, the problem is this rank's share, and making it is collective. The size and, on
  // rank 0, the warnings are those of the whole.
  explicit FileProblem(Communicator* ranks) : ranks_(ranks) {}

  // The sum over the ranks.
  int64_t Total(int64_t own) const { return ranks_ != nullptr ? ranks_->Sum(own) : own; }
  // Says nothing for a count of 0.
  void WarnOf(std::string_view what, int64_t count);

  Communicator* ranks_;
  Size size_;

 private:
  std::vector<std::string> warnings_;
};

// The file outlives the result. Vertices that a graph does not define get their estimates. 0
// threads is every core.
std::unique_ptr<FileProblem> NewFileProblem(ProblemFile* file, int num_threads = 0);

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_PROBLEMS_FILE_PROBLEM_H_
