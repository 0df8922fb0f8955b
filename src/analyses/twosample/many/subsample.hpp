#pragma once

#include <array>
#include <optional>
#include <vector>

#include "analyses/twosample/many/driver.hpp"

namespace mmdkit::twosample {

struct Subsample : Subset {
  /// The seed of its labelings, so that no two subsamples share them.
  std::uint64_t seed = 0;
};

/// Draws two disjoint samples of `size` units, without replacement. A subject that is drawn into one sample
/// is drawn into the other as well where it can be, so a paired design stays paired.
class Subsampler {
 public:
  /// Throws a usage error if the groups are too small for the size.
  Subsampler(const TwoSamples& samples, const Design& design, std::optional<Index> size, std::uint64_t seed);

  [[nodiscard]] Index size() const { return size_; }
  /// The groups that are large enough to give both samples. If there is none, the two together give them.
  [[nodiscard]] const std::vector<Index>& same_sources() const { return same_sources_; }
  /// No subsample has more.
  [[nodiscard]] Index most_rows() const;

  /// Both samples from one source, or one from each group. Safe on any thread.
  [[nodiscard]] Subsample draw(Index repetition, bool same) const;

 private:
  /// A subject, or else a row.
  struct Individual {
    /// Its units in X and in Y, or -1.
    std::array<Index, 2> units{-1, -1};
  };
  using Units = std::array<std::vector<Index>, 2>;

  [[nodiscard]] Units draw_units(Index repetition, bool same) const;

  std::vector<Individual> individuals_;
  std::vector<std::vector<Index>> rows_of_unit_;
  Index size_ = 0;
  std::vector<Index> same_sources_;
  std::uint64_t seed_;
};

}  // namespace mmdkit::twosample
