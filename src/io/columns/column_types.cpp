#include "io/columns/column_types.hpp"

#include <cmath>
#include <unordered_map>

#include "base/error.hpp"
#include "base/text.hpp"
#include "data/columns/dates.hpp"

namespace mmdkit {
namespace {

/// How well the cells that are not missing suit a type.
struct Fit {
  Index fitting = 0;
  Index misfits = 0;
  Index first_misfit = 0;

  void add(bool fits, Index position) {
    if (!fits && misfits == 0) first_misfit = position;
    ++(fits ? fitting : misfits);
  }
  [[nodiscard]] bool mostly() const { return fitting > misfits; }
  /// So few cells differ that they are more likely slips than values.
  [[nodiscard]] bool nearly() const { return mostly() && (misfits == 1 || fitting >= 9 * misfits); }
};

class ColumnReader {
 public:
  ColumnReader(const ColumnCells& source, Column& column)
      : source_(source), column_(column), missing_codes_(source.format.missing_codes()) {}

  void read_as(DeclaredType type) {
    column_.type_given = true;
    if (type == DeclaredType::number) {
      keep(AttributeType::number, read_numbers());
    } else if (type == DeclaredType::category || type == DeclaredType::text) {
      read_levels(type == DeclaredType::category);
      column_.type = type == DeclaredType::category ? AttributeType::category : AttributeType::text;
    } else {
      keep(AttributeType::date, read_dates(type));
    }
  }

  void read_words() {
    read_levels(false);
    column_.type = most_cells_recur() ? AttributeType::category : AttributeType::text;
  }

  std::string infer() {
    const Fit numbers = read_numbers();
    if (numbers.misfits == 0) {
      recognise_compact_dates(column_);
      return {};
    }
    if (numbers.nearly()) throw misfit_error(AttributeType::number, numbers);
    const Fit dates = read_dates(DeclaredType::date);
    if (dates.misfits == 0 || dates.nearly()) {
      keep(AttributeType::date, dates);
      return {};
    }
    read_words();
    if (!numbers.mostly() && !dates.mostly()) return {};
    return fmt::format(
        "{}, so the column is not compared as {}; list such cells under --na if they mean missing",
        finding((numbers.mostly() ? numbers : dates).first_misfit), numbers.mostly() ? "numbers" : "dates");
  }

 private:
  [[nodiscard]] Index size() const { return source_.cells.size(); }
  [[nodiscard]] std::string_view cell(Index i) const { return source_.cells[i]; }

  [[nodiscard]] std::string finding(Index i) const {
    return fmt::format("{}: row {} of column {} holds {}", source_.file, i + 1, quoted_cell(column_.name),
                       quoted_cell(cell(i)));
  }

  [[nodiscard]] Error misfit_error(AttributeType type, const Fit& fit) const {
    return input_error(
        "{}, not a {}; correct it, list it under --na if it means missing, or give --type {}=text or "
        "=category",
        finding(fit.first_misfit), type == AttributeType::date ? "date" : "finite number", column_.name);
  }

  void keep(AttributeType type, const Fit& fit) {
    if (fit.misfits > 0) throw misfit_error(type, fit);
    column_.type = type;
  }

  Fit read_numbers() {
    Fit fit;
    for (Index i = 0; i < size(); ++i) {
      const std::optional<double> number = source_.format.number(cell(i));
      const bool missing = number && std::isfinite(*number) ? std::ranges::count(missing_codes_, *number) > 0
                                                            : source_.format.is_missing(cell(i));
      column_.numbers[i] = missing ? not_a_number : number.value_or(not_a_number);
      if (!missing) fit.add(std::abs(column_.numbers[i]) <= largest_column_number, i);
    }
    return fit;
  }

  Fit read_dates(DeclaredType type) {
    std::vector<double> month_first(size(), not_a_number);
    Fit day_first_fit;
    Fit month_first_fit;
    std::optional<Index> two_readings;
    for (Index i = 0; i < size(); ++i) {
      column_.numbers[i] = not_a_number;
      if (source_.format.is_missing(cell(i))) continue;
      const DateReadings date = read_date(cell(i));
      column_.numbers[i] = date.day_first.value_or(not_a_number);
      month_first[i] = date.month_first.value_or(not_a_number);
      day_first_fit.add(date.day_first.has_value(), i);
      month_first_fit.add(date.month_first.has_value(), i);
      if (!two_readings && date.day_first != date.month_first) two_readings = i;
    }
    if (type == DeclaredType::date && two_readings && day_first_fit.misfits + month_first_fit.misfits == 0) {
      throw input_error(
          "{0}, and no cell shows whether the day or the month comes first; give --type {1}=date-dmy or "
          "--type {1}=date-mdy",
          finding(*two_readings), column_.name);
    }
    if (type == DeclaredType::date ? day_first_fit.misfits <= month_first_fit.misfits
                                   : type == DeclaredType::date_dmy)
      return day_first_fit;
    std::ranges::copy(month_first, column_.numbers.begin());
    return month_first_fit;
  }

  /// With `as_codes`, 7, 07 and 7.0 are one level.
  void read_levels(bool as_codes) {
    constexpr std::size_t exact_digits = 15;
    std::unordered_map<std::string, std::int32_t> code_of;
    column_.numbers = {};
    column_.codes.assign(size(), -1);
    for (Index i = 0; i < size(); ++i) {
      if (source_.format.is_missing(cell(i))) continue;
      const auto number =
          as_codes && cell(i).size() <= exact_digits ? source_.format.number(cell(i)) : std::nullopt;
      if (number && std::ranges::count(missing_codes_, *number) > 0) continue;
      const auto [entry, is_new] =
          code_of.try_emplace(number ? fmt::format("{}", *number) : lower_case(cell(i)),
                              static_cast<std::int32_t>(code_of.size()));
      if (is_new) column_.levels.push_back(entry->first);
      column_.codes[i] = entry->second;
    }
  }

  [[nodiscard]] bool most_cells_recur() const {
    std::vector<Index> counts(column_.levels.size());
    for (const std::int32_t code : column_.codes) {
      if (code >= 0) ++counts[code];
    }
    return 2 * std::ranges::count(counts, 1) <= std::accumulate(counts.begin(), counts.end(), Index{0});
  }

  const ColumnCells& source_;
  Column& column_;
  std::vector<double> missing_codes_;
};

}  // namespace

std::string read_column(const ColumnCells& source, std::optional<DeclaredType> declared, Column& column) {
  ColumnReader reader(source, column);
  if (!declared) return reader.infer();
  reader.read_as(*declared);
  return {};
}

void read_words(const ColumnCells& source, Column& column) { ColumnReader(source, column).read_words(); }

void recognise_compact_dates(Column& column) {
  bool found = false;
  for (const double number : column.numbers) {
    if (std::isnan(number)) continue;
    if (!read_compact_date(number)) return;
    found = true;
  }
  if (!found) return;
  for (double& number : column.numbers) number = read_compact_date(number).value_or(not_a_number);
  column.type = AttributeType::date;
}

}  // namespace mmdkit
