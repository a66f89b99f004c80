#ifndef OCCATOR_BENCHMARKS_INPUTS_H_
#define OCCATOR_BENCHMARKS_INPUTS_H_

#include <functional>
#include <string>

#include "benchmarks/harness/benchmark.h"

namespace occator::benchmark {

// The name in the `input` column: a file's without its folder and extensions.
std::string InputName(const std::string& argument);
// Fails unless the argument is a file, or @ and the name of a generated input.
void RequireInput(const std::string& argument);
// Reads or generates the input, and returns all the benchmarks on it. Safe to call from several
// threads.
std::function<void(Benchmark&)> LoadInput(const std::string& argument, const Settings& settings);

// Loads the solvers' libraries and kernels, by benchmarks on a small system. Says which peers are
// there.
void StartSolvers(Benchmark& benchmark);

}  // namespace occator::benchmark

#endif  // OCCATOR_BENCHMARKS_INPUTS_H_
