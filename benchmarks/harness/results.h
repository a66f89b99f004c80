#ifndef OCCATOR_BENCHMARKS_HARNESS_RESULTS_H_
#define OCCATOR_BENCHMARKS_HARNESS_RESULTS_H_

#include <fstream>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <tuple>
#include <vector>

namespace occator::benchmark {

// A time or a figure of one solver, on any input.
struct Series {
  std::string solver;
  std::string name;

  bool operator<(const Series& other) const {
    return std::tie(name, solver) < std::tie(other.name, other.solver);
  }
};

// Writes each row as it comes, and keeps it for the ratios.
class Results {
 public:
  // Times go to standard output. Figures go to the file, or to standard error if it has no name.
  explicit Results(const std::string& figures_path);

  // While muted, rows are dropped.
  void set_muted(bool muted) { muted_ = muted; }

  // A time of NaN stands for a result that failed its check.
  void AddTime(const std::string& input, const Series& series, double median_ms, double error);
  // Anything but a time.
  void AddFigure(const std::string& input, const Series& series, double value);

  // A time or a figure that has been added.
  std::optional<double> Find(const std::string& input, const Series& series) const;

  // Asks for a ratio besides those of each peer's time to Occator's in the same measure.
  void AddRatio(const Series& numerator, const Series& denominator);
  // The ratios also get a mean over the five inputs for which this is largest.
  void SetSize(const std::string& input, double size) {
    if (!muted_) sizes_[input] = size;
  }

  // For each ratio, its geometric mean and its value on each input, on standard error.
  void PrintRatios() const;

 private:
  std::set<std::string> LargestInputs() const;
  void PrintRatio(const Series& numerator, const Series& denominator) const;

  bool muted_ = false;
  std::ofstream figures_;
  std::map<Series, std::map<std::string, double>> values_;
  // Denominator first.
  std::set<std::pair<Series, Series>> ratios_;
  std::map<std::string, double> sizes_;
};

}  // namespace occator::benchmark

#endif  // OCCATOR_BENCHMARKS_HARNESS_RESULTS_H_
