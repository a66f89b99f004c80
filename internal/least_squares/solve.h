// The driver of a least-squares solve: it chooses the device, builds what the minimizer needs
// there, keeps that for the next solve, and moves to the CPU if a GPU of its own choice fails.

#ifndef OCCATOR_INTERNAL_LEAST_SQUARES_SOLVE_H_
#define OCCATOR_INTERNAL_LEAST_SQUARES_SOLVE_H_

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "internal/least_squares/linear/linear_model.h"
#include "internal/least_squares/minimizer/minimizer.h"
#include "internal/least_squares/problem/description.h"
#include "internal/least_squares/problem/elimination.h"
#include "occator/least_squares_options.h"

namespace occator::internal {

class DividedDriver;

struct DriverOptions {
  // {kHost} or GPUs, as RequestedDevices gives them. Empty is automatic.
  std::vector<int> devices;
  // Whether several devices divide the rows too, where the functions allow that, or only the
  // factor.
  bool divides_rows = false;
  // If not null, the problem is this rank's share of one, and solving it is collective.
  Communicator* ranks = nullptr;
  int64_t memory_limit = 0;
  int num_threads = 1;
  // Orders the reading of arrays that are in GPU memory.
  Stream stream = nullptr;
  Precision precision = Precision::kDouble;
  EliminationRule elimination;
  LinearModelOptions model;
  MinimizerOptions minimizer;
};

// Filled as the solve goes, so it also tells how far one came that threw.
struct DriverReport {
  bool has_result() const {
    return minimizer.termination != Termination::kFailure &&
           minimizer.termination != Termination::kUserFailure;
  }

  bool started = false;
  MinimizerSummary minimizer;
  std::vector<int> devices;
  std::vector<int> batch_devices;
  std::vector<std::string> warnings;
  int64_t num_unknowns = 0;
  int64_t num_reduced_unknowns = 0;
  // Of this share alone.
  int64_t num_eliminated_blocks = 0;
  int64_t peak_bytes = 0;
  std::vector<SolverSummary::Share> shares;
  bool reused_structure = false;
  // On the minimizer's clock.
  double setup_seconds = 0;

  // If the run failed because an evaluation did: what failed, and at which point.
  EntryId failed_entry;
  int64_t failed_block = -1;
  std::vector<double> failed_point;
};

class LeastSquaresDriver {
 public:
  explicit LeastSquaresDriver(ProblemDescription& problem);
  ~LeastSquaresDriver();

  // Must come before any change of the description, but for the contents of the caller's arrays,
  // the weights, the values of the bounds, and a loss that runs where the last did.
  void Forget();

  // Writes the parameter arrays only at the end, and only if the result is usable.
  void Solve(const DriverOptions& options, DriverReport& report);
  // The plain residuals of a batch, into the memory of any device.
  void ReadResiduals(const DriverOptions& options, int batch, double* residuals);
  // Where a solve would start. Waits until the arrays on a GPU can be read.
  std::vector<int> ChooseDevices(const DriverOptions& options, std::vector<std::string>& warnings);

 private:
  struct Resident;

  // Brings the problem's present arrays to the first of the devices.
  void Load(const DriverOptions& options, const std::vector<int>& devices,
            std::vector<std::string>& warnings);
  void ReportBatchDevices(DriverReport& report) const;
  void Prepare(const DriverOptions& options, bool in_float, DriverReport& report);
  // False if the problem cannot be divided.
  bool SolveDivided(const DriverOptions& options, DriverReport& report);
  void SolveOrFailOver(const DriverOptions& options, DriverReport& report);
  void Conclude(const Minimizer& minimizer, Point& best, DriverReport& report);
  void FinishWithoutUnknowns(const DriverOptions& options, DriverReport& report);

  ProblemDescription& problem_;
  std::unique_ptr<Resident> resident_;
  std::unique_ptr<DividedDriver> divided_;
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_LEAST_SQUARES_SOLVE_H_
