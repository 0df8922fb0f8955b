#pragma once

#include <optional>
#include <string>
#include <vector>

#include "data/cohort.hpp"
#include "parallel/context.hpp"

namespace mmdkit {

/// Which rows and features to take from which files, and how to prepare them.
struct CohortRequest {
  /// How the rows must fall into groups: by input, by the column `by`, or by `split`.
  enum class Grouping {
    one,      ///< All rows form one sample.
    two,      ///< X and Y.
    several,  ///< Two or more.
  };

  /// Each is FILE or FILE:/path/to/dataset.
  std::vector<std::string> inputs;
  Grouping grouping = Grouping::two;
  std::uint64_t seed = 0;

  std::string by;
  std::vector<std::string> groups;
  /// The share of one input's rows that is drawn into the first of two groups.
  std::optional<double> split;
  std::string strata;
  std::string subject;
  std::string label;
};

/// Reads, joins, selects, aligns and prepares the inputs.
Cohort load_cohort(const Context& context, const CohortRequest& request);

}  // namespace mmdkit
