#include "tests/benchmarks/inputs.h"

#include <cstdio>
#include <filesystem>
#include <map>
#include <memory>

#include "internal/base/error.h"
#include "internal/base/parallel.h"
#include "internal/io/matrix_market.h"
#include "tests/benchmarks/linear_system.h"
#include "tests/benchmarks/pcg_race.h"
#include "tests/benchmarks/problem_races.h"
#include "tests/benchmarks/races.h"

namespace occator::benchmark {
namespace {

using Races = std::function<void(Race&)>;

constexpr bool kBuiltWithCudss = OCCATOR_WITH_CUDSS;

// Tries to load it on the first call, and says how that went.
bool HasCudss() {
  static const bool loaded = [] {
    std::string version;
    const Status status = internal::CatchAsStatus([&] {
      internal::Require(kBuiltWithCudss, "CMake did not find it");
      if constexpr (kBuiltWithCudss) version = LoadCudss();
    });
    std::fprintf(stderr, "cuDSS %s%s\n",
                 status.ok() ? version.c_str() : "is left out: ", status.message().c_str());
    return status.ok();
  }();
  return loaded;
}

void RaceCudssIfThere(Race& race, const LinearSystem& system) {
  if (!race.on_gpu() || !race.WantsSolver("cudss") || !HasCudss()) return;
  if constexpr (kBuiltWithCudss) race.Guard("cuDSS", [&] { RaceCudss(race, system); });
}

void RaceOnSystem(Race& race, const LinearSystem& system) {
  const std::optional<Ordering> cpu_ordering = RaceOccator(race, system);
  RaceCudssIfThere(race, system);
  race.Guard("CHOLMOD or cuSPARSE", [&] { RaceCholmod(race, system, cpu_ordering); });
  race.Guard("IC(0)", [&] { RaceIncompleteCholesky(race, system); });
}

LinearSystem SystemOf(const internal::CoordinateMatrix& matrix) {
  internal::Require(matrix.num_rows > 0, "the matrix is empty");
  return {matrix.view(), internal::ResolveNumThreads(0)};
}

Races RacesOn(const internal::CoordinateMatrix& matrix) {
  return [system = std::make_shared<LinearSystem>(SystemOf(matrix))](Race& race) {
    RaceOnSystem(race, *system);
  };
}

// The Laplacian of a cube of points, held at its boundary.
internal::CoordinateMatrix SmallGrid() {
  constexpr int kSide = 12;
  internal::CoordinateMatrix matrix;
  matrix.num_rows = kSide * kSide * kSide;
  matrix.symmetric = true;
  const auto add = [&](int row, int column, double value) {
    matrix.rows.push_back(row);
    matrix.columns.push_back(column);
    matrix.values.push_back(value);
  };
  for (int i = 0; i < matrix.num_rows; ++i) {
    add(i, i, 6);
    for (const int stride : {1, kSide, kSide * kSide}) {
      if (i / stride % kSide > 0) add(i, i - stride, -1);
    }
  }
  return matrix;
}

Races SmallRaces() {
  return [on_grid = RacesOn(SmallGrid())](Race& race) {
    on_grid(race);
    RaceProducts(race, 1e5);
    RaceAssembly(race, 1e4);
  };
}

void RaceOnMachine(Race& race) {
  internal::Require(race.on_gpu(), "it needs a GPU");
  if constexpr (internal::kBuiltWithCuda) MeasureGpuRates(race);
}

const std::map<std::string, Races (*)()>& GeneratedInputs() {
  static const std::map<std::string, Races (*)()> inputs = {
      {"@blocks", [] { return Races([](Race& race) { RaceProducts(race, 512e6); }); }},
      {"@cartographer", SubmapGraphRace},
      {"@colmap", GlobalAdjustmentRace},
      {"@grid", SmallRaces},
      {"@local", LocalAdjustmentRace},
      {"@machine", [] { return Races(RaceOnMachine); }},
      {"@triplets", [] { return Races([](Race& race) { RaceAssembly(race, 50e6); }); }},
  };
  return inputs;
}

std::filesystem::path Uncompressed(const std::filesystem::path& path) {
  const std::string extension = path.extension();
  const bool compressed = extension == ".gz" || extension == ".bz2" || extension == ".xz";
  return compressed ? path.stem() : path.filename();
}

}  // namespace

std::string InputName(const std::string& argument) {
  return GeneratedInputs().count(argument) > 0 ? argument.substr(1)
                                               : Uncompressed(argument).stem().string();
}

void RequireInput(const std::string& argument) {
  std::string names;
  for (const auto& [name, generate] : GeneratedInputs()) names += " " + name;
  internal::Require(GeneratedInputs().count(argument) > 0 || std::filesystem::exists(argument),
                    argument, " is not a file, nor one of", names);
  internal::Require(InputName(argument).find_first_of("\t\r\n") == std::string::npos,
                    "a tab or a line break in the name of ", argument, " would break the table");
}

Races LoadInput(const std::string& argument) {
  if (GeneratedInputs().count(argument) > 0) return GeneratedInputs().at(argument)();
  if (Uncompressed(argument).extension() != ".mtx") return ReadLeastSquaresRace(argument);
  return RacesOn(internal::ReadSquareMatrix(argument));
}

void StartSolvers(Race& race) {
  const LinearSystem system = SystemOf(SmallGrid());
  RaceOccator(race, system);
  RaceCudssIfThere(race, system);
}

}  // namespace occator::benchmark
