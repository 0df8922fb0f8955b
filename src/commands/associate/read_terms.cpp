#include "commands/associate/read_terms.hpp"

#include <cmath>

#include "base/error.hpp"
#include "base/text.hpp"
#include "data/cohort/design_columns.hpp"
#include "data/cohort/naming.hpp"

namespace mmdkit::associate {
namespace {

constexpr Index most_codes = 10;

/// Metadata keep their spelling, and a sheet's decimal mark need not be that of the data.
CellFormat format_of(const Factor& column, const ReadOptions& options) {
  const CellFormat point{'.', true, options.missing_words};
  const CellFormat comma{',', true, options.missing_words};
  const auto misfits = [&](const CellFormat& format) {
    return std::ranges::count_if(column.levels,
                                 [&](const std::string& cell) { return !format.number(cell); });
  };
  return options.decimal_mark == DecimalMark::comma || misfits(comma) < misfits(point) ? comma : point;
}

Variable read_variable(Log& log, const Factor& factor, const CohortRequest& request,
                       std::optional<DeclaredType> type) {
  if (!type && factor.is_declared) type = DeclaredType::category;
  Variable variable{factor.column};
  variable.values.resize(factor.codes.size());
  CellColumn cells;
  for (const Index code : factor.codes) cells.push_back(factor.levels[code]);
  Column column{.name = variable.name, .numbers = variable.values};
  const std::string place = request.sheets.empty() ? request.inputs.front() : request.sheets.front();
  const std::string doubt = read_column({place, cells, format_of(factor, request.read)}, type, column);
  if (!doubt.empty()) log.warn(doubt);

  const bool may_be_codes = !type && column.type == AttributeType::number &&
                            std::ranges::all_of(variable.values, [](double x) { return x == std::floor(x); });
  if (!column.is_numeric() || (may_be_codes && std::ssize(factor.levels) <= most_codes)) {
    variable.values.assign(factor.codes.begin(), factor.codes.end());
    variable.levels = factor.levels;
    return variable;
  }
  if (const auto gap = std::ranges::find_if(variable.values, [](double x) { return std::isnan(x); });
      gap != variable.values.end()) {
    const std::string_view cell = cells[gap - variable.values.begin()];
    throw input_error(
        "{}: column \"{}\" holds {}, which seems to mean missing; list it under --na as it is spelt", place,
        variable.name, quoted_cell(cell));
  }
  variable.type = column.type;
  if (may_be_codes && (is_named_like_block(variable.name) || is_named_like_subject(variable.name) ||
                       !is_measurement(factor))) {
    log.warn(fmt::format(
        "\"{}\" is read as a number, since it has over {} values; if they are codes, give --type {}, and if "
        "not, --type {}",
        variable.name, most_codes, shell_word(variable.name + "=category"),
        shell_word(variable.name + "=number")));
  }
  return variable;
}

}  // namespace

std::vector<std::optional<DeclaredType>> declared_types(const CohortRequest& request,
                                                        std::span<const std::string> settings) {
  std::vector<std::string> names = request.with;
  names.insert(names.end(), request.covariates.begin(), request.covariates.end());
  std::vector<std::optional<DeclaredType>> types(names.size());
  for (const std::string& setting : settings) {
    const TypeSetting given = read_type_setting(setting);
    const std::vector<Index> places = find_name(names, given.column);
    if (!places.empty()) types[places.front()] = given.type;
  }
  return types;
}

void read_variables(Log& log, const Cohort& cohort, const CohortRequest& request,
                    std::span<const std::optional<DeclaredType>> types, Formula& formula) {
  for (std::size_t i = 0; i < types.size(); ++i)
    formula.variables.push_back(read_variable(log, cohort.terms[i], request, types[i]));
  for (Term& term : formula.terms) {
    for (const Index variable : term.variables)
      term.name += (term.name.empty() ? "" : ":") + formula.variables[variable].name;
  }
}

}  // namespace mmdkit::associate
