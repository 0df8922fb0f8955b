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
  bool operator==(const LabelBits&) const = default;

 private:
  std::vector<std::uint64_t> words_;
};

/// The draws that a Monte Carlo test may take. Number 0 stands for the data as they were observed.
struct DrawPlan {
  /// With the observed one; 0 if no test was asked for.
  Index count = 0;
  /// They are all the outcomes that there are, once each.
  bool exact = false;
  /// Two of them give the observed statistic by symmetry.
  bool is_mirrored = false;
  /// If not 0, random draws stop once so many have reached the observed statistic.
  Index enough_reached = 0;
  /// So many further draws follow number 0. They calibrate a statistic, and count towards no p-value.
  Index pilot = 0;

  /// So many random draws beside the observed one.
  static DrawPlan random(Index draws, Index enough_reached = 0) {
    return {.count = draws > 0 ? draws + 1 : 0, .enough_reached = enough_reached};
  }
  [[nodiscard]] double smallest_p_value() const {
    return (is_mirrored ? 2.0 : 1.0) / static_cast<double>(count);
  }
};

/// The labelings of a permutation test. Number 0 is the observed one. The others depend only on the seed,
/// their number and the design, which must outlive this object.
class Labelings : public DrawPlan {
 public:
  /// If the design allows no more than 1 + permutations labelings, these are all of them. They then come in
  /// no random order, and so never stop early. The statistic is taken not to change when X and Y trade
  /// places.
  Labelings(const Design& design, Index permutations, std::uint64_t seed, Index stop_after = 0,
            Index in_pilot = 0);

  /// A bit for each unit, set for X. Safe on any thread.
  [[nodiscard]] LabelBits draw(Index number) const;
  /// A bit for each row, set for the design's marked group.
  [[nodiscard]] LabelBits marked_rows(Index number) const;
  /// Draws the first labelings ahead, for many tests that meet them: as many as fit into `bytes`, and can be
  /// drawn in a moment.
  void keep_first(Index bytes);

 private:
  const Design& design_;
  std::uint64_t seed_;
  /// The words of the labelings that are kept, one after the other.
  std::vector<std::uint64_t> kept_;
};

}  // namespace mmdkit
