#ifndef OCCATOR_INTERNAL_CLI_REPORT_H_
#define OCCATOR_INTERNAL_CLI_REPORT_H_

#include <cstdint>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "internal/base/stopwatch.h"
#include "occator/status.h"

namespace occator::internal {

// What a command found, for printing as text or as JSON. Keys are in snake case, and an integer
// whose key ends in "bytes" is given a unit in text.
class Report {
 public:
  using Value = std::variant<bool, int64_t, double, std::string>;
  using Fields = std::vector<std::pair<std::string, Value>>;

  void Add(const Fields& fields);
  void AddTable(std::string key, std::vector<Fields> rows);
  // Also prints it on standard error, at once.
  void Warn(const std::string& warning);
  // Where the job ran: {kHost}, or GPUs.
  void SetDevices(const std::vector<int>& devices);

  std::string Text() const;
  std::string Json(const Status& status) const;

 private:
  Stopwatch stopwatch_;
  std::vector<int> gpus_;
  std::vector<std::string> warnings_;
  Fields fields_;
  std::vector<std::pair<std::string, std::vector<Fields>>> tables_;
};

}  // namespace occator::internal

#endif  // OCCATOR_INTERNAL_CLI_REPORT_H_
