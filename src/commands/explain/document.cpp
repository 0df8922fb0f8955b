#include "commands/explain/document.hpp"

#include <cmath>

#include "commands/common/compared_rows.hpp"
#include "commands/common/views.hpp"

namespace mmdkit::explain {
namespace {

constexpr Index features_in_summary = 10;
constexpr Index parts_in_summary = 20;
/// With parts, the summary lists so many features of each.
constexpr Index leaders_of_part = 3;

/// Adds the column `each`, if there are parts. `part_of` takes the number of a row.
void add_part_column(DataTable& table, const ExplainRun& run, const std::function<Index(Index)>& part_of) {
  if (!run.has_parts()) return;
  const Factor& parts = run.cohort.parts;
  table.add("each", parts.column, Kind::name,
            [&parts, part_of](Index row) { return parts.levels[part_of(row)]; });
}

/// All features of the first of the ranked parts, then those of the next, and so on.
DataTable features_table(const ExplainRun& run) {
  using Row = FeatureEffect;
  const Cohort& cohort = run.cohort;
  const std::vector<Index> parts = run.ranked_parts();
  const Index each = std::ssize(run.result.parts[parts.front()].features.effects);
  const auto part_of = [parts, each](Index row) { return parts[row / each]; };
  const auto of = [&](auto get) {
    return [&all = run.result.parts, part_of, each, get](Index row) -> Value {
      return std::invoke(get, all[part_of(row)].features.effects[row % each]);
    };
  };
  const auto higher = [&](const Row& effect) {
    return effect.mean_difference == 0.0 ? "-" : cohort.groups.levels[effect.mean_difference > 0.0 ? 0 : 1];
  };
  DataTable table("features", std::ssize(parts) * each);
  add_part_column(table, run, part_of);
  if (!run.symbols.empty())
    table.add("", "gene", Kind::name, of([run](const Row& effect) { return run.symbols[effect.feature]; }));
  table.add("name", "feature", Kind::name,
            of([&](const Row& effect) { return cohort.feature_name(effect.feature); }));
  table.add("mmd2", of(&Row::mmd2));
  table.add("statistic", of(&Row::statistic));
  table.add("bandwidth", of(&Row::bandwidth));
  table.add("mean_difference", of(&Row::mean_difference));
  table.add("", "higher mean", Kind::name, of(higher));
  table.add("", "by", Kind::amount, of([](const Row& effect) { return std::abs(effect.mean_difference); }));
  table.add("p_value", "p", Kind::p_value, of(&Row::p_value));
  table.add("p_adjusted", "p adjusted", Kind::p_value, of(&Row::p_adjusted));
  table.add("difference", difference_name(cohort), Kind::number, of(&Row::difference));
  table.add("share", "share", Kind::share, of(&Row::share));
  table.add("z", of(&Row::z));
  table.add("", "significant", Kind::mark, of(&Row::reject)).not_in = NotIn::summary;
  if (run.symbols.empty()) return table;
  table.add("symbol", of([run](const Row& effect) {
              return run.symbols[effect.feature].empty() ? Value() : run.symbols[effect.feature];
            }));
  return table;
}

void add_features_finding(Document& document, const ExplainRun& run, const FeatureTests& tests) {
  const Index found = std::ranges::count_if(tests.effects, &FeatureEffect::reject);
  const auto first = std::ranges::find_if(tests.effects, &FeatureEffect::reject);
  if (tests.are_untestable) {
    return document.finding.add(
        "Taken one by one, the features cannot be tested at a {}, since their p-values cannot go low enough; "
        "they are only ranked, and {} comes first.",
        run.error_rate(), feature_title(run.cohort, tests.effects.front().feature));
  }
  document.finding.add(
      "Taken one by one, {} of {} {} at a {}{}.", with_commas(found),
      count_of(std::ssize(tests.effects), "feature"), found == 1 ? "differs" : "differ", run.error_rate(),
      found == 0 ? "" : (found == 1 ? ": " : ", led by ") + feature_title(run.cohort, first->feature));
}

void add_features(Document& document, const ExplainRun& run) {
  const DataTable table = features_table(run);
  document.write_and_list(table);
  if (table.rows() == 0) return;
  const std::vector<Index> parts = run.ranked_parts();
  const Explanation& first = run.result.parts[parts.front()];
  const char* title = "The features that differ most, each by itself";
  const char* caption =
      first.features.are_exact
          ? "So few samples tie many p-values, and among those the largest change of the mean comes first."
          : "";
  if (run.has_parts()) {
    const Index each = std::ssize(first.features.effects);
    std::vector<Index> leaders;
    for (Index rank = 0; rank < std::ssize(parts); ++rank)
      std::ranges::copy(indices({rank * each, rank * each + std::min(each, leaders_of_part)}),
                        std::back_inserter(leaders));
    document.listings.push_back(
        {title, table.select(leaders), leaders_of_part * features_in_summary, caption});
  } else {
    document.listings.push_back({title, table, features_in_summary, caption, features_in_page});
  }
  document.methods.add("Each feature was also scored by its own one-dimensional MMD²{}.",
                       first.overall.kernel.bandwidth ? ", with its own median bandwidth" : "");
  if (run.options.permutations == 0) return;
  if (!run.has_parts()) add_features_finding(document, run, first.features);
  if (!run.has_parts() && first.features.are_untestable) return;
  const bool is_bh = run.options.adjust == FeatureAdjust::bh;
  if (is_bh && !first.features.are_exact) add_sequential_method(document, run.options, "feature’s test");
  document.methods.add("The features’ permutation p-values were adjusted by {}, to hold a {}{}.",
                       is_bh ? "the Benjamini–Hochberg procedure"
                             : "the permutation distribution of the largest standardised statistic",
                       run.error_rate(), run.has_parts() ? " within each level" : "");
}

/// For each part, how many rows of X and of Y have a score, and how many of those stand out.
struct ScoreCounts {
  std::array<Index, 2> scored{};
  std::array<Index, 2> standing_out{};
};

std::vector<ScoreCounts> count_scores(const ExplainRun& run) {
  std::vector<ScoreCounts> counts(run.result.parts.size());
  for (Index row = 0; row < run.cohort.rows(); ++row) {
    const WitnessScore& score = run.result.witness[row];
    ScoreCounts& own = counts[run.part_of(row)];
    own.scored[run.cohort.groups.codes[row]] += std::isnan(score.value) ? 0 : 1;
    own.standing_out[run.cohort.groups.codes[row]] += score.stands_out ? 1 : 0;
  }
  return counts;
}

/// Says how many rows stand out, and what that does and does not mean.
void add_witness_notes(Document& document, const ExplainRun& run) {
  const Cohort& cohort = run.cohort;
  ScoreCounts all;
  for (const ScoreCounts& part : count_scores(run)) {
    for (const int group : {0, 1}) {
      all.scored[group] += part.scored[group];
      all.standing_out[group] += part.standing_out[group];
    }
  }
  const std::string rate = percent_text(run.options.alpha);
  if (all.standing_out == std::array<Index, 2>{}) {
    document.notes.add("No single sample stands out, at a false discovery rate of {}.", rate);
  } else {
    document.notes.add(
        "Sample by sample, {} of {} in {} and {} of {} in {} stand out at a false discovery rate of {}: "
        "their "
        "own group is denser around them than chance allows. That need not mean that they changed: a "
        "group is also denser where the other has moved away or spread out.",
        with_commas(all.standing_out[0]), with_commas(all.scored[0]), group_label(cohort, 0),
        with_commas(all.standing_out[1]), with_commas(all.scored[1]), group_label(cohort, 1), rate);
  }
  if (!cohort.subjects.empty() && SubjectUse(cohort).replicated) {
    document.notes.add(
        "The samples’ p-values count the samples of the other subjects as independent. They describe these "
        "samples, and are no evidence that other subjects would differ; the test of the groups is.");
  }
  if (const Index unscored = cohort.rows() - all.scored[0] - all.scored[1]; unscored > 0)
    document.notes.add("No witness for {}, for want of others from both groups to compare with.",
                       count_of(unscored, "sample"));
}

void add_witness(Document& document, const ExplainRun& run) {
  using Row = WitnessScore;
  const Cohort& cohort = run.cohort;
  const std::vector<Row>& scores = run.result.witness;
  TableOf<Row> table("witness", scores);
  DataTable& by_number = table;
  by_number.add("sample", "sample", Kind::name, [&](Index row) { return cohort.sample_name(row); });
  by_number.add("group", "group", Kind::name,
                [&](Index row) { return cohort.groups.levels[cohort.groups.codes[row]]; });
  table.add("value", "witness", Kind::number, &Row::value);
  table.add("p_value", "p", Kind::p_value, &Row::p_value);
  table.add("p_adjusted", "p adjusted", Kind::p_value, &Row::p_adjusted);
  add_part_column(table, run, [run](Index row) { return run.part_of(row); });
  document.write_and_list(table);
  document.fields.set("named_samples", cohort.names_samples());
  NamedArray& array = document.arrays.emplace_back(
      NamedArray{"witness", {cohort.rows()}, std::vector<double>(scores.size())});
  std::ranges::transform(scores, array.values.begin(), &Row::value);
  add_witness_notes(document, run);
  const bool is_across = !run.has_parts() && has_tiny_strata(Design(two_samples(cohort)));
  document.methods.add(
      "The witness of a sample was its mean kernel value with the first group less that with the second{}, "
      "leaving out {}. Its one-sided p-value was the normal tail under the exact mean and variance over "
      "relabelings of those samples, adjusted by the Benjamini–Hochberg procedure.",
      cohort.strata.empty() || is_across ? "" : " in its stratum",
      is_across                 ? "its stratum"
      : cohort.subjects.empty() ? "the sample itself"
                                : "its subject");
  if (run.has_parts()) return;

  std::vector<Index> order = indices({0, cohort.rows()});
  std::erase_if(order, [&](Index row) { return std::isnan(scores[row].value); });
  std::ranges::stable_sort(order, std::greater(), [&](Index row) { return scores[row].value; });
  const auto extremes = [&](Index at_each_end) {
    if (std::ssize(order) > 2 * at_each_end)
      order.erase(order.begin() + at_each_end, order.end() - at_each_end);
    return table.select(order);
  };
  const char* title = "The samples at the two ends of the witness";
  document.listings.push_back({title, extremes(5)});
  document.listings.push_back({title, extremes(3), 6, run.witness_meaning(), /*page_rows=*/0});
}

void add_further_points(Document& document, const Cohort& points, const std::vector<double>& witness) {
  DataTable table("witness_at", points.rows());
  table.add("sample", [&](Index row) { return points.sample_name(row); });
  table.add("value", [&](Index row) { return witness[row]; });
  document.write_and_list(table);
  const auto [lowest, highest] = std::ranges::minmax(witness);
  document.notes.add(
      "At the {} of {} the witness runs from {} to {}; the JSON result and {} list the values.",
      count_of(points.rows(), "point"), option_text("at"), number_text(lowest), number_text(highest),
      option_text("out"));
}

void add_selection(Document& document, const Cohort& cohort, const Selection& selection) {
  std::vector<std::string> names;
  for (const Index feature : selection.kept) names.push_back(cohort.feature_name(feature));
  document.fields.set("selected", names);
  document.notes.add("Selected together: {}.", quoted_list(names, 40));
  document.methods.add(
      "We selected {} by backward elimination, dropping in each round those whose removal left "
      "the largest MMD².",
      count_of(std::ssize(names), "feature"));

  const std::vector<Index>& rounds = selection.dropped_in;
  DataTable table("elimination", std::ssize(rounds));
  table.add("name", [&](Index j) { return cohort.feature_name(j); });
  table.add("dropped_in_round", [&](Index j) { return rounds[j] > 0 ? Value(rounds[j]) : Value(); });
  // The kept features come first, and then the others from the last to go to the first.
  std::vector<Index> order = indices({0, table.rows()});
  std::ranges::stable_sort(order, {}, [&](Index j) { return std::pair(rounds[j] > 0, -rounds[j]); });
  document.write(table.select(std::move(order)));
}

void add_overall_test(Document& document, const ExplainRun& run) {
  const auto& [cohort, options, result, symbols, curve] = run;
  const TestResult& overall = result.parts.front().overall;
  add_samples(document, cohort, overall);
  document.methods.add("{} by {}.", comparison_clause(cohort, overall), mmd_phrase);
  add_kernel(document, overall.kernel, options.kernel, cohort.rows(),
             median_within(cohort, twosample::asked_views(options, options.kernel)));
  add_estimate(document, cohort, overall, overall.alpha);
  add_design(document, cohort, options);
  add_verdict(document, cohort, overall, leading_share(overall));
  add_views(document, cohort, overall);
  add_bins(document, options, overall.bins);
}

DataTable parts_table(const ExplainRun& run) {
  using Row = Explanation;
  using Test = twosample::TestOutcome;
  const auto test = [](auto get) {
    return [get](const Row& part) { return std::invoke(get, part.overall); };
  };
  const auto compared = std::make_shared<const ComparedRows>(run.cohort);
  const auto counts = std::make_shared<const std::vector<ScoreCounts>>(count_scores(run));
  TableOf<Row> table("tests", run.result.parts);
  add_part_column(table, run, std::identity());
  table.add("m", test(&Test::m));
  table.add("n", test(&Test::n));
  for (const int group : {0, 1}) {
    table.add("", group_label(run.cohort, group), Kind::count,
              [=](const Row& part) { return compared->of(0, 1, part.part)[group]; });
  }
  table.add("bandwidth", [](const Row& part) { return part.overall.kernel.bandwidth; });
  table.add("mmd2", test(&Test::mmd2));
  table.add("difference", difference_name(run.cohort), Kind::number, test(&Test::difference)).not_in =
      NotIn::summary;
  table.add("share", "share", Kind::share, test(&Test::share));
  table.add("p_value", "p", Kind::p_value, test(&Test::p_value));
  table.add("p_adjusted", "p adjusted", Kind::p_value, test(&Test::p_adjusted));
  table.add("reject", "differs", Kind::mark, test(&Test::reject));
  for (const int group : {0, 1}) {
    table.add(group == 0 ? "m_standing_out" : "n_standing_out",
              group_label(run.cohort, group) + " standing out", Kind::count,
              [=](const Row& part) { return (*counts)[part.part].standing_out[group]; });
  }
  table.add("features_differing", "features", Kind::count, [](const Row& part) {
    const FeatureTests& tests = part.features;
    const bool is_tested = part.overall.p_value && !tests.are_untestable && !tests.effects.empty();
    return is_tested ? Value(std::ranges::count_if(tests.effects, &FeatureEffect::reject)) : Value();
  });
  table.add("status", [](const Row& part) { return part.overall.obstacle.empty() ? "ok" : "skipped"; });
  table.add("reason",
            [](const Row& part) { return part.overall.obstacle.empty() ? Value() : part.overall.obstacle; });
  return table;
}

std::string parts_finding(const ExplainRun& run, std::span<const Index> ranked) {
  const Cohort& cohort = run.cohort;
  const twosample::TestOutcome& first = run.result.parts[ranked.front()].overall;
  const Index differing =
      std::ranges::count_if(ranked, [&](Index part) { return run.result.parts[part].overall.differs(); });
  const std::string groups = group_label(cohort, 0) + " and " + group_label(cohort, 1);
  const std::string levels =
      fmt::format("{} of {}", count_of(std::ssize(ranked), "level"), short_name(cohort.parts.column));
  const std::string most =
      short_name(cohort.parts.levels[ranked.front()]) +
      (leading_share(first) > 0.0 ? ", by " + variation_phrase(cohort, first.share.value_or(0.0)) : "");
  if (differing > 0)
    return fmt::format("{} differ in {} of {}; most in {}.", groups, with_commas(differing), levels, most);
  if (run.result.reject) return fmt::format("No difference detected between {} in {}.", groups, levels);
  return fmt::format(
      "The differences between {} in {} {}; the largest is in {}.", groups, levels,
      first.p_value ? "cannot be tested, since the p-values cannot go low enough" : "were not tested", most);
}

/// Takes the place of the overall test where there are parts.
void add_tests_of_parts(Document& document, const ExplainRun& run) {
  const auto& [cohort, options, result, symbols, curve] = run;
  const std::vector<Index> ranked = run.ranked_parts();
  const twosample::TestOutcome& first = result.parts[ranked.front()].overall;
  const SampleSizes sizes = Design(two_samples(cohort)).sizes(cohort.values->columns());
  const std::string column = short_name(cohort.parts.column);
  add_samples(document, cohort, sizes);
  document.subject += ", within each " + column;
  document.finding.push_back(parts_finding(run, ranked));
  document.methods.add("{}, within each level of “{}”, by {}.", comparison_clause(cohort, sizes), column,
                       mmd_phrase);
  KernelUsed kernel = first.kernel;
  kernel.bandwidth = options.kernel.bandwidth;
  add_kernel(document, kernel, options.kernel, cohort.rows());
  if (first.kernel.bandwidth && !kernel.bandwidth) {
    document.settings.add("Each {} takes its own median distance r as sigma.", column);
    document.methods.add("Each level took as σ the median non-zero distance among its own samples.");
  }
  document.methods.push_back(share_method(cohort));
  add_design(document, cohort, options);
  add_views_method(document, kinds_of(first.views));
  if (first.p_value) {
    document.methods.add("The levels’ tests took up to {} each, and were corrected together, at a {}.",
                         count_of(options.permutations, "permutation"), run.error_rate());
  }
  std::optional<double> smallest;
  std::vector<std::string> untestable;
  for (const Explanation& part : result.parts) {
    const std::string& level = cohort.parts.levels[part.part];
    if (part.overall.p_adjusted)
      smallest = std::min(smallest.value_or(1.0), part.overall.p_adjusted.value_or(1.0));
    if (part.features.are_untestable) untestable.push_back(short_name(level));
    if (!part.overall.obstacle.empty() && std::ssize(document.notes) < parts_in_summary)
      document.notes.add("Skipped {}: {}.", short_name(level), part.overall.obstacle);
  }
  if (!untestable.empty()) {
    document.notes.add(
        "The features cannot be tested, and are only ranked, where their p-values cannot go low enough: {}.",
        some_of(untestable));
  }
  document.fields.set_all({{"p_value", smallest}, {"alpha", options.alpha}, {"reject", result.reject}});
  const DataTable table = parts_table(run);
  document.write_and_list(table);
  document.listings.push_back(
      {fmt::format("Each {}, the largest difference first", column), table.select(ranked), parts_in_summary,
       fmt::format("{}\nThe counts are of samples, and of the features that differ at a {}.", share_caption,
                   run.error_rate())});
}

}  // namespace

std::vector<Index> ExplainRun::ranked_parts() const {
  std::vector<Index> order = indices({0, std::ssize(result.parts)});
  std::erase_if(order, [&](Index part) { return !result.parts[part].overall.obstacle.empty(); });
  std::ranges::stable_sort(order, std::greater(), [&](Index part) {
    return std::pair(result.parts[part].overall.differs(), result.parts[part].overall.share);
  });
  return order;
}

std::string ExplainRun::error_rate() const {
  return fmt::format("{} of {}",
                     options.adjust == FeatureAdjust::bh ? "false discovery rate" : "family-wise error rate",
                     percent_text(options.alpha));
}

std::string ExplainRun::witness_meaning() const {
  return fmt::format("The witness is above 0 where {} is denser, and below 0 where {} is.",
                     group_label(cohort, 0), group_label(cohort, 1));
}

Document explain_document(const ExplainRun& run) {
  Document document;
  (run.has_parts() ? add_tests_of_parts : add_overall_test)(document, run);
  add_features(document, run);
  add_witness(document, run);
  if (run.cohort.points) add_further_points(document, *run.cohort.points, run.result.witness_at);
  document.fields.set("selected", {});
  if (run.result.selection) add_selection(document, run.cohort, *run.result.selection);
  document.references.insert(document.references.begin(), mmd_reference);
  document.draw_figures = [run] { return explain_figures(run); };
  return document;
}

}  // namespace mmdkit::explain
