#include "commands/associate/formula.hpp"

#include <set>

#include "base/descriptor.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "data/cohort/grouping.hpp"
#include "data/cohort/naming.hpp"
#include "io/load/load_cohort.hpp"

namespace mmdkit::associate {
namespace {

/// Eight crossed variables have 255 terms.
constexpr Index most_terms_of_item = 4096;
constexpr Index most_operators = 4096;

/// Each term as the set of its variables.
using Expansion = std::vector<std::set<Index>>;

bool has_operator(std::string_view text) { return text.find_first_of("+*/:()`") != std::string_view::npos; }

/// Collective. The names of the input's and the sheets' columns.
std::vector<std::string> all_column_names(const Context& context, CohortRequest request) {
  // Standard input can be read only once, so the names in it need backticks.
  std::erase(request.inputs, standard_input);
  std::erase(request.sheets, standard_input);
  if (request.inputs.empty()) return {};
  request.choices = nullptr;
  Context quiet = context;
  quiet.log = std::make_shared<Log>(context.log->for_part());
  CohortParts parts = read_cohort_parts(quiet, request);
  std::vector<std::string> names;
  for (const Dataset& input : parts.inputs) {
    std::ranges::copy(input.features, std::back_inserter(names));
    std::ranges::copy(column_names(input.metadata), std::back_inserter(names));
  }
  for (const Sheet& sheet : parts.sheets)
    std::ranges::copy(column_names(sheet.columns), std::back_inserter(names));
  std::erase_if(names, [](const std::string& name) { return !has_operator(name); });
  return names;
}

/// The last of some operators that stands outside brackets and backticks.
std::size_t last_operator(std::string_view text, std::string_view operators) {
  std::size_t found = std::string_view::npos;
  Index depth = 0;
  bool is_quoted = false;
  for (std::size_t i = 0; i < text.size(); ++i) {
    is_quoted = is_quoted != (text[i] == '`');
    if (is_quoted) continue;
    depth += text[i] == '(' ? 1 : text[i] == ')' ? -1 : 0;
    if (depth == 0 && operators.find(text[i]) != std::string_view::npos) found = i;
  }
  return found;
}

/// Joins two expansions by an operator.
Expansion combined(const Expansion& left, char operation, const Expansion& right) {
  Expansion all = operation == ':' ? Expansion() : left;
  const auto add = [&](std::set<Index> term, const std::set<Index>& more) {
    term.insert(more.begin(), more.end());
    if (std::ranges::count(all, term) == 0) all.push_back(std::move(term));
    if (std::ssize(all) > most_terms_of_item)
      throw usage_error("a formula has over {} terms; cross fewer columns", with_commas(most_terms_of_item));
  };
  std::set<Index> all_of_left;
  for (const std::set<Index>& term : left) all_of_left.insert(term.begin(), term.end());
  if (operation != ':') {
    for (const std::set<Index>& term : right) add(term, operation == '/' ? all_of_left : std::set<Index>());
  }
  if (operation == ':' || operation == '*') {
    for (const std::set<Index>& first : left) {
      for (const std::set<Index>& second : right) add(first, second);
    }
  }
  return all;
}

struct FormulaReader {
  /// The columns whose names hold an operator.
  std::vector<std::string> whole_names;
  std::vector<std::string> variables;

  Expansion expand(std::string_view text, const std::string& item) {
    text = trim(text);
    if (text.empty())
      throw usage_error(
          "\"{}\" is no column, and as a formula it lacks a name; write terms as a, a:b, a*b or a/b", item);
    if (!find_name(whole_names, text).empty()) return variable(text);
    for (const std::string_view operators : {"+", "*/", ":"}) {
      const std::size_t at = last_operator(text, operators);
      if (at == std::string_view::npos) continue;
      const Expansion left = expand(text.substr(0, at), item);
      return combined(left, text[at], expand(text.substr(at + 1), item));
    }
    const std::string_view inside = text.substr(1, text.size() - 2);
    if (text.starts_with('(') && text.ends_with(')')) return expand(inside, item);
    return variable(text.size() > 2 && text.starts_with('`') && text.ends_with('`') ? inside : text);
  }

  Expansion variable(std::string_view name) {
    const std::vector<Index> known = find_name(variables, name);
    const bool is_new = known.empty() || lower_case(variables[known.front()]) != lower_case(name);
    if (is_new) variables.emplace_back(name);
    return {{is_new ? std::ssize(variables) - 1 : known.front()}};
  }
};

}  // namespace

std::vector<Term> expand_terms(const Context& context, CohortRequest& request) {
  FormulaReader reader;
  if (std::ranges::any_of(request.with, has_operator) ||
      std::ranges::any_of(request.covariates, has_operator))
    reader.whole_names = all_column_names(context, request);
  const auto named_twice = [](const std::string& name) {
    return usage_error("\"{}\" is named twice under --with, --covariates and --strata; name it once", name);
  };
  std::vector<Term> terms;
  for (std::vector<std::string>* items : {&request.with, &request.covariates}) {
    const bool is_tested = items == &request.with;
    const Index known = std::ssize(reader.variables);
    for (const std::string& item : *items) {
      if (std::ranges::count(*items, item) > 1) throw named_twice(item);
      if (std::ranges::count_if(item, [](char letter) {
            return has_operator({&letter, 1});
          }) > most_operators)
        throw usage_error("a formula has over {} operators; list its terms with commas",
                          with_commas(most_operators));
      for (const std::set<Index>& found : reader.expand(item, item)) {
        const std::vector<Index> variables(found.begin(), found.end());
        const std::string& first = reader.variables[variables.front()];
        const auto same = std::ranges::find(terms, variables, &Term::variables);
        if (same != terms.end() && same->is_tested != is_tested)
          throw named_twice(variables.size() == 1 ? first : item);
        if (variables.size() == 1 && !find_name(strata_columns(request), first).empty())
          throw named_twice(first);
        if (same == terms.end()) terms.push_back({variables, is_tested});
      }
    }
    items->assign(reader.variables.begin() + known, reader.variables.end());
  }
  std::ranges::stable_sort(
      terms, {}, [](const Term& term) { return std::pair(!term.is_tested, term.variables.size()); });
  return terms;
}

}  // namespace mmdkit::associate
