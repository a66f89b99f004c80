#include "benchmarks/harness/results.h"

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <iomanip>

#include "internal/base/error.h"

namespace occator::benchmark {
namespace {

constexpr size_t kNumLargest = 5;

double GeometricMean(const std::vector<double>& values) {
  double sum = 0;
  for (const double value : values) sum += std::log(value);
  return std::exp(sum / static_cast<double>(values.size()));
}

}  // namespace

Results::Results(const std::string& figures_path) {
  if (!figures_path.empty()) {
    figures_.open(figures_path);
    internal::Require(figures_.is_open(), "cannot write ", figures_path);
    figures_ << std::setprecision(12) << "input\tsolver\tfigure\tvalue\n";
  }
  std::puts("input\tsolver\tmeasure\tmedian_ms\terror");
}

void Results::AddTime(const std::string& input, const Series& series, double median_ms,
                      double error) {
  if (muted_) return;
  std::printf("%s\t%s\t%s\t%.6g\t%.3g\n", input.c_str(), series.solver.c_str(), series.name.c_str(),
              median_ms, error);
  std::fflush(stdout);
  values_[series][input] = median_ms;
  if (series.solver != "occator") AddRatio(series, {"occator", series.name});
}

void Results::AddFigure(const std::string& input, const Series& series, double value) {
  if (muted_) return;
  if (figures_.is_open()) {
    figures_ << input << '\t' << series.solver << '\t' << series.name << '\t' << value << '\n'
             << std::flush;
  } else {
    std::fprintf(stderr, "%s: %s %s = %.6g\n", input.c_str(), series.solver.c_str(),
                 series.name.c_str(), value);
  }
  values_[series][input] = value;
}

std::optional<double> Results::Find(const std::string& input, const Series& series) const {
  const auto found = values_.find(series);
  if (found == values_.end() || found->second.count(input) == 0) return std::nullopt;
  return found->second.at(input);
}

void Results::AddRatio(const Series& numerator, const Series& denominator) {
  ratios_.emplace(denominator, numerator);
}

void Results::PrintRatios() const {
  for (const auto& [denominator, numerator] : ratios_) PrintRatio(numerator, denominator);
}

std::set<std::string> Results::LargestInputs() const {
  std::multimap<double, std::string, std::greater<>> by_size;
  for (const auto& [input, size] : sizes_) by_size.emplace(size, input);
  std::set<std::string> largest;
  for (const auto& [size, input] : by_size) {
    if (largest.size() < kNumLargest) largest.insert(input);
  }
  return largest;
}

void Results::PrintRatio(const Series& numerator, const Series& denominator) const {
  if (values_.count(numerator) == 0 || values_.count(denominator) == 0) return;
  const std::set<std::string> largest_inputs = LargestInputs();
  std::vector<double> all;
  std::vector<double> largest;
  std::ostringstream each;
  each << std::setprecision(3);
  for (const auto& [input, value] : values_.at(numerator)) {
    const auto other = values_.at(denominator).find(input);
    if (other == values_.at(denominator).end()) continue;
    all.push_back(value / other->second);
    if (largest_inputs.count(input) > 0) largest.push_back(all.back());
    each << "  " << input << ' ' << all.back();
  }
  if (all.empty()) return;

  const auto [least, most] = std::minmax_element(all.begin(), all.end());
  std::fprintf(stderr, "%s %s / %s %s: geometric mean %.3g of %zu, from %.3g to %.3g",
               numerator.solver.c_str(), numerator.name.c_str(), denominator.solver.c_str(),
               denominator.name.c_str(), GeometricMean(all), all.size(), *least, *most);
  if (largest.size() == kNumLargest && all.size() > kNumLargest) {
    std::fprintf(stderr, "; five largest factors %.3g", GeometricMean(largest));
  }
  std::fprintf(stderr, "\n  %s\n", each.str().c_str());
}

}  // namespace occator::benchmark
