#ifndef OCCATOR_INTERNAL_LEAST_SQUARES_PROBLEM_DEVICE_PROBLEM_H_
#define OCCATOR_INTERNAL_LEAST_SQUARES_PROBLEM_DEVICE_PROBLEM_H_

#include <array>
#include <cstdint>
#include <vector>

#include "internal/base/buffer.h"
#include "internal/least_squares/problem/description.h"
#include "internal/least_squares/problem/solver_device.h"

namespace occator::internal {

// The values of all the parameters, on the solver's device.
struct Point {
  double* values = nullptr;
  // A copy for code that runs on the host, and whether it is up to date.
  Array<double> mirror;
  bool is_mirrored = false;
};

// A problem's arrays, checked and brought to where they are read.
class DeviceProblem {
 public:
  struct Parameters {
    int first_block;
    int64_t first_value;
    // Null where the description's lists are empty.
    const HeldMask* held;
    double* lower;
    double* upper;
  };
  // What a batch reads, in one device's memory.
  struct Inputs {
    std::vector<const int*> indices;
    const void* measurements = nullptr;
    const double* weights = nullptr;
  };
  struct Residuals {
    int first_row = 0;
    int first_cell = 0;
    // Whether the solver's device evaluates the batch. Otherwise that is a GPU, and the host does.
    bool is_resident = true;
    // The measurements are only where the batch is evaluated.
    Inputs on_device;
    Inputs on_host;
  };

  // The description must keep its arrays, batches and constant blocks for as long as this lives.
  // Unless it is `for_evaluation`, the device need not be able to run the batches.
  DeviceProblem(const ProblemDescription& description, SolverDevice& device,
                bool for_evaluation = true);

  // Each reads its arrays anew, and fails if they are invalid. The first comes first, and says
  // whether the indices differ from those that it read last.
  bool LoadIndices();
  void LoadMeasurements();
  // With their bounds.
  void LoadValues(Point& point);
  // Writes the description's arrays. If it fails, they are unchanged unless their GPU is lost.
  void StoreValues(Point& point);

  // Lets the host evaluate a batch in place of the GPU, until the next LoadIndices.
  void MoveToHost(int batch);

  Point NewPoint() { return {arena_.Allocate<double>(num_values_), {}, false}; }
  // Waits for the queue unless the point is mirrored.
  const double* OnHost(Point& point);

  const ProblemDescription& description() const { return description_; }
  SolverDevice& device() const { return arena_.device(); }
  const std::vector<Parameters>& arrays() const { return arrays_; }
  const std::vector<Residuals>& batches() const { return batches_; }
  int num_blocks() const { return num_blocks_; }
  int num_rows() const { return num_rows_; }
  int num_cells() const { return num_cells_; }
  int64_t num_values() const { return num_values_; }

 private:
  // Memory for the arrays that cannot be read where they are.
  struct Copies {
    std::vector<int*> indices;
    char* measurements = nullptr;
    double* weights = nullptr;
    std::vector<Buffer<int>> host_indices;
    Array<char> host_measurements;
    Array<char> host_weights;
  };

  void LoadArgument(int batch, int argument, Tally* tally);
  void RequireHostCode(int batch) const;
  void MirrorIndices(int batch);
  void LoadMeasurements(int batch);
  [[noreturn]] void FailAtCell(int64_t cell) const;
  template <typename T>
  const T* BringToDevice(Span<const T> array, int64_t capacity, T*& copy);
  const void* BringToHost(const void* array, int64_t bytes, Array<char>& copy);

  const ProblemDescription& description_;
  Arena arena_;
  std::vector<Parameters> arrays_;
  std::vector<Residuals> batches_;
  std::vector<Copies> copies_;
  int num_blocks_ = 0;
  int num_rows_ = 0;
  int num_cells_ = 0;
  int64_t num_values_ = 0;
  bool has_indices_ = false;
  // Indices from another device pass through here.
  char* raw_indices_ = nullptr;
  int64_t raw_bytes_ = 0;
  Array<double> result_;
};

// Whether a GPU can evaluate the batch, with its loss.
bool RunsOnGpu(const Batch& batch);

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_LEAST_SQUARES_PROBLEM_DEVICE_PROBLEM_H_
