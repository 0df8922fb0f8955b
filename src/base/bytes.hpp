#pragma once

#include <cstddef>
#include <cstring>
#include <functional>
#include <span>
#include <string>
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

/// Writes numbers, strings, vectors, arrays, optionals, and any struct that lists its members:
///
///     auto fields() { return std::tie(name, values); }
///
/// The list of a struct that reaches the journal is part of the checkpoint format: see io/checkpoint.hpp.
class ByteWriter {
 public:
  template <typename... T>
  void operator()(const T&... values) {
    (write(values), ...);
  }

  Bytes take() { return std::move(bytes_); }

 private:
  void append(const void* data, Index size);

  template <typename T>
  void write(const T& value) {
    if constexpr (Plain<T>) {
      append(&value, sizeof value);
    } else if constexpr (requires(T writable) { writable.fields(); }) {
      std::apply(
          *this,
          const_cast<T&>(value).fields());  // One list serves both directions; writing changes nothing.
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

/// Reads back what ByteWriter wrote, in the same order. Throws if the bytes run out.
class ByteReader {
 public:
  explicit ByteReader(std::span<const std::byte> bytes) : rest_(bytes) {}

  template <typename... T>
  void operator()(T&... values) {
    (read(values), ...);
  }

  /// What has not been read yet.
  [[nodiscard]] std::span<const std::byte> rest() const { return rest_; }

 private:
  void extract(void* data, Index size);
  Index extract_count();

  template <typename T>
  void read(T& value) {
    if constexpr (Plain<T>) {
      extract(&value, sizeof value);
    } else if constexpr (requires { value.fields(); }) {
      std::apply(*this, value.fields());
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
  ByteReader reader(bytes);
  reader(value);
  return value;
}

/// The 64-bit XXH3 hash, which detects damage and change but not forgery.
std::uint64_t checksum(std::span<const std::byte> bytes, std::uint64_t seed = 0);
/// The same of piece(0), ..., piece(count - 1) end to end, which are never in memory together.
std::uint64_t checksum_of_pieces(Index count, const std::function<Bytes(Index)>& piece,
                                 std::uint64_t seed = 0);

}  // namespace mmdkit
