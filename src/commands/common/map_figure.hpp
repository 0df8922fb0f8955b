#pragma once

#include "analyses/twosample/sample_map.hpp"
#include "data/cohort/cohort.hpp"
#include "render/html/page.hpp"

namespace mmdkit::html {

/// A way to colour the samples.
struct Colouring {
  std::vector<std::string> names;
  /// A position in `names` for a row of the cohort.
  std::function<Index(Index)> of_row;
};

/// One chart for each colouring. `limit` tells which samples are shown if not all are.
Figure map_figure(const Cohort& cohort, const SampleMap& map, std::span<const Colouring> colourings,
                  const std::string& limit);

}  // namespace mmdkit::html
