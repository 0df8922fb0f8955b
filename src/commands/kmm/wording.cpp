#include <fmt/core.h>

#include <cmath>

#include "analyses/kmm/balance.hpp"
#include "base/text.hpp"
#include "commands/kmm/output.hpp"

namespace mmdkit {
namespace {

constexpr Index features_shown = 5;

/// Like number_text, but without an exponent for sums of money and the like.
std::string amount_text(double amount) {
  const bool is_large = std::abs(amount) >= 999.5 && std::abs(amount) < 1e12;
  if (!is_large) return number_text(if_finite(amount));
  return (amount < 0.0 ? "-" : "") + with_commas(std::llround(std::abs(amount)));
}

std::string solution_lines(const KmmOptions& options, const KmmResult& result) {
  const std::string raised = result.ridge > options.ridge ? fmt::format("--min-ess raised the ridge to {}.\n",
                                                                        number_text(result.ridge))
                                                          : "";
  return raised + fmt::format(
                      "Weighting takes MMD^2 from {} to {}.\n"
                      "The largest weight is {}; {} of the weights are 0, and {} are at the cap of {:g}.\n"
                      "{} after {}: the objective, {}, is within {} of its minimum.\n",
                      number_text(result.mmd2_before), number_text(result.mmd2),
                      number_text(std::ranges::max(result.weights)), percent_text(result.share_at_zero),
                      percent_text(result.share_at_max), options.max_weight,
                      result.converged ? "Converged" : "NOT CONVERGED",
                      count_of(result.iterations, "iteration"), number_text(result.objective),
                      number_text(result.duality_gap));
}

/// The features, from the one whose mean differed most before the weighting, or after it.
std::vector<Index> by_imbalance(const KmmResult& result, std::optional<double> FeatureBalance::*when) {
  std::vector<Index> order = indices({0, result.d});
  std::ranges::stable_sort(order, std::greater(),
                           [&](Index k) { return std::abs((result.balance[k].*when).value_or(0.0)); });
  return order;
}

std::string balance_lines(const Cohort& cohort, const KmmResult& result) {
  std::vector<Index> order = by_imbalance(result, &FeatureBalance::after);
  order.resize(std::min(result.d, features_shown));
  const Index in_distribution = WorstBalance(result).in_distribution;
  if (std::ranges::count(order, in_distribution) == 0) order.push_back(in_distribution);
  const auto cell = [](std::optional<double> value) { return value ? fmt::format("{:.3f}", *value) : "-"; };
  std::vector<std::vector<std::string>> rows{
      {"feature", "mean difference", "after", "variance ratio", "after", "KS distance", "after"}};
  for (const Index k : order) {
    const FeatureBalance& feature = result.balance[k];
    rows.push_back({cohort.feature_name(k), cell(feature.before), cell(feature.after),
                    cell(feature.variance_ratio_before), cell(feature.variance_ratio_after),
                    cell(feature.ks_before), cell(feature.ks_after)});
  }
  return fmt::format("Balance before and after weighting{}; means are in standard deviations:\n",
                     result.d > std::ssize(order) ? ", for the features that stay furthest apart" : "") +
         aligned_text(rows);
}

Value worst_record(const Cohort& cohort, const KmmResult& result) {
  const std::optional<Index> worst = WorstBalance(result).in_mean;
  if (!worst) return {};
  const FeatureBalance& feature = result.balance[*worst];
  return Record{
      {"feature", cohort.feature_name(*worst)}, {"before", feature.before}, {"after", feature.after}};
}

Record effect_record(const Cohort& cohort, const OutcomeEffect& effect) {
  return {{"outcome", cohort.outcomes.column},
          {"unweighted", if_finite(effect.unweighted_difference())},
          {"weighted", if_finite(effect.weighted_difference())},
          {"standard_error", if_finite(effect.standard_error())},
          {"test_mean", if_finite(effect.test.mean())},
          {"weighted_training_mean", if_finite(effect.weighted.mean())}};
}

void add_further_weights(Draft& report, const Cohort& points, const std::vector<double>& weights,
                         bool wants_tables) {
  report.summary +=
      fmt::format("The {} of --at get a mean weight of {}, and at most {}.\n", count_of(points.rows(), "row"),
                  number_text(total(weights) / static_cast<double>(points.rows())),
                  number_text(std::ranges::max(weights)));
  report.set_list("weights_at", {std::ssize(weights), [&weights](Index row) { return Value(weights[row]); }});
  if (!wants_tables) return;
  const auto row = [&](Index i) -> Value::List { return {points.sample_name(i), weights[i]}; };
  report.long_tables.push_back({"weights_at", {"sample", "weight"}, points.rows(), row});
  report.arrays.push_back({"weights_at", {points.rows()}, weights});
}

/// Rows that were dropped, or are not for training, keep their place so that the weights line up with the
/// file.
std::vector<double> weights_by_input_row(const Cohort& cohort, const KmmResult& result) {
  std::vector<double> weights(cohort.input_sizes.front(), not_a_number);
  for (Index row = 0; row < result.m; ++row) weights[cohort.input_rows[row]] = result.weights[row];
  return weights;
}

LongTable weight_table(const Cohort& cohort, const std::shared_ptr<const std::vector<double>>& weights) {
  const auto row = [&ids = cohort.first_input_samples, weights](Index i) -> Value::List {
    return {ids.empty() ? std::to_string(i) : ids[i], (*weights)[i]};
  };
  return {"weights", {"sample", "weight"}, std::ssize(*weights), row};
}

LongTable balance_table(const Cohort& cohort, const KmmResult& result, const std::vector<Index>& order) {
  const auto row = [&cohort, &result, order](Index i) -> Value::List {
    const FeatureBalance& feature = result.balance[order[i]];
    return {cohort.feature_name(order[i]), feature.before,    feature.after,   feature.variance_ratio_before,
            feature.variance_ratio_after,  feature.ks_before, feature.ks_after};
  };
  return {"balance",
          {"feature", "before", "after", "variance_ratio_before", "variance_ratio_after", "ks_before",
           "ks_after"},
          result.d,
          row};
}

LongTable prediction_table(const Cohort& cohort, const Targets& targets,
                           const LearnerComparison& comparison) {
  const auto shown = [&targets](double value) {
    return targets.classes.empty() || std::isnan(value) ? Value(value)
                                                        : Value(targets.classes[static_cast<Index>(value)]);
  };
  const Range rows = cohort.group_rows(1);
  const auto row = [&, shown, rows](Index i) -> Value::List {
    return {cohort.sample_name(rows.begin + i), shown(targets.values[rows.begin + i]),
            shown(comparison.unweighted.predictions[i]), shown(comparison.weighted.predictions[i])};
  };
  return {"predictions", {"sample", "label", "unweighted", "weighted"}, rows.size(), row};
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

std::string change_line(const LearnerComparison& comparison) {
  if (!comparison.difference || !comparison.standard_error) return "";
  const double change = *comparison.difference;
  const std::string_view direction = change < 0.0 ? "Weighting helps" : "Weighting hurts";
  return fmt::format(
      "{}: the change is {}, with a standard error of {} over the test rows.\n",
      std::abs(change) > 2.0 * *comparison.standard_error ? direction : "No clear gain or loss",
      number_text(change), number_text(comparison.standard_error));
}

std::string penalty_line(const LearnerOptions& options, const LearnerComparison& comparison) {
  if (!comparison.weighted.penalty) return "";
  if (options.penalty)
    return fmt::format("Both fits have the penalty {:g}, which may favour either; --penalty cv tunes each.\n",
                       *options.penalty);
  return fmt::format("Cross-validation chose the penalty {} without the weights, and {} with them.\n",
                     number_text(comparison.unweighted.penalty), number_text(comparison.weighted.penalty));
}

}  // namespace

std::string balance_sentence(const Cohort& cohort, const KmmResult& result) {
  const WorstBalance worst(result);
  std::string text;
  if (worst.in_mean) {
    const FeatureBalance& feature = result.balance[*worst.in_mean];
    const double after = std::abs(feature.after.value_or(0.0));
    text = fmt::format(
        "After weighting, the worst imbalance in a mean is {:.{}f} standard deviations, in \"{}\" ({:.2f} "
        "before)",
        after, after < 0.01 ? 3 : 2, cohort.feature_name(*worst.in_mean),
        std::abs(feature.before.value_or(0.0)));
    if (worst.unbalanced > 1)
      text += fmt::format("; {} of {} features are beyond {}", with_commas(worst.unbalanced),
                          with_commas(result.d), good_balance);
    text += ". ";
  }
  if (worst.distribution_differs && !worst.mean_differs) {
    text += fmt::format("The distribution of \"{}\" still differs (KS distance {:.2f}). ",
                        cohort.feature_name(worst.in_distribution),
                        result.balance[worst.in_distribution].ks_after);
  }
  return text + fmt::format("The effective sample size is {} of {} ({}).",
                            amount_text(result.effective_sample_size), count_of(result.m, "training row"),
                            share_text(result.effective_sample_size / static_cast<double>(result.m)));
}

std::string effect_sentence(const Cohort& cohort, const OutcomeEffect& effect) {
  return fmt::format(
      "With {0} weighted to resemble {1}, the mean of \"{2}\" in {1} less that in {0} is {3} (standard error "
      "{4}); "
      "unweighted it is {5}.",
      html::group_label(cohort, 0), html::group_label(cohort, 1), cohort.outcomes.column,
      amount_text(effect.weighted_difference()), amount_text(effect.standard_error()),
      amount_text(effect.unweighted_difference()));
}

Draft kmm_report(const Cohort& cohort, const KmmOptions& options, const KmmResult& result,
                 const std::optional<OutcomeEffect>& effect, bool wants_tables) {
  const SampleSizes sizes{result.m, result.n, result.d, result.m, result.n};
  Draft report(Report{.status = result.converged ? Status::finished : Status::not_converged});
  report.summary = samples_line(cohort, sizes) + '\n' + balance_sentence(cohort, result) + '\n' +
                   (effect ? effect_sentence(cohort, *effect) + '\n' : "") + '\n' +
                   balance_lines(cohort, result) + '\n' + solution_lines(options, result) +
                   kernel_line(result.kernel, !options.kernel.bandwidth) + ids_line(cohort) +
                   landmarks_line(options.landmarks);
  if (!wants_tables) report.summary += "Add --out DIR to write the weights to DIR/weights.tsv.\n";

  const auto weights = std::make_shared<const std::vector<double>>(weights_by_input_row(cohort, result));

  report.fields = sample_fields(cohort, sizes);
  report.fields.set_all({{"kernel", kernel_record(result.kernel)},
                         {"approximate", options.landmarks > 0},
                         {"worst_imbalance", worst_record(cohort, result)},
                         {"ridge", result.ridge},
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
                         {"converged", result.converged}});
  report.set_list("balance", balance_table(cohort, result, indices({0, result.d})).records());
  if (effect) report.fields.set("effect", effect_record(cohort, *effect));
  report.set_list("weights", {std::ssize(*weights), [weights](Index row) { return Value((*weights)[row]); }});
  if (wants_tables) {
    report.long_tables.push_back(weight_table(cohort, weights));
    report.long_tables.push_back(
        balance_table(cohort, result, by_imbalance(result, &FeatureBalance::before)));
    report.arrays = {{"weights", {std::ssize(*weights)}, *weights},
                     {"duality_gaps", {result.iterations + 1}, result.gap_history}};
  }
  if (cohort.points) add_further_weights(report, *cohort.points, result.weights_at, wants_tables);
  return report;
}

void add_learner(Draft& report, const Cohort& cohort, const Targets& targets, const LearnerOptions& options,
                 const LearnerComparison& comparison) {
  report.summary +=
      learner_line(cohort, targets, comparison) + change_line(comparison) + penalty_line(options, comparison);
  Value::List classes;
  for (std::size_t k = 0; k < comparison.class_rows.size(); ++k)
    classes.emplace_back(Record{{"name", targets.classes[k]}, {"training_rows", comparison.class_rows[k]}});
  report.fields.set("learner",
                    Record{{"name", learner_names[targets.learner]},
                           {"label", cohort.labels.column},
                           {"approximate", comparison.landmarks > 0},
                           {"measure", targets.classes.empty() ? "mean_squared_error" : "error_rate"},
                           {"scored_rows", comparison.scored_rows},
                           {"label_variance", comparison.label_variance},
                           {"unweighted", comparison.unweighted.error},
                           {"weighted", comparison.weighted.error},
                           {"difference", comparison.difference},
                           {"standard_error", comparison.standard_error},
                           {"penalty_unweighted", comparison.unweighted.penalty},
                           {"penalty_weighted", comparison.weighted.penalty},
                           {"classes", classes}});
  report.long_tables.push_back(prediction_table(cohort, targets, comparison));
}

}  // namespace mmdkit
