// MKL's PARDISO. Its library is opened at run time, so building needs nothing of MKL.

#include <array>
#include <sstream>

#include "benchmarks/linear/benchmarks.h"
#include "benchmarks/linear/direct_trials.h"
#include "internal/base/error.h"
#include "internal/device/shared_library.h"

namespace occator::benchmark {
namespace {

// The interface with 32-bit integers.
using PardisoFunction = void(void** handle, const int* max_factors, const int* factor,
                             const int* matrix_type, const int* phase, const int* num_rows,
                             const double* values, const int* offsets, const int* columns,
                             int* permutation, const int* num_columns, int* settings,
                             const int* verbosity, const double* b, double* x, int* error);

const internal::SharedLibrary& Mkl() {
  static const internal::SharedLibrary library = [] {
    internal::SharedLibrary mkl("libmkl_rt.so.3");
    constexpr int kLp64 = 0;
    mkl.Find<int(int)>("MKL_Set_Interface_Layer")(kLp64);
    // CHOLMOD has brought GNU's OpenMP into the process, and Intel's does not work beside it.
    constexpr int kGnuThreading = 3;
    mkl.Find<int(int)>("MKL_Set_Threading_Layer")(kGnuThreading);
    return mkl;
  }();
  return library;
}

Csr UpperTriangle(const Csr& full) {
  Csr upper;
  for (int row = 0; row < full.view().num_rows; ++row) {
    for (int k = full.offsets[row]; k < full.offsets[row + 1]; ++k) {
      if (full.columns[k] < row) continue;
      upper.columns.push_back(full.columns[k]);
      upper.values.push_back(full.values[k]);
    }
    upper.offsets.push_back(static_cast<int>(upper.columns.size()));
    internal::Require(
        upper.offsets[row] < upper.offsets[row + 1] && upper.columns[upper.offsets[row]] == row,
        "the matrix is not positive definite: a diagonal entry is missing");
  }
  return upper;
}

class PardisoSolver : public DeviceSolver {
 public:
  explicit PardisoSolver(const LinearSystem& system) : upper_(UpperTriangle(system.full())) {
    settings_[0] = 1;   // Read these settings. Of the rest, 0 asks for no refinement or scaling.
    settings_[1] = 3;   // Parallel nested dissection.
    settings_[34] = 1;  // Indices count from 0.
  }
  PardisoSolver(const PardisoSolver&) = delete;
  PardisoSolver& operator=(const PardisoSolver&) = delete;
  ~PardisoSolver() override { Call(kRelease); }

  void Reset() override { Run(kRelease); }
  void Analyze() override { Run(kAnalyze); }
  void Factorize() override { Run(kFactorize); }
  void Solve(const double* b, double* x, int num_columns) override {
    Run(kSolve, b, x, num_columns);
  }
  void SolveFromHost(const double* b, double* x) override { Run(kAllPhases, b, x); }

 private:
  enum Phase { kAnalyze = 11, kAllPhases = 13, kFactorize = 22, kSolve = 33, kRelease = -1 };

  void Run(int phase, const double* b = nullptr, double* x = nullptr, int num_columns = 1) {
    const int error = Call(phase, b, x, num_columns);
    internal::Require(error != -4, "the matrix is not positive definite");
    internal::Require(error == 0, "PARDISO's error is ", error, " in phase ", phase);
  }

  int Call(int phase, const double* b = nullptr, double* x = nullptr, int num_columns = 1) {
    const int one = 1;
    const int positive_definite = 2;
    const int silent = 0;
    const CsrView a = upper_.view();
    int error = 0;
    pardiso_(handle_.data(), &one, &one, &positive_definite, &phase, &a.num_rows, a.values,
             a.offsets, a.columns, nullptr, &num_columns, settings_.data(), &silent, b, x, &error);
    return error;
  }

  PardisoFunction* pardiso_ = Mkl().Find<PardisoFunction>("pardiso");
  Csr upper_;
  std::array<void*, 64> handle_ = {};
  std::array<int, 64> settings_ = {};
};

}  // namespace

std::string LoadPardiso() {
  std::array<char, 256> text = {};
  Mkl().Find<void(char*, int)>("MKL_Get_Version_String")(text.data(), text.size() - 1);
  std::istringstream words(text.data());
  std::string word;
  while (words >> word && word != "Version") continue;
  words >> word;
  return word.substr(0, word.find('-'));
}

std::unique_ptr<DeviceSolver> NewPardiso(const LinearSystem& system, int num_threads) {
  Mkl().Find<void(int)>("MKL_Set_Num_Threads")(num_threads);
  return std::make_unique<PardisoSolver>(system);
}

}  // namespace occator::benchmark
