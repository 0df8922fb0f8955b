#pragma once

#include <vector>

#include "kernel/labelled_sums.hpp"

namespace mmdkit {

/// For each labeling s of a batch, as a 0/1 vector over the pooled rows with kernel matrix K.
struct LabelingForms {
  explicit LabelingForms(Index labelings) : own(labelings), with_all(labelings) {}

  std::vector<double> own;       ///< s'Ks
  std::vector<double> with_all;  ///< s'K1
};

/// For a kernel with k(x, x) = 1 and a batch whose first labeling picks all rows. The others pick m of them.
inline double unbiased_mmd2(const LabelingForms& forms, Index labeling, double m, double n) {
  const double within_picked = forms.own[labeling];
  const double across = forms.with_all[labeling] - within_picked;
  const double within_rest = forms.own[0] - within_picked - 2.0 * across;
  return (within_picked - m) / (m * (m - 1.0)) + (within_rest - n) / (n * (n - 1.0)) - 2.0 * across / (m * n);
}

}  // namespace mmdkit
