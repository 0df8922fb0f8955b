#pragma once

#include <string>

#include "analyses/twosample/bins/bins.hpp"
#include "analyses/twosample/sums/label_block.hpp"
#include "inference/contrast.hpp"

namespace mmdkit::twosample {

/// One kernel's contrast under labelings of bins, in O(bins^2) for each.
///
/// After U-centring, each row of the table sums to 0 over each stratum. The contrast c'Uc is then the plain
/// form s'Us of the 0/1 labels s. With subjects it is studentised: divided by the root of the sum of c_a^2
/// c_b^2 U_ab^2, since a mean over fewer replicates is noisier.
class BinTable {
 public:
  /// `sums` has the kernel summed over the ordered pairs of distinct units of each two bins. `selves` is
  /// empty for the unbiased contrast, and otherwise has each bin's sum over its units with themselves. The
  /// draws are shifted and scaled so that the observed labeling has the `statistic`.
  BinTable(const Design& design, const Bins& bins, Matrix sums, std::span<const double> selves,
           double statistic);

  /// Collective. The contrast under a batch of labelings of the bins, of which the first must start at number
  /// 0.
  NullDraws score(const Context& context, const LabelBlock& labels, const std::string& key);

  /// Each bin's sum with the other units of its stratum.
  [[nodiscard]] const std::vector<double>& in_stratum() const { return in_stratum_; }

  /// The grid for which the labelings must be drawn.
  static Grid grid_of(const Bins& bins) { return {bins.count(), 1}; }

 private:
  void centre(const Bins& bins, std::span<const double> selves);
  void studentise(const Bins& bins);

  /// The fraction of the marked group in each bin's stratum.
  std::vector<double> fractions_;
  std::vector<double> in_stratum_;
  /// U over its largest entry, and what that is worth in the contrast.
  Matrix centred_;
  double factor_ = 0.0;
  double statistic_;
  double tolerance_ = 0.0;
  /// With subjects, the sum of squares is the form of `squares_` plus a constant. Partners are left out of
  /// it, and `of_partners_` takes them out of the numerator.
  Matrix squares_;
  double constant_ = 0.0;
  double of_partners_ = 0.0;
  double observed_form_ = 0.0;
  double observed_squares_ = 0.0;
};

}  // namespace mmdkit::twosample
