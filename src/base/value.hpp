#pragma once

#include <concepts>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "base/index.hpp"

namespace mmdkit {

class Value;

/// Named values in the order in which they were set.
class Record {
 public:
  using Entry = std::pair<std::string, Value>;

  Record();
  Record(std::initializer_list<Entry> entries);
  // Out of line, since the recursive type is costly to instantiate in every file.
  Record(const Record& other);
  Record(Record&& other) noexcept;
  Record& operator=(const Record& other);
  Record& operator=(Record&& other) noexcept;
  ~Record();

  /// Adds the key, or replaces its value.
  void set(std::string_view key, Value value);
  void set_all(const Record& other);
  [[nodiscard]] const Value* find(std::string_view key) const;
  [[nodiscard]] const std::vector<Entry>& entries() const { return entries_; }

 private:
  std::vector<Entry> entries_;
};

/// A part of a result, shaped like JSON. It lets every layer describe its work while only src/report
/// compiles the JSON library. An empty optional, and a number that is not finite, are null.
class Value {
 public:
  using List = std::vector<Value>;
  using Content = std::variant<std::monostate, bool, Index, double, std::string, List, Record>;

  Value();
  Value(bool truth);
  Value(Index count);
  template <std::integral T>
  Value(T count) : Value(static_cast<Index>(count)) {}
  Value(double number);
  Value(std::string text);
  Value(std::string_view text);
  Value(const char* text);
  Value(List list);
  Value(Record record);
  template <typename T>
  Value(const std::vector<T>& items) : Value(List(items.begin(), items.end())) {}
  template <typename T>
  Value(const std::optional<T>& item) : Value(item ? Value(*item) : Value()) {}

  Value(const Value& other);
  Value(Value&& other) noexcept;
  Value& operator=(const Value& other);
  Value& operator=(Value&& other) noexcept;
  ~Value();

  [[nodiscard]] const Content& content() const { return content_; }

 private:
  Content content_;
};

}  // namespace mmdkit
