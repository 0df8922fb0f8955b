#pragma once

#include <vector>

#include "kernel/sums/labelled_sums.hpp"

namespace mmdkit {

/// Two sums for each labeling s of a batch, which is a 0/1 vector over the pooled rows with kernel matrix K.
struct LabelingForms {
  explicit LabelingForms(Index labelings) : own(labelings), with_all(labelings) {}

  std::vector<double> own;       ///< s'Ks
  std::vector<double> with_all;  ///< s'K1
};

}  // namespace mmdkit
