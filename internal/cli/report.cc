#include "internal/cli/report.h"

#include <algorithm>
#include <iomanip>
#include <iostream>
#include <nlohmann/json.hpp>
#include <string_view>

#include "internal/base/error.h"
#include "occator/device.h"

namespace occator::internal {
namespace {

bool EndsWith(std::string_view text, std::string_view end) {
  return text.size() >= end.size() && text.substr(text.size() - end.size()) == end;
}

std::string Label(std::string key) {
  std::replace(key.begin(), key.end(), '_', ' ');
  return key;
}

std::string ValueText(const std::string& key, const Report::Value& value) {
  if (EndsWith(key, "bytes")) return FormatBytes(std::get<int64_t>(value));
  const int digits = EndsWith(key, "cost") || EndsWith(key, "determinant") ? 10 : 3;
  return std::visit(
      [&](const auto& content) {
        return Concat(std::boolalpha, std::setprecision(digits), content);
      },
      value);
}

std::string Line(const std::string& key, const std::string& text) {
  return Concat(std::left, std::setw(24), Label(key), text, "\n");
}

void AppendSeparated(const std::string& part, std::string* text) {
  *text += (text->empty() ? "" : ", ") + part;
}

void Insert(const Report::Fields& fields, nlohmann::ordered_json* object) {
  for (const auto& field : fields) {
    std::visit([&](const auto& content) { (*object)[field.first] = content; }, field.second);
  }
}

}  // namespace

void Report::Add(const Fields& fields) {
  fields_.insert(fields_.end(), fields.begin(), fields.end());
}

void Report::AddTable(std::string key, std::vector<Fields> rows) {
  tables_.emplace_back(std::move(key), std::move(rows));
}

void Report::Warn(const std::string& warning) {
  std::cerr << "occator: warning: " << warning << '\n';
  warnings_.push_back(warning);
}

void Report::SetDevices(const std::vector<int>& devices) {
  gpus_ = devices;
  gpus_.erase(std::remove(gpus_.begin(), gpus_.end(), kHost), gpus_.end());
}

std::string Report::Text() const {
  std::string devices;
  for (const int gpu : gpus_) AppendSeparated(Concat("GPU ", gpu), &devices);
  std::string text = Line("devices", gpus_.empty() ? "CPU" : devices);
  for (const auto& [key, value] : fields_) text += Line(key, ValueText(key, value));
  for (const auto& [table, rows] : tables_) {
    for (const Fields& row : rows) {
      std::string cells;
      for (const auto& [key, value] : row) {
        AppendSeparated(Label(key) + " " + ValueText(key, value), &cells);
      }
      text += Line(&row == rows.data() ? table : "", cells);
    }
  }
  return text + Line("seconds", ValueText("seconds", stopwatch_.seconds()));
}

std::string Report::Json(const Status& status) const {
  nlohmann::ordered_json object;
  object["status"] = ToString(status.code());
  object["message"] = status.message();
  object["warnings"] = warnings_;
  object["backend"] = gpus_.empty() ? "cpu" : "cuda";
  object["devices"] = gpus_;
  object["seconds"] = stopwatch_.seconds();
  Insert(fields_, &object);
  for (const auto& [key, rows] : tables_) {
    nlohmann::ordered_json& table = object[key] = nlohmann::ordered_json::array();
    for (const Fields& row : rows) Insert(row, &table.emplace_back());
  }
  // A file's name need not be UTF-8, but JSON must be.
  return object.dump(2, ' ', false, nlohmann::ordered_json::error_handler_t::replace) + "\n";
}

}  // namespace occator::internal
