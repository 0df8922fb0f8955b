#include "commands/common/figures.hpp"

namespace mmdkit::html {

Colouring quarters_of(const std::string& name, const std::vector<double>& values,
                      const std::function<std::string(Index)>& text_of) {
  std::vector<double> ends;
  for (const double fraction : {0.25, 0.5, 0.75, 1.0}) ends.push_back(order_statistic(values, fraction));
  ends.erase(std::unique(ends.begin(), ends.end()), ends.end());
  Colouring colours{.of_row = [values, ends](Index position) {
    return std::lower_bound(ends.begin(), ends.end() - 1, values[position]) - ends.begin();
  }};
  for (const double end : ends)
    colours.names.push_back(fmt::format("{} up to {}", short_name(name),
                                        text_of(std::ranges::find(values, end) - values.begin())));
  return colours;
}

std::vector<Series> series_of(std::span<const std::string> names) {
  std::vector<Series> all;
  for (const std::string& name : names) {
    const Index position = std::ssize(all);
    all.push_back(
        {name, Shape::dots, position < most_inks ? nth_ink(position) : Ink::grey, {}, position < most_inks});
  }
  if (std::ssize(names) > most_inks)
    all.push_back({count_of(std::ssize(names) - most_inks, "other level"), Shape::dots, Ink::grey});
  return all;
}

Figure map_figure(const Cohort& cohort, const twosample::SampleMap& map,
                  std::span<const Colouring> colourings, const std::string& limit) {
  const bool plain = map.kernel.kind == KernelKind::linear;
  const char* title = plain ? "The samples" : "The samples as the kernel sees them";
  if (map.rows.empty())
    return {"samples",
            title,
            {},
            fmt::format("This picture needs more memory than the run had; raise {} to get it.",
                        option_text("memory"))};
  const auto axis = [&](Index i) {
    return Axis{fmt::format("{} component {} ({:.0f}%)", plain ? "Principal" : "Kernel", i + 1,
                            100.0 * map.components[i].fraction)};
  };
  std::vector<Chart> charts;
  for (const Colouring& colouring : colourings) {
    Plot plot{axis(0), axis(1)};
    plot.series = series_of(colouring.names);
    for (Index i = 0; i < std::ssize(map.components[0].scores); ++i) {
      plot.series[colouring.of_row(map.rows[i])].points.push_back(
          {.x = map.components[0].scores[i],
           .y = map.components[1].scores[i],
           .tooltip = cohort.sample_name(map.rows[i])});
    }
    std::erase_if(plot.series,
                  [](const Series& series) { return !series.is_in_legend && series.points.empty(); });
    charts.push_back(draw(plot));
  }
  std::string caption = fmt::format(
      "The two leading {}principal components, with their fractions of the variance. The test uses all "
      "components, so groups that overlap here can still differ.",
      plain ? "" : "kernel ");
  if (!cohort.strata.empty())
    caption += fmt::format(" Each {} is centred by itself.", short_name(cohort.strata.column));
  if (std::ssize(map.rows) < cohort.rows()) caption += fmt::format(" At most {} are shown.", limit);
  return {"samples", title, charts, caption, colourings.size() > 1};
}

Chart null_chart(std::span<const double> draws, const std::string& draws_name, const std::string& statistic,
                 double observed, std::optional<double> threshold) {
  // An observed value further out than this would squeeze the histogram into a line.
  constexpr double reach = 6.0;
  const Extent range = extent_of(draws);
  const bool near =
      range.is_point() ||
      Extent{range.low - reach * range.width(), range.high + reach * range.width()}.contains(observed);
  Plot plot{.x = {statistic}, .y = {"Count", AxisKind::counts, {0.0}}};
  plot.series.push_back(
      {draws_name, Shape::histogram, Ink::grey, histogram(draws, range, bins_for(std::ssize(draws)))});
  if (threshold) plot.x_rules.push_back({"threshold", *threshold, Ink::red});
  plot.x_rules.push_back(
      {near ? "observed" : "observed: " + number_text(observed), observed, Ink::black, near});
  return draw(plot);
}

Chart p_value_chart(std::span<const double> p_values, const std::string& counted) {
  constexpr Index bins = 20;
  return draw({.x = {"p-value", AxisKind::linear, {0.0, 1.0}},
               .y = {counted, AxisKind::counts, {0.0}},
               .series = {{"", Shape::histogram, Ink::blue, histogram(p_values, {0.0, 1.0}, bins)}},
               .y_rules = {{"if nothing differs", static_cast<double>(p_values.size()) / bins}}});
}

}  // namespace mmdkit::html
