#include "io/columns/column_choice.hpp"

#include "base/error.hpp"
#include "base/text.hpp"
#include "data/cohort/grouping.hpp"
#include "data/cohort/naming.hpp"
#include "data/cohort/roles/name_hints.hpp"

namespace mmdkit {
namespace {

std::vector<std::string> distinct_names(const std::string& input, const std::vector<std::string>& headers,
                                        Log& log) {
  std::vector<std::string> names = headers;
  const std::vector<std::string> repeated = repeated_names(headers);
  if (repeated.empty()) return names;
  log.warn(fmt::format("{}: duplicate column names, told apart by #1, #2 and so on: {}", input,
                       quoted_list(repeated)));
  const std::set<std::string> taken(headers.begin(), headers.end());
  for (const std::string& header : repeated) {
    Index number = 0;
    for (const Index j : find_name(headers, header)) {
      while (taken.contains(names[j])) names[j] = fmt::format("{}#{}", header, ++number);
    }
  }
  return names;
}

bool may_hold_subjects(const std::string& name) {
  const NameHint hint = hint_of(name);
  return name_key(name) != "id" && (hint == NameHint::subject || hint == NameHint::specimen);
}

}  // namespace

ColumnChoice::ColumnChoice(const CohortRequest& request, std::vector<std::string> listed)
    : row_keys_(columns_with_roles({.by = request.by, .subject = request.subject, .where = request.where})),
      by_(request.by),
      listed_(listed.begin(), listed.end()),
      joins_sheets_(!request.sheets.empty()),
      finds_subjects_(request.is_for_test && request.chooses() && request.subject.empty()) {
  for (const std::string& column : request.categorical) {
    // Every column of words takes part anyway.
    if (lower_case(column) != "all") mentions_.push_back({"categorical", column, DeclaredType::category});
  }
  for (const std::string& setting : request.types) {
    const TypeSetting given = read_type_setting(setting);
    mentions_.push_back({"type", given.column, given.type});
  }
  for (const std::string& column : request.ignore) mentions_.push_back({"ignore", column});
  if (request.read.id.empty()) return;
  mentions_.push_back({"id", request.read.id});
  row_keys_.push_back(request.read.id);
}

std::vector<ColumnPlan> ColumnChoice::plan(const std::string& input, std::vector<std::string> headers,
                                           Log& log) {
  for (std::size_t j = 0; j < headers.size(); ++j) {
    if (headers[j].empty()) headers[j] = std::to_string(j);
  }
  const std::vector<std::string> names = distinct_names(input, headers, log);
  std::vector<ColumnPlan> plans;
  for (std::size_t j = 0; j < names.size(); ++j)
    plans.push_back({names[j], listed_.empty() || listed_.contains(headers[j]),
                     (joins_sheets_ && j == 0) || (finds_subjects_ && may_hold_subjects(names[j]))});

  const auto columns_called = [&](const std::string& name) {
    const std::vector<Index> found = find_name(headers, name);
    return found.empty() ? find_name(names, name) : found;
  };
  for (Mention& mention : mentions_) {
    for (const Index j : columns_called(mention.column)) {
      mention.found = true;
      plans[j].type = mention.type;
      plans[j].takes_part = plans[j].takes_part && mention.type;
    }
  }
  for (const std::string& key : row_keys_) {
    for (const Index j : columns_called(key)) plans[j].selects_rows = true;
  }
  if (!by_.empty()) {
    for (const Index j : columns_called(by_)) plans[j].takes_part = false;
  }
  if (std::ranges::none_of(plans, &ColumnPlan::takes_part))
    throw usage_error("{}: no column is left to compare; check --ignore and --features", input);
  return plans;
}

void ColumnChoice::check_all_found() const {
  for (const Mention& mention : mentions_) {
    if (mention.found) continue;
    throw usage_error("--{} names \"{}\", but no input has such a column; `mmdkit inspect` lists them",
                      mention.option, mention.column);
  }
}

}  // namespace mmdkit
