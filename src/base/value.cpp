#include "mmdkit/value.hpp"

#include <cmath>

#include "base/index.hpp"

namespace mmdkit {

Record::Record() = default;
Record::Record(std::initializer_list<Entry> entries) : entries_(entries) {}
Record::Record(const Record& other) = default;
Record::Record(Record&& other) noexcept = default;
Record& Record::operator=(const Record& other) = default;
Record& Record::operator=(Record&& other) noexcept = default;
Record::~Record() = default;

void Record::set(std::string_view key, Value value) {
  for (Entry& entry : entries_) {
    if (entry.first == key) {
      entry.second = std::move(value);
      return;
    }
  }
  entries_.emplace_back(key, std::move(value));
}

void Record::set_all(const Record& other) {
  for (const auto& [key, value] : other.entries_) set(key, value);
}

const Value& Record::operator[](std::string_view key) const {
  static const Value null;
  const auto found = std::ranges::find(entries_, key, &Entry::first);
  return found == entries_.end() ? null : found->second;
}

Value::Value() = default;
Value::Value(bool truth) : content_(truth) {}
Value::Value(Index count) : content_(count) {}
Value::Value(double number) {
  if (std::isfinite(number)) content_ = number;
}
Value::Value(std::string text) : content_(std::move(text)) {}
Value::Value(std::string_view text) : content_(std::string(text)) {}
Value::Value(const char* text) : content_(std::string(text)) {}
Value::Value(List list) : content_(std::move(list)) {}
Value::Value(Record record) : content_(std::move(record)) {}
Value::Value(const Value& other) = default;
Value::Value(Value&& other) noexcept = default;
Value& Value::operator=(const Value& other) = default;
Value& Value::operator=(Value&& other) noexcept = default;
Value::~Value() = default;

double Value::number() const {
  if (const auto* count = std::get_if<Index>(&content_)) return static_cast<double>(*count);
  return std::holds_alternative<double>(content_) ? as<double>() : not_a_number;
}

}  // namespace mmdkit
