#include <fmt/core.h>

#include <cmath>

#include "base/text.hpp"
#include "commands/kmm/output.hpp"

namespace mmdkit {
namespace {

constexpr Index features_shown = 5;

std::string effect_lines(const KmmOptions& options, const KmmResult& result) {
  return fmt::format(
      "Weighting takes MMD^2 from {} to {}, and leaves an effective sample size of {} ({}).\n"
      "The largest weight is {}; {} of the weights are 0, and {} are at the cap of {:g}.\n"
      "{} after {}: the objective, {}, is within {} of its minimum.\n",
      number_text(result.mmd2_before), number_text(result.mmd2), number_text(result.effective_sample_size),
      percent_text(result.effective_sample_size / static_cast<double>(result.m)),
      number_text(std::ranges::max(result.weights)), percent_text(result.share_at_zero),
      percent_text(result.share_at_max), options.max_weight, result.converged ? "Converged" : "NOT CONVERGED",
      count_of(result.iterations, "iteration"), number_text(result.objective),
      number_text(result.duality_gap));
}

/// The features, from the one that differed most before the weighting.
std::vector<Index> by_imbalance(const KmmResult& result) {
  std::vector<Index> order = indices({0, result.d});
  std::ranges::stable_sort(order, std::greater(),
                           [&](Index k) { return std::abs(result.balance[k].before.value_or(0.0)); });
  return order;
}

std::string balance_lines(const Cohort& cohort, const KmmResult& result) {
  std::vector<Index> order = by_imbalance(result);
  order.resize(std::min(result.d, features_shown));
  const auto cell = [](std::optional<double> value) { return value ? fmt::format("{:.3f}", *value) : "-"; };
  std::vector<std::vector<std::string>> rows{{"feature", "before", "after"}};
  for (const Index k : order)
    rows.push_back({cohort.feature_name(k), cell(result.balance[k].before), cell(result.balance[k].after)});
  return fmt::format("Standardised mean differences{}:\n",
                     result.d > features_shown ? ", for the features that differed most" : "") +
         aligned_text(rows);
}

/// Rows that were dropped, or are not for training, keep their place so that the weights line up with the
/// file.
std::vector<double> weights_by_input_row(const Cohort& cohort, const KmmResult& result) {
  std::vector<double> weights(cohort.input_sizes.front(), not_a_number);
  for (Index row = 0; row < result.m; ++row) weights[cohort.input_rows[row]] = result.weights[row];
  return weights;
}

Table weight_table(const Cohort& cohort, std::span<const double> weights) {
  const std::vector<std::string>& ids = cohort.first_input_samples;
  Table table{"weights", {"sample", "weight"}};
  for (std::size_t row = 0; row < weights.size(); ++row)
    table.add_row({ids.empty() ? std::to_string(row) : ids[row], weights[row]});
  return table;
}

Table balance_table(const Cohort& cohort, const KmmResult& result, const std::vector<Index>& order) {
  Table table{"balance", {"feature", "before", "after"}};
  for (const Index k : order)
    table.add_row({cohort.feature_name(k), result.balance[k].before, result.balance[k].after});
  return table;
}

Table prediction_table(const Cohort& cohort, const Targets& targets, const LearnerComparison& comparison) {
  const auto shown = [&](double value) {
    return targets.classes.empty() || std::isnan(value) ? Value(value)
                                                        : Value(targets.classes[static_cast<Index>(value)]);
  };
  const Range rows = cohort.group_rows(1);
  Table table{"predictions", {"sample", "label", "unweighted", "weighted"}};
  for (Index i = 0; i < rows.size(); ++i) {
    table.add_row({cohort.sample_name(rows.begin + i), shown(targets.values[rows.begin + i]),
                   shown(comparison.unweighted.predictions[i]), shown(comparison.weighted.predictions[i])});
  }
  return table;
}

std::string learner_line(const Cohort& cohort, const Targets& targets, const LearnerComparison& comparison) {
  const std::string approximate =
      comparison.landmarks > 0
          ? fmt::format(" (approximate, on {})", count_of(comparison.landmarks, "landmark"))
          : "";
  const std::string start = fmt::format("\nPredicting \"{}\" by {}{}: ", cohort.labels.column,
                                        learner_names[targets.learner], approximate);
  if (comparison.scored_rows == 0)
    return start + "no test row has a label to score; --out writes predictions.tsv.\n";
  return start + fmt::format("the {} on {} is {} without the weights, and {} with them.\n",
                             targets.classes.empty() ? "mean squared error" : "error rate",
                             count_of(comparison.scored_rows, "test row"),
                             number_text(comparison.unweighted.error),
                             number_text(comparison.weighted.error));
}

}  // namespace

Report kmm_report(const Cohort& cohort, const KmmOptions& options, const KmmResult& result,
                  bool wants_tables) {
  const SampleSizes sizes{result.m, result.n, result.d, result.m, result.n};
  Report report{.status = result.converged ? Status::finished : Status::not_converged};
  report.summary = samples_line(cohort, sizes) + '\n' + effect_lines(options, result) + '\n' +
                   balance_lines(cohort, result) + '\n' +
                   kernel_line(result.kernel, !options.kernel.bandwidth) + ids_line(cohort) +
                   landmarks_line(options.landmarks);
  if (!wants_tables) report.summary += "Add --out DIR to write the weights to DIR/weights.tsv.\n";

  const std::vector<double> weights = weights_by_input_row(cohort, result);

  report.fields = sample_fields(cohort, sizes);
  report.fields.set_all({{"kernel", kernel_record(result.kernel)},
                         {"approximate", options.landmarks > 0},
                         {"objective", result.objective},
                         {"objective_before", result.objective_before},
                         {"mmd2", result.mmd2},
                         {"mmd2_before", result.mmd2_before},
                         {"effective_sample_size", result.effective_sample_size},
                         {"share_at_zero", result.share_at_zero},
                         {"share_at_max", result.share_at_max},
                         {"duality_gap", result.duality_gap},
                         {"tolerance", result.tolerance},
                         {"iterations", result.iterations},
                         {"converged", result.converged},
                         {"balance", balance_table(cohort, result, indices({0, result.d})).records()}});
  report.fields.set("weights", weights);
  if (wants_tables) {
    report.tables.push_back(weight_table(cohort, weights));
    report.tables.push_back(balance_table(cohort, result, by_imbalance(result)));
    report.arrays = {{"weights", {std::ssize(weights)}, weights},
                     {"duality_gaps", {result.iterations + 1}, result.gap_history}};
  }
  return report;
}

void add_learner(Report& report, const Cohort& cohort, const Targets& targets,
                 const LearnerComparison& comparison) {
  report.summary += learner_line(cohort, targets, comparison);
  report.fields.set("learner",
                    Record{{"name", learner_names[targets.learner]},
                           {"label", cohort.labels.column},
                           {"approximate", comparison.landmarks > 0},
                           {"measure", targets.classes.empty() ? "mean_squared_error" : "error_rate"},
                           {"scored_rows", comparison.scored_rows},
                           {"label_variance", comparison.label_variance},
                           {"unweighted", comparison.unweighted.error},
                           {"weighted", comparison.weighted.error}});
  report.tables.push_back(prediction_table(cohort, targets, comparison));
}

}  // namespace mmdkit
