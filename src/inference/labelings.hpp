#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "inference/design.hpp"

namespace mmdkit {

/// One bit for each unit, set for those labelled X.
class LabelBits {
 public:
  explicit LabelBits(Index units) : words_(divide_up(units, 64)) {}

  [[nodiscard]] bool operator[](Index unit) const { return (words_[unit / 64] >> (unit % 64) & 1) != 0; }
  void flip(Index unit) { words_[unit / 64] ^= std::uint64_t{1} << (unit % 64); }
  std::span<std::uint64_t> words() { return words_; }

 private:
  std::vector<std::uint64_t> words_;
};

/// The labelings of a permutation test. Number 0 is the observed one. The others depend only on the seed,
/// their number and the design, which must outlive this object.
class Labelings {
 public:
  /// If the design allows no more than 1 + permutations labelings, these are all of them, once each.
  /// `symmetric` says that the statistic does not change when X and Y trade places.
  Labelings(const Design& design, Index permutations, std::uint64_t seed, bool symmetric = true);

  /// With the observed one; 0 if no permutations were asked for.
  [[nodiscard]] Index count() const { return count_; }
  [[nodiscard]] bool exact() const { return exact_; }
  [[nodiscard]] double smallest_p_value() const;
  /// Safe on any thread.
  [[nodiscard]] LabelBits draw(Index number) const;

 private:
  const Design& design_;
  std::uint64_t seed_;
  bool symmetric_;
  Index count_ = 0;
  bool exact_ = false;
};

}  // namespace mmdkit
