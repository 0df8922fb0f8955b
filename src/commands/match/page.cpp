#include <set>

#include "analyses/match/pairing/pairing.hpp"
#include "commands/match/output.hpp"

namespace mmdkit::html {
namespace {

/// What was matched, in the plural.
std::string things(const MatchResult& result) {
  const AttributeType type = result.a.empty() ? AttributeType::number : result.a.front().type;
  if (type == AttributeType::rows) return "groups";
  return type == AttributeType::graphs ? "classes of graphs" : "columns";
}

Index ambiguous_count(const MatchResult& result) {
  return std::ranges::count_if(result.matches,
                               [](const Match& match) { return match.ambiguous && !match.pinned; });
}

/// The doubtful pairs first, since a page has room for only some.
std::vector<const Match*> by_doubt(const MatchResult& result) {
  std::vector<const Match*> pairs;
  for (const std::vector<Match>* list : {&result.suggested, &result.matches}) {
    for (const Match& match : *list) pairs.push_back(&match);
  }
  std::stable_partition(pairs.begin() + std::ssize(result.suggested), pairs.end(),
                        [](const Match* match) { return match->ambiguous; });
  return pairs;
}

std::string finding(const MatchResult& result) {
  const Index matches = std::ssize(result.matches);
  const Index ambiguous = ambiguous_count(result);
  const std::string all = fmt::format("{} {} of A", with_commas(std::ssize(result.a)), things(result));
  if (matches == 0) return fmt::format("None of the {} has a match in B.", all);
  const std::string share = matches == std::ssize(result.a) ? "each" : with_commas(matches);
  return fmt::format("A match in B was found for {} of the {}{}.", share, all,
                     ambiguous == 0 ? ""
                                    : fmt::format("; {} {} ambiguous", with_commas(ambiguous),
                                                  ambiguous == 1 ? "is" : "are"));
}

std::string joint_remark(const MatchResult& result, const JointTest& joint) {
  if (!joint.reject)
    return "With the matched columns taken together, no difference was detected between the tables.";
  return std::string("With the matched columns taken together, the tables differ, so merge them with care.") +
         (ambiguous_count(result) > 0 ? " An ambiguous match that went the wrong way can cause this." : "");
}

Listing pairs_listing(const MatchResult& result, const std::vector<const Match*>& pairs) {
  Listing listing{"The pairs, doubtful ones first",
                  "matches.tsv",
                  std::ssize(pairs),
                  3,
                  {"A", "B", "Type", "Cost", "Runner-up’s cost", "p", ""}};
  for (const Match* match : pairs) {
    if (listing.full()) break;
    listing.rows.push_back({result.a[match->a].name, result.b[match->b].name,
                            std::string(attribute_type_names[compared_type(result, *match)]),
                            number_text(match->cost),
                            number_text(match->runner_up ? match->runner_up->cost : not_a_number),
                            number_text(match->p_value), match_status(result, *match)});
  }
  return listing;
}

Listing conversions_listing(const MatchResult& result, const std::vector<const Match*>& pairs) {
  Listing listing{"Units and recodings that were assumed", "matches.tsv", 0, 3, {"A", "B", "Conversion"}};
  for (const Match* match : pairs) {
    const std::string conversion = conversion_text(*match, 1);
    if (conversion.empty()) continue;
    ++listing.total_rows;
    if (!listing.full())
      listing.rows.push_back({result.a[match->a].name, result.b[match->b].name, conversion});
  }
  return listing;
}

Listing candidates_listing(const MatchResult& result) {
  Listing listing{
      "Next best candidates", "candidates.tsv", 0, 4, {"A", "First, with its cost", "Second", "Third"}};
  for (const Attribute& attribute : result.a) {
    if (attribute.candidates.empty()) continue;
    ++listing.total_rows;
    if (listing.full()) continue;
    std::vector<std::string>& row = listing.rows.emplace_back(1, attribute.name);
    for (const Candidate& candidate : attribute.candidates)
      row.push_back(candidate_text(candidate, result.b));
    row.resize(listing.header.size());
  }
  return listing;
}

Listing unpaired_listing(const MatchResult& result) {
  Listing listing{"Without a partner",
                  "attributes_a.tsv and attributes_b.tsv",
                  0,
                  4,
                  {"Input", "Name", "Type", "Status"}};
  for (const std::vector<Attribute>* side : {&result.a, &result.b}) {
    for (const Attribute& attribute : *side) {
      if (attribute.status == AttributeStatus::matched || attribute.status == AttributeStatus::suggested)
        continue;
      ++listing.total_rows;
      if (listing.full()) continue;
      listing.rows.push_back({side == &result.a ? "A" : "B", attribute.name,
                              std::string(attribute_type_names[attribute.type]),
                              std::string(attribute_status_names[attribute.status])});
    }
  }
  return listing;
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

std::vector<std::string> methods(const MatchOptions& options, const MatchResult& result) {
  std::vector<std::string> sentences{
      fmt::format(
          "We matched the {} {} of one data set to the {} of another by their values. The cost of a pair was "
          "the biased estimate of the squared maximum mean discrepancy (MMD²; Gretton et al., 2012).",
          with_commas(std::ssize(result.a)), things(result), with_commas(std::ssize(result.b))),
      kernels_sentence(options, result),
      fmt::format("For a pair of m and n values, costs were capped at {}, and the one-to-one assignment of "
                  "least total cost was found exactly. Pairs above the cap were not matches, and a match was "
                  "called ambiguous if a rival pair cost at most 1/m + 1/n more.",
                  options.max_cost ? number_text(options.max_cost) : "0.1 + 1/m + 1/n")};
  if (const Index converted = std::ranges::count(result.matches, true, &Match::converted)) {
    sentences.push_back(
        fmt::format("Among the columns left over, we matched {} after a change of units or a "
                    "recoding of their levels.",
                    count_of(converted, "pair")));
  }
  if (!options.pins.empty())
    sentences.push_back(fmt::format("We fixed {} in advance.", count_of(std::ssize(options.pins), "pair")));
  if (!options.forbidden.empty())
    sentences.push_back(
        fmt::format("We ruled out {} in advance.", count_of(std::ssize(options.forbidden), "pair")));
  if (result.joint) {
    sentences.push_back(
        fmt::format("The {} were then tested together by MMD² on {} and {} rows, numbers as ranks and "
                    "categories as 0/1 columns, with {}.",
                    count_of(result.joint->columns, "matched column"), with_commas(result.joint->m),
                    with_commas(result.joint->n), count_of(options.permutations, "permutation")));
  }
  return sentences;
}

}  // namespace

Page match_page(const std::vector<std::string>& inputs, const MatchOptions& options,
                const MatchResult& result) {
  Page page{inputs.size() == 1
                ? fmt::format("two random parts, A and B, of {}", short_name(inputs[0]))
                : fmt::format("{} (A) against {} (B)", short_name(inputs[0]), short_name(inputs[1])),
            finding(result)};
  const Index matches = std::ssize(result.matches);
  page.numbers = {{"Matches", with_commas(matches), with_commas(ambiguous_count(result)) + " ambiguous"},
                  {"Unmatched in A", with_commas(std::ssize(result.a) - matches),
                   "of " + with_commas(std::ssize(result.a))},
                  {"Unmatched in B", with_commas(std::ssize(result.b) - matches),
                   "of " + with_commas(std::ssize(result.b))},
                  {"Total cost", number_text(result.total_cost), "of the matches"}};
  if (result.joint) {
    page.remarks = {joint_remark(result, *result.joint)};
    page.numbers.push_back({"Joint test", "p = " + number_text(result.joint->p_value),
                            "MMD² = " + number_text(result.joint->mmd2)});
  }
  const std::vector<const Match*> pairs = by_doubt(result);
  if (!result.costs.empty()) page.figures = {cost_figure(result)};
  if (const std::optional<Figure> overlays = overlay_figure(result, pairs, options.rescale))
    page.figures.push_back(*overlays);
  page.listings = {pairs_listing(result, pairs), conversions_listing(result, pairs), unpaired_listing(result),
                   candidates_listing(result)};
  page.methods = methods(options, result);
  page.references = {mmd_reference};
  return page;
}

}  // namespace mmdkit::html
