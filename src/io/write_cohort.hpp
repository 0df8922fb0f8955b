#pragma once

#include <string>
#include <vector>

#include "data/synthetic.hpp"
#include "io/reader.hpp"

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
  /// Of the input.
  std::string format;
  bool samples_in_columns = false;
  Index missing_cells = 0;
};

/// Copies any input, missing cells included.
WrittenCohort convert_input(const Context& context, const std::string& input, const ReadOptions& options,
                            const OutputFile& output);

/// Also shows the two groups as /x and /y, and under the names of their classes.
WrittenCohort write_synthetic(const Context& context, const Synthetic& data, const OutputFile& output);

}  // namespace mmdkit
