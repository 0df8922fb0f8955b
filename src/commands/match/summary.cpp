#include <fmt/core.h>

#include <cmath>

#include "analyses/match/pairing/pairing.hpp"
#include "base/text.hpp"
#include "commands/match/output.hpp"
#include "data/sources/cell_format.hpp"

namespace mmdkit {
namespace {

constexpr Index pairs_shown = 40;
constexpr Index candidates_shown = 10;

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
  const Index converted = std::ranges::count(result.matches, true, &Match::converted);
  if (converted > 0) line += fmt::format(", {} of them in other units or recoded", with_commas(converted));
  return fmt::format("{}, at a total cost (MMD^2) of {:.3g}. {} {} ambiguous.\n", line, result.total_cost,
                     ambiguous == 0 ? "None" : with_commas(ambiguous), ambiguous > 1 ? "are" : "is");
}

std::string remarks(const MatchResult& result, const Match& match) {
  std::vector<std::string> notes;
  if (match.pinned) notes.emplace_back("pinned");
  if (const std::string conversion = conversion_text(match, 4); !conversion.empty())
    notes.push_back((match.converted ? "assuming " : "alike if ") + conversion);
  // A suggestion with a conversion was not chosen for its plain cost, so plain rivals say nothing of it.
  const bool has_other_grounds = result.a[match.a].status == AttributeStatus::suggested && !notes.empty();
  if (has_close_rival(result, match) && match.runner_up && !has_other_grounds) {
    notes.push_back(fmt::format("ambiguous, since {} = {} costs {:.3g}", result.a[match.runner_up->a].name,
                                result.b[match.runner_up->b].name, match.runner_up->cost));
  } else if (match.ambiguous && !has_other_grounds) {
    notes.emplace_back(!match.converted ? "ambiguous, since it costs far more than the other matches"
                       : match.units    ? "ambiguous, since such a factor can fit by chance"
                                        : "ambiguous, since only the shares of the levels speak for it");
  }
  return join(notes, "; ");
}

std::string pair_lines(const MatchResult& result, const std::vector<Match>& pairs) {
  std::vector<std::vector<std::string>> rows{{"A", "B", "type", "cost", "p", "margin"}};
  std::string notes;
  for (const Match& match : std::span(pairs).first(std::min(pairs_shown, std::ssize(pairs)))) {
    rows.push_back({result.a[match.a].name, result.b[match.b].name,
                    std::string(attribute_type_names[compared_type(result, match)]), number_text(match.cost),
                    number_text(match.p_value), number_text(match.margin)});
    if (const std::string remark = remarks(result, match); !remark.empty())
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

/// For the columns of A whose partner is in doubt.
std::string candidate_lines(const MatchResult& result) {
  std::vector<bool> is_sure(result.a.size());
  for (const Match& match : result.matches) is_sure[match.a] = !match.ambiguous;
  std::vector<std::vector<std::string>> rows;
  for (std::size_t i = 0; i < result.a.size() && std::ssize(rows) < candidates_shown; ++i) {
    if (is_sure[i] || result.a[i].candidates.empty()) continue;
    std::vector<std::string>& row = rows.emplace_back(1, result.a[i].name);
    for (const Candidate& candidate : result.a[i].candidates)
      row.push_back(candidate_text(candidate, result.b));
  }
  return rows.empty() ? "" : "\nNext best candidates, with their costs:\n" + aligned_text(rows, 4);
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

std::string conversion_text(const Match& match, Index most_levels) {
  if (match.units) {
    const std::string offset =
        fmt::format(" {} {:.5g}", match.units->offset < 0 ? '-' : '+', std::abs(match.units->offset));
    return fmt::format("B = {}A{}",
                       match.units->factor == 1.0 ? "" : fmt::format("{:.5g} ", match.units->factor),
                       match.units->offset == 0.0 ? "" : offset);
  }
  std::vector<std::string> renamed;
  for (const NamePair& levels : match.recoding) {
    if (lower_case(levels.a) != lower_case(levels.b))
      renamed.push_back(fmt::format("{} = {}", quoted_cell(levels.a), quoted_cell(levels.b)));
  }
  if (renamed.empty()) return match.recoding.empty() ? "" : "the numbers are codes";
  const Index hidden = std::ssize(renamed) - most_levels;
  if (hidden <= 0) return join(renamed, ", ");
  return fmt::format("{} and {} more", join(std::span(renamed).first(most_levels), ", "),
                     with_commas(hidden));
}

std::string candidate_text(const Candidate& candidate, const std::vector<Attribute>& others) {
  return fmt::format("{} ({:.2g}{})", others[candidate.position].name, candidate.cost,
                     candidate.converted ? ", converted" : "");
}

std::string match_summary(const MatchResult& result, const MatchOptions& options) {
  std::string text = headline(result);
  if (!result.matches.empty()) text += '\n' + pair_lines(result, result.matches);
  if (!result.suggested.empty()) {
    text += "\nToo costly or too uncertain to be matches, but the best pairs among the rest:\n" +
            pair_lines(result, result.suggested);
  }
  const std::string leftovers = leftover_lines("B", result.a) + leftover_lines("A", result.b);
  if (!leftovers.empty()) text += '\n' + leftovers;
  text += candidate_lines(result);
  if (result.joint) text += '\n' + joint_lines(result, *result.joint, options.alpha);
  return text;
}

}  // namespace mmdkit
