#pragma once

#include "analyses/twosample/sample_map.hpp"
#include "commands/common/phrases.hpp"
#include "render/chart/plot.hpp"

/// The figures that several commands share.
namespace mmdkit::html {

/// A way to colour the samples.
struct Colouring {
  std::vector<std::string> names;
  /// Gives a row of the cohort its position in `names`.
  std::function<Index(Index)> of_row;
};

/// Colours each quarter of the values, and names it by the `text_of` the position of its largest one.
Colouring quarters_of(const std::string& name, const std::vector<double>& values,
                      const std::function<std::string(Index)>& text_of);

/// An empty series of dots for each name. Those past `most_inks` are all grey, and a further series stands
/// for them in the legend.
std::vector<Series> series_of(std::span<const std::string> names);

/// The map of the samples, with one chart for each colouring. `limit` tells which are shown if not all are.
Figure map_figure(const Cohort& cohort, const twosample::SampleMap& map,
                  std::span<const Colouring> colourings, const std::string& limit);

/// A histogram of a statistic's null distribution, with the observed value and the threshold.
Chart null_chart(std::span<const double> draws, const std::string& draws_name, const std::string& statistic,
                 double observed, std::optional<double> threshold);

/// A histogram of p-values, with the level at which it lies if nothing differs. `counted` names the tests.
Chart p_value_chart(std::span<const double> p_values, const std::string& counted);

}  // namespace mmdkit::html
