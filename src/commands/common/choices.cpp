#include "commands/common/choices.hpp"

#include "base/text.hpp"
#include "commands/option_set.hpp"
#include "render/document.hpp"

namespace mmdkit {
namespace {

/// The columns of one role, other than those of the design.
std::vector<std::string> columns_of(const Choices& choices, bool are_features) {
  const std::vector<std::string> strata = split(choices.strata, ',');
  std::vector<std::string> names;
  for (const ColumnRole& one : choices.roles) {
    const bool is_design = one.column == choices.subject || std::ranges::count(strata, one.column) > 0;
    if (!is_design && (one.role == Role::feature) == are_features) names.push_back(one.column);
  }
  return names;
}

}  // namespace

void spare_named_formulas(OptionSet& options) {
  constexpr std::array parts{"pca", "distance", "kernel", "bandwidth", "bandwidths", "gamma", "permanova"};
  const auto is_named = [&](const char* part) { return options.has(part) && options.given(part); };
  if (options.has("transform") && !options.given("transform") && std::ranges::any_of(parts, is_named))
    options.at("transform").read(std::array{std::string("none")});
}

std::vector<std::string> choice_lines(const Choices& choices) {
  std::vector<std::string> parts;
  if (!choices.subject.empty())
    parts.push_back(fmt::format("\"{}\" holds the subjects (undo with {})", choices.subject,
                                option_text("subject", "none")));
  if (!choices.strata.empty())
    parts.push_back(
        fmt::format("\"{}\" holds the strata (undo with {})", choices.strata, option_text("strata", "none")));
  if (const std::vector<std::string> names = columns_of(choices, true); !names.empty())
    parts.push_back(
        fmt::format("also features: {} (undo with {})", quoted_list(names), option_text("ignore")));
  if (const std::vector<std::string> names = columns_of(choices, false); !names.empty())
    parts.push_back(
        fmt::format("not features: {} (undo with {})", quoted_list(names, 40), option_text("type")));
  std::vector<std::string> lines;
  if (!parts.empty()) lines.push_back(fmt::format("Chosen roles: {}.", join(parts, "; ")));
  if (choices.transform_reason.empty()) return lines;
  std::vector<std::string> steps;
  for (const Value& step : choices.options["transform"].as<Value::List>())
    steps.push_back(step.as<std::string>());
  lines.push_back(fmt::format("Chosen transform: {}, since {} (undo with {}).", join(steps, ", "),
                              choices.transform_reason, option_text("transform", "none")));
  return lines;
}

void add_choices(Document& document, const Choices& choices) {
  Value::List roles;
  for (const ColumnRole& one : choices.roles)
    roles.emplace_back(
        Record{{"column", one.column}, {"role", role_names[one.role]}, {"reason", one.reason}});
  document.fields.set("roles", std::move(roles));
  document.finding.insert(document.finding.end(), choices.caveats.begin(), choices.caveats.end());
  const std::vector<std::string> lines = choice_lines(choices);
  document.settings.insert(document.settings.begin(), lines.begin(), lines.end());
  if (const std::vector<std::string> names = columns_of(choices, false); !names.empty())
    document.methods.insert(document.methods.begin(),
                            fmt::format("The features did not include {}.", quoted_list(names, 40)));
}

Error with_chosen_design(const Error& error, const Choices& choices) {
  std::string message = error.what();
  const bool is_refusal = error.status() == Status::bad_usage || error.status() == Status::bad_input;
  for (const auto& [option, column] :
       {std::pair("subject", choices.subject), std::pair("strata", choices.strata)}) {
    if (is_refusal && !column.empty())
      message += fmt::format("; {1} was chosen for its name, so undo that with --{0} none", option,
                             quoted_list({&column, 1}));
  }
  return {error.status(), message};
}

}  // namespace mmdkit
