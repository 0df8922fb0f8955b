#include "commands/match/document.hpp"

#include <cmath>
#include <map>
#include <set>

#include "analyses/match/pairing/pairing.hpp"
#include "data/sources/cell_format.hpp"

namespace mmdkit::matching {
namespace {

constexpr Index pairs_in_summary = 40;
constexpr Index candidates_in_summary = 10;

/// What was matched, in the plural.
const char* plural_noun(const MatchResult& result) {
  const AttributeType type = result.a.front().type;
  if (type == AttributeType::rows) return "groups";
  return type == AttributeType::graphs ? "classes of graphs" : "columns";
}

bool is_doubtful(const Match& match, const NamePair& levels) {
  return std::ranges::count(match.doubtful_levels, levels.a) > 0;
}

/// The recoding without the levels of a single row, which would give that row's text away.
std::vector<NamePair> shown_recoding(const Match& match) {
  const std::set<std::string_view> lone(match.lone_levels.begin(), match.lone_levels.end());
  std::vector<NamePair> shown = match.recoding;
  std::erase_if(shown, [&](const NamePair& levels) { return lone.contains(levels.a); });
  return shown;
}

/// "B = 2.205 A", or the first few levels that were renamed: "Male = M, Female = F". Empty for a plain pair.
std::string conversion_text(const Match& match, Index at_most) {
  if (match.units) {
    const std::string offset =
        fmt::format(" {} {:.5g}", match.units->offset < 0 ? '-' : '+', std::abs(match.units->offset));
    return fmt::format("B = {}A{}",
                       match.units->factor == 1.0 ? "" : fmt::format("{:.5g} ", match.units->factor),
                       match.units->offset == 0.0 ? "" : offset);
  }
  std::vector<std::string> renamed;
  for (const NamePair& levels : shown_recoding(match)) {
    if (lower_case(levels.a) != lower_case(levels.b))
      renamed.push_back(fmt::format("{} = {}{}", quoted_cell(levels.a), quoted_cell(levels.b),
                                    is_doubtful(match, levels) ? " (doubtful)" : ""));
  }
  if (renamed.empty())
    return match.recoding.empty()      ? ""
           : match.lone_levels.empty() ? "the numbers are codes"
                                       : "levels are respelt";
  const Index hidden = std::ssize(renamed) - at_most;
  if (hidden <= 0) return join(renamed, ", ");
  return fmt::format("{} and {} more", join(std::span(renamed).first(at_most), ", "), with_commas(hidden));
}

std::string pair_remark(const MatchResult& result, const Match& match) {
  std::vector<std::string> notes;
  if (match.pinned) notes.emplace_back("pinned");
  if (const std::string conversion = conversion_text(match, 4); !conversion.empty())
    notes.push_back((match.converted ? "assuming " : "alike if ") + conversion);
  // A suggestion with a conversion was not chosen for its plain cost, so plain rivals say nothing of it.
  const bool has_other_grounds = result.a[match.a].status == AttributeStatus::suggested && !notes.empty();
  if (match.has_close_rival && match.runner_up && !has_other_grounds) {
    notes.push_back(fmt::format("ambiguous, since {} = {} costs {:.3g}",
                                short_name(result.a[match.runner_up->a].name),
                                short_name(result.b[match.runner_up->b].name), match.runner_up->cost));
  } else if (!match.doubtful_levels.empty()) {
    notes.push_back(fmt::format("ambiguous, since {} could have another partner",
                                count_of(std::ssize(match.doubtful_levels), "level")));
  } else if (match.ambiguous && !has_other_grounds) {
    notes.emplace_back(match.units && !match.converted
                           ? "ambiguous, since the two may differ for another reason"
                       : is_rejected(match) ? "ambiguous, since its own test says that the two differ"
                       : match.units        ? "ambiguous, since such a factor can fit by chance"
                       : match.converted ? "ambiguous, since only the proportions of the levels speak for it"
                       : match.pinned    ? "ambiguous, since a change of units nearly fits, but not quite"
                                         : "ambiguous, since it costs far more than the other matches");
  }
  return join(notes, "; ");
}

DataTable pairs_table(const MatchResult& result, std::vector<Match> pairs) {
  using Row = Match;
  const auto rival = [&result](const Row& pair) -> Value {
    if (!pair.runner_up) return {};
    return Record{{"a", result.a[pair.runner_up->a].name},
                  {"b", result.b[pair.runner_up->b].name},
                  {"cost", pair.runner_up->cost}};
  };
  TableOf<Row> table("matches", std::move(pairs));
  table.add("a", "A", Kind::name, [&](const Row& pair) { return result.a[pair.a].name; });
  table.add("b", "B", Kind::name, [&](const Row& pair) { return result.b[pair.b].name; });
  table.add("status", [&](const Row& pair) { return attribute_status_names[result.a[pair.a].status]; })
      .not_in = NotIn::json;
  table.add("type", "type", Kind::name,
            [&](const Row& pair) { return attribute_type_names[compared_type(result, pair)]; });
  table.add("cost", "cost", Kind::number, &Row::cost);
  table.add("p_value", "p", Kind::p_value, &Row::p_value);
  table.add("runner_up_a", [=](const Row& pair) { return Value(rival(pair)["a"]); }).not_in = NotIn::json;
  table.add("runner_up_b", [=](const Row& pair) { return Value(rival(pair)["b"]); }).not_in = NotIn::json;
  table.add("runner_up", rival).not_in = NotIn::tsv;
  table
      .add("", "runner-up's cost", Kind::number,
           [=](const Row& pair) { return rival(pair)["cost"].number(); })
      .not_in = NotIn::summary;
  table.add("margin", "margin", Kind::number, &Row::margin);
  table.add("ambiguous", &Row::ambiguous);
  table.add("conversion", [](const Row& pair) { return conversion_text(pair, std::ssize(pair.recoding)); })
      .not_in = NotIn::json;
  table.add("pinned", &Row::pinned).not_in = NotIn::tsv;
  table.add("m", [&](const Row& pair) { return result.a[pair.a].count; }).not_in = NotIn::tsv;
  table.add("n", [&](const Row& pair) { return result.b[pair.b].count; }).not_in = NotIn::tsv;
  table.add("bandwidth", &Row::bandwidth).not_in = NotIn::tsv;
  table.add("converted", &Row::converted).not_in = NotIn::tsv;
  table.add("", "", Kind::remark, [&](const Row& pair) { return pair_remark(result, pair); });
  return table;
}

/// A pair's record has `units` or `recoding` only if it has such a conversion.
Value with_conversion(Record record, const Match& pair) {
  if (pair.units) record.set("units", Record{{"factor", pair.units->factor}, {"offset", pair.units->offset}});
  Value::List recoding;
  for (const NamePair& levels : shown_recoding(pair))
    recoding.emplace_back(Record{{"a", levels.a}, {"b", levels.b}, {"doubtful", is_doubtful(pair, levels)}});
  if (!recoding.empty()) record.set("recoding", std::move(recoding));
  return record;
}

void add_pairs(Document& document, const MatchResult& result, bool wants_tables) {
  std::vector<Match> all = result.matches;
  all.insert(all.end(), result.suggested.begin(), result.suggested.end());
  const DataTable table = pairs_table(result, std::move(all));
  if (wants_tables) document.write(table);
  const auto add_list = [&](const char* key, const char* title, const std::vector<Match>& pairs,
                            Index first) {
    std::vector<Index> order = indices({first, first + std::ssize(pairs)});
    const auto record = [&pairs, records = table.select(order).stored_in(NotIn::json).records()](Index i) {
      return with_conversion(records.item(i).as<Record>(), pairs[i]);
    };
    document.set_list(key, {std::ssize(pairs), record});
    // A table that is cut keeps the doubtful pairs.
    if (std::ssize(pairs) > pairs_in_summary)
      std::stable_partition(order.begin(), order.end(), [&](Index i) { return pairs[i - first].ambiguous; });
    document.listings.push_back({title, table.select(order), pairs_in_summary});
  };
  add_list("matches", "The matches", result.matches, 0);
  add_list("suggested", "Too costly or too uncertain to be matches, but the best pairs among the rest",
           result.suggested, std::ssize(result.matches));
}

/// Adds the attributes of one input, "a" or "b", and a note on each kind that has no partner in the other.
void add_attributes(Document& document, const std::string& side, const char* other,
                    const std::vector<Attribute>& attributes) {
  TableOf<Attribute> table("attributes_" + side, attributes);
  table.add("name", &Attribute::name);
  table.add("type", [](const Attribute& attribute) { return attribute_type_names[attribute.type]; });
  table.add("status", [](const Attribute& attribute) { return attribute_status_names[attribute.status]; });
  table.add("count", &Attribute::count);
  table.add("missing", &Attribute::missing);
  document.write_and_list(table);

  std::vector<std::string> unmatched;
  std::map<std::string_view, std::vector<std::string>> alone;
  for (const Attribute& attribute : attributes) {
    if (attribute.status == AttributeStatus::matched) continue;
    unmatched.push_back(attribute.name);
    if (attribute.status == AttributeStatus::suggested) continue;
    const bool is_usable = attribute.status == AttributeStatus::unmatched;
    alone[is_usable ? attribute_type_names[attribute.type] : attribute_status_names[attribute.status]]
        .push_back(attribute.name);
  }
  document.fields.set("unmatched_" + side, unmatched);
  for (const auto& [why, names] : alone)
    document.notes.add("No partner in {} ({}): {}", other, why, quoted_list(names, 20));
}

void add_candidates(Document& document, const MatchResult& result) {
  struct Row {
    bool of_a;
    const Attribute* attribute;
    Index rank;
    Candidate candidate;
  };
  std::vector<Row> all;
  for (const bool of_a : {true, false}) {
    for (const Attribute& attribute : of_a ? result.a : result.b) {
      Index rank = 0;
      for (const Candidate& candidate : attribute.candidates)
        all.push_back({of_a, &attribute, ++rank, candidate});
    }
  }
  TableOf<Row> table("candidates", std::move(all));
  table.add("input", [](const Row& row) { return row.of_a ? "A" : "B"; });
  table.add("name", [](const Row& row) { return row.attribute->name; });
  table.add("rank", &Row::rank);
  table.add("candidate",
            [&](const Row& row) { return (row.of_a ? result.b : result.a)[row.candidate.position].name; });
  table.add("cost", [](const Row& row) { return row.candidate.cost; });
  table.add("converted", [](const Row& row) { return row.candidate.converted; });
  document.write_and_list(table);

  TableOf<Attribute> shown("candidates", result.a);
  shown.add("", "A", Kind::name, &Attribute::name);
  for (const auto& [place, label] : {std::pair{0, "first"}, {1, "second"}, {2, "third"}}) {
    const auto text = [&result, rank = place](const Attribute& attribute) -> std::string {
      if (rank >= std::ssize(attribute.candidates)) return "";
      const Candidate& candidate = attribute.candidates[rank];
      return fmt::format("{} ({:.2g}{})", short_name(result.b[candidate.position].name), candidate.cost,
                         candidate.converted ? ", converted" : "");
    };
    shown.add("", label, Kind::name, text);
  }
  // The summary lists only the attributes whose partner is in doubt.
  std::vector<bool> is_sure(result.a.size());
  for (const Match& match : result.matches) is_sure[match.a] = !match.ambiguous;
  std::vector<Index> rows = indices({0, shown.rows()});
  std::erase_if(rows, [&](Index i) { return result.a[i].candidates.empty(); });
  const char* title = "Next best candidates, with their costs";
  document.listings.push_back({title, shown.select(rows)});
  std::erase_if(rows, [&](Index i) { return is_sure[i]; });
  document.listings.push_back({title, shown.select(rows), candidates_in_summary, "", /*page_rows=*/0});
}

std::string kernels_sentence(const MatchOptions& options, const MatchResult& result) {
  const std::string gaussian = options.bandwidth
                                   ? fmt::format("a Gaussian kernel of bandwidth {:.6g}", *options.bandwidth)
                                   : "a Gaussian kernel with the pair’s median distance as its bandwidth";
  std::set<AttributeType> types;
  for (const Attribute& attribute : result.a) types.insert(attribute.type);
  std::vector<std::string> uses;
  const auto add = [&](AttributeType type, const std::string& use) {
    if (types.contains(type)) uses.push_back(use);
  };
  add(AttributeType::number,
      fmt::format("numbers{} by {}", options.rescale ? ", each column standardised by itself," : "",
                  gaussian));
  add(AttributeType::date,
      "dates as days by " + (types.contains(AttributeType::number) ? "the same" : gaussian));
  add(AttributeType::category, "categories by the equality kernel");
  add(AttributeType::text, "text by a normalised character n-gram kernel");
  add(AttributeType::rows, "groups of rows by " + gaussian);
  add(AttributeType::graphs,
      "graphs by the mean of the normalised Weisfeiler–Lehman subtree kernels after one, two and three "
      "refinements");
  return fmt::format("We compared {}.", prose_list(uses));
}

Sentences match_methods(const MatchOptions& options, const MatchResult& result, Index converted) {
  const auto if_any = [](Index pairs, fmt::format_string<std::string> sentence) {
    return pairs == 0 ? "" : fmt::format(sentence, count_of(pairs, "pair"));
  };
  return {fmt::format("We matched the {} {} of one data set to the {} of another by their values. The cost "
                      "of a pair was the biased estimate of {}.",
                      with_commas(std::ssize(result.a)), plural_noun(result),
                      with_commas(std::ssize(result.b)), mmd_phrase),
          kernels_sentence(options, result),
          fmt::format("For a pair of m and n values, costs were capped at {}, and the one-to-one assignment "
                      "of least total cost was found exactly. Pairs above the cap were not matches, and a "
                      "match was called ambiguous if a rival pair cost at most 1/m + 1/n more.",
                      options.max_cost ? number_text(options.max_cost) : "0.1 + 1/m + 1/n"),
          options.uses_names ? "Equal names lowered a pair’s cost by 3/m + 3/n." : "",
          if_any(converted,
                 "Among the columns left over, we matched {} after a change of units or a recoding of their "
                 "levels, which were paired by their spelling, their proportions and the other columns."),
          if_any(std::ssize(options.pins), "We fixed {} in advance."),
          if_any(std::ssize(options.forbidden), "We ruled out {} in advance.")};
}

}  // namespace

void add_joint_test(Document& document, const JointTest& joint, std::string_view noun,
                    std::optional<double> p_adjusted) {
  Record record{{"mmd2", joint.mmd2}, {"p_value", joint.p_value}, {"reject", joint.reject}, {"m", joint.m},
                {"n", joint.n},       {"columns", joint.columns}};
  if (p_adjusted) record.set("p_adjusted", p_adjusted);
  document.fields.set("joint", record);
  const std::string scope = fmt::format("{} together, on {} and {} rows", count_of(joint.columns, noun),
                                        with_commas(joint.m), with_commas(joint.n));
  document.numbers.push_back(
      {"Joint test", "p = " + number_text(p_adjusted.value_or(joint.p_value)),
       fmt::format("{}MMD² = {} for {}", p_adjusted ? "adjusted; " : "", number_text(joint.mmd2), scope)});
  document.methods.add(
      "We also tested {}, by the default permutation test with numbers as ranks and categories as 0/1 "
      "columns.",
      scope);
}

Document match_document(const std::vector<std::string>& inputs, const MatchOptions& options,
                        const MatchResult& result, bool wants_tables) {
  const Index ambiguous = std::ranges::count_if(result.matches, &Match::ambiguous);
  const Index converted = std::ranges::count_if(result.matches, &Match::converted);
  Document document;
  document.subject = inputs.size() == 1
                         ? "two random parts, A and B, of " + short_name(inputs[0])
                         : fmt::format("{} (A) against {} (B)", short_name(inputs[0]), short_name(inputs[1]));
  document.opens_with_finding = true;
  std::string& finding = document.finding.emplace_back(fmt::format(
      "Matched {} of A's {} and B's {} {}{}.", with_commas(std::ssize(result.matches)),
      with_commas(std::ssize(result.a)), with_commas(std::ssize(result.b)), plural_noun(result),
      converted > 0 ? fmt::format(", {} of them in other units or recoded", with_commas(converted)) : ""));
  if (!result.matches.empty()) {
    finding += fmt::format(" {} {} ambiguous.", ambiguous == 0 ? "None" : with_commas(ambiguous),
                           ambiguous > 1 ? "are" : "is");
    document.numbers = {{"Total cost", number_text(result.total_cost), "the sum of the matches' MMD²"}};
  }
  document.methods = match_methods(options, result, converted);
  add_pairs(document, result, wants_tables);
  document.fields.set_all({{"total_cost", result.total_cost}, {"joint", Value()}});
  if (result.joint) {
    add_joint_test(document, *result.joint, "matched column");
    document.methods.add("That test used {}.", count_of(options.permutations, "permutation"));
    const Index rejected = std::ranges::count_if(result.matches, is_rejected);
    if (result.joint->reject) {
      document.notes.add("The aligned tables differ at level {}, so take care in merging them.{}",
                         options.alpha, ambiguous > 0 ? " An ambiguous match can cause this." : "");
    } else if (rejected > 0) {
      document.notes.add("The joint test found no difference at level {}, but the test of {} did.",
                         options.alpha, count_of(rejected, "pair"));
    } else {
      document.notes.add("No difference detected between the aligned tables at level {}.", options.alpha);
    }
  }
  add_attributes(document, "a", "B", result.a);
  add_attributes(document, "b", "A", result.b);
  add_candidates(document, result);
  if (wants_tables) {
    document.long_tables.push_back(matrix_table("costs", "a", names_of(result.a), names_of(result.b),
                                                [&result](Index i) { return result.costs[i]; }));
    document.arrays.push_back({"costs", {std::ssize(result.a), std::ssize(result.b)}, result.costs});
  }
  document.references = {mmd_reference};
  document.draw_figures = [&] { return match_figures(result, options.rescale); };
  return document;
}

}  // namespace mmdkit::matching
