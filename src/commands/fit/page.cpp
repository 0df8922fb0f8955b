#include "commands/fit/output.hpp"

namespace mmdkit::html {
namespace {

std::string model_phrase(const FitOptions& options) {
  constexpr Names<ModelKind, 5> titles{{"normal", "Laplace", "exponential", "Poisson", ""}};
  return options.model == ModelKind::mixture
             ? "mixture of " + count_of(options.components, "normal distribution")
             : fmt::format("{} distribution", titles[options.model]);
}

std::string feature_label(const Cohort& cohort) {
  return cohort.features.empty() ? "the values" : short_name(cohort.feature_name(0));
}

std::string finding(const Cohort& cohort, const FitOptions& options, const FitResult& result) {
  const std::string model = model_phrase(options);
  if (!result.reject)
    return fmt::format("The {} was fitted to {}, and the fit was not tested.", model, feature_label(cohort));
  return *result.reject ? fmt::format("The {} does not fit {} (p = {}).", model, feature_label(cohort),
                                      number_text(result.p_value))
                        : fmt::format("No misfit of the {} to {} was detected (p = {}).", model,
                                      feature_label(cohort), number_text(result.p_value));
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

Listing parameters_listing(const FitResult& result) {
  Listing listing{"The estimates", "parameters.tsv", 0, 1, {"Parameter", "Estimate", "Standard error"}};
  for (const FittedParameter& parameter : result.parameters) {
    for (std::size_t k = 0; k < parameter.values.size(); ++k, ++listing.total_rows) {
      if (listing.full()) continue;
      const double error = parameter.standard_errors.empty() ? not_a_number : parameter.standard_errors[k];
      listing.rows.push_back(
          {parameter.values.size() > 1 ? fmt::format("{} {}", parameter.name, k + 1) : parameter.name,
           estimate_text(parameter.values[k], error), number_text(error)});
    }
  }
  return listing;
}

}  // namespace

Page fit_page(const Cohort& cohort, const FitOptions& options, const FitResult& result) {
  Page page{fmt::format("the {} for {}", model_phrase(options), feature_label(cohort)),
            finding(cohort, options, result)};
  if (!result.converged)
    page.remarks.emplace_back(
        "The search stopped short of its tolerance, so these estimates may not be the best.");
  if (!result.reject.value_or(true))
    page.remarks.emplace_back(
        "That does not show that the model is true: a small misfit needs many values to be seen.");
  page.numbers = {{"MMD² from the model", number_text(result.mmd2_biased), "biased estimate, as minimised"},
                  p_value_number(result, "bootstrap draw"),
                  {"Values", with_commas(result.rows)}};
  page.figures = {model_figure(cohort, options, result.picture)};
  page.listings = {parameters_listing(result)};
  page.methods = {fmt::format("We fitted the {} to {} by minimising the squared maximum mean discrepancy "
                              "(MMD²; Gretton et al., 2012) between the data and the model.",
                              model_phrase(options),
                              count_of(result.rows, "value") +
                                  (cohort.features.empty() ? "" : " of " + feature_label(cohort))),
                  kernel_sentence(result.kernel, !options.kernel.bandwidth, result.rows)};
  page.references = {mmd_reference};
  if (result.null_statistics.empty()) return page;
  page.figures.push_back({"null",
                          "The misfit against chance",
                          {null_chart(result.null_statistics, "bootstrap draws", "MMD² from the model",
                                      result.mmd2_biased, result.threshold)},
                          "The misfit of samples that were drawn from the fitted model and then fitted "
                          "themselves. An observed value above the threshold rejects the model."});
  page.methods.push_back(
      fmt::format("Standard errors, and a test of the fit at the {} level, came from a parametric bootstrap "
                  "of {}, each of which was fitted anew.",
                  percent_text(result.alpha), count_of(result.permutations, "draw")));
  return page;
}

}  // namespace mmdkit::html
