#include "data/columns/name_set.hpp"

#include <bit>

#include "base/bytes.hpp"

namespace mmdkit {
namespace {

std::uint64_t text_hash(std::string_view text) { return checksum(std::as_bytes(std::span(text))); }

}  // namespace

NameSet::NameSet(std::span<const std::string> names) {
  make_room(std::ssize(names));
  for (const std::string& name : names) add(name);
}

std::size_t NameSet::slot_of(std::string_view name, std::uint64_t hash) const {
  for (std::size_t slot = hash & mask();; slot = (slot + 1) & mask()) {
    const std::uint32_t held = slots_[slot];
    if (held == 0 || ((held ^ hash >> 32) <= mask() && names_[(held & mask()) - 1] == name)) return slot;
  }
}

void NameSet::fill(std::size_t slot, std::uint64_t hash, Index number) {
  slots_[slot] = (hash >> 32 & ~mask()) | (number + 1);
}

void NameSet::make_room(Index count) {
  if (2 * count <= std::ssize(slots_)) return;
  slots_.assign(std::bit_ceil<std::size_t>(2 * count), 0);
  for (Index number = 0; number < size(); ++number) {
    const std::uint64_t hash = text_hash(names_[number]);
    fill(slot_of(names_[number], hash), hash, number);
  }
}

Index NameSet::add(std::string_view name) {
  make_room(size() + 1);
  const std::uint64_t hash = text_hash(name);
  const std::size_t slot = slot_of(name, hash);
  if (slots_[slot] == 0) {
    names_.push_back(name);
    fill(slot, hash, size() - 1);
  }
  return Index{slots_[slot] & mask()} - 1;
}

Index NameSet::find(std::string_view name) const {
  return Index{slots_[slot_of(name, text_hash(name))] & mask()} - 1;
}

bool has_repeats(const CellColumn& column) {
  NameSet seen;
  for (Index row = 0; row < column.size(); ++row) {
    if (!seen.insert(column.spelling(row))) return true;
  }
  return false;
}

}  // namespace mmdkit
