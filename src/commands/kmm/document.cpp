#include "commands/kmm/document.hpp"

#include <cmath>

#include "analyses/kmm/balance.hpp"
#include "inference/design.hpp"

namespace mmdkit::weighting {
namespace {

constexpr Index features_in_summary = 5;

constexpr const char* kmm_reference =
    "Huang, J., Smola, A. J., Gretton, A., Borgwardt, K. M. and Schölkopf, B. (2006). Correcting sample "
    "selection bias by unlabeled data. Advances in Neural Information Processing Systems 19.";

std::string balance_sentence(const Cohort& cohort, const KmmResult& result, const WorstBalance& worst) {
  std::string text;
  if (worst.in_mean) {
    const FeatureBalance& feature = result.balance[*worst.in_mean];
    const double after = std::abs(feature.after.value_or(0.0));
    text = fmt::format(
        "After weighting, the worst imbalance in a mean is {:.{}f} standard deviations, in \"{}\" ({:.2f} "
        "before)",
        after, after < 0.01 ? 3 : 2, short_name(cohort.feature_name(*worst.in_mean)),
        std::abs(feature.before.value_or(0.0)));
    if (worst.unbalanced > 1)
      text += fmt::format("; {} of {} features are beyond {}", with_commas(worst.unbalanced),
                          with_commas(result.d), good_balance);
    text += ". ";
  }
  if (worst.distribution_differs && !worst.mean_differs) {
    text += fmt::format("The distribution of \"{}\" still differs (KS distance {:.2f}). ",
                        short_name(cohort.feature_name(worst.in_distribution)),
                        result.balance[worst.in_distribution].ks_after);
  }
  return text + fmt::format("The effective sample size is {} of {} ({}).",
                            number_text(result.effective_sample_size), count_of(result.m, "training row"),
                            share_text(result.effective_sample_size / static_cast<double>(result.m)));
}

/// Orders the features, from the one whose mean differed most before the weighting, or after it.
std::vector<Index> by_imbalance(const KmmResult& result, std::optional<double> FeatureBalance::*when) {
  std::vector<Index> order = indices({0, result.d});
  std::ranges::stable_sort(order, std::greater(),
                           [&](Index k) { return std::abs((result.balance[k].*when).value_or(0.0)); });
  return order;
}

void add_balance(Document& document, const Cohort& cohort, const KmmResult& result, bool wants_tables) {
  using Row = FeatureBalance;
  const WorstBalance worst(result);
  document.finding = {balance_sentence(cohort, result, worst)};
  document.fields.set("worst_imbalance", {});
  if (const std::optional<Index> k = worst.in_mean) {
    document.fields.set("worst_imbalance", Record{{"feature", cohort.feature_name(*k)},
                                                  {"before", result.balance[*k].before},
                                                  {"after", result.balance[*k].after}});
  }
  document.numbers.push_back(
      {"Balanced means",
       fmt::format("{} of {}", with_commas(result.d - worst.unbalanced), with_commas(result.d)),
       with_commas(result.d - worst.unbalanced_before) + " before weighting", NotIn::summary});

  TableOf<Row> table("balance", result.balance);
  table.add("feature", "feature", Kind::name,
            [&](const Row& feature) { return cohort.feature_name(&feature - result.balance.data()); });
  table.add("before", "mean difference", Kind::decimal, &Row::before);
  table.add("after", "after", Kind::decimal, &Row::after);
  table.add("variance_ratio_before", "variance ratio", Kind::decimal, &Row::variance_ratio_before);
  table.add("variance_ratio_after", "after", Kind::decimal, &Row::variance_ratio_after);
  table.add("ks_before", "KS distance", Kind::decimal, &Row::ks_before);
  table.add("ks_after", "after", Kind::decimal, &Row::ks_after);
  document.list(table);
  if (wants_tables) document.write(table.select(by_imbalance(result, &Row::before)));
  std::vector<Index> shown = by_imbalance(result, &Row::after);
  shown.resize(std::min(result.d, features_in_summary));
  if (std::ranges::count(shown, worst.in_distribution) == 0) shown.push_back(worst.in_distribution);
  const Index rows = std::ssize(shown);
  document.listings.push_back(
      {fmt::format("Balance before and after weighting{}",
                   result.d > rows ? ", for the features that stay furthest apart" : ""),
       table.select(shown), rows, "Means are in standard deviations."});
}

void add_solution(Document& document, const KmmOptions& options, const KmmResult& result) {
  const std::string iterations = count_of(result.iterations, "iteration");
  document.numbers = {
      {"MMD² after weighting", number_text(result.mmd2), number_text(result.mmd2_before) + " before"},
      {"Effective sample size", number_text(result.effective_sample_size),
       "of " + count_of(result.m, "training row"), NotIn::summary},
      {"Largest weight", number_text(std::ranges::max(result.weights)),
       fmt::format("{} of the weights are 0, and {} are at the cap of {:g}",
                   percent_text(result.share_at_zero), percent_text(result.share_at_max),
                   options.max_weight)}};
  document.settings.add("{} after {}: the objective, {}, is within {} of its minimum.",
                        result.converged ? "Converged" : "NOT CONVERGED", iterations,
                        number_text(result.objective), number_text(result.duality_gap));
  if (!result.converged)
    document.notes.add(
        "The solver stopped short of its tolerance: these weights are allowed, but not the best.");
  document.methods.add(
      "The weights b minimise the squared maximum mean discrepancy between the weighted training samples and "
      "the test samples{}, subject to 0 ≤ b ≤ {} and a mean {}.",
      result.ridge > 0.0 ? fmt::format(", plus the ridge term {:g} |b|² / m²", result.ridge) : "",
      options.max_weight, options.epsilon > 0.0 ? fmt::format("within {} of 1", options.epsilon) : "of 1");
  if (result.ridge > options.ridge) {
    document.settings.add("{} raised the ridge to {}.", option_text("min-ess"), number_text(result.ridge));
    document.methods.add(
        "The ridge was raised until the effective sample size reached {} of the training samples.",
        percent_text(options.min_ess));
  }
  document.methods.add(
      "The solver {} after {}, with a duality gap of {}. The effective sample size, (Σb)² / Σb², was {}.",
      result.converged ? "converged" : "was stopped before convergence", iterations,
      number_text(result.duality_gap), number_text(result.effective_sample_size));
  document.fields.set_all({{"ridge", result.ridge},
                           {"multiplier", result.multiplier},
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
  document.status = result.converged ? Status::finished : Status::not_converged;
}

/// Adds weights as a key of the result and, if tables are wanted, as a table and an array of that name.
void add_weights(Document& document, const char* name, std::vector<double> values,
                 const std::function<Value(Index)>& sample, bool wants_tables) {
  const auto weights = std::make_shared<const std::vector<double>>(std::move(values));
  const auto weight = [weights](Index row) { return Value((*weights)[row]); };
  document.set_list(name, {std::ssize(*weights), weight});
  if (!wants_tables) return;
  DataTable table(name, std::ssize(*weights));
  table.add("sample", sample);
  table.add("weight", weight);
  document.write(table);
  document.arrays.push_back({name, {table.rows()}, *weights});
}

/// Adds the weights of the cohort's points, and returns the sentence that describes them.
std::string add_further_rows(Document& document, const Cohort& cohort, const KmmResult& result,
                             bool wants_tables) {
  const Cohort& points = *cohort.points;
  add_weights(
      document, "weights_at", result.weights_at, [&](Index i) { return points.sample_name(i); },
      wants_tables);
  return fmt::format("The {} of {} get a mean weight of {}, and at most {}.", count_of(points.rows(), "row"),
                     option_text("at"),
                     number_text(total(result.weights_at) / static_cast<double>(points.rows())),
                     number_text(std::ranges::max(result.weights_at)));
}

DataTable predictions_table(const Cohort& cohort, const Targets& targets, const LearnerComparison& fits) {
  const auto shown = [&targets](double value) {
    return targets.classes.empty() || std::isnan(value) ? Value(value)
                                                        : Value(targets.classes[static_cast<Index>(value)]);
  };
  const Range rows = cohort.group_rows(1);
  DataTable table("predictions", rows.size());
  table.add("sample", [&, rows](Index i) { return cohort.sample_name(rows.begin + i); });
  table.add("label", [&, rows, shown](Index i) { return shown(targets.values[rows.begin + i]); });
  table.add("unweighted", [&, shown](Index i) { return shown(fits.unweighted.predictions[i]); });
  table.add("weighted", [&, shown](Index i) { return shown(fits.weighted.predictions[i]); });
  return table;
}

}  // namespace

Document kmm_document(const Cohort& cohort, const KmmOptions& options, const KmmResult& result,
                      bool wants_tables) {
  Document document;
  add_samples(document, cohort, Design(result.m, result.n, {}, cohort.subjects).sizes(result.d));
  document.methods.add(
      "We reweighted m = {} training samples to resemble {} test samples on {} by kernel mean "
      "matching (Huang et al., 2006).",
      with_commas(result.m), with_commas(result.n), count_of(result.d, "feature"));
  add_kernel(document, result.kernel, options.kernel, result.m + result.n);
  add_ids(document, cohort);
  if (!cohort.weights.empty()) {
    document.methods.add(
        "The samples had the sampling weights “{}”, towards which the ridge drew the new ones.",
        cohort.weights.column);
    document.notes.add("The weights take the place of \"{}\"; do not multiply the two.",
                       short_name(cohort.weights.column));
  }
  add_landmarks(document, options.landmarks);
  document.fields.set("approximate", options.landmarks > 0);
  add_solution(document, options, result);
  add_balance(document, cohort, result, wants_tables);

  // Rows that were dropped, or are not for training, keep their place, so the weights line up with the file.
  std::vector<double> weights(cohort.input_sizes.front(), not_a_number);
  for (Index row = 0; row < result.m; ++row) weights[cohort.input_rows[row]] = result.weights[row];
  const auto id = [&ids = cohort.first_input_samples](Index i) {
    return ids.empty() ? std::to_string(i) : ids[i];
  };
  add_weights(document, "weights", std::move(weights), id, wants_tables);
  if (wants_tables) {
    document.arrays.push_back({"duality_gaps", {result.iterations + 1}, result.gap_history});
  } else {
    document.settings.add("Add {} to write the weights to DIR/weights.tsv.", option_text("out", "DIR"));
  }
  if (cohort.points) document.notes.push_back(add_further_rows(document, cohort, result, wants_tables));
  document.references = {kmm_reference};
  document.draw_figures = [&] { return kmm_figures(cohort, result); };
  return document;
}

Document further_rows_document(const Cohort& cohort, const KmmResult& fit, bool wants_tables) {
  Document document;
  document.subject = fmt::format("Further rows under the earlier fit of {}",
                                 count_of(std::ssize(fit.weights), "training row"));
  document.finding = {add_further_rows(document, cohort, fit, wants_tables)};
  return document;
}

void add_effect(Document& document, const Cohort& cohort, const OutcomeEffect& effect) {
  const std::string outcome = short_name(cohort.outcomes.column);
  document.fields.set("effect",
                      Record{{"outcome", cohort.outcomes.column},
                             {"estimate", effect.estimate()},
                             {"standard_error", effect.standard_error},
                             {"interval", std::vector(effect.interval.begin(), effect.interval.end())},
                             {"unweighted", effect.unweighted},
                             {"weighted", effect.weighted},
                             {"test_mean", effect.test_mean},
                             {"training_mean", effect.plain_mean},
                             {"weighted_training_mean", effect.expected_mean},
                             {"corrected", effect.is_corrected}});
  const bool compares = effect.has_test_outcomes();
  document.notes.add(
      "With {0} weighted to resemble {1}, the mean of \"{2}\" in {1} {3} {4} (95% interval {5} to {6}); "
      "unweighted it is {7}.",
      group_label(cohort, 0), group_label(cohort, 1), outcome,
      compares ? fmt::format("less that in {} is", group_label(cohort, 0)) : "is estimated as",
      number_text(effect.estimate()), number_text(effect.interval[0]), number_text(effect.interval[1]),
      number_text(compares ? effect.unweighted : effect.plain_mean));
  if (!effect.is_corrected)
    document.notes.add(
        "The features are too many for a regression, so the interval ignores any imbalance that remains.");
  document.methods.add(
      "We estimated the mean of “{}” in the test samples by its weighted mean in the training samples{}.",
      outcome,
      effect.is_corrected
          ? ", corrected by a linear regression on the features, from whose residuals the interval comes"
          : "");
  if (!cohort.subjects.empty())
    document.methods.add("Its standard error is clustered by “{}”.", short_name(cohort.subjects.column));
}

void add_learner(Document& document, const Cohort& cohort, const Targets& targets,
                 const LearnerOptions& options, const LearnerComparison& fits) {
  const std::string label = short_name(cohort.labels.column);
  const std::string_view learner = learner_names[targets.learner];
  const std::string scores =
      fits.scored_rows == 0
          ? fmt::format("no test row has a label to score; {} writes predictions.tsv", option_text("out"))
          : fmt::format("the {} on {} is {} without the weights, and {} with them",
                        targets.classes.empty() ? "mean squared error" : "error rate",
                        count_of(fits.scored_rows, "test row"), number_text(fits.unweighted.error),
                        number_text(fits.weighted.error));
  document.notes.add(
      "Predicting \"{}\" by {}{}: {}.", label, learner,
      fits.landmarks > 0 ? fmt::format(" (approximate, on {})", count_of(fits.landmarks, "landmark")) : "",
      scores);
  document.methods.add("The {} learner was fitted to “{}” with and without the weights.", learner, label);
  if (fits.difference && fits.standard_error) {
    const char* direction = *fits.difference < 0.0 ? "Weighting helps" : "Weighting hurts";
    document.notes.add("{}: the change is {}, with a standard error of {} over the test rows.",
                       fits.is_clear() ? direction : "No clear gain or loss", number_text(fits.difference),
                       number_text(fits.standard_error));
  }
  if (fits.weighted.penalty && options.penalty) {
    document.notes.add("Both fits have the penalty {:g}, which may favour either; {} tunes each.",
                       *options.penalty, option_text("penalty", "cv"));
  } else if (fits.weighted.penalty) {
    document.notes.add("Cross-validation chose the penalty {} without the weights, and {} with them.",
                       number_text(fits.unweighted.penalty), number_text(fits.weighted.penalty));
    document.methods.add("Each fit’s penalty was chosen by five-fold cross-validation with its own weights.");
  }
  Value::List classes;
  for (std::size_t k = 0; k < fits.class_rows.size(); ++k)
    classes.emplace_back(Record{{"name", targets.classes[k]}, {"training_rows", fits.class_rows[k]}});
  document.fields.set("learner",
                      Record{{"name", learner},
                             {"label", cohort.labels.column},
                             {"approximate", fits.landmarks > 0},
                             {"measure", targets.classes.empty() ? "mean_squared_error" : "error_rate"},
                             {"scored_rows", fits.scored_rows},
                             {"label_variance", fits.label_variance},
                             {"unweighted", fits.unweighted.error},
                             {"weighted", fits.weighted.error},
                             {"difference", fits.difference},
                             {"standard_error", fits.standard_error},
                             {"penalty_unweighted", fits.unweighted.penalty},
                             {"penalty_weighted", fits.weighted.penalty},
                             {"classes", classes}});
  document.write(predictions_table(cohort, targets, fits));
}

}  // namespace mmdkit::weighting
