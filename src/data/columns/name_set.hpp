#pragma once

#include "data/columns/cell_column.hpp"

namespace mmdkit {

/// Distinct texts, numbered in the order in which they came. All look-ups among many names go through it,
/// since it takes only some 12 to 20 bytes for each beyond its length.
class NameSet {
 public:
  static constexpr Index absent = -1;

  explicit NameSet(std::span<const std::string> names = {});

  /// The name's number, which is the former size() if it is new.
  Index add(std::string_view name);
  /// Adds a name, and returns whether it is new.
  bool insert(std::string_view name) {
    const Index next = size();
    return add(name) == next;
  }

  /// The name's number, or `absent`.
  [[nodiscard]] Index find(std::string_view name) const;
  [[nodiscard]] bool contains(std::string_view name) const { return find(name) != absent; }
  [[nodiscard]] Index size() const { return names_.size(); }
  std::string_view operator[](Index number) const { return names_[number]; }

 private:
  /// The slot that holds the name, or else the empty one where it belongs.
  [[nodiscard]] std::size_t slot_of(std::string_view name, std::uint64_t hash) const;
  [[nodiscard]] std::uint32_t mask() const { return slots_.size() - 1; }
  void fill(std::size_t slot, std::uint64_t hash, Index number);
  void make_room(Index count);

  CellColumn names_;
  /// A table with linear probing, whose size is a power of two. An empty slot is 0. Under the mask any other
  /// has a name's number plus 1, and above it some bits of the name's hash, which spare most comparisons.
  std::vector<std::uint32_t> slots_ = std::vector<std::uint32_t>(8);
};

/// Whether two rows of a column are spelt alike.
bool has_repeats(const CellColumn& column);

}  // namespace mmdkit
