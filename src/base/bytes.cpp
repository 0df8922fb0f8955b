#include "base/bytes.hpp"

#include <xxhash.h>

#include <stdexcept>

namespace mmdkit {

void ByteWriter::append(const void* data, Index size) {
  const auto* first = static_cast<const std::byte*>(data);
  bytes_.insert(bytes_.end(), first, first + size);
}

void ByteReader::extract(void* data, Index size) {
  if (size > std::ssize(rest_)) throw std::length_error("a message is shorter than its contents");
  std::copy_n(rest_.data(), size, static_cast<std::byte*>(data));
  rest_ = rest_.subspan(size);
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

}  // namespace mmdkit
