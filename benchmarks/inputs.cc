#include "benchmarks/inputs.h"

#include <charconv>
#include <filesystem>
#include <map>
#include <memory>

#include "benchmarks/harness/resident_memory.h"
#include "benchmarks/least_squares/benchmarks.h"
#include "benchmarks/least_squares/scale_inputs.h"
#include "benchmarks/linear/batches.h"
#include "benchmarks/linear/benchmarks.h"
#include "benchmarks/linear/linear_system.h"
#include "benchmarks/linear/pcg.h"
#include "benchmarks/machine.h"
#include "internal/base/error.h"
#include "internal/base/parallel.h"
#include "internal/io/file.h"
#include "internal/io/matrix_market.h"
#include "internal/io/problem_file.h"

namespace occator::benchmark {
namespace {

using Benchmarks = std::function<void(Benchmark&)>;

void BenchmarkLoadedPeers(Benchmark& benchmark, const LinearSystem& system) {
  if constexpr (kBuiltWithCudss) {
    if (benchmark.on_gpu() && benchmark.WantsSolver("cudss") && CudssVersion()) {
      benchmark.Guard("cuDSS", [&] { BenchmarkCudss(benchmark, system); });
    }
  }
}

void BenchmarkOnSystem(Benchmark& benchmark, const LinearSystem& system) {
  BenchmarkOccator(benchmark, system);
  benchmark.Guard("The selected inverse", [&] { BenchmarkSelectedInverse(benchmark, system); });
  BenchmarkLoadedPeers(benchmark, system);
  BenchmarkOnCpu(benchmark, system);
  benchmark.Guard("CHOLMOD or cuSPARSE", [&] { BenchmarkCholmod(benchmark, system); });
  benchmark.Guard("IC(0)", [&] { BenchmarkIncompleteCholesky(benchmark, system); });
}

LinearSystem SystemOf(const internal::CoordinateMatrix& matrix) {
  internal::Require(matrix.num_rows > 0, "the matrix is empty");
  return {matrix.view(), internal::ResolveNumThreads(0)};
}

Benchmarks BenchmarksOn(const internal::CoordinateMatrix& matrix) {
  return [system = std::make_shared<LinearSystem>(SystemOf(matrix))](Benchmark& benchmark) {
    BenchmarkOnSystem(benchmark, *system);
  };
}

internal::CoordinateMatrix SmallGrid() { return GridLaplacian(12, 3); }

Benchmarks SmallBenchmarks() {
  return [on_grid = BenchmarksOn(SmallGrid())](Benchmark& benchmark) {
    on_grid(benchmark);
    BenchmarkProducts(benchmark, 1e5);
    BenchmarkAssembly(benchmark, 1e4);
  };
}

Benchmarks BenchmarksOnGrid(int side, int num_dimensions) {
  return [benchmarks = BenchmarksOn(GridLaplacian(side, num_dimensions))](Benchmark& benchmark) {
    const ResidentMemoryWatch memory;
    benchmarks(benchmark);
    if (!benchmark.Wants({"occator", "size"})) return;
    benchmark.Figure({"occator", "host_bytes"}, static_cast<double>(memory.growth_bytes()));
  };
}

void BenchmarkOnMachine(Benchmark& benchmark) {
  internal::Require(benchmark.on_gpu(), "it needs a GPU");
  if constexpr (internal::kBuiltWithCuda) MeasureGpuRates(benchmark);
}

const std::map<std::string, Benchmarks (*)()>& GeneratedInputs() {
  static const std::map<std::string, Benchmarks (*)()> inputs = {
      {"@blocks",
       [] {
         return Benchmarks([](Benchmark& benchmark) { BenchmarkProducts(benchmark, 512e6); });
       }},
      {"@cartographer", SubmapGraphBenchmark},
      {"@colmap", GlobalAdjustmentBenchmark},
      {"@grid", SmallBenchmarks},
      {"@local", LocalAdjustmentBenchmark},
      {"@machine", [] { return Benchmarks(BenchmarkOnMachine); }},
      {"@triplets",
       [] { return Benchmarks([](Benchmark& benchmark) { BenchmarkAssembly(benchmark, 50e6); }); }},
  };
  return inputs;
}

// Each is followed by its size.
const std::map<std::string, Benchmarks (*)(int)>& SizedInputs() {
  static const std::map<std::string, Benchmarks (*)(int)> inputs = {
      {"@batch-band:", [](int count) { return BatchBenchmark(BatchShape::kBand, count); }},
      {"@batch-cube:", [](int count) { return BatchBenchmark(BatchShape::kCube, count); }},
      {"@batch-large:", [](int count) { return BatchBenchmark(BatchShape::kLargeSquare, count); }},
      {"@batch-poses:", [](int count) { return BatchBenchmark(BatchShape::kPoses, count); }},
      {"@batch-square:", [](int count) { return BatchBenchmark(BatchShape::kSquare, count); }},
      {"@chain:", ChainBenchmark},
      {"@cube:", [](int side) { return BenchmarksOnGrid(side, 3); }},
      {"@square:", [](int side) { return BenchmarksOnGrid(side, 2); }},
      {"@survey:", SurveyBenchmark},
  };
  return inputs;
}

// Empty if the argument names no generated input.
std::function<Benchmarks()> GeneratorOf(const std::string& argument) {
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
void TimeReading(Benchmark& benchmark, const std::string& path, bool is_matrix) {
  const Series series = {"occator", "read"};
  if (!benchmark.Wants(series)) return;
  const auto read = [&] {
    if (is_matrix) {
      internal::ReadSquareMatrix(path);
    } else {
      internal::ReadProblemFile(path);
    }
  };
  const Timing timing = benchmark.Measure({nullptr, read, [] { return 0.0; }, 0});
  benchmark.Record(series, timing);
  benchmark.Figure({"occator", "read_bytes_per_second"},
                   1e3 * static_cast<double>(std::filesystem::file_size(path)) / timing.median_ms);
}

std::filesystem::path Uncompressed(const std::filesystem::path& path) {
  const std::string extension = path.extension();
  const bool compressed = extension == ".gz" || extension == ".bz2" || extension == ".xz";
  return compressed ? path.stem() : path.filename();
}

// The file of @outliers:FILE.
std::optional<std::string> FileWithOutliers(const std::string& argument) {
  const std::string prefix = "@outliers:";
  if (argument.rfind(prefix, 0) != 0) return std::nullopt;
  return argument.substr(prefix.size());
}

}  // namespace

std::string InputName(const std::string& argument) {
  if (const auto file = FileWithOutliers(argument))
    return Uncompressed(*file).stem().string() + "+outliers";
  return GeneratorOf(argument) ? argument.substr(1) : Uncompressed(argument).stem().string();
}

void RequireInput(const std::string& argument) {
  std::string names = " @outliers:FILE";
  for (const auto& [name, generate] : GeneratedInputs()) names += " " + name;
  for (const auto& [name, generate] : SizedInputs()) names += " " + name + "N";
  const std::string path = FileWithOutliers(argument).value_or(argument);
  internal::Require(GeneratorOf(argument) || std::filesystem::exists(path), path,
                    " is not a file, nor one of", names);
  internal::Require(InputName(argument).find_first_of("\t\r\n") == std::string::npos,
                    "a tab or a line break in the name of ", argument, " would break the table");
}

Benchmarks LoadInput(const std::string& argument, const Settings& settings) {
  if (const auto file = FileWithOutliers(argument))
    return ReadLeastSquaresBenchmark(*file, /*with_outliers=*/true, settings);
  if (const auto generate = GeneratorOf(argument)) return generate();
  const bool is_matrix = internal::FormatExtension(argument) == ".mtx";
  const Benchmarks benchmarks =
      is_matrix ? BenchmarksOn(internal::ReadSquareMatrix(argument))
                : ReadLeastSquaresBenchmark(argument, /*with_outliers=*/false, settings);
  return [=](Benchmark& benchmark) {
    TimeReading(benchmark, argument, is_matrix);
    benchmarks(benchmark);
  };
}

void StartSolvers(Benchmark& benchmark) {
  const LinearSystem system = SystemOf(SmallGrid());
  BenchmarkOccator(benchmark, system);
  BenchmarkLoadedPeers(benchmark, system);
  BenchmarkOnCpu(benchmark, system);
  BenchmarkIncompleteCholesky(benchmark, system);
}

}  // namespace occator::benchmark
