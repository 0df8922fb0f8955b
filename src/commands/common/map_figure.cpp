#include "commands/common/map_figure.hpp"

#include "commands/common/page_parts.hpp"

namespace mmdkit::html {

Figure map_figure(const Cohort& cohort, const SampleMap& map, std::span<const Colouring> colourings,
                  const std::string& limit) {
  const bool plain = map.kernel.kind == KernelKind::linear;
  const char* title = plain ? "The samples" : "The samples as the kernel sees them";
  if (map.rows.empty())
    return {
        "samples", title, {}, "This picture needs more memory than the run had; raise --memory to get it."};
  const auto axis = [&](Index i) {
    return Axis{fmt::format("{} component {} ({:.0f}%)", plain ? "Principal" : "Kernel", i + 1,
                            100.0 * map.components[i].share)};
  };
  std::vector<Chart> charts;
  for (const Colouring& colouring : colourings) {
    Plot plot{axis(0), axis(1)};
    for (const std::string& name : colouring.names)
      plot.series.push_back({name, Shape::dots, nth_ink(std::ssize(plot.series))});
    for (Index i = 0; i < std::ssize(map.components[0].scores); ++i) {
      plot.series[colouring.of_row(map.rows[i])].points.push_back(
          {.x = map.components[0].scores[i],
           .y = map.components[1].scores[i],
           .tooltip = cohort.sample_name(map.rows[i])});
    }
    charts.push_back(draw(plot));
  }
  std::string caption = fmt::format(
      "The two leading {}principal components, with their shares of the variance. The test uses all "
      "components, so groups that overlap here can still differ.",
      plain ? "" : "kernel ");
  if (!cohort.strata.empty())
    caption += fmt::format(" Each {} is centred by itself.", short_name(cohort.strata.column));
  if (std::ssize(map.rows) < cohort.rows()) caption += fmt::format(" At most {} are shown.", limit);
  return {"samples", title, charts, caption, colourings.size() > 1};
}

}  // namespace mmdkit::html
