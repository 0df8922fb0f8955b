#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/matrix.hpp"
#include "base/names.hpp"

namespace mmdkit {

/// Each kind has an effect e. An effect of 0 always gives two samples of one distribution.
enum class SyntheticKind {
  cohort,      ///< Log expression values from several sites; in Y a tenth of the genes move by e SD.
  mean_shift,  ///< Standard normal, against the same with its mean at the distance e.
  variance,    ///< Standard normal, against a standard deviation of 1 + e.
  laplace,     ///< Standard normal, against a fraction e of Laplace rows of the same mean and variance.
  blobs,       ///< A 3 x 3 grid of round blobs, against blobs with an eigenvalue ratio of 1 + e.
  regression,  ///< Covariate shift: N(e/2, (0.3 + e/5)^2) against N(0, 0.3^2), target x^3 - x + noise.
};
inline constexpr Names<SyntheticKind, 6> synthetic_kind_names{
    {"cohort", "mean-shift", "variance", "laplace", "blobs", "regression"}};

struct SyntheticOptions {
  SyntheticKind kind = SyntheticKind::cohort;
  std::uint64_t seed = 0;
  Index samples = 250;
  /// The size of Y, where it differs from that of X.
  std::optional<Index> samples_y;
  /// The default depends on the kind.
  std::optional<Index> features;
  double effect = 1.0;

  /// The remaining options apply to the kind `cohort` alone.
  Index sites = 3;
  /// The spread of a gene's shifts between sites, in standard deviations of that gene.
  double site_effect = 0.5;
  /// The number of close samples from each subject.
  Index replicates = 1;
};

struct SyntheticColumn {
  std::string name;
  std::function<std::string(Index)> value;
};

/// X's rows, then Y's. A row depends on the options and its position alone, and is drawn when it is asked
/// for.
struct Synthetic {
  Index x_rows = 0;
  Index y_rows = 0;
  Index features = 0;
  /// Any thread may draw a row.
  std::function<void(Index, std::span<double>)> draw_row;
  /// The functions for names are empty where the kind has none.
  std::function<std::string(Index)> sample_name;
  std::function<std::string(Index)> feature_name;
  /// The first is `class`, which tells X from Y.
  std::vector<SyntheticColumn> metadata;
};

/// Throws a usage error for options that make no sense.
Synthetic synthesize(const SyntheticOptions& options);

}  // namespace mmdkit
