#pragma once

#include <cstdint>
#include <vector>

#include "analyses/twosample/bins/bins.hpp"
#include "base/buffer.hpp"
#include "inference/p_value.hpp"
#include "kernel/sums/labelled_sums.hpp"
#include "parallel/context.hpp"

namespace mmdkit::twosample {

/// The bits of all units under a batch of labelings.
class PickedUnits {
 public:
  PickedUnits(int threads, const Labelings& labelings, Index units, Range numbers);

  [[nodiscard]] PickedRows view() const {
    return {words_.data(), std::ssize(words_) / count_, count_, count_};
  }

 private:
  Index count_;
  std::vector<std::uint32_t> words_;
};

/// The statistic max_j |sum_i c_i u_ij|, where u is a table with each column standardised within strata and c
/// are the centred labels. Each column's sum has the variance 1 over the labelings.
///
/// The table is rounded to 32-bit integers, blind to the labels, so the sums are exact. The ranks divide the
/// columns, and take as many at a time as their memory allows.
class LargestContrast {
 public:
  /// The table has the rows of the design. A unit counts as the mean of its rows, and with `bins` a bin as
  /// the sum of its units. `keeps` asks to keep the integers for further batches, if they fit.
  LargestContrast(const Design& design, SourcePointer table, const Bins* bins, bool keeps);

  /// Collective.
  NullDraws score(const Context& context, PickedRows picked);

  /// The column with the largest observed sum, and that sum, which is positive if X is larger.
  struct Leader {
    Index column = 0;
    Index sum = 0;

    void take(const Leader& other);
    auto fields() { return std::tie(column, sum); }
  };
  /// It is known once a batch is scored.
  [[nodiscard]] const Leader& leader() const { return leader_; }

  /// The least memory that a batch takes on a rank, with its PickedUnits.
  static Index least_bytes(Index threads, Index units, Index labelings);

 private:
  /// A block that holds both groups. The others add nothing to a contrast.
  struct MixedBlock {
    std::vector<Index> units;
    Index in_x = 0;
  };

  void read(const Context& context, Range columns, MutableMatrixView sums) const;
  /// Turns up to 16 columns into integers.
  Leader standardise(MutableMatrixView sums, std::span<std::int32_t> out) const;
  void score_own(const Context& context, PickedRows picked, std::vector<std::int32_t>& largest);

  const Design& of_rows_;
  /// The design whose units trade labels.
  const Design& design_;
  std::vector<MixedBlock> mixed_;
  SourcePointer table_;
  const Bins* bins_;
  bool keeps_;
  Buffer<std::int32_t> kept_;
  Leader leader_;
};

}  // namespace mmdkit::twosample
