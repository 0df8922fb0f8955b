#include "data/columns/column_types.hpp"

#include <cmath>
#include <unordered_map>

#include "base/error.hpp"
#include "base/text.hpp"
#include "data/columns/amounts.hpp"
#include "data/columns/dates.hpp"

namespace mmdkit {
namespace {

/// A cell that is not missing, and how often its column has it.
struct DistinctCell {
  std::string_view text;
  Index first_row = 0;
  Index count = 0;
  /// A cell without a digit is no date, and no amount but a dash.
  bool has_digit = false;
};

/// A column's distinct cells read as one type.
struct Reading {
  /// Infinite for a misfit, and NaN for a number that stands for a missing cell.
  std::vector<double> values;
  /// The numbers of rows that fit the type, and that do not.
  Index fitting = 0;
  Index misfits = 0;
  Index first_misfit = 0;
  std::string_view unit;

  void add(const DistinctCell& cell, std::optional<double> value) {
    if (!value && misfits == 0) first_misfit = cell.first_row;
    (value ? fitting : misfits) += cell.count;
    values.push_back(value.value_or(HUGE_VAL));
  }
  [[nodiscard]] bool mostly() const { return fitting > misfits; }
  /// So few cells differ that they are more likely slips than values.
  [[nodiscard]] bool nearly() const { return mostly() && (misfits == 1 || fitting >= 9 * misfits); }
};

std::optional<double> truth_value(std::string_view cell) {
  const std::string word = cell.size() > 5 ? "" : lower_case(cell);
  return word == "true" ? 1.0 : word == "false" ? std::optional(0.0) : std::nullopt;
}

class ColumnReader {
 public:
  ColumnReader(const ColumnCells& source, Column& column)
      : source_(source), column_(column), missing_codes_(source.format.missing_codes()) {}

  void read_as(DeclaredType type) {
    column_.type_given = true;
    if (type == DeclaredType::number && read_plain_numbers()) return;
    find_distinct_cells();
    if (type == DeclaredType::number) {
      Reading truths;
      for (const DistinctCell& cell : cells_) truths.add(cell, truth_value(cell.text));
      keep(AttributeType::number, truths.misfits == 0 ? truths : read_amounts());
    } else if (type == DeclaredType::category || type == DeclaredType::text) {
      read_levels(type == DeclaredType::category);
      column_.type = type == DeclaredType::category ? AttributeType::category : AttributeType::text;
    } else {
      keep(AttributeType::date, read_dates(type));
    }
  }

  std::string infer() {
    if (source_.keeps_type && (source_.cells.type == CellType::categories || holds_bare_number())) {
      find_distinct_cells();
      keep_words();
      if (source_.cells.type == CellType::categories) column_.type = AttributeType::category;
      return {};
    }
    if (read_plain_numbers()) {
      recognise_compact_dates(column_);
      return {};
    }
    find_distinct_cells();
    const Reading numbers = read_amounts();
    if (numbers.misfits == 0 || numbers.nearly()) {
      keep(AttributeType::number, numbers);
      if (numbers.misfits > 0) recognise_compact_dates(column_);
      return stray_warning(numbers);
    }
    const Reading dates = read_dates(DeclaredType::date);
    if (dates.misfits == 0 || dates.nearly()) {
      keep(AttributeType::date, dates);
      return stray_warning(dates);
    }
    keep_words();
    if (!numbers.mostly() && !dates.mostly()) return {};
    return fmt::format(
        "{} is no {}, so the column is not compared as such; list such cells under --na if they mean missing",
        place((numbers.mostly() ? numbers : dates).first_misfit), numbers.mostly() ? "number" : "date");
  }

 private:
  [[nodiscard]] Index size() const { return source_.cells.size(); }
  [[nodiscard]] bool is_missing_code(double number) const {
    return std::ranges::count(missing_codes_, number) > 0;
  }

  /// Warnings go into the result, so they give a cell's place and not its text.
  [[nodiscard]] std::string place(Index i) const {
    return fmt::format("{}: row {} of column {}", source_.file, i + 1, quoted_cell(column_.name));
  }
  [[nodiscard]] std::string finding(Index i) const {
    return fmt::format("{} holds {}", place(i), quoted_cell(source_.cells[i]));
  }
  [[nodiscard]] std::string stray_warning(const Reading& reading) const {
    if (reading.misfits == 0) return {};
    return fmt::format(
        "{} does not fit that column ({} in all); list such cells under --na if they mean missing",
        place(reading.first_misfit), count_of(reading.misfits, "cell"));
  }

  [[nodiscard]] bool holds_bare_number() const {
    for (Index i = 0; i < size(); ++i) {
      if (source_.format.number(source_.cells[i]) && !source_.format.is_missing(source_.cells[i]))
        return true;
    }
    return false;
  }

  /// The quick way, which gives up at the first cell that is neither missing nor a bare number.
  bool read_plain_numbers() {
    for (Index i = 0; i < size(); ++i) {
      const std::string_view cell = source_.cells[i];
      const double number = source_.format.number(cell).value_or(not_a_number);
      const bool fits = std::abs(number) <= largest_column_number;
      const bool missing = is_missing_code(number) || (!fits && source_.format.is_missing(cell));
      if (!fits && !missing) return false;
      column_.numbers[i] = missing ? not_a_number : number;
    }
    return true;
  }

  /// All other readings take each spelling once, since most columns that need them repeat a few.
  void find_distinct_cells() {
    std::unordered_map<std::string_view, std::int32_t> position_of;
    cell_of_row_.resize(size());
    for (Index i = 0; i < size(); ++i) {
      const auto [entry, is_new] = position_of.try_emplace(source_.cells[i], -1);
      if (is_new && !source_.format.is_missing(entry->first)) {
        entry->second = static_cast<std::int32_t>(cells_.size());
        const auto is_digit = [](char letter) { return letter >= '0' && letter <= '9'; };
        cells_.push_back({entry->first, i, 0, std::ranges::any_of(entry->first, is_digit)});
      }
      cell_of_row_[i] = entry->second;
      if (entry->second >= 0) ++cells_[entry->second].count;
    }
  }

  void keep(AttributeType type, const Reading& reading) {
    if (reading.misfits > 0 && !source_.keeps_strays) {
      throw input_error(
          "{}, not a {}; correct it, list it under --na if it means missing, or give --type {}=text or "
          "=category",
          finding(reading.first_misfit), type == AttributeType::date ? "date" : "finite number",
          column_.name);
    }
    column_.type = type;
    column_.unit = reading.unit;
    std::ranges::transform(cell_of_row_, column_.numbers.begin(),
                           [&](std::int32_t cell) { return cell < 0 ? not_a_number : reading.values[cell]; });
  }

  /// Amounts had no say in the table's decimal mark, so they may have the other one.
  [[nodiscard]] Reading read_amounts() const {
    const char mark = source_.format.decimal_mark;
    Reading usual = read_amounts({mark, true});
    if (usual.misfits == 0) return usual;
    Reading other = read_amounts({mark == '.' ? ',' : '.', true});
    return std::move(other.misfits < usual.misfits ? other : usual);
  }

  /// Bare numbers keep the table's format, unless they stand among amounts. A column has one unit.
  [[nodiscard]] Reading read_amounts(const CellFormat& format) const {
    const auto marked = std::ranges::find_if(cells_, [&](const DistinctCell& cell) {
      const Amount amount = cell.has_digit ? split_amount(cell.text) : Amount();
      return (!amount.unit.empty() || cell.text.starts_with('(')) && format.number(amount.digits);
    });
    const CellFormat& digits_format = marked == cells_.end() ? source_.format : format;
    Reading reading;
    for (const DistinctCell& cell : cells_) {
      const Amount amount = cell.has_digit || cell.text.ends_with('-') ? split_amount(cell.text) : Amount();
      const double size = digits_format.number(amount.digits).value_or(not_a_number);
      const bool is_number = size >= 0.0 && size <= largest_column_number;
      if (is_number && reading.unit.empty()) reading.unit = usual_sign(amount.unit);
      const double number = amount.negative ? -size : size;
      if (is_missing_code(number)) {
        reading.values.push_back(not_a_number);
      } else {
        const bool fits = is_number && (amount.unit.empty() || usual_sign(amount.unit) == reading.unit);
        reading.add(cell, fits ? std::optional(number) : std::nullopt);
      }
    }
    return reading;
  }

  [[nodiscard]] Reading read_dates(DeclaredType type) const {
    Reading day_first;
    Reading month_first;
    std::vector<Index> short_years;
    std::optional<Index> two_readings;
    bool shows_order = false;
    for (const DistinctCell& cell : cells_) {
      const DateReadings date = cell.has_digit ? read_date(cell.text) : DateReadings();
      if (date.lacks_century) short_years.push_back(std::ssize(day_first.values));
      day_first.add(cell, date.day_first);
      month_first.add(cell, date.month_first);
      if (!two_readings && date.day_first != date.month_first) two_readings = cell.first_row;
      shows_order = shows_order || date.day_first.has_value() != date.month_first.has_value();
    }
    const bool are_dates = day_first.misfits == 0 || (source_.keeps_strays && day_first.nearly());
    if (type == DeclaredType::date && two_readings && !shows_order && are_dates) {
      throw input_error(
          "{0}, and no cell shows whether the day or the month comes first; give --type {1}=date-dmy or "
          "--type {1}=date-mdy",
          finding(*two_readings), column_.name);
    }
    const bool day_is_first = type == DeclaredType::date ? day_first.misfits <= month_first.misfits
                                                         : type == DeclaredType::date_dmy;
    Reading chosen = std::move(day_is_first ? day_first : month_first);
    std::erase_if(short_years, [&](Index cell) { return std::isinf(chosen.values[cell]); });
    settle_centuries(chosen.values, short_years);
    return chosen;
  }

  /// With `as_codes`, 7, 07 and 7.0 are one level.
  void read_levels(bool as_codes) {
    constexpr std::size_t exact_digits = 15;
    std::unordered_map<std::string, std::int32_t> code_of;
    std::vector<std::int32_t> code_of_cell;
    for (const DistinctCell& cell : cells_) {
      const bool may_be_code = as_codes && cell.text.size() <= exact_digits;
      const double number =
          may_be_code ? source_.format.number(cell.text).value_or(not_a_number) : not_a_number;
      code_of_cell.push_back(-1);
      if (is_missing_code(number)) continue;
      const std::string spelling = std::isnan(number) ? std::string(cell.text) : number_cell(number);
      const auto [entry, is_new] =
          code_of.try_emplace(lower_case(spelling), static_cast<std::int32_t>(code_of.size()));
      if (is_new) column_.add_level(entry->first, spelling);
      code_of_cell.back() = entry->second;
    }
    column_.numbers = {};
    column_.codes = std::move(cell_of_row_);
    for (std::int32_t& code : column_.codes) code = code < 0 ? code : code_of_cell[code];
  }

  void keep_words() {
    read_levels(false);
    const std::vector<Index> counts = column_.level_counts();
    const bool most_cells_recur =
        2 * std::ranges::count(counts, 1) <= std::accumulate(counts.begin(), counts.end(), Index{0});
    column_.type = most_cells_recur ? AttributeType::category : AttributeType::text;
  }

  const ColumnCells& source_;
  Column& column_;
  std::vector<double> missing_codes_;
  /// The distinct cells in order of appearance, and each row's position among them, or -1.
  std::vector<DistinctCell> cells_;
  std::vector<std::int32_t> cell_of_row_;
};

/// Copies a numeric column as it is. Returns false if a number is too large to compare, and is not kept as a
/// stray.
bool copy_numbers(const ColumnCells& source, Column& column) {
  const bool are_dates = source.cells.type == CellType::dates;
  const std::vector<double> codes = are_dates ? std::vector<double>() : source.format.missing_codes();
  column.type = are_dates ? AttributeType::date : AttributeType::number;
  for (Index i = 0; i < std::ssize(column.numbers); ++i) {
    const double number = source.cells.number(i);
    column.numbers[i] = std::isnan(number) || std::ranges::count(codes, number) > 0 ? not_a_number : number;
    if (!(std::abs(column.numbers[i]) > largest_column_number)) continue;
    if (!source.keeps_strays) return false;
    column.numbers[i] = HUGE_VAL;
  }
  return true;
}

}  // namespace

TypeSetting read_type_setting(const std::string& setting) {
  const std::size_t equals = setting.rfind('=');
  const auto& words = declared_type_names.words;
  const auto* found = std::ranges::find(words, lower_case(trim(setting.substr(equals + 1))));
  if (equals == std::string::npos || found == words.end()) {
    throw usage_error("--type is \"{}\"; write it as COLUMN=TYPE, with one of the types {}", setting,
                      join(std::vector<std::string>(words.begin(), words.end()), ", "));
  }
  return {std::string(trim(setting.substr(0, equals))), static_cast<DeclaredType>(found - words.begin())};
}

bool holds_truth_values(const CellColumn& cells) {
  for (Index row = 0; row < cells.size(); ++row) {
    if (cells.is_numeric() || !truth_value(cells[row])) return false;
  }
  return true;
}

std::string read_column(const ColumnCells& source, std::optional<DeclaredType> declared, Column& column) {
  if (!source.cells.is_numeric()) {
    ColumnReader reader(source, column);
    if (!declared) return reader.infer();
    reader.read_as(*declared);
    return {};
  }
  const bool stays_numeric =
      !declared || (declared == DeclaredType::number && source.cells.type == CellType::numbers);
  // Levels need their spellings, and so does the refusal of a number that is too large.
  if (!stays_numeric || !copy_numbers(source, column)) {
    return read_column(
        {source.file, CellColumn("", source.cells.spellings()), source.format, false, source.keeps_strays},
        declared.value_or(DeclaredType::number), column);
  }
  column.type_given = declared.has_value();
  if (!declared && !source.keeps_type && column.type == AttributeType::number)
    recognise_compact_dates(column);
  return {};
}

void recognise_compact_dates(Column& column) {
  bool found = false;
  for (const double number : column.numbers) {
    if (!std::isfinite(number)) continue;
    if (!read_compact_date(number)) return;
    found = true;
  }
  if (!found) return;
  for (double& number : column.numbers) number = read_compact_date(number).value_or(number);
  column.type = AttributeType::date;
}

}  // namespace mmdkit
