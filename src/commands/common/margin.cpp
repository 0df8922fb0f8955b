#include "commands/common/margin.hpp"

#include <cmath>
#include <set>

namespace mmdkit {
namespace {

constexpr Index most_pools = 30;

using GroupPair = std::pair<Index, Index>;

/// So many `times` the `units`, rounded up to two digits.
Index units_needed(double times, Index units) {
  const double needed = times * static_cast<double>(units);
  const double step = std::pow(10.0, std::max(0.0, std::floor(std::log10(needed)) - 1.0));
  return std::llround(step * std::ceil(needed / step));
}

/// A bound as a percentage, which is never rounded across the margin.
std::string bound_text(double bound, double margin) {
  const std::string text = share_text(std::max(bound, 0.0));
  return text == share_text(margin) ? fmt::format("{:.5g}%", 100.0 * bound) : text;
}

std::string needed_text(double times, Index units, std::string_view noun) {
  return fmt::format("about {} in all", count_of(units_needed(times, units), noun));
}

std::string too_narrow_clause(bool swept) {
  return fmt::format("at {} even groups with nothing in common would be under it; widen {}{}",
                     swept ? "these bandwidths" : "this bandwidth",
                     option_text(swept ? "bandwidths" : "bandwidth"), swept ? "" : ", or sweep");
}

void add_margin_cautions(Document& document, double margin, const PermutationOptions& options,
                         bool too_good) {
  if (too_good)
    document.notes.add(
        "A bound is below zero, which is rare by chance and usual after a correction; it proves nothing "
        "about "
        "the margin.");
  if (options.landmarks > 0)
    document.notes.add(
        "The verdict on the margin holds for the kernel on landmarks; the exact share may be larger or "
        "smaller.");
  document.methods.add(
      "Groups were taken to be equivalent if a one-sided {} upper bound on their share, from its two-sample "
      "jackknife variance, was at most the margin of {}, and their separability was under {}.",
      percent_text(1.0 - options.alpha), percent_text(margin), least_separable);
}

std::string verdict_sentence(const Equivalence& verdict, const SampleSizes& sizes, double alpha, bool swept) {
  const std::string margin = percent_text(verdict.margin);
  const std::string sure =
      fmt::format("with {} confidence the groups account for", percent_text(1.0 - alpha));
  const std::string upper = bound_text(verdict.upper, verdict.margin);
  if (verdict.is_under()) {
    return fmt::format("The difference is shown to be under the margin of {}: {} at most {}{}.", margin, sure,
                       upper, swept ? ", under every kernel tried" : "");
  }
  const char* some = swept ? " under some kernel" : "";
  if (verdict.is_over()) {
    return fmt::format("The difference is shown to be over the margin of {}: {} at least {}{}.", margin, sure,
                       bound_text(verdict.lower, verdict.margin), some);
  }
  if (verdict.separable) {
    return fmt::format(
        "The groups are separable: single samples can be told apart, so the difference is not under the "
        "margin of {}, although the groups account for at most {} of the variation{}.",
        margin, upper, swept ? "" : " that this kernel sees");
  }
  if (verdict.too_narrow || verdict.is_too_good())
    return fmt::format("The data cannot tell whether the difference is under the margin of {}: {}.", margin,
                       verdict.too_narrow ? too_narrow_clause(swept) : "the groups agree implausibly well");
  const Index units = sizes.m_units + sizes.n_units;
  return fmt::format(
      "The data cannot tell whether the difference is under the margin of {}: the groups may account for as "
      "much as {}{}. {}",
      margin, upper, some,
      verdict.times_needed ? fmt::format("If the estimate is right, {} would probably settle it.",
                                         needed_text(*verdict.times_needed, units,
                                                     units < sizes.m + sizes.n ? "subject" : "sample"))
                           : "No sample size that would settle it can be named.");
}

/// The pools are sets in which every two groups are equivalent. Each grows from a pair that no earlier set
/// holds, so they may overlap.
std::string pools_text(const Cohort& cohort, const std::set<GroupPair>& equivalent) {
  std::vector<std::string> pools;
  std::set<GroupPair> shown;
  for (const GroupPair& seed : equivalent) {
    if (shown.contains(seed)) continue;
    if (std::ssize(pools) == most_pools) return join(pools, "; ") + "; and more";
    std::set<Index> members{seed.first, seed.second};
    for (Index group = 0; group < std::ssize(cohort.groups.levels); ++group) {
      const auto suits = [&](Index member) { return equivalent.contains(std::minmax(member, group)); };
      if (std::ranges::all_of(members, suits)) members.insert(group);
    }
    std::vector<std::string> names;
    for (const Index member : members) {
      names.push_back(twosample::group_name(cohort, member));
      for (const Index other : members) shown.emplace(member, other);
    }
    pools.push_back(join(names, " + "));
  }
  return join(pools, "; ");
}

}  // namespace

Record margin_fields(const Equivalence& verdict, Index units) {
  const char* side = verdict.is_over() ? "over" : verdict.separable ? "separable" : "undecided";
  return {
      {"equivalent", verdict.is_under()},
      {"margin_verdict", verdict.is_under() ? "under" : side},
      {"samples_needed", verdict.times_needed ? Value(units_needed(*verdict.times_needed, units)) : Value()}};
}

void add_margin(Document& document, const std::optional<Equivalence>& verdict, const SampleSizes& sizes,
                const PermutationOptions& options, bool swept) {
  if (!verdict) return;
  document.fields.set_all(margin_fields(*verdict, sizes.m_units + sizes.n_units));
  document.finding.push_back(verdict_sentence(*verdict, sizes, options.alpha, swept));
  add_margin_cautions(document, verdict->margin, options, verdict->is_too_good());
}

void add_pooling(Document& document, const Cohort& cohort, const twosample::CompareOptions& options,
                 const twosample::CompareResult& result) {
  if (!options.margin) return;
  std::set<GroupPair> equivalent;
  std::vector<std::string> under;
  std::vector<std::string> over;
  std::vector<std::string> separable;
  std::vector<std::string> too_narrow;
  std::vector<std::string> undecided;
  bool too_good = false;
  for (const twosample::Comparison& pair : result.comparisons) {
    if (!pair.equivalence) continue;
    const Equivalence& verdict = *pair.equivalence;
    const std::string names =
        twosample::group_name(cohort, pair.a) + " and " + twosample::group_name(cohort, pair.b);
    too_good = too_good || verdict.is_too_good();
    if (verdict.is_under()) {
      equivalent.insert(std::minmax(pair.a, pair.b));
      under.push_back(names);
    } else if (verdict.is_over()) {
      over.push_back(fmt::format("{} (at least {})", names, bound_text(verdict.lower, verdict.margin)));
    } else if (verdict.separable) {
      separable.push_back(fmt::format("{} (separability {:.2f})", names, pair.separability.value_or(1.0)));
    } else if (verdict.too_narrow) {
      too_narrow.push_back(names);
    } else if (verdict.is_too_good()) {
      undecided.push_back(names + " (implausibly alike)");
    } else {
      undecided.push_back(fmt::format(
          "{} (up to {}{})", names, bound_text(verdict.upper, verdict.margin),
          verdict.times_needed ? ", needs " + needed_text(*verdict.times_needed, pair.m_units + pair.n_units,
                                                          unit_noun(cohort))
                               : ""));
    }
  }
  const std::string margin =
      fmt::format("under the margin of {} with {} confidence{}", percent_text(*options.margin),
                  percent_text(1.0 - options.alpha), options.sweep ? ", for every kernel tried" : "");
  Sentences& notes = document.notes;
  if (equivalent.empty()) {
    notes.add("No groups may be pooled: no difference is shown to be {}.", margin);
  } else if (options.against == twosample::Against::rest) {
    notes.add("Shown to be {}: {}. The rest is a mixture, so for pooling compare all pairs.", margin,
              some_of(under));
  } else {
    notes.add("May be pooled, since each pair's difference is shown to be {}: {}.", margin,
              pools_text(cohort, equivalent));
  }
  if (!over.empty()) notes.add("Shown to be over the margin: {}.", some_of(over));
  if (!separable.empty())
    notes.add("Separable, since single samples can be told apart whatever the share: {}.",
              some_of(separable));
  if (!undecided.empty()) notes.add("The data cannot tell: {}.", some_of(undecided));
  if (!too_narrow.empty())
    notes.add("The margin cannot be judged for {}: {}.", some_of(too_narrow),
              too_narrow_clause(options.sweep.has_value()));
  add_margin_cautions(document, *options.margin, options, too_good);
}

}  // namespace mmdkit
