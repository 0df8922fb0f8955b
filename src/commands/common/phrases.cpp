#include "commands/common/phrases.hpp"

#include <algorithm>
#include <utility>

#include "io/sets/name_map.hpp"

namespace mmdkit {
namespace {

std::string variation_text(const Cohort& cohort) {
  const bool spans_subjects = SubjectUse(cohort).paired && cohort.subjects.column != cohort.strata.column;
  return fmt::format("of the variation{}{}", cohort.strata.empty() ? "" : " within strata",
                     spans_subjects ? " (counting that between subjects)" : "");
}

std::string share_words(double share, const char* before_number) {
  return share <= 0.0 ? "none" : share < 1e-4 ? "under 0.01%" : before_number + share_text(share);
}

}  // namespace

std::string group_label(const Cohort& cohort, Index level) {
  const std::string& name = cohort.groups.levels[level];
  // "0 and 1 differ" would be a riddle.
  const bool is_code =
      !cohort.groups.column.empty() && name.find_first_not_of("+-.0123456789") == std::string::npos;
  return short_name(is_code ? cohort.groups.column + " " + name : name);
}

std::string feature_title(const Cohort& cohort, Index feature) {
  const std::string name = short_name(cohort.feature_name(feature));
  const std::vector<std::string> symbols = feature_symbols(cohort);
  if (!symbols.empty() && !symbols[feature].empty())
    return fmt::format("{} [{}]", short_name(symbols[feature]), name);
  return (cohort.features.empty() ? "feature " : "") + name;
}

std::string features_text(const Cohort& cohort) {
  return cohort.is_gram ? "a precomputed matrix" : count_of(cohort.values->columns(), "feature");
}

std::string variation_phrase(const Cohort& cohort, double share) {
  return share_words(share, "an estimated ") + ' ' + variation_text(cohort);
}

KeyNumber share_number(const Cohort& cohort, double share, std::optional<double> upper, double alpha) {
  KeyNumber number{"Between the groups", share_words(share, ""), variation_text(cohort)};
  if (upper) {
    number.detail += fmt::format("; at most {} with {} confidence", share_text(std::max(*upper, 0.0)),
                                 percent_text(1.0 - alpha));
  }
  return number;
}

SubjectUse::SubjectUse(const Cohort& cohort) {
  // The rows are sorted by group.
  std::vector<Index> last_group(cohort.subjects.levels.size(), -1);
  std::vector<Index> groups(last_group.size());
  for (std::size_t row = 0; row < cohort.subjects.codes.size(); ++row) {
    const Index subject = cohort.subjects.codes[row];
    const bool again =
        std::exchange(last_group[subject], cohort.groups.codes[row]) == cohort.groups.codes[row];
    replicated = replicated || again;
    if (!again && ++groups[subject] > 1) paired = true;
  }
  unpaired = std::ranges::count(groups, 1) > 0;
}

std::string_view within_phrase(const Cohort& cohort) {
  if (!cohort.strata.empty()) return " within strata";
  return SubjectUse(cohort).paired ? " within subjects" : "";
}

std::string some_of(std::vector<std::string> items, Index at_most) {
  if (const Index hidden = std::ssize(items) - at_most; hidden > 0) {
    items.resize(at_most);
    items.push_back(fmt::format("and {} more", with_commas(hidden)));
  }
  return join(items, "; ");
}

}  // namespace mmdkit
