#include "commands/screen/document.hpp"
#include "commands/common/views.hpp"

namespace mmdkit::screen {
namespace {

constexpr Index tests_in_summary = 20;

/// `groups` is the factor whose levels were tested.
DataTable tests_table(const ScreenRun& run, std::string name, const Factor& groups,
                      std::span<const ScreenTest> tests) {
  using Row = ScreenTest;
  const Factor& parts = run.cohort.parts;
  const auto set = [&sets = run.sets.sets](const Row& test) -> const FeatureSet& { return sets[test.set]; };
  const auto shown_if = [](bool is_shown, Kind kind) { return is_shown ? kind : Kind::hidden; };
  TableOf<Row> table(std::move(name), tests);
  table.add("", "set", shown_if(run.has_sets(), Kind::name),
            [run](const Row& test) { return run.set_name(test); });
  table.add("group", groups.column.empty() ? "group" : groups.column, shown_if(run.has_control, Kind::name),
            [&](const Row& test) { return groups.levels[test.group]; });
  table.add("set", [=](const Row& test) { return test.set < 0 ? Value() : set(test).name; });
  table.add("each", parts.column, shown_if(run.has_parts(), Kind::name),
            [&](const Row& test) { return test.part < 0 ? Value() : parts.levels[test.part]; });
  table.add("m", "samples", shown_if(run.has_control || run.has_parts(), Kind::count), &Row::m);
  table.add("n", "against", shown_if(run.has_parts(), Kind::count), &Row::n);
  table.add("d", "features", shown_if(run.has_sets(), Kind::count), &Row::d);
  table.add("mmd2", &Row::mmd2);
  table.add("mmd2_biased", &Row::mmd2_biased);
  table.add("difference", difference_name(run.cohort), Kind::number, &Row::difference);
  table.add("share", "share", Kind::share, &Row::share);
  table.add("statistic", &Row::statistic);
  table.add("z", "z", Kind::number, &Row::z);
  table.add("permutations", &Row::permutations);
  table.add("exact", &Row::exact);
  table.add("p_value", "p", Kind::p_value, &Row::p_value);
  table.add("p_adjusted", "p adjusted", Kind::p_value, &Row::p_adjusted);
  table.add("p_competitive", "p competitive",
            shown_if(run.has_sets() && run.options.random_sets > 0, Kind::p_value), &Row::p_competitive);
  table.add("reject", "differs", Kind::mark, &Row::reject);
  add_view_columns(table, run.cohort);
  table.add("status", [](const Row& test) { return test.obstacle.empty() ? "ok" : "skipped"; });
  table.add("reason", [](const Row& test) { return test.obstacle.empty() ? Value() : test.obstacle; });
  if (!run.has_sets()) return table;
  table.add("members", [=](const Row& test) { return set(test).members; });
  table.add("found", [=](const Row& test) { return set(test).found; });
  table.add("bandwidth", [](const Row& test) { return test.kernel.bandwidth; });
  return table;
}

std::string screen_subject(const ScreenRun& run) {
  const Cohort& cohort = run.cohort;
  const Index reference = std::ssize(cohort.groups.levels) - 1;
  return fmt::format(
      "{} against {}{}{}; {}{}, {}", reference > 1 ? count_of(reference, "group") : group_label(cohort, 0),
      group_label(cohort, reference),
      run.has_sets() ? " on " + count_of(std::ssize(run.sets.sets), "set") : "",
      run.has_parts() ? ", within each " + short_name(cohort.parts.column) : "",
      count_of(cohort.rows(), "sample"),
      run.has_control ? fmt::format(" ({} in the control)", with_commas(cohort.group_rows(reference).size()))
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
      run.title(first) + (first.share > 0.0 && kernel_sees_it(first.views, run.options.alpha)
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
  const bool is_doubtful = result.decoys && result.decoys->failed;
  return fmt::format("{} of {} {} a difference at {}{}. The strongest is {}.",
                     with_commas(result.discoveries), tests, result.discoveries == 1 ? "shows" : "show",
                     correction(run.options),
                     is_doubtful ? ", but the decoys show that this rate does not hold" : "", strongest);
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
  if (options.random_sets == 0 || options.permutations == 0) return;
  document.methods.add("The competitive p-value compared a set’s MMD² with that of {} of about its size.",
                       count_of(options.random_sets, "random set"));
  if (result.tested < 20 || 2 * result.discoveries <= result.tested) return;
  document.notes.add(
      "Most sets differ, as random ones may when the groups differ this widely. In {} of the tests the set "
      "differs more than random sets of its size (p competitive <= {}), where chance gives {:.0f}.",
      with_commas(result.above_random_sets), options.alpha,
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
                       skipped > 1 ? "such as" : "that of", run.title(first), first.obstacle);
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
  return html::shortened(has_source ? name.substr(0, name.find('%')) : name, 26.0);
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
  if (const ScreenTest& first = result.tests[ranked.front()]; first.differs()) {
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
    document.methods.add(
        "The {} were ranked by z, the kernel’s statistic standardised by those draws, and corrected "
        "together, at {}.",
        count_of(result.tested, "test"), correction(options));
  }
  add_bins(document, options, std::ranges::max_element(result.tests, {}, &ScreenTest::bins)->bins);
  document.fields.set_all({{"alpha", options.alpha},
                           {"reject", result.reject},
                           {"approximate", is_approximate(options)},
                           {"discoveries", result.discoveries},
                           {"permutations_needed", result.permutations_needed},
                           {"decoys", Value()},
                           {"sets", Value()}});
  const DataTable table = tests_table(run, "tests", cohort.groups, result.tests);
  document.write_and_list(table);
  document.listings.push_back(
      {"The tests, strongest first", table.select(ranked), tests_in_summary,
       fmt::format("{}\nz is how many standard deviations the statistic lies above its relabelings.",
                   share_caption)});
  if (result.decoys) add_decoys(document, run, *result.decoys);
  if (run.has_sets()) add_sets(document, run);
  add_obstacles(document, run);
  document.references.insert(document.references.begin(), mmd_reference);
  document.draw_figures = [run] { return screen_figures(run); };
  return document;
}

}  // namespace mmdkit::screen
