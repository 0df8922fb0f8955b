#include "io/text/table/table_body.hpp"

#include <fast_float/fast_float.h>

#include <bit>
#include <cmath>
#include <map>

#include "base/text.hpp"
#include "data/columns/amounts.hpp"
#include "io/limits.hpp"
#include "io/text/table/dialect.hpp"
#include "io/text/table/known_layouts.hpp"
#include "parallel/rounds.hpp"
#include "parallel/threads.hpp"

namespace mmdkit {
namespace {

constexpr Index cells_per_batch = Index{1} << 18;
constexpr Index cells_per_task = Index{1} << 13;

enum class RowKind : std::uint8_t { values, annotation, counter, nothing };

/// The refusal of a word in a column of numbers.
struct WordError : Error {
  WordError(const Error& error, Index place) : Error(error), column(place) {}
  Index column;
};

/// True for a line that starts with # and has too few or too many cells to be a row.
bool is_comment(std::string_view line, char separator, Index width) {
  if (!line.starts_with('#')) return false;
  const std::vector<Field> cells = split_fields(line, separator);
  if (CellFormat().is_missing(cells.front().raw)) return false;
  if (width == 1) return line.starts_with("# ");
  return std::ssize(filled_cells(line, separator)) == 1 ||
         (std::ssize(cells) != width && std::ranges::none_of(cells, looks_like_number, &Field::raw));
}

/// Turns single lines into numbers and text. Its methods may run on several threads at once.
class RowParser {
 public:
  RowParser(const std::string& file, const BodyPlan& plan)
      : file_(file),
        plan_(plan),
        width_(std::ssize(plan.kinds)),
        options_(fast_float::chars_format::general, plan.format.decimal_mark),
        missing_codes_(plan.format.missing_codes()) {}

  /// `texts` is one column, with a row for each column of text.
  RowKind parse(const Line& line, std::span<double> numbers, View<Field> texts) const {
    if (is_blank(line.text, plan_.separator) || is_comment(line.text, plan_.separator, width_))
      return RowKind::nothing;
    Fields fields(line.text, plan_.separator);
    double* number = numbers.data();
    Index text = 0;
    for (Index column = 0; column < width_; ++column) {
      const ColumnKind kind = plan_.kinds[column];
      if (fields.done()) throw ragged_line_error(file_, line, plan_.separator, width_);
      if (kind == ColumnKind::numbers) {
        if (!take_plain_number(fields, *number) && !take_other_number(fields, *number)) {
          if (!is_unlisted(column)) return settle_word(line, column);
          *number = not_a_number;
        }
        ++number;
      } else if (kind == ColumnKind::text) {
        const Field& cell = texts(text++, 0) = fields.next();
        if (!plan_.annotation_key) continue;
        if (column == plan_.annotation_key && is_annotation_name(cell.text()))
          return settle_word(line, column);
        if (column == 0 && layout_with_counter(cell.text()) != nullptr) return RowKind::counter;
      } else if (!fields.next().raw.empty() && kind == ColumnKind::blank) {
        throw input_error(
            "{}:{}: cell {} is filled, but its column has no name; name the column or clear the cell", file_,
            line.number, column + 1);
      }
    }
    while (!fields.done()) {
      if (!fields.next().raw.empty()) throw ragged_line_error(file_, line, plan_.separator, width_);
    }
    for (const double code : missing_codes_) std::ranges::replace(numbers, code, not_a_number);
    return RowKind::values;
  }

  [[nodiscard]] CellColumn annotation(const Line& line) const {
    const std::vector<Field> cells = split_fields(line.text, plan_.separator);
    CellColumn row(cells[plan_.annotation_key.value_or(0)].text());
    for (Index column = 0; column < width_; ++column) {
      if (plan_.kinds[column] == ColumnKind::numbers) row.push_back(cells[column].text());
    }
    return row;
  }

  /// Describes the line's words in columns of numbers, for each column that `found` lacks.
  void find_words(const Line& line, std::map<Index, std::string>& found) const {
    const std::vector<Field> cells = split_fields(line.text, plan_.separator);
    if (std::ssize(cells) < width_ || count_numbers(cells) == 0) return;
    if (plan_.annotation_key && is_annotation_name(cells[*plan_.annotation_key].text())) return;
    for (Index j = 0; j < width_; ++j) {
      if (plan_.kinds[j] != ColumnKind::numbers || is_unlisted(j) || found.contains(j)) continue;
      if (cell_value(cells[j].raw) || cell_value(cells[j].text())) continue;
      found[j] = fmt::format("{} ({} on line {})", quoted_cell(plan_.names[j]), quoted_cell(cells[j].text()),
                             line.number);
    }
  }

 private:
  [[nodiscard]] bool is_unlisted(Index column) const {
    return !plan_.unlisted.empty() && plan_.unlisted[column];
  }

  [[nodiscard]] Index count_numbers(std::span<const Field> cells) const {
    Index numbers = 0;
    for (Index j = 0; j < width_; ++j) {
      if (plan_.kinds[j] == ColumnKind::numbers && looks_like_number(cells[j].raw)) ++numbers;
    }
    return numbers;
  }

  /// Nearly all of the time is spent here, so the cell is parsed where it stands, without finding its end
  /// first.
  bool take_plain_number(Fields& fields, double& value) const {
    const std::string_view rest = fields.rest();
    if (rest.empty()) return false;
    // Signs are as good as random, so they are kept from the parser's branches.
    const std::uint64_t negative = rest.front() == '-' ? 1 : 0;
    double size = 0.0;
    const auto parsed =
        fast_float::from_chars_advanced(rest.data() + negative, rest.data() + rest.size(), size, options_);
    value = std::bit_cast<double>(std::bit_cast<std::uint64_t>(size) ^ (negative << 63));
    return parsed.ec == std::errc() && !std::signbit(size) && fields.step_over(parsed.ptr - rest.data());
  }

  bool take_other_number(Fields& fields, double& value) const {
    const Field cell = fields.next();
    std::optional<double> number = cell_value(cell.raw);
    if (!number) number = cell_value(cell.text());
    value = number.value_or(0.0);
    return number.has_value();
  }

  [[nodiscard]] std::optional<double> cell_value(std::string_view cell) const {
    if (const auto number = plan_.format.number(cell)) return number;
    if (plan_.format.is_missing(cell)) return not_a_number;
    // Accountants write -0.82 as (0.82) or 0.82-.
    const Amount amount = split_amount(cell);
    const double size = plan_.format.number(amount.digits).value_or(-1.0);
    return amount.negative && amount.unit.empty() && size >= 0.0 ? std::optional(-size) : std::nullopt;
  }

  [[nodiscard]] bool is_annotation_name(const std::string& name) const {
    // Letter case counts here, since the gene GROUP1 need not be the label group1.
    return std::ranges::count(plan_.annotation_names, name) > 0;
  }

  /// Decides what a line is whose given column does not hold what a row of values does.
  [[nodiscard]] RowKind settle_word(const Line& line, Index column) const {
    const std::vector<Field> cells = split_fields(line.text, plan_.separator);
    const Index filled = std::ssize(filled_cells(line.text, plan_.separator));
    if (std::ssize(cells) < width_ || filled > width_)
      throw ragged_line_error(file_, line, plan_.separator, width_);
    const Index numbers = count_numbers(cells);
    if (plan_.annotation_key && (numbers == 0 || column == plan_.annotation_key)) return RowKind::annotation;
    const std::string cell = cells[column].text();
    throw WordError(input_error("{}:{}: column {} holds {}, not a number; {}", file_, line.number,
                                quoted_cell(plan_.names[column]), quoted_cell(cell), remedy(cell, numbers)),
                    column);
  }

  [[nodiscard]] std::string remedy(const std::string& cell, Index numbers_in_line) const {
    if (looks_like_number(cell)) {
      return fmt::format(
          "the decimal mark was taken to be \"{}\", so correct the cell, or give --decimal, which "
          "also allows the other mark between thousands",
          plan_.format.decimal_mark);
    }
    if (!plan_.has_header) {
      return "correct it, list it under --na if it means missing, or give --header yes if the first line "
             "names the columns";
    }
    if (numbers_in_line == 0 && std::ranges::count(plan_.kinds, ColumnKind::numbers) > 1) {
      return "the line has no numbers at all, so delete it if it is a note or a second header, --skip the "
             "lines above it if it is the header, or give --samples-in columns if it labels the columns";
    }
    return "correct it, list it under --na if it means missing, or name the column under --ignore, --id or "
           "--categorical";
  }

  const std::string& file_;
  const BodyPlan& plan_;
  Index width_;
  fast_float::parse_options options_;
  std::vector<double> missing_codes_;
};

/// Parses one batch of lines after another, in memory that is used again.
class BatchReader {
 public:
  BatchReader(const Context& context, const std::string& file, const BodyPlan& plan)
      : threads_(context.threads), plan_(plan), parser_(file, plan) {
    for (Index j = 0; j < std::ssize(plan.kinds); ++j) {
      if (plan.kinds[j] == ColumnKind::text) body_.text.emplace_back(plan.names[j]);
    }
  }

  [[nodiscard]] Index batch_lines() const {
    // A cell of text takes five times the room of a number, and should stay in the cache until it is stored.
    const Index room = std::ssize(plan_.kinds) + 4 * std::ssize(body_.text);
    return std::clamp<Index>(cells_per_batch / room, threads_, Index{1} << 15);
  }

  /// Returns the rows of values among the lines.
  MatrixView read(std::span<const Line> lines) {
    const Index count = std::ssize(lines);
    const Index text_width = std::ssize(body_.text);
    if (count > numbers_.rows())
      numbers_ = Matrix(count, std::ranges::count(plan_.kinds, ColumnKind::numbers));
    texts_.resize(count * text_width);
    const View<Field> texts{texts_.data(), text_width, count, count};
    kinds_.resize(count);
    const Index run = divide_up(cells_per_task, std::ssize(plan_.kinds));
    parallel_for(threads_, divide_up(count, run), [&](Index task, int /*thread*/) {
      for (Index i = task * run; i < std::min(count, (task + 1) * run); ++i) {
        kinds_[i] = parser_.parse(lines[i], numbers_.row(i),
                                  text_width == 0 ? texts : texts.block({0, text_width}, {i, i + 1}));
      }
    });

    parallel_for(threads_, text_width, [&](Index j, int /*thread*/) { store(texts.row(j), body_.text[j]); });

    Index kept = 0;
    for (Index i = 0; i < count; ++i) {
      if (kinds_[i] == RowKind::annotation) body_.annotations.push_back(parser_.annotation(lines[i]));
      if (kinds_[i] == RowKind::counter) body_.counters.push_back(texts(0, i).text());
      if (kinds_[i] != RowKind::values) continue;
      if (kept != i) std::ranges::copy(numbers_.row(i), numbers_.row(kept).begin());
      if (body_.rows == 0 || lines[i].number != last_line_ + 1)
        body_.lines.push_back({body_.rows, lines[i].number});
      last_line_ = lines[i].number;
      ++body_.rows;
      ++kept;
    }
    return numbers_.view().row_block({0, kept});
  }

  Body& body() { return body_; }
  [[nodiscard]] Index last_line() const { return last_line_; }

 private:
  void store(std::span<const Field> cells, CellColumn& column) const {
    for (std::size_t i = 0; i < cells.size(); ++i) {
      if (kinds_[i] != RowKind::values) continue;
      cells[i].plain ? column.push_back(cells[i].raw) : column.push_back(cells[i].text());
    }
  }

  int threads_;
  const BodyPlan& plan_;
  RowParser parser_;
  Matrix numbers_;
  std::vector<Field> texts_;
  std::vector<RowKind> kinds_;
  Body body_;
  Index last_line_ = 0;
};

/// The refusal, and every other column of numbers that holds a word, so that one more run is enough.
Error with_other_words(const WordError& refusal, LineReader& reader, const BodyPlan& plan) {
  constexpr Index most_cells = 20'000'000;
  constexpr Index most_shown = 50;
  const RowParser parser(reader.name(), plan);
  std::map<Index, std::string> found{{refusal.column, ""}};
  for (Index cells = 0; cells < most_cells;) {
    const std::span<const Line> lines =
        reader.peek(plan.separator, divide_up(cells_per_batch, std::ssize(plan.kinds)));
    if (lines.empty()) break;
    for (const Line& line : lines) parser.find_words(line, found);
    cells += std::ssize(lines) * std::ssize(plan.kinds);
    reader.skip(std::ssize(lines));
  }
  found.erase(refusal.column);
  if (found.empty()) return input_error("{}", refusal.what());
  std::vector<std::string> shown;
  for (const auto& [column, text] : found) {
    if (std::ssize(shown) < most_shown) shown.push_back(text);
  }
  return input_error("{}; the same goes for {}: {}{}", refusal.what(),
                     count_of(std::ssize(found), "more column"), join(shown, ", "),
                     shown.size() < found.size() ? ", ..." : "");
}

}  // namespace

Body read_body(const Context& context, LineReader& reader, const BodyPlan& plan, const BlockSink& take) {
  BatchReader batches(context, reader.name(), plan);
  Body& body = batches.body();
  const Index most_rows = plan.samples_in_columns ? limits::features : limits::samples;
  const auto ends_table = [&](const Line& line) {
    return !plan.end_marker.empty() &&
           line.text.substr(line.text.starts_with('"') ? 1 : 0).starts_with(plan.end_marker);
  };
  bool met_end_marker = false;
  for (LocalWork work(context); !met_end_marker; work.update()) {
    const std::span<const Line> lines = reader.peek(plan.separator, batches.batch_lines());
    if (lines.empty()) break;
    const Index count = std::ranges::find_if(lines, ends_table) - lines.begin();
    met_end_marker = count < std::ssize(lines);
    MatrixView values;
    try {
      values = batches.read(lines.first(count));
    } catch (const WordError& refusal) {
      throw with_other_words(refusal, reader, plan);
    }
    if (body.rows > most_rows) {
      throw input_error("{}: there are more rows than the limit of {}; split the file", reader.name(),
                        with_commas(most_rows));
    }
    if (values.rows > 0) take(values);
    reader.skip(count + (met_end_marker ? 1 : 0));
    context.log->progress(fmt::format("{}: {} read", reader.name(), count_of(body.rows, "row")));
  }
  if (plan.end_marker.empty() || body.rows == 0) return std::move(body);
  if (!met_end_marker) {
    throw input_error("{}:{}: the table stops without {}, so the file is truncated; download it again",
                      reader.name(), batches.last_line(), plan.end_marker);
  }
  if (const std::optional<Line> more = reader.next(plan.separator))
    throw input_error("{}:{}: text follows the end of the table; keep one table in a file", reader.name(),
                      more->number);
  return std::move(body);
}

Error ragged_line_error(const std::string& file, const Line& line, char separator, Index width) {
  const Index cells = std::ssize(split_fields(line.text, separator));
  if (cells == width) {
    return input_error(
        "{}:{}: a comma cannot both mark decimals and separate cells; for one column of numbers, "
        "give --separator semicolon",
        file, line.number);
  }
  return input_error("{}:{}: the line has {}, but the table has {}; {}", file, line.number,
                     count_of(cells, "cell"), count_of(width, "column"),
                     cells < width ? "complete or delete the line, or check that the file is not truncated"
                                   : fmt::format("put cells that hold {} in quotes, or complete the header",
                                                 separator_text(separator)));
}

}  // namespace mmdkit
