#include "commands/screen/document.hpp"

#include "commands/common/compared_rows.hpp"
#include "commands/common/views.hpp"
#include "io/sets/name_map.hpp"

namespace mmdkit::screen {
namespace {

constexpr Index tests_in_summary = 20;

/// The leading features by their symbols, where they have any. Several may have one.
std::vector<std::string> leading_names(const Cohort& cohort, const Texts& symbols, const ScreenTest& test) {
  std::vector<std::string> names;
  for (const Index j : test.leading) {
    const std::string name = symbols.empty() || symbols[j].empty() ? cohort.feature_name(j) : symbols[j];
    if (std::ranges::count(names, name) == 0) names.push_back(name);
  }
  return names;
}

void add_set_columns(TableOf<ScreenTest>& table, const ScreenRun& run) {
  using Row = ScreenTest;
  const auto leading = [&cohort = run.cohort,
                        symbols = std::make_shared<const Texts>(feature_symbols(run.cohort))](
                           const Row& test) { return leading_names(cohort, *symbols, test); };
  const auto joined = [leading](const Row& test) { return join(leading(test), ", "); };
  table.add("members", [run](const Row& test) { return run.sets.sets[test.set].members; });
  table.add("found", [run](const Row& test) { return run.sets.sets[test.set].found; });
  table.add("bandwidth", [](const Row& test) { return test.kernel.bandwidth; });
  table.add("z_competitive", &Row::z_competitive);
  table.add("p_competitive_adjusted", "adjusted", run.is_competitive() ? Kind::p_value : Kind::hidden,
            &Row::p_competitive_adjusted);
  table.add("direction", "direction", Kind::name, [](const Row& test) {
    return test.obstacle.empty() ? direction_names[test.direction] : Value();
  });
  table.add("leading", leading).not_in = NotIn::tsv;
  table.add("leading", joined).not_in = NotIn::json;
  table.add("", "led by", Kind::name, [leading](const Row& test) {
    return html::shortened(join(first_of(leading(test), 3), ", "), 22.0);
  });
}

/// `groups` is the factor whose levels were tested.
DataTable tests_table(const ScreenRun& run, std::string name, const Factor& groups,
                      std::span<const ScreenTest> tests) {
  using Row = ScreenTest;
  const Factor& parts = run.cohort.parts;
  const auto set = [&sets = run.sets.sets](const Row& test) -> const FeatureSet& { return sets[test.set]; };
  const auto shown_if = [](bool is_shown, Kind kind) { return is_shown ? kind : Kind::hidden; };
  TableOf<Row> table(std::move(name), tests);
  table.add("", "set", shown_if(run.has_sets(), Kind::name),
            [run](const Row& test) { return html::shortened(run.set_name(test), 26.0); });
  table.add("group", groups.column.empty() ? "group" : groups.column, shown_if(run.has_control, Kind::name),
            [&](const Row& test) { return groups.levels[test.group]; });
  table.add("set", [=](const Row& test) { return test.set < 0 ? Value() : set(test).name; });
  table.add("each", parts.column, shown_if(run.has_parts(), Kind::name),
            [&](const Row& test) { return test.part < 0 ? Value() : parts.levels[test.part]; });
  table.add("m", &Row::m);
  table.add("n", &Row::n);
  // People are shown the rows that inform the test. Decoys are no levels of the groups, and are shown no
  // table.
  const auto counts =
      &groups == &run.cohort.groups ? std::make_shared<const ComparedRows>(run.cohort) : nullptr;
  const auto compared = [counts, reference = std::ssize(run.cohort.groups.levels) - 1](int side) {
    return [=](const Row& test) { return counts->of(test.group, reference, test.part)[side]; };
  };
  table.add("", "samples", shown_if(run.has_control || run.has_parts(), Kind::count), compared(0));
  table.add("", "against", shown_if(run.has_parts(), Kind::count), compared(1));
  table.add("d", "features", shown_if(run.has_sets(), Kind::count), &Row::d);
  table.add("mmd2", &Row::mmd2);
  table.add("mmd2_biased", &Row::mmd2_biased);
  table.add("difference", difference_name(run.cohort),
            shown_if(!run.has_sets() || run.options.permutations == 0, Kind::number), &Row::difference);
  table.add("share", "share", Kind::share, &Row::share);
  table.add("statistic", &Row::statistic);
  table.add("z", "z", shown_if(!run.result.is_ranked_competitively, Kind::number), &Row::z);
  table.add("permutations", &Row::permutations);
  table.add("exact", &Row::exact);
  table.add("p_value", "p", shown_if(!run.is_competitive(), Kind::p_value), &Row::p_value);
  table.add("p_adjusted", "p adjusted", Kind::p_value, &Row::p_adjusted);
  table.add("p_competitive", "p competitive", shown_if(run.is_competitive(), Kind::p_value),
            &Row::p_competitive);
  table.add("reject", "differs", Kind::mark, &Row::reject);
  add_view_columns(table, run.cohort);
  table.add("status", [](const Row& test) { return test.obstacle.empty() ? "ok" : "skipped"; });
  table.add("reason", [](const Row& test) { return test.obstacle.empty() ? Value() : test.obstacle; });
  if (run.has_sets()) add_set_columns(table, run);
  return table;
}

std::string screen_subject(const ScreenRun& run) {
  const Cohort& cohort = run.cohort;
  const Index reference = std::ssize(cohort.groups.levels) - 1;
  const auto [m, n] = ComparedRows(cohort).of(0, reference);
  const bool counts_fewer = reference == 1 && !run.has_parts() && m + n < cohort.rows();
  return fmt::format(
      "{} against {}{}{}; {}{}, {}", reference > 1 ? count_of(reference, "group") : group_label(cohort, 0),
      group_label(cohort, reference),
      run.has_sets() ? " on " + count_of(std::ssize(run.sets.sets), "set") : "",
      run.has_parts() ? ", within each " + short_name(cohort.parts.column) : "",
      count_of(cohort.rows(), "sample"),
      counts_fewer ? fmt::format(" (of which {} and {} count)", with_commas(m), with_commas(n))
      : run.has_control
          ? fmt::format(" ({} in the control)", with_commas(cohort.group_rows(reference).size()))
          : "",
      features_text(cohort));
}

std::string correction(const ScreenOptions& options) {
  return options.adjust == Adjust::holm
             ? fmt::format("a family-wise error rate of {} (Holm)", percent_text(options.alpha))
             : fmt::format("a false discovery rate of {} (Benjamini-Hochberg)", percent_text(options.alpha));
}

std::string screen_finding(const ScreenRun& run, const ScreenTest& first) {
  const ScreenResult& result = run.result;
  const std::string strongest =
      short_name(run.title(first)) + (first.share > 0.0 && kernel_sees_it(first.views, run.options.alpha)
                                          ? ", at " + variation_phrase(run.cohort, first.share.value_or(0.0))
                                          : "");
  const std::string tests = count_of(result.tested, "test");
  if (run.options.permutations == 0)
    return fmt::format("No test was made; the largest difference is that of {}.", strongest);
  if (!result.reject) {
    return fmt::format(
        "The differences cannot be tested at {}, since the p-values of {} cannot go low enough. The "
        "strongest is {}.",
        correction(run.options), tests, strongest);
  }
  if (result.discoveries == 0)
    return fmt::format("No difference was detected in {} at {}.", tests, correction(run.options));
  if (result.is_ranked_competitively) {
    return fmt::format(
        "{} of {} show a difference at {}, so the sets are ranked against random sets of their size. {} at "
        "that rate{} {}.",
        with_commas(result.discoveries), tests, correction(run.options),
        result.standing_out == 0 ? "None stands out from those"
                                 : fmt::format("{} stand{} out from those", with_commas(result.standing_out),
                                               result.standing_out == 1 ? "s" : ""),
        result.standing_out > 1    ? ", led by"
        : result.standing_out == 1 ? ":"
                                   : "; the nearest is",
        short_name(run.title(first)));
  }
  const bool is_doubtful = result.decoys && result.decoys->failed;
  return fmt::format("{} of {} {} a difference at {}{}. The strongest is {}.",
                     with_commas(result.discoveries), tests, result.discoveries == 1 ? "shows" : "show",
                     correction(run.options),
                     is_doubtful ? ", but the decoys show that this rate does not hold" : "", strongest);
}

std::string tests_caption(const ScreenRun& run) {
  std::string caption = share_caption;
  if (!run.result.is_ranked_competitively)
    caption += "\nz is how many standard deviations the statistic lies above its relabelings.";
  if (run.has_sets() && !run.has_control)
    caption += fmt::format("\nUp is higher in {}.", group_label(run.cohort, 0));
  if (run.has_sets() && run.has_control) caption += "\nUp is higher than in the control.";
  if (run.is_competitive())
    caption += " p competitive is how often a random set of its size differs as clearly.";
  return caption;
}

std::string decoy_remark(const DecoyCheck& decoys, double alpha) {
  if (decoys.tested == 0) return "No decoy could be tested.";
  return fmt::format("Of {}, {} had p <= {}, where chance gives {:.2g}{}.", count_of(decoys.tested, "decoy"),
                     with_commas(decoys.rejected), alpha, alpha * static_cast<double>(decoys.tested),
                     decoys.failed ? ": the controls differ among themselves, and the p-values are too small"
                     : decoys.tested < 20 ? "; so few decoys can show only a gross fault"
                                          : "");
}

void add_decoys(Document& document, const ScreenRun& run, const DecoyCheck& decoys) {
  document.write(tests_table(run, "decoys", run.cohort.decoys, decoys.tests));
  document.fields.set(
      "decoys", Record{{"tests", decoys.tested}, {"rejected", decoys.rejected}, {"failed", decoys.failed}});
  if (run.options.permutations == 0) return;
  document.notes.push_back(decoy_remark(decoys, run.options.alpha));
  document.methods.add("As a check, each “{}” within the control was tested against the rest of it.",
                       short_name(run.cohort.decoys.column));
}

void add_sets(Document& document, const ScreenRun& run) {
  const auto& [cohort, sets, options, result, resemblance, has_control] = run;
  document.fields.set("sets",
                      Record{{"count", sets.sets.size()}, {"members", sets.members}, {"found", sets.found}});
  document.notes.add("Found {} of the sets' {} among the features.", with_commas(sets.found),
                     count_of(sets.members, "member"));
  if (!run.is_competitive()) return;
  document.methods.add(
      "The competitive p-value ranked a set among random sets of its size, {} {}{}, by the sum of its "
      "features’ "
      "squared standardised differences in mean and in mean absolute deviation, itself standardised over "
      "relabelings to allow for the features’ correlation. It was corrected as the sets’ own p-values were.",
      options.caps_random_sets ? "at most" : "at first up to", with_commas(options.random_sets),
      options.caps_random_sets ? "" : " and then as many as the correction required");
  document.numbers.push_back(
      {"Above random sets",
       fmt::format("{} of {}", with_commas(result.standing_out), with_commas(result.tested)),
       "after the same correction", NotIn::summary});
  if (!result.is_ranked_competitively) return;
  document.notes.add(
      "Most sets differ, as random ones may when the groups differ this widely. Before the correction, {} "
      "had p "
      "competitive <= {}, where chance gives {:.1f}.",
      count_of(result.above_random_sets, "test"), options.alpha,
      options.alpha * static_cast<double>(result.tested));
}

/// Adds the tests that could not be discoveries, and those that were not made.
void add_obstacles(Document& document, const ScreenRun& run) {
  const ScreenResult& result = run.result;
  if (result.permutations_needed) {
    document.notes.add("The number of permutations holds back {}; {} permutations would do.",
                       count_of(result.blocked_by_permutations, "test"),
                       with_commas(*result.permutations_needed));
  }
  if (result.blocked_by_samples > 0) {
    document.notes.add("The small number of {}s holds back {}.", unit_noun(run.cohort),
                       count_of(result.blocked_by_samples, "test"));
  }
  if (const Index skipped = std::ssize(result.tests) - result.tested; skipped > 0) {
    const ScreenTest& first = result.tests[result.tested];
    document.notes.add("Skipped: {}, {} {}: {}.", count_of(skipped, "test"),
                       skipped > 1 ? "such as" : "that of", short_name(run.title(first)), first.obstacle);
  }
}

}  // namespace

std::vector<Index> ScreenRun::ranked() const {
  std::vector<Index> order = indices({0, result.tested});
  std::stable_partition(order.begin(), order.end(), [&](Index i) { return result.tests[i].differs(); });
  return order;
}

std::string ScreenRun::set_name(const ScreenTest& test) const {
  // The pathway collections of Enrichment Map append their source to a name: "Apoptosis%WikiPathways%WP254".
  const std::string& name = sets.sets[test.set].name;
  const bool has_source = std::ranges::count(name, '%') >= 2 && !name.starts_with('%');
  return has_source ? name.substr(0, name.find('%')) : name;
}

std::string ScreenRun::title(const ScreenTest& test) const {
  std::vector<std::string> names;
  if (has_sets()) names.push_back(set_name(test));
  if (has_control) names.push_back(group_label(cohort, test.group));
  if (has_parts()) names.push_back(short_name(cohort.parts.levels[test.part]));
  return join(names, " in ");
}

Document screen_document(const ScreenRun& run) {
  const auto& [cohort, sets, options, result, resemblance, has_control] = run;
  const std::vector<Index> ranked = run.ranked();
  Document document;
  document.subject = screen_subject(run);
  document.finding = {screen_finding(run, result.tests[ranked.front()])};
  if (const ScreenTest& first = result.tests[ranked.front()];
      first.differs() && !result.is_ranked_competitively) {
    document.finding.push_back(where_sentence(cohort, first.views, options.alpha,
                                              group_label(cohort, first.group),
                                              group_label(cohort, std::ssize(cohort.groups.levels) - 1)));
  }
  document.methods.add("We used {} to test {}.", mmd_phrase, document.subject);
  document.fields = {{"against", cohort.groups.levels.back()}, {"d", cohort.values->columns()}};
  const twosample::Views views = views_of(options, cohort);
  add_kernel(document, result.kernel, options.kernel, cohort.rows(),
             views.are_several() && !(cohort.strata.empty() && cohort.parts.empty())
                 ? " that were compared with each other"
                 : "");
  if (traits(options.kernel.kind).has_bandwidth() && !result.kernel.bandwidth) {
    document.settings.add("Each set takes its own median distance r as sigma.");
    document.methods.add("Each set took as σ the median non-zero distance among the test’s samples.");
  }
  document.methods.push_back(share_method(cohort));
  add_design(document, cohort, options);
  if (options.permutations > 0) {
    document.numbers = {{"Discoveries",
                         fmt::format("{} of {}", with_commas(result.discoveries), with_commas(result.tested)),
                         "at " + correction(options), NotIn::summary}};
    add_views_method(document, views);
    add_sequential_method(document, options, "test");
    document.methods.add("The {} were corrected together, at {}, and ranked by {}.",
                         count_of(result.tested, "test"), correction(options),
                         result.is_ranked_competitively
                             ? "their competitive p-values"
                             : "z, the kernel’s statistic standardised by those draws");
  }
  add_bins(document, options, std::ranges::max_element(result.tests, {}, &ScreenTest::bins)->bins);
  document.fields.set_all({{"alpha", options.alpha},
                           {"reject", result.reject},
                           {"approximate", is_approximate(options)},
                           {"discoveries", result.discoveries},
                           {"permutations_needed", result.permutations_needed},
                           {"ranked_by", result.is_ranked_competitively ? "p_competitive"
                                         : options.permutations > 0     ? "z"
                                                                        : "difference"},
                           {"decoys", Value()},
                           {"sets", Value()}});
  const DataTable table = tests_table(run, "tests", cohort.groups, result.tests);
  document.write_and_list(table);
  document.listings.push_back(
      {"The tests, strongest first", table.select(ranked), tests_in_summary, tests_caption(run)});
  if (result.decoys) add_decoys(document, run, *result.decoys);
  if (run.has_sets()) add_sets(document, run);
  add_obstacles(document, run);
  document.references.insert(document.references.begin(), mmd_reference);
  document.draw_figures = [run] { return screen_figures(run); };
  return document;
}

}  // namespace mmdkit::screen
