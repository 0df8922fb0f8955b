#pragma once

#include <array>
#include <mutex>
#include <vector>

#include "inference/labelings.hpp"
#include "kernel/sums/labelled_sums.hpp"
#include "parallel/rounds.hpp"

namespace mmdkit::matching {

/// Labelings of two plain samples, as PickedRows. The first column picks all rows.
class LabelBatch {
 public:
  /// Draws the labelings of `numbers`, unless it holds them already. The samples' rows may be mixed, so
  /// `observed` stands for number 0. Every call on one batch must have labelings of the same seed and count.
  PickedRows fill(const Design& design, const Labelings& labelings, Range numbers, LabelBits observed,
                  LocalWork& work);

 private:
  std::array<Index, 4> held_{};
  std::vector<std::uint32_t> words_;
};

/// Batches that one test leaves to the next of the analysis, on any thread. Tests of equally many rows meet
/// the same labelings, and drawing those costs more than using them.
class SpareBatches {
 public:
  LabelBatch take();
  void leave(LabelBatch batch);

 private:
  std::mutex lock_;
  std::vector<LabelBatch> batches_;
};

}  // namespace mmdkit::matching
