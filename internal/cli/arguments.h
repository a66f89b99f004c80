#ifndef OCCATOR_INTERNAL_CLI_ARGUMENTS_H_
#define OCCATOR_INTERNAL_CLI_ARGUMENTS_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "occator/least_squares_options.h"
#include "occator/sparse_cholesky.h"

namespace occator::internal {

class Communicator;

inline constexpr const char* kLinearSolverNames =
    "auto, sparse_schur, dense_schur, iterative_schur, sparse_normal_cholesky, "
    "dense_normal_cholesky, "
    "cgnr or dense_qr";

enum class Command { kSolve, kOptimize, kOptimizeColmap, kDevices };
enum class SolvePrecision { kDouble, kSingle, kMixed };
enum class Method { kCholesky, kPcg };
enum class Preconditioner { kCholesky, kIc0, kJacobi, kNone };
enum class Treatment { kRefine, kHold };

// docs/command-line.md describes each. A path or a name is empty if it is not given.
struct Arguments {
  Command command = Command::kDevices;
  std::string input;
  std::string output;
  // From --devices, or else OCCATOR_DEVICES. Empty is automatic.
  std::vector<int> devices;
  int num_threads = 0;
  int64_t memory_limit = 0;
  std::optional<Factorizer> factorizer;
  std::optional<int> max_iterations;

  std::string right_hand_sides;
  SolvePrecision precision = SolvePrecision::kDouble;
  Method method = Method::kCholesky;
  Ordering ordering = Ordering::kAuto;
  Preconditioner preconditioner = Preconditioner::kIc0;
  std::optional<double> tolerance;

  std::string linear_solver = "auto";
  Precision step_precision = Precision::kAuto;
  std::optional<double> function_tolerance;
  std::optional<double> gradient_tolerance;
  std::optional<double> parameter_tolerance;
  std::string loss = "none";
  std::string plot;
  std::string covariance;
  std::vector<std::string> holds;
  bool reuse_factor = false;

  // For a COLMAP model: docs/colmap.md.
  bool output_is_folder = false;
  std::optional<Treatment> focal_length;
  std::optional<Treatment> principal_point;
  std::optional<Treatment> distortion;
  std::optional<Treatment> rigs;
};

// Fails with kInvalidInput on a usage error. Returns nothing after printing the help or the
// version. With ranks it is collective, and only rank 0 looks at the input.
std::optional<Arguments> ParseArguments(int argc, const char* const* argv,
                                        Communicator* ranks = nullptr);

// As the options spell them.
std::string NameOf(Factorizer factorizer);
std::string NameOf(Ordering ordering);
std::string NameOf(Preconditioner preconditioner);

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_CLI_ARGUMENTS_H_
