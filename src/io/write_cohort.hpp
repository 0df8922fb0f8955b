#pragma once

#include <string>
#include <vector>

#include "data/cohort/cohort_request.hpp"
#include "data/sources/synthetic.hpp"
#include "mmdkit/value.hpp"
#include "parallel/context.hpp"

/// Whole files in mmdkit's own layout, written a few megabytes at a time. The root does the work. A failure
/// leaves no file, and an existing one is replaced only if `replace`.
namespace mmdkit {

struct OutputFile {
  std::string path;
  bool replace = false;
};

/// What was written. Only the root's is filled in.
struct WrittenCohort {
  Index samples = 0;
  Index features = 0;
  std::vector<std::string> metadata;
  Index missing_cells = 0;
  /// The input's format and orientation.
  std::string format;
  bool samples_in_columns = false;
  /// The value of the result's key `inputs`.
  Value inputs;
};

/// Copies the request's one input, joined with its sheets. If the request selects or prepares anything, what
/// is written is what an analysis would see; otherwise missing cells are kept.
WrittenCohort convert_input(const Context& context, const CohortRequest& request, const OutputFile& output);

/// Writes synthetic data, and also shows the two groups as /x and /y, and under the names of their classes.
WrittenCohort write_synthetic(const Context& context, const Synthetic& data, const OutputFile& output);

}  // namespace mmdkit
