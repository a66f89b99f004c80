#include "tests/benchmarks/inputs.h"

#include <charconv>
#include <cstdio>
#include <filesystem>
#include <map>
#include <memory>

#include "internal/base/error.h"
#include "internal/base/parallel.h"
#include "internal/io/file.h"
#include "internal/io/matrix_market.h"
#include "internal/io/problem_file.h"
#include "tests/benchmarks/linear_system.h"
#include "tests/benchmarks/pcg_race.h"
#include "tests/benchmarks/problem_races.h"
#include "tests/benchmarks/races.h"
#include "tests/benchmarks/resident_memory.h"
#include "tests/benchmarks/scale_inputs.h"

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

internal::CoordinateMatrix SmallGrid() { return GridLaplacian(12, 3); }

Races SmallRaces() {
  return [on_grid = RacesOn(SmallGrid())](Race& race) {
    on_grid(race);
    RaceProducts(race, 1e5);
    RaceAssembly(race, 1e4);
  };
}

Races RacesOnGrid(int side, int num_dimensions) {
  return [races = RacesOn(GridLaplacian(side, num_dimensions))](Race& race) {
    const ResidentMemoryWatch memory;
    races(race);
    if (!race.Wants({"occator", "size"})) return;
    race.Figure({"occator", "host_bytes"}, static_cast<double>(memory.growth_bytes()));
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

// Each is followed by its size.
const std::map<std::string, Races (*)(int)>& SizedInputs() {
  static const std::map<std::string, Races (*)(int)> inputs = {
      {"@chain:", ChainRace},
      {"@cube:", [](int side) { return RacesOnGrid(side, 3); }},
      {"@square:", [](int side) { return RacesOnGrid(side, 2); }},
      {"@survey:", SurveyRace},
  };
  return inputs;
}

// Empty if the argument names no generated input.
std::function<Races()> GeneratorOf(const std::string& argument) {
  if (GeneratedInputs().count(argument) > 0) return GeneratedInputs().at(argument);
  const auto sized = SizedInputs().find(argument.substr(0, argument.find(':') + 1));
  if (sized == SizedInputs().end()) return nullptr;
  int size = 0;
  const char* end = argument.data() + argument.size();
  const char* parsed = std::from_chars(argument.data() + sized->first.size(), end, size).ptr;
  internal::Require(parsed == end && size >= 10, argument, ": give a size of at least 10");
  return [generate = sized->second, size] { return generate(size); };
}

// The error is 0: the readers' tests check what they read.
void TimeReading(Race& race, const std::string& path, bool is_matrix) {
  const Series series = {"occator", "read"};
  if (!race.Wants(series)) return;
  const auto read = [&] {
    if (is_matrix) {
      internal::ReadSquareMatrix(path);
    } else {
      internal::ReadProblemFile(path);
    }
  };
  const Timing timing = race.Measure({nullptr, read, [] { return 0.0; }, 0, /*may_run_once=*/true});
  race.Record(series, timing);
  race.Figure({"occator", "read_bytes_per_second"},
              1e3 * static_cast<double>(std::filesystem::file_size(path)) / timing.median_ms);
}

std::filesystem::path Uncompressed(const std::filesystem::path& path) {
  const std::string extension = path.extension();
  const bool compressed = extension == ".gz" || extension == ".bz2" || extension == ".xz";
  return compressed ? path.stem() : path.filename();
}

}  // namespace

std::string InputName(const std::string& argument) {
  return GeneratorOf(argument) ? argument.substr(1) : Uncompressed(argument).stem().string();
}

void RequireInput(const std::string& argument) {
  std::string names;
  for (const auto& [name, generate] : GeneratedInputs()) names += " " + name;
  for (const auto& [name, generate] : SizedInputs()) names += " " + name + "N";
  internal::Require(GeneratorOf(argument) || std::filesystem::exists(argument), argument,
                    " is not a file, nor one of", names);
  internal::Require(InputName(argument).find_first_of("\t\r\n") == std::string::npos,
                    "a tab or a line break in the name of ", argument, " would break the table");
}

Races LoadInput(const std::string& argument) {
  if (const auto generate = GeneratorOf(argument)) return generate();
  const bool is_matrix = internal::FormatExtension(argument) == ".mtx";
  const Races races =
      is_matrix ? RacesOn(internal::ReadSquareMatrix(argument)) : ReadLeastSquaresRace(argument);
  return [=](Race& race) {
    TimeReading(race, argument, is_matrix);
    races(race);
  };
}

void StartSolvers(Race& race) {
  const LinearSystem system = SystemOf(SmallGrid());
  RaceOccator(race, system);
  RaceCudssIfThere(race, system);
  RaceIncompleteCholesky(race, system);
}

}  // namespace occator::benchmark
