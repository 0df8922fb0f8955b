#pragma once

#include <compare>
#include <initializer_list>
#include <iterator>
#include <memory>
#include <vector>

#include "base/index.hpp"

namespace mmdkit {

/// A list of positions or codes, one for each of very many rows, that can only be read and appended to.
///
/// A long list keeps each block of 256 items as a straight line and the items' distances from it, in as few
/// bits as those need. A run or a count then takes under one bit an item, a few categories two to four, and
/// the rows of one category about seven. A short list is a plain vector. Copies share their memory.
class PackedIndices {
 public:
  class Iterator;
  using value_type = Index;

  PackedIndices() = default;
  PackedIndices(const std::vector<Index>& items) {
    for (const Index item : items) push_back(item);
  }
  PackedIndices(std::initializer_list<Index> items) : PackedIndices(std::vector(items)) {}

  /// The list item(0), ..., item(count - 1). `item` is called in that order.
  template <typename Item>
  static PackedIndices of(Index count, Item item) {
    PackedIndices list;
    for (Index i = 0; i < count; ++i) list.push_back(item(i));
    return list;
  }
  static PackedIndices counting(Index count) {
    return of(count, [](Index i) { return i; });
  }
  /// The list of change(item) for each item, in order.
  template <typename Change>
  [[nodiscard]] PackedIndices mapped(Change change) const {
    return of(static_cast<Index>(size()), [&](Index i) { return change((*this)[i]); });
  }

  [[nodiscard]] std::size_t size() const { return store_ ? store_->packed + store_->tail.size() : 0; }
  [[nodiscard]] bool empty() const { return !store_; }
  [[nodiscard]] Index operator[](Index i) const {
    return i >= store_->packed ? store_->tail[i - store_->packed] : store_->unpack(i);
  }
  [[nodiscard]] Index back() const { return (*this)[static_cast<Index>(size()) - 1]; }
  [[nodiscard]] Iterator begin() const;
  [[nodiscard]] Iterator end() const;
  [[nodiscard]] std::vector<Index> unpacked() const;
  [[nodiscard]] Index held_bytes() const;

  void push_back(Index item) {
    if (store_.use_count() != 1) take_own_copy();
    store_->tail.push_back(item);
    if (std::ssize(store_->tail) == (store_->packed == 0 ? longest_plain : block_items)) store_->pack_tail();
  }

 private:
  static constexpr Index block_items = 256;
  static constexpr Index longest_plain = 256 * block_items;

  /// Item k is base + floor(k * rise / 256) + the k-th number of `width` bits from `first_word` on.
  struct Block {
    Index base = 0;
    Index rise = 0;
    std::uint64_t first_word : 56;
    std::uint64_t width : 8;
  };

  struct Store {
    [[nodiscard]] Index unpack(Index i) const;
    void pack_tail();

    Index packed = 0;
    std::vector<Block> blocks;
    /// The packed bits, with two spare words at the end, so that any number can be read from a pair of words.
    std::vector<std::uint64_t> words;
    std::vector<Index> tail;
  };

  void take_own_copy();

  std::shared_ptr<Store> store_;
};

class PackedIndices::Iterator {
 public:
  using iterator_category = std::random_access_iterator_tag;
  using value_type = Index;
  using difference_type = Index;
  using reference = Index;
  using pointer = void;

  Iterator() = default;
  Iterator(const PackedIndices* list, Index at) : list_(list), at_(at) {}

  Index operator*() const { return (*list_)[at_]; }
  Index operator[](Index step) const { return (*list_)[at_ + step]; }
  Iterator& operator+=(Index step) { return *this = *this + step; }
  Iterator& operator-=(Index step) { return *this += -step; }
  Iterator& operator++() { return *this += 1; }
  Iterator& operator--() { return *this -= 1; }
  Iterator operator++(int) { return ++*this - 1; }
  Iterator operator--(int) { return --*this + 1; }
  Iterator operator+(Index step) const { return {list_, at_ + step}; }
  Iterator operator-(Index step) const { return {list_, at_ - step}; }
  friend Iterator operator+(Index step, const Iterator& from) { return from + step; }
  Index operator-(const Iterator& other) const { return at_ - other.at_; }
  bool operator==(const Iterator& other) const { return at_ == other.at_; }
  std::strong_ordering operator<=>(const Iterator& other) const { return at_ <=> other.at_; }

 private:
  const PackedIndices* list_ = nullptr;
  Index at_ = 0;
};

inline PackedIndices::Iterator PackedIndices::begin() const { return {this, 0}; }
inline PackedIndices::Iterator PackedIndices::end() const { return {this, static_cast<Index>(size())}; }

}  // namespace mmdkit
