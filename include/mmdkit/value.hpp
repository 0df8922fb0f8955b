#pragma once

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

namespace mmdkit {

class Value;

/// Named values in the order in which they were set.
class Record {
 public:
  using Entry = std::pair<std::string, Value>;

  Record();
  Record(std::initializer_list<Entry> entries);
  // These are out of line, since the recursive type is costly to instantiate in every file.
  Record(const Record& other);
  Record(Record&& other) noexcept;
  Record& operator=(const Record& other);
  Record& operator=(Record&& other) noexcept;
  ~Record();

  /// Adds the key, or replaces its value.
  void set(std::string_view key, Value value);
  void set_all(const Record& other);
  /// The key's value, or null if the key is absent.
  const Value& operator[](std::string_view key) const;
  [[nodiscard]] const std::vector<Entry>& entries() const { return entries_; }

 private:
  std::vector<Entry> entries_;
};

/// An option or a part of a result, shaped like JSON. An empty optional, and a number that is not finite, are
/// null.
class Value {
 public:
  using List = std::vector<Value>;
  using Content = std::variant<std::monostate, bool, std::int64_t, double, std::string, List, Record>;

  Value();
  Value(bool truth);
  Value(std::int64_t count);
  template <std::integral T>
  Value(T count) : Value(static_cast<std::int64_t>(count)) {}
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
  [[nodiscard]] bool is_null() const { return content_.index() == 0; }
  /// The content, or T() if it is of another type.
  template <typename T>
  [[nodiscard]] const T& as() const {
    static const T none{};
    const T* found = std::get_if<T>(&content_);
    return found == nullptr ? none : *found;
  }
  /// The content as a double, or NaN if it is no number.
  [[nodiscard]] double number() const;
  /// A record's member, or null if there is no such member.
  const Value& operator[](std::string_view key) const { return as<Record>()[key]; }

 private:
  Content content_;
};

}  // namespace mmdkit
