// What --margin says of many groups.
#include <fmt/core.h>

#include <set>

#include "commands/common/margin_wording.hpp"
#include "commands/compare/output.hpp"

namespace mmdkit {
namespace {

constexpr Index most_pools = 30;

using GroupPair = std::pair<Index, Index>;

/// Sets in which every two groups are equivalent. Each grows from a pair that no earlier set holds, so they
/// may overlap.
std::vector<std::string> pools_of(const Cohort& cohort, const std::set<GroupPair>& equivalent) {
  std::vector<std::string> pools;
  std::set<GroupPair> shown;
  for (const GroupPair& seed : equivalent) {
    if (shown.contains(seed)) continue;
    if (std::ssize(pools) == most_pools) {
      pools.emplace_back("and more");
      break;
    }
    std::set<Index> members{seed.first, seed.second};
    for (Index group = 0; group < std::ssize(cohort.groups.levels); ++group) {
      const auto suits = [&](Index member) { return equivalent.contains(std::minmax(member, group)); };
      if (std::ranges::all_of(members, suits)) members.insert(group);
    }
    std::vector<std::string> names;
    for (const Index member : members) {
      names.push_back(group_name(cohort, member));
      for (const Index other : members) shown.emplace(member, other);
    }
    pools.push_back(join(names, " + "));
  }
  return pools;
}

std::string some_of(std::vector<std::string> pairs) {
  const Index hidden = std::ssize(pairs) - most_pools;
  if (hidden <= 0) return join(pairs, "; ");
  pairs.resize(most_pools);
  return fmt::format("{}; and {} more", join(pairs, "; "), with_commas(hidden));
}

}  // namespace

std::vector<std::string> pooling_sentences(const Cohort& cohort, const CompareOptions& options,
                                           const CompareResult& result) {
  if (!options.margin) return {};
  std::set<GroupPair> equivalent;
  std::vector<std::string> under;
  std::vector<std::string> over;
  std::vector<std::string> too_narrow;
  bool is_too_good = false;
  std::vector<std::string> undecided;
  for (const Comparison& pair : result.comparisons) {
    if (!pair.equivalence) continue;
    const Equivalence& verdict = *pair.equivalence;
    const std::string names = group_name(cohort, pair.a) + " and " + group_name(cohort, pair.b);
    if (verdict.is_under()) {
      equivalent.insert(std::minmax(pair.a, pair.b));
      under.push_back(names);
      is_too_good = is_too_good || verdict.upper < 0.0;
    } else if (verdict.is_over()) {
      over.push_back(fmt::format("{} (at least {})", names, bound_text(verdict.lower, verdict.margin)));
    } else if (verdict.too_narrow) {
      too_narrow.push_back(names);
    } else {
      const char* noun = cohort.subjects.empty() ? "sample" : "subject";
      undecided.push_back(fmt::format(
          "{} (up to {}{})", names, bound_text(verdict.upper, verdict.margin),
          verdict.times_needed ? ", needs " + needed_text(*verdict.times_needed, pair.units, noun) : ""));
    }
  }
  const std::string margin =
      fmt::format("under the margin of {} with {} confidence{}", percent_text(*options.margin),
                  percent_text(1.0 - options.alpha), options.sweep ? ", for every kernel tried" : "");
  std::vector<std::string> sentences;
  if (is_too_good) sentences.emplace_back(negative_bound_remark);
  if (equivalent.empty()) {
    sentences.push_back(fmt::format("No groups may be pooled: no difference is shown to be {}.", margin));
  } else if (options.against == Against::rest) {
    sentences.push_back(
        fmt::format("Shown to be {}: {}. The rest is a mixture, so for pooling compare all pairs.", margin,
                    some_of(under)));
  } else {
    sentences.push_back(fmt::format("May be pooled, since each pair's difference is shown to be {}: {}.",
                                    margin, join(pools_of(cohort, equivalent), "; ")));
  }
  sentences.back() += approximate_share_remark(options);
  if (!over.empty()) sentences.push_back(fmt::format("Shown to be over the margin: {}.", some_of(over)));
  if (!undecided.empty()) sentences.push_back(fmt::format("The data cannot tell: {}.", some_of(undecided)));
  if (!too_narrow.empty())
    sentences.push_back(
        fmt::format("The margin cannot be judged for {}: {}.", some_of(too_narrow), narrow_kernel_remark));
  return sentences;
}

}  // namespace mmdkit
