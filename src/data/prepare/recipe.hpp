#pragma once

#include <functional>
#include <string>
#include <vector>

#include "data/sources/row_source.hpp"

namespace mmdkit {

/// Wraps a source in one that changes its values, or keeps some of its columns, on reading.
using SourceMap = std::function<SourcePointer(const SourcePointer&)>;

/// How a cohort's rows were prepared, so that further rows can be prepared alike without changing the fit.
struct Recipe {
  /// The features that the first step takes. The names are empty if they have none, or if no further rows are
  /// to come.
  Index columns = 0;
  std::vector<std::string> features;
  std::vector<SourceMap> steps;
};

}  // namespace mmdkit
