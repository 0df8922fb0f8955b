#include <cmath>

#include "commands/screen/output.hpp"
#include "render/html/markup.hpp"

namespace mmdkit {
namespace {

constexpr double widest_name_ems = 26.0;

/// The pathway collections of Enrichment Map append their source to a name: "Apoptosis%WikiPathways%WP254".
std::string shown_name(const std::string& name) {
  const bool has_source = std::ranges::count(name, '%') >= 2 && !name.starts_with('%');
  return html::shortened(has_source ? name.substr(0, name.find('%')) : name, widest_name_ems);
}

std::string decoy_remark(const DecoyCheck& decoys, double alpha) {
  if (decoys.tested == 0) return "No decoy could be tested.";
  return fmt::format("Of {}, {} had p <= {}, where chance gives {:.2g}{}.", count_of(decoys.tested, "decoy"),
                     with_commas(decoys.rejected), alpha, alpha * static_cast<double>(decoys.tested),
                     decoys.failed ? ": the controls differ among themselves, and the p-values are too small"
                     : decoys.tested < 20 ? "; so few decoys can show only a gross fault"
                                          : "");
}

}  // namespace

std::vector<const ScreenTest*> ScreenView::leading(Index most) const {
  std::vector<const ScreenTest*> tests;
  for (const bool rejected : {true, false}) {
    for (const ScreenTest& test : tested()) {
      if (test.reject == rejected && std::ssize(tests) < most) tests.push_back(&test);
    }
  }
  return tests;
}

std::vector<std::string> ScreenView::name_header() const {
  std::vector<std::string> header;
  if (has_sets()) header.emplace_back("set");
  if (has_control)
    header.push_back(cohort.groups.column.empty() ? "group" : shown_name(cohort.groups.column));
  if (has_parts()) header.push_back(shown_name(cohort.parts.column));
  return header;
}

std::vector<std::string> ScreenView::names(const ScreenTest& test) const {
  std::vector<std::string> cells;
  if (has_sets()) cells.push_back(shown_name(sets.sets[test.set].name));
  if (has_control) cells.push_back(shown_name(cohort.groups.levels[test.group]));
  if (has_parts()) cells.push_back(shown_name(cohort.parts.levels[test.part]));
  return cells;
}

std::string ScreenView::title(const ScreenTest& test) const {
  std::vector<std::string> cells = names(test);
  if (has_control) cells[has_sets() ? 1 : 0] = html::group_label(cohort, test.group);
  return join(cells, " in ");
}

std::vector<std::vector<std::string>> ScreenView::listing(Index most, const std::string& difference) const {
  const bool shows_samples = has_control || has_parts();
  const bool shows_competitive = has_sets() && options.random_sets > 0;
  std::vector<std::vector<std::string>> rows;
  const auto add = [&](std::vector<std::string> row, const std::array<std::string, 9>& cells) {
    const std::array shown{shows_samples, has_sets(), true, true, true, true, true, shows_competitive, true};
    for (std::size_t i = 0; i < cells.size(); ++i) {
      if (shown[i]) row.push_back(cells[i]);
    }
    rows.push_back(std::move(row));
  };
  add(name_header(),
      {"samples", "features", "share", difference, "z", "p", "p adjusted", "p competitive", ""});
  for (const ScreenTest* test : leading(most)) {
    add(names(*test), {with_commas(test->m) + (has_parts() ? " and " + with_commas(test->n) : ""),
                       with_commas(test->d), share_text(test->share), number_text(test->difference),
                       number_text(test->z), number_text(test->p_value), number_text(test->p_adjusted),
                       number_text(test->p_competitive), test->reject ? "differs" : ""});
  }
  return rows;
}

std::string ScreenView::subject() const {
  const Index reference = std::ssize(cohort.groups.levels) - 1;
  return fmt::format(
      "{} against {}{}{}", reference > 1 ? count_of(reference, "group") : html::group_label(cohort, 0),
      html::group_label(cohort, reference), has_sets() ? " on " + count_of(std::ssize(sets.sets), "set") : "",
      has_parts() ? ", within each " + shown_name(cohort.parts.column) : "");
}

std::string ScreenView::correction() const {
  return options.adjust == Adjust::holm
             ? fmt::format("a family-wise error rate of {} (Holm)", percent_text(options.alpha))
             : fmt::format("a false discovery rate of {} (Benjamini-Hochberg)", percent_text(options.alpha));
}

std::string ScreenView::finding() const {
  const ScreenTest& first = *leading(1).front();
  const std::string size = std::isnan(first.share) ? "" : ", at " + variation_phrase(cohort, first.share);
  const std::string tests = count_of(result.tested, "test");
  if (options.permutations == 0)
    return fmt::format("No test was made; the largest difference is that of {}{}.", title(first), size);
  if (result.discoveries == 0) {
    const bool is_blocked = result.blocked_by_permutations + result.blocked_by_samples > 0;
    return fmt::format("No difference was detected in {} at {}{}.", tests, correction(),
                       is_blocked ? ", but the p-values could not go low enough" : "");
  }
  const bool is_doubtful = result.decoys && result.decoys->failed;
  return fmt::format("{} of {} {} a difference at {}{}. The strongest is {}{}.",
                     with_commas(result.discoveries), tests, result.discoveries == 1 ? "shows" : "show",
                     correction(), is_doubtful ? ", but the decoys show that this rate does not hold" : "",
                     title(first), size);
}

std::vector<std::string> ScreenView::remarks() const {
  std::vector<std::string> lines;
  if (result.decoys && options.permutations > 0) lines.push_back(decoy_remark(*result.decoys, options.alpha));
  if (result.permutations_needed) {
    lines.push_back(fmt::format("The number of permutations holds back {}; {} permutations would do.",
                                count_of(result.blocked_by_permutations, "test"),
                                with_commas(*result.permutations_needed)));
  }
  if (result.blocked_by_samples > 0) {
    lines.push_back(fmt::format("The small number of {} holds back {}.",
                                cohort.subjects.empty() ? "samples" : "subjects",
                                count_of(result.blocked_by_samples, "test")));
  }
  if (has_sets() && options.random_sets > 0 && result.tested >= 20 &&
      2 * result.discoveries > result.tested) {
    const auto stands_out = [&](const ScreenTest& test) {
      return rejects(test.p_competitive, options.alpha);
    };
    lines.push_back(
        fmt::format("Most sets differ, as random ones may when the groups differ this widely. In {} of the "
                    "tests the set differs "
                    "more than random sets of its size (p competitive <= {}), where chance gives {:.0f}.",
                    with_commas(std::ranges::count_if(tested(), stands_out)), options.alpha,
                    options.alpha * static_cast<double>(result.tested)));
  }
  if (const Index skipped = std::ssize(result.tests) - result.tested; skipped > 0) {
    const ScreenTest& first = result.tests[result.tested];
    lines.push_back(fmt::format("Skipped: {}, {} {}: {}.", count_of(skipped, "test"),
                                skipped > 1 ? "such as" : "that of", title(first), first.obstacle));
  }
  return lines;
}

}  // namespace mmdkit
