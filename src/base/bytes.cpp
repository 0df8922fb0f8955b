#include "base/bytes.hpp"

#include <xxhash.h>

#include <memory>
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
