#include <fmt/core.h>

#include "analyses/match/pairing/pairing.hpp"
#include "base/text.hpp"
#include "commands/match/output.hpp"

namespace mmdkit {
namespace {

constexpr Index pairs_shown = 40;

std::string_view plural_noun(const MatchResult& result) {
  const AttributeType type = result.a.front().type;
  if (type == AttributeType::rows) return "groups";
  return type == AttributeType::graphs ? "classes" : "columns";
}

std::string headline(const MatchResult& result) {
  std::string line =
      fmt::format("Matched {} of A's {} and B's {} {}", with_commas(std::ssize(result.matches)),
                  with_commas(std::ssize(result.a)), with_commas(std::ssize(result.b)), plural_noun(result));
  if (result.matches.empty()) return line + ".\n";
  const Index ambiguous = std::ranges::count(result.matches, true, &Match::ambiguous);
  return fmt::format("{}, at a total cost (MMD^2) of {:.3g}. {} {} ambiguous.\n", line, result.total_cost,
                     ambiguous == 0 ? "None" : with_commas(ambiguous), ambiguous > 1 ? "are" : "is");
}

std::string remarks(const MatchResult& result, const Match& match, bool rescaled) {
  std::vector<std::string> notes;
  if (match.pinned) notes.emplace_back("pinned");
  if (match.ambiguous && match.runner_up) {
    notes.push_back(fmt::format("ambiguous, since {} = {} costs {:.3g}", result.a[match.runner_up->a].name,
                                result.b[match.runner_up->b].name, match.runner_up->cost));
  }
  if (rescaled && result.a[match.a].type == AttributeType::number) {
    const UnitChange change = unit_change(result.a[match.a], result.b[match.b]);
    notes.push_back(fmt::format("B is about {:.3g} A {:+.3g}", change.factor, change.offset));
  }
  return join(notes, "; ");
}

std::string pair_lines(const MatchResult& result, const std::vector<Match>& pairs, bool rescaled) {
  std::vector<std::vector<std::string>> rows{{"A", "B", "type", "cost", "p", "margin"}};
  std::string notes;
  for (const Match& match : std::span(pairs).first(std::min(pairs_shown, std::ssize(pairs)))) {
    rows.push_back({result.a[match.a].name, result.b[match.b].name,
                    std::string(attribute_type_names[compared_type(result, match)]), number_text(match.cost),
                    number_text(match.p_value), number_text(match.margin)});
    if (const std::string remark = remarks(result, match, rescaled); !remark.empty())
      notes += fmt::format("  {} = {}: {}\n", rows.back()[0], rows.back()[1], remark);
  }
  std::string text = aligned_text(rows, 3);
  if (std::ssize(pairs) > pairs_shown)
    text += fmt::format("  and {} more, which --json and --out list\n",
                        with_commas(std::ssize(pairs) - pairs_shown));
  return notes.empty() ? text : text + '\n' + notes;
}

std::string leftover_lines(std::string_view side, const std::vector<Attribute>& attributes) {
  std::string text;
  for (const AttributeStatus status :
       {AttributeStatus::unmatched, AttributeStatus::constant, AttributeStatus::empty}) {
    for (std::size_t type = 0; type < attribute_type_names.words.size(); ++type) {
      std::vector<std::string> names;
      for (const Attribute& attribute : attributes) {
        if (attribute.status == status && attribute.type == static_cast<AttributeType>(type))
          names.push_back(attribute.name);
      }
      if (names.empty()) continue;
      const std::string_view why = status == AttributeStatus::unmatched ? attribute_type_names.words[type]
                                                                        : attribute_status_names[status];
      text += fmt::format("No partner in {} ({}): {}\n", side, why, quoted_list(names));
    }
  }
  return text;
}

std::string joint_lines(const MatchResult& result, const JointTest& joint, double alpha) {
  const std::string figures = fmt::format("Joint test of {} on {} and {} rows: MMD^2 = {:.3g}, p = {:.3g}.\n",
                                          count_of(joint.columns, "matched column"), with_commas(joint.m),
                                          with_commas(joint.n), joint.mmd2, joint.p_value);
  if (!joint.reject)
    return fmt::format("{}No difference detected between the aligned tables at level {}.\n", figures, alpha);
  const bool ambiguous = std::ranges::any_of(result.matches, &Match::ambiguous);
  return fmt::format("{}The aligned tables differ at level {}, so take care in merging them.{}\n", figures,
                     alpha, ambiguous ? " An ambiguous match can cause this." : "");
}

}  // namespace

std::string match_summary(const MatchResult& result, const MatchOptions& options) {
  std::string text = headline(result);
  if (!result.matches.empty()) text += '\n' + pair_lines(result, result.matches, options.rescale);
  if (!result.suggested.empty()) {
    text += "\nToo costly to be matches, but the best pairs among the rest:\n" +
            pair_lines(result, result.suggested, options.rescale);
  }
  const std::string leftovers = leftover_lines("B", result.a) + leftover_lines("A", result.b);
  if (!leftovers.empty()) text += '\n' + leftovers;
  if (result.joint) text += '\n' + joint_lines(result, *result.joint, options.alpha);
  return text;
}

}  // namespace mmdkit
