#pragma once

#include <optional>
#include <string>
#include <vector>

#include "data/cohort/roles/choices.hpp"
#include "data/sources/read_options.hpp"
#include "mmdkit/kernel.hpp"

namespace mmdkit {

enum class Missing { error, drop_features, drop_samples, mean, zero };
inline constexpr Names<Missing, 5> missing_names{{"error", "drop-features", "drop-samples", "mean", "zero"}};

enum class Transform {
  log2,
  log1p,
  cpm,
  cp10k,
  rank,
  quantile,
  zscore,
  proportions,
  clr,
  thin,
  hellinger,
  zscore_numbers
};
inline constexpr Names<Transform, 12> transform_names{{"log2", "log1p", "cpm", "cp10k", "rank", "quantile",
                                                       "zscore", "proportions", "clr", "thin", "hellinger",
                                                       "zscore-numbers"}};

inline bool is_logarithm(Transform step) { return step == Transform::log2 || step == Transform::log1p; }

/// What is done to the pooled values, in this order and blind to the groups.
struct Preparation {
  Missing missing = Missing::error;
  /// Smaller values are raised to this.
  std::optional<double> floor;
  std::vector<Transform> transforms;
  /// The transforms are the caller's, even if there are none, so that none is chosen.
  bool is_named = false;
  /// Keeps this many features, those of the largest variance.
  std::optional<Index> top_variance;
  /// Replaces the features by this many principal components.
  std::optional<Index> pca;
  /// Each feature whose missing cells are filled with its mean gets a second one, which marks those cells.
  bool marks_gaps = false;
};

/// Which rows and features to take from which files, and how to prepare them.
struct CohortRequest {
  /// How the rows must fall into groups: by input, by the column `by`, or by `split`.
  enum class Grouping {
    one,      ///< All rows form one sample.
    two,      ///< X and Y.
    several,  ///< Two or more.
  };

  /// Each input is FILE or FILE:/path/to/dataset.
  std::vector<std::string> inputs;
  Grouping grouping = Grouping::two;
  std::uint64_t seed = 0;
  /// Takes version 1 of the values' checksum, by which a run that was stored with it knows its inputs.
  bool hashes_zeros = false;

  std::string by;
  std::vector<std::string> groups;
  /// The fraction of one input's rows that is drawn into the first of two groups.
  std::optional<double> split;
  /// A column or, with `crosses_strata`, several between commas.
  std::string strata;
  bool crosses_strata = false;
  std::string subject;
  /// Keeps this many rows of each subject in each group, drawn by the seed.
  std::optional<Index> replicates;
  /// The groups will be tested, at this level, so that subjects and batches matter.
  bool is_for_test = false;
  double alpha = 0.05;
  std::string label;
  std::string outcome;
  /// The column of sampling weights. A row whose weight is 0 is left out.
  std::string weights;
  /// The first of two groups is weighted to resemble the second, so their names must settle their order.
  bool weights_first_group = false;
  /// These groups become one, which is the last.
  std::vector<std::string> controls;
  /// The columns of a cohort's `parts` and `decoys`.
  std::string each;
  std::string decoys;
  /// The columns of a cohort's `terms`, in this order.
  std::vector<std::string> with;
  std::vector<std::string> covariates;
  /// The columns of a cohort's `shown`.
  std::vector<std::string> shown;

  ReadOptions read;
  /// Files of metadata.
  std::vector<std::string> sheets;
  /// Each condition is COL=VALUE. A row must meet one condition on every column named.
  std::vector<std::string> where;
  std::vector<std::string> ignore;
  /// Text columns to use as features, or "all".
  std::vector<std::string> categorical;
  /// Each setting is COL=TYPE.
  std::vector<std::string> types;
  /// A file that lists the features to keep.
  std::string features_file;
  /// The one feature to keep, in place of a list.
  std::string column;
  Preparation preparation;
  /// A file that lists the features to keep after the transforms.
  std::string subset_file;
  /// Further rows, which are prepared as the cohort's are, but have no say in that.
  std::string points_file;
  /// The one input has a column for each of its rows, and the cohort keeps those of the rows in use.
  bool is_gram = false;
  /// Rows for which the distance is not defined are refused. If it is precomputed, the Gram matrix holds
  /// distances.
  Distance distance = Distance::euclidean;

  /// Receives what is chosen unasked. Without it nothing is.
  Choices* choices = nullptr;

  [[nodiscard]] bool chooses() const { return choices != nullptr && !read.as_is; }

  /// Sets `distance` and `is_gram`.
  void compare_by(const KernelOptions& kernel) {
    distance = kernel.distance;
    is_gram = kernel.kind == KernelKind::precomputed || distance == Distance::precomputed;
  }

  /// Whether the features or their values may come out other than they are stored.
  [[nodiscard]] bool changes_values() const {
    return !categorical.empty() || (!types.empty() && with.empty()) || !features_file.empty() ||
           !subset_file.empty() || preparation.missing != Missing::error || preparation.floor ||
           !preparation.transforms.empty() || preparation.top_variance || preparation.pca;
  }
};

}  // namespace mmdkit
