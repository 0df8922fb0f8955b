#include "base/bytes.hpp"

#include <xxhash.h>

#include <algorithm>
#include <memory>
#include <utility>

namespace mmdkit {
namespace {

/// The lengths of a member's name and value take one byte each. For a value, this one says that the true
/// length follows, as an Index.
constexpr std::uint8_t long_size = 255;

}  // namespace

std::string_view take_name(std::string_view& names) {
  const std::string_view name = names.substr(0, names.find(','));
  names.remove_prefix(std::min(names.find_first_not_of(", ", name.size()), names.size()));
  return name;
}

void ByteWriter::append(const void* data, Index size) {
  const auto* first = static_cast<const std::byte*>(data);
  bytes_.insert(bytes_.end(), first, first + size);
}

Index ByteWriter::begin_member(std::string_view name) {
  write(static_cast<std::uint8_t>(name.size()));
  append(name.data(), std::ssize(name));
  write(std::uint8_t{0});
  return std::ssize(bytes_);
}

void ByteWriter::end_member(Index start) {
  const Index size = std::ssize(bytes_) - start;
  bytes_[start - 1] = static_cast<std::byte>(std::min<Index>(size, long_size));
  const auto whole = std::as_bytes(std::span(&size, 1));
  if (size >= long_size) bytes_.insert(bytes_.begin() + start, whole.begin(), whole.end());
}

bool ByteReader::Members::contains(std::string_view name) const {
  return std::ranges::any_of(found, [&](const auto& member) { return member.first == name; });
}

ByteReader ByteReader::Members::operator[](std::string_view name) const {
  for (const auto& [stored_name, value] : found) {
    if (stored_name == name) return ByteReader(value);
  }
  throw MissingMember(std::string(name));
}

ByteReader::Members ByteReader::members() {
  Members members;
  members.found.resize(extract_count());
  for (auto& [name, value] : members.found) {
    std::uint8_t size = 0;
    read(size);
    const std::span<const std::byte> letters = extract(size);
    name = {reinterpret_cast<const char*>(letters.data()), letters.size()};
    read(size);
    value = extract(size < long_size ? size : extract_count());
  }
  return members;
}

std::span<const std::byte> ByteReader::extract(Index size) {
  if (size > std::ssize(rest_)) throw std::length_error("a message is shorter than its contents");
  return std::exchange(rest_, rest_.subspan(size)).first(size);
}

void ByteReader::extract(void* data, Index size) {
  std::ranges::copy(extract(size), static_cast<std::byte*>(data));
}

Index ByteReader::extract_count() {
  Index count = 0;
  extract(&count, sizeof count);
  if (count < 0 || count > std::ssize(rest_)) throw std::length_error("a message holds an impossible count");
  return count;
}

std::uint64_t checksum(std::span<const std::byte> bytes, std::uint64_t seed) {
  return XXH3_64bits_withSeed(bytes.data(), bytes.size(), seed);
}

std::uint64_t checksum_of_pieces(Index count, const std::function<Bytes(Index)>& piece, std::uint64_t seed) {
  const std::unique_ptr<XXH3_state_t, decltype(&XXH3_freeState)> state(XXH3_createState(), XXH3_freeState);
  if (!state) throw std::bad_alloc();
  XXH3_64bits_reset_withSeed(state.get(), seed);
  for (Index i = 0; i < count; ++i) {
    const Bytes bytes = piece(i);
    if (!bytes.empty()) XXH3_64bits_update(state.get(), bytes.data(), bytes.size());
  }
  return XXH3_64bits_digest(state.get());
}

}  // namespace mmdkit
