#pragma once

#include <string>
#include <tuple>
#include <vector>

#include "base/index.hpp"

namespace mmdkit {

/// A named set of a cohort's features, such as a pathway.
struct FeatureSet {
  std::string name;
  /// How many distinct members it lists, and how many of those were found.
  Index members = 0;
  Index found = 0;
  /// The features are in ascending order. Several may stand for one member, as probes do for a gene.
  std::vector<Index> features;

  auto fields() { return std::tie(name, members, found, features); }
};

}  // namespace mmdkit
