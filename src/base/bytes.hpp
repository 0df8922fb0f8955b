#pragma once

#include <cstddef>
#include <cstring>
#include <functional>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <vector>

#include "base/index.hpp"

namespace mmdkit {

/// A message between ranks, or a piece of a checkpoint.
using Bytes = std::vector<std::byte>;

/// What is written as it lies in memory. No struct is, since its padding and layout are the compiler's.
template <typename T>
concept Plain = std::is_arithmetic_v<T> || std::is_enum_v<T>;

/// Members of a struct, and their names with commas between.
template <typename... T>
struct Named {
  Named(std::string_view list, T&... variables) : names(list), members(variables...) {}

  std::string_view names;
  std::tuple<T&...> members;
};

/// For the `fields` of a struct that reaches a checkpoint. The variables' names are part of that format.
#define MMDKIT_NAMED(...) ::mmdkit::Named(#__VA_ARGS__, __VA_ARGS__)

/// Takes the first name off a list with commas between its names.
std::string_view take_name(std::string_view& names);

/// A struct lists its members in `fields`. A public struct cannot, and has an overload of this function.
template <typename T>
auto fields_of(T& value) -> decltype(value.fields()) {
  return value.fields();
}

/// Writes numbers, strings, vectors, arrays, optionals, and any struct that lists its members:
///
///     auto fields() { return std::tie(name, values); }      // By position, for a message between ranks.
///     auto fields() { return MMDKIT_NAMED(name, values); }  // By name, for a checkpoint.
///
/// Named members are written as their count, and then the name, the size and the bytes of each.
class ByteWriter {
 public:
  template <typename... T>
  void operator()(const T&... values) {
    (write(values), ...);
  }

  template <typename T>
  void member(std::string_view name, const T& value) {
    const Index start = begin_member(name);
    write(value);
    end_member(start);
  }

  /// For a member that is put together piece by piece: all that is added between these calls is its value.
  [[nodiscard]] Index begin_member(std::string_view name);
  void end_member(Index start);

  Bytes& bytes() { return bytes_; }
  Bytes take() { return std::move(bytes_); }

 private:
  void append(const void* data, Index size);

  template <typename... T>
  void write(const std::tuple<T&...>& members) {
    std::apply(*this, members);
  }

  template <typename... T>
  void write(const Named<T...>& named) {
    write(Index{sizeof...(T)});
    std::string_view names = named.names;
    std::apply([&](const T&... value) { (member(take_name(names), value), ...); }, named.members);
  }

  template <typename T>
  void write(const T& value) {
    if constexpr (Plain<T>) {
      append(&value, sizeof value);
    } else if constexpr (requires(T writable) { fields_of(writable); }) {
      write(fields_of(const_cast<T&>(value)));  // One list serves both directions; writing changes nothing.
    } else if constexpr (requires { value.has_value(); }) {
      write(value.has_value());
      if (value) write(*value);
    } else {
      if constexpr (requires(T writable) { writable.resize(0); }) write(static_cast<Index>(value.size()));
      if constexpr (Plain<typename T::value_type>) {
        append(value.data(), value.size() * sizeof(typename T::value_type));
      } else {
        for (const auto& item : value) write(item);
      }
    }
  }

  Bytes bytes_;
};

/// Thrown when stored bytes lack a member that is asked for.
struct MissingMember : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Reads back what ByteWriter wrote. Throws std::length_error if the bytes do not fit what is asked for.
class ByteReader {
 public:
  explicit ByteReader(std::span<const std::byte> bytes) : rest_(bytes) {}

  template <typename... T>
  void operator()(T&... values) {
    (read(values), ...);
  }

  /// Reads a value that takes up all the remaining bytes.
  template <typename T>
  void read_all(T& value) {
    read(value);
    if (!rest_.empty()) throw std::length_error("a message is longer than its contents");
  }

  /// Named members, in any order, which are not decoded yet.
  struct Members {
    [[nodiscard]] bool contains(std::string_view name) const;
    /// Throws MissingMember.
    [[nodiscard]] ByteReader operator[](std::string_view name) const;

    std::vector<std::pair<std::string_view, std::span<const std::byte>>> found;
  };
  Members members();

  /// What has not been read yet.
  [[nodiscard]] std::span<const std::byte> rest() const { return rest_; }

 private:
  std::span<const std::byte> extract(Index size);
  void extract(void* data, Index size);
  Index extract_count();

  template <typename... T>
  void read_fields(const std::tuple<T&...>& members) {
    std::apply(*this, members);
  }

  template <typename... T>
  void read_fields(Named<T...> named) {
    const Members stored = members();
    std::apply([&](T&... value) { (stored[take_name(named.names)].read_all(value), ...); }, named.members);
  }

  template <typename T>
  void read(T& value) {
    if constexpr (Plain<T>) {
      extract(&value, sizeof value);
    } else if constexpr (requires { fields_of(value); }) {
      read_fields(fields_of(value));
    } else if constexpr (requires { value.has_value(); }) {
      bool present = false;
      read(present);
      value.reset();
      if (present) read(value.emplace());
    } else {
      if constexpr (requires { value.resize(0); }) value.resize(extract_count());
      if constexpr (Plain<typename T::value_type>) {
        extract(value.data(), value.size() * sizeof(typename T::value_type));
      } else {
        for (auto& item : value) read(item);
      }
    }
  }

  std::span<const std::byte> rest_;
};

template <typename... T>
Bytes to_bytes(const T&... values) {
  ByteWriter writer;
  writer(values...);
  return writer.take();
}

template <typename T>
T from_bytes(std::span<const std::byte> bytes) {
  T value{};
  ByteReader(bytes).read_all(value);
  return value;
}

/// The 64-bit XXH3 hash, which detects damage and change but not forgery.
std::uint64_t checksum(std::span<const std::byte> bytes, std::uint64_t seed = 0);
/// The checksum of piece(0), ..., piece(count - 1) end to end, which are never in memory together.
std::uint64_t checksum_of_pieces(Index count, const std::function<Bytes(Index)>& piece,
                                 std::uint64_t seed = 0);

}  // namespace mmdkit
