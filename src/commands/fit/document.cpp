#include "commands/fit/document.hpp"

#include <cmath>

#include "commands/common/figures.hpp"

namespace mmdkit::fit {
namespace {

using namespace html;

std::string model_phrase(const FitOptions& options) {
  constexpr Names<ModelKind, 5> titles{{"normal", "Laplace", "exponential", "Poisson", ""}};
  return options.model == ModelKind::mixture
             ? "mixture of " + count_of(options.components, "normal distribution")
             : fmt::format("{} distribution", titles[options.model]);
}

/// One parameter of one component.
struct ParameterRow {
  std::string name;
  Index component = 1;
  double estimate = 0.0;
  double error = not_a_number;

  /// The estimate, with enough digits to show a mean that is far larger than its error.
  [[nodiscard]] std::string text() const {
    const double digits = error > 0.0 ? std::log10(std::abs(estimate) / error) + 2.5 : 6.0;
    return fmt::format("{:.{}g}", estimate, static_cast<int>(std::clamp(digits, 3.0, 15.0)));
  }
};

void add_parameters(Document& document, const FitResult& result, bool is_mixture) {
  std::vector<ParameterRow> rows;
  Record estimates;
  Record errors;
  for (const auto& parameter : result.parameters) {
    for (Index k = 0; k < std::ssize(parameter.values); ++k) {
      rows.push_back({parameter.name, k + 1, parameter.values[k],
                      parameter.standard_errors.empty() ? not_a_number : parameter.standard_errors[k]});
    }
    estimates.set(parameter.name, is_mixture ? Value(parameter.values) : Value(rows.back().estimate));
    errors.set(parameter.name, is_mixture ? Value(parameter.standard_errors) : Value(rows.back().error));
  }
  document.fields.set_all(
      {{"parameters", estimates}, {"standard_errors", result.permutations > 1 ? Value(errors) : Value()}});
  TableOf<ParameterRow> table("parameters", std::move(rows));
  table.add("parameter", "parameter", Kind::name, &ParameterRow::name);
  table.add("component", "component", is_mixture ? Kind::count : Kind::hidden, &ParameterRow::component);
  table.add("estimate", &ParameterRow::estimate);
  table.add("", "estimate", Kind::number, &ParameterRow::text);
  table.add("standard_error", "standard error", Kind::number, &ParameterRow::error);
  document.write(table);
  document.listings.push_back({"The estimates", table, table.rows()});
}

Figure model_figure(const Cohort& cohort, const FitOptions& options, const FitPicture& picture) {
  const bool counts = options.model == ModelKind::poisson;
  Series data{"data", Shape::histogram, Ink::grey};
  for (std::size_t i = 0; i < picture.edges.size(); ++i)
    data.points.push_back({picture.edges[i], i < picture.heights.size() ? picture.heights[i] : 0.0});
  Series model{"fitted model", counts && picture.positions.size() <= 40 ? Shape::joined_dots : Shape::line};
  for (std::size_t i = 0; i < picture.positions.size(); ++i)
    model.points.push_back({picture.positions[i], picture.densities[i]});
  const Plot plot{.x = {cohort.features.empty() ? "Value" : cohort.feature_name(0),
                        counts ? AxisKind::counts : AxisKind::linear},
                  .y = {counts ? "Probability" : "Density", AxisKind::linear, {0.0}},
                  .series = {data, model}};
  std::string caption = "The fit follows the bulk of the data, and far outliers hardly move it.";
  if (picture.rows_outside > 0)
    caption += fmt::format(" Too far out to be drawn: {}.", count_of(picture.rows_outside, "value"));
  return {"model", "The data against the model", {draw(plot)}, caption};
}

Figure misfit_figure(const FitResult& result) {
  return {"null",
          "The misfit against chance",
          {null_chart(result.null_statistics, "bootstrap draws", "MMD² from the model", result.mmd2_biased,
                      result.threshold)},
          "The misfit of samples that were drawn from the fitted model and then fitted themselves. An "
          "observed value above the threshold rejects the model."};
}

}  // namespace

Document fit_document(const Cohort& cohort, const FitOptions& options, const FitResult& result) {
  const std::string model = model_phrase(options);
  const std::string feature = cohort.features.empty() ? "the values" : short_name(cohort.feature_name(0));
  const std::string p_value = number_text(result.p_value);
  Document document;
  document.subject = fmt::format("The {} model for \"{}\" ({})", model_names[options.model],
                                 cohort.feature_name(0), count_of(result.rows, "row"));
  if (!result.reject) {
    document.finding.add("The {} was fitted to {}, and the fit was not tested.", model, feature);
  } else if (*result.reject) {
    document.finding.add("The {} does not fit {} (p = {}).", model, feature, p_value);
  } else {
    document.finding.add("No misfit of the {} to {} was detected (p = {}).", model, feature, p_value);
    document.notes = {
        "That does not show that the model is true: a small misfit needs many values to be seen."};
  }
  if (!result.converged)
    document.notes.add("The search stopped short of its tolerance, so these estimates may not be the best.");
  document.numbers = {{"MMD² from the model", number_text(result.mmd2),
                       fmt::format("unbiased; the biased estimate, which was minimised, is {}",
                                   number_text(result.mmd2_biased))}};
  document.methods.add("We fitted the {} to {}{} by minimising {} between the data and the model.", model,
                       count_of(result.rows, "value"), cohort.features.empty() ? "" : " of " + feature,
                       mmd_phrase);
  document.fields = {
      {"model", model_names[options.model]}, {"feature", cohort.feature_name(0)}, {"m", result.rows}};
  add_kernel(document, result.kernel, options.kernel, result.rows);
  add_parameters(document, result, options.model == ModelKind::mixture);
  document.fields.set_all({{"mmd2", result.mmd2},
                           {"mmd2_biased", result.mmd2_biased},
                           {"statistic", result.mmd2_biased},
                           {"converged", result.converged},
                           {"threshold", result.threshold}});
  add_p_value(document, result, "bootstrap draw");
  if (result.p_value) {
    document.arrays.push_back({"null", {std::ssize(result.null_statistics)}, result.null_statistics});
    document.methods.add(
        "Standard errors, and a test of the fit at the {} level, came from a parametric "
        "bootstrap of {}, each of which was fitted anew.",
        percent_text(result.alpha), count_of(result.permutations, "draw"));
  }
  document.references = {mmd_reference};
  document.draw_figures = [&] {
    std::vector figures{model_figure(cohort, options, result.picture)};
    if (!result.null_statistics.empty()) figures.push_back(misfit_figure(result));
    return figures;
  };
  return document;
}

}  // namespace mmdkit::fit
