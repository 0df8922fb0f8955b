#include "io/text/table/table_head.hpp"

#include <map>

#include "base/error.hpp"
#include "base/text.hpp"
#include "data/cohort/naming.hpp"
#include "io/limits.hpp"
#include "io/reader.hpp"
#include "io/text/table/dialect.hpp"
#include "io/text/table/known_layouts.hpp"
#include "io/text/table/sample_rows.hpp"

namespace mmdkit {
namespace {

/// Finds the header among the first rows, and what lies above it.
class HeadFinder {
 public:
  HeadFinder(LineReader& reader, const ReadOptions& options, Log& log)
      : reader_(reader), options_(options), log_(log) {}

  TableHead read() {
    head_.separator = detect_separator(reader_, options_.separator);
    take_sample();
    const Index first_row = find_header();
    const SampleRows body = SampleRows(rows_).subspan(first_row);
    if (body.empty()) {
      throw input_error("{}:{}: there is a header but no rows of data; check that the file is complete",
                        reader_.name(), header_->line);
    }
    name_columns(body);
    type_columns(body);
    settle_number_format(body);
    if (header_) {
      head_.layout = layout_with_header(*header_, rows_);
      head_.has_second_header = gives_types_or_units(body.front(), body.subspan(1));
    }
    if (head_.has_second_header && !options_.as_is) find_categories(body.front());
    raise_doubts(body);
    write_notes(first_row);
    reader_.skip(body.front().position);
    return std::move(head_);
  }

 private:
  void take_sample() {
    constexpr Index enough_cells = 100'000;
    constexpr Index enough_rows = 16;
    head_.format.missing_words = options_.missing_words;
    lines_ = reader_.peek(head_.separator, 5000);
    Index cells = 0;
    Index position = 0;
    for (; position < std::ssize(lines_) && (cells < enough_cells || std::ssize(rows_) < enough_rows);
         ++position) {
      const Line& line = lines_[position];
      if (is_blank(line.text, head_.separator)) continue;
      SampleRow& row = rows_.emplace_back(sample_row(line.text, head_.separator, head_.format));
      check_column_count(reader_.name(), line.number, row.size());
      row.position = position;
      row.line = line.number;
      cells += row.size();
    }
    head_.saw_all_rows = reader_.peeked_all() && position == std::ssize(lines_);
    if (std::ranges::all_of(rows_, &SampleRow::comment)) {
      throw input_error(
          "{}: its first lines hold no table, only comments or empty cells; check the file, or "
          "pass over them with --skip",
          reader_.name());
    }
    measure_rows();
  }

  /// Finds the usual number of cells, and how full such rows get.
  void measure_rows() {
    std::map<Index, Index> rows_by_size;
    Index most = 0;
    for (const SampleRow& row : rows_) {
      if (row.comment || ++rows_by_size[row.size()] < most) continue;
      most = rows_by_size[row.size()];
      usual_size_ = row.size();
    }
    for (const SampleRow& row : rows_) {
      if (row.comment || row.size() != usual_size_) continue;
      most_filled_ = std::max(most_filled_, row.filled);
      extent_ = std::max(extent_, row.extent);
    }
    // Names may start with #, as in "#SampleID".
    for (SampleRow& row : rows_) {
      const bool fits =
          row.size() == usual_size_ && row.filled > 1 && !lines_[row.position].text.starts_with("# ");
      row.comment = row.comment && !fits;
    }
  }

  /// False for titles and comments.
  [[nodiscard]] bool spans_table(const SampleRow& row) const {
    return !row.comment && 2 * row.filled > most_filled_ && row.size() + 1 >= extent_ &&
           row.extent <= usual_size_;
  }

  /// True if row i, though wide, is a title: a fuller row of names follows, or one after a gap.
  [[nodiscard]] bool is_wide_title(Index i) const {
    if (i + 2 >= std::ssize(rows_)) return false;
    const SampleRow& row = rows_[i];
    const SampleRow& next = rows_[i + 1];
    const bool fuller = next.filled > row.filled && row.size() == next.size() && !row.cell(0).empty();
    return (fuller || next.position > row.position + 1) && spans_table(next) && !next.has(CellKind::number) &&
           words_over_numbers(next, below(i + 1)) > 0 && !names_a_wanted_column(row) &&
           !heads_features(row.cell(0));
  }

  [[nodiscard]] SampleRows below(Index i) const { return SampleRows(rows_).subspan(i + 1); }

  [[nodiscard]] bool names_a_wanted_column(const SampleRow& row) const {
    std::vector<std::string> words;
    for (Index j = 0; j < row.size(); ++j) {
      if (row.kinds[j] == CellKind::word) words.push_back(row.cells[j].text());
    }
    const auto is_there = [&](const std::string& name) { return !find_name(words, name).empty(); };
    return is_there(options_.id) || std::ranges::any_of(options_.text_columns, is_there);
  }

  [[nodiscard]] bool is_header(const SampleRow& row, SampleRows body) const {
    if (!row.has(CellKind::number)) return row.has(CellKind::word);
    const std::string_view corner = row.cell(0);
    if ((!corner.empty() && heads_samples(corner)) || heads_features(corner) || names_a_wanted_column(row) ||
        leaves_room_for_row_names(row, body, extent_) || quotes_its_numbers(row, body) ||
        lists_features(row, body, options_.other_features) || layout_with_header(row, rows_) != nullptr) {
      return true;
    }
    // A few words among numbers are more likely mistakes, which must not pass for names.
    if (words_over_numbers(row, body) >= row.count(CellKind::number)) return true;
    if (!numbers_the_columns(row, body)) return false;
    log_.warn(
        fmt::format("{}:{}: read as the header, though it holds numbers; if it is data, give --header no",
                    reader_.name(), row.line));
    return true;
  }

  /// The comment's text as a header, as numpy.savetxt writes one.
  [[nodiscard]] SampleRow uncommented(const SampleRow& comment) const {
    SampleRow row = sample_row(lines_[comment.position].text.substr(1), head_.separator, head_.format);
    row.line = comment.line;
    return row;
  }

  /// Row i, or the row after the # lines that start there if they are remarks and it holds the names.
  [[nodiscard]] Index after_remarks(Index i) const {
    Index next = i;
    while (next < std::ssize(rows_) && rows_[next].cell(0).starts_with('#')) ++next;
    if (next == i || next + 1 >= std::ssize(rows_)) return i;
    const SampleRow& row = rows_[next];
    if (!spans_table(row) || gives_types_or_units(row, below(next))) return i;
    const auto is_heading = [](std::string_view cell) {
      return is_named_like_id(cell) || heads_features(cell);
    };
    if (is_heading(row.cell(0))) return next;
    if (is_heading(rows_[i].cell(0)) || layout_with_header(rows_[i], rows_) != nullptr) return i;
    const bool stands_apart = !row.has(CellKind::number) && !recurs_below(row, below(next));
    return stands_apart && (next > i + 1 || words_over_numbers(row, below(next)) > 0) ? next : i;
  }

  /// Sets the header, if there is one, and returns the first row of data.
  Index find_header() {
    Index first =
        std::ranges::find_if(rows_, [&](const SampleRow& row) { return spans_table(row); }) - rows_.begin();
    if (first == std::ssize(rows_)) first = 0;
    if (options_.header != Header::no) first = after_remarks(first);
    while (options_.header != Header::no && is_wide_title(first)) ++first;
    if (options_.header == Header::yes ||
        (options_.header != Header::no && is_header(rows_[first], below(first)))) {
      header_ = rows_[first];
      return first + 1;
    }
    // Rows with many gaps are no titles, and neither is a header with few names.
    const auto is_data = [](const SampleRow& row) {
      return !row.comment && (!row.has(CellKind::word) || row.has(CellKind::number));
    };
    while (first > 0 && is_data(rows_[first - 1])) --first;
    if (first == 0 || options_.header == Header::no) return first;
    const SampleRow& above = rows_[first - 1];
    if (above.comment) {
      SampleRow names = uncommented(above);
      if (names.extent == extent_ && !names.has(CellKind::number)) header_ = std::move(names);
    } else if (above.filled > 1 || most_filled_ <= 2) {
      header_ = above;
    }
    return first;
  }

  void name_columns(SampleRows body) {
    head_.has_header = header_.has_value();
    if (!header_) {
      const bool has_words = std::ranges::count(column_kinds(body, extent_), ColumnKind::text) > 0;
      if (has_words && options_.header == Header::automatic) {
        log_.warn(
            fmt::format("{}:{}: read as data, since the table seems to have no header; if it is one, give "
                        "--header yes",
                        reader_.name(), body.front().line));
      }
      for (Index j = 0; j < std::max<Index>(1, extent_); ++j) head_.names.push_back(std::to_string(j));
      return;
    }
    for (const Field& cell : header_->cells) head_.names.push_back(cell.text());
    // R writes no name over its row names, which are words or whole numbers.
    const auto starts_with_name = [&](const SampleRow& row) {
      return row.size() == usual_size_ && (row.kind(0) == CellKind::word || is_integer(row.cell(0)));
    };
    if (header_->size() + 1 == extent_ && starts_with_name(body.front()) && starts_with_name(body.back())) {
      head_.names.insert(head_.names.begin(), "");
    }
    while (std::ssize(head_.names) > extent_ && head_.names.back().empty()) head_.names.pop_back();
  }

  void type_columns(SampleRows body) {
    const Index width = std::ssize(head_.names);
    head_.kinds = column_kinds(body, width);
    for (Index j = 0; j < width; ++j) {
      const auto is_empty = [&](const SampleRow& row) { return row.cell(j).empty(); };
      if (head_.names[j].empty() && std::ranges::all_of(body, is_empty)) head_.kinds[j] = ColumnKind::blank;
    }
    while (head_.leading_column + 1 < width && head_.kinds[head_.leading_column] == ColumnKind::blank) {
      ++head_.leading_column;
    }
    for (const SampleRow& row : body)
      head_.leading_cells.push_back(Field{row.cell(head_.leading_column), true}.text());
  }

  void settle_number_format(SampleRows body) {
    std::vector<Index> columns = indices({0, std::ssize(head_.kinds)});
    std::erase_if(columns, [&](Index j) { return head_.kinds[j] != ColumnKind::numbers; });
    // Where sheets name columns and no rows, the other columns have no say.
    const std::vector<bool> listed = named_by_sheets(head_.names, options_);
    const auto is_listed = [&](Index j) { return listed[j]; };
    if (std::ranges::any_of(columns, is_listed) &&
        std::ranges::count(named_by_sheets(head_.leading_cells, options_), true) == 0)
      std::erase_if(columns, std::not_fn(is_listed));
    DecimalVote vote;
    for (const SampleRow& row : body) {
      for (const Index j : columns) vote.add(row.cell(j), row.line);
    }
    head_.format = vote.format(reader_.name(), head_.separator, options_);
    if (head_.format.digit_groups || !groups_whole_numbers(body, columns, head_.format.decimal_mark)) return;
    head_.format.digit_groups = true;
    head_.notes.push_back(
        fmt::format("{} between thousands", head_.format.decimal_mark == '.' ? "commas" : "points"));
  }

  void find_categories(const SampleRow& types) {
    for (Index j = 0; j < std::ssize(head_.names); ++j) {
      const std::string type = lower_case(types.cell(j));
      if (type == "categorical" || type == "category" || type == "factor") head_.categories.push_back(j);
    }
  }

  /// Semicolons are written where the comma marks decimals, so points before three digits may mark thousands.
  /// They do where such numbers share a column with whole ones, and they may where other columns are whole.
  void settle_points(std::span<const FirstCells> columns) {
    const auto is_whole = [](const FirstCells& cells) { return std::ranges::all_of(cells, is_integer); };
    const auto pointed = std::ranges::find_if_not(columns, is_whole);
    if (pointed == columns.end() || !std::ranges::all_of(columns, may_have_thousands_points)) return;
    bool has_whole = false;
    for (const FirstCells& cells : columns) {
      if (std::ranges::none_of(cells, is_integer)) continue;
      has_whole = true;
      if (is_whole(cells) || std::ssize(cells) < telling_cells) continue;
      head_.format = {',', true, options_.missing_words};
      head_.notes.emplace_back("points between thousands");
      return;
    }
    if (!has_whole) return;
    throw input_error(
        "{}: the point in {} may mark decimals or thousands; give --decimal point, or for thousands "
        "--decimal comma",
        reader_.name(), quoted_cell(*std::ranges::find_if_not(*pointed, is_integer)));
  }

  void raise_doubts(SampleRows body) {
    std::vector<FirstCells> numbers;
    for (Index j = 0; j < std::ssize(head_.kinds); ++j) {
      if (head_.kinds[j] != ColumnKind::numbers) continue;
      FirstCells& cells = numbers.emplace_back();
      for (const SampleRow& row : body) {
        if (row.kind(j) == CellKind::number) cells.push_back(row.cell(j));
      }
    }
    const auto warn = [&](const std::vector<std::string>& doubts) {
      for (const std::string& doubt : doubts) log_.warn(fmt::format("{}: {}", reader_.name(), doubt));
    };
    if (options_.decimal_mark == DecimalMark::automatic && head_.format.decimal_mark == '.') {
      warn(doubts_about_numbers(numbers, head_.separator));
      if (head_.separator == ';' && !options_.as_is) settle_points(numbers);
    }
    if (!header_ && options_.header == Header::automatic) warn(doubts_about_missing_header(numbers));
  }

  void write_notes(Index first_row) {
    if (head_.separator != no_separator) {
      head_.notes.push_back("separated by " + separator_text(head_.separator));
    }
    if (head_.format.decimal_mark == ',') head_.notes.emplace_back("decimal commas");
    if (!header_) head_.notes.emplace_back("no header");
    const Index titles = first_row - (header_ ? 1 : 0);
    if (titles > 0) head_.notes.push_back(count_of(titles, "line") + " above the table passed over");
  }

  LineReader& reader_;
  const ReadOptions& options_;
  Log& log_;
  TableHead head_;
  std::span<const Line> lines_;
  std::vector<SampleRow> rows_;
  std::optional<SampleRow> header_;
  Index usual_size_ = 0;
  Index most_filled_ = 0;
  Index extent_ = 0;
};

}  // namespace

TableHead read_table_head(LineReader& reader, const ReadOptions& options, Log& log) {
  return HeadFinder(reader, options, log).read();
}

void skip_second_header(LineReader& reader, const TableHead& head, std::vector<std::string>& notes) {
  if (!head.has_second_header) return;
  notes.push_back(
      fmt::format("line {}, of types or units, passed over", reader.peek(head.separator, 1).front().number));
  reader.skip(1);
}

void skip_to_content(LineReader& reader, Index skip_lines) {
  for (;;) {
    const std::span<const Line> lines = reader.peek(LineReader::ignore_quotes, 4096);
    if (lines.empty()) {
      throw input_error("{}: the file is empty{}; check that it was written in full", reader.name(),
                        skip_lines > 0 ? " below the lines that --skip passes over" : "");
    }
    const auto content = std::ranges::find_if(
        lines, [&](const Line& line) { return line.number > skip_lines && !trim(line.text).empty(); });
    reader.skip(content - lines.begin());
    if (content != lines.end()) return;
  }
}

void check_column_count(const std::string& file, Index line, Index columns) {
  if (columns <= limits::columns) return;
  throw input_error("{}:{}: there are more columns than the limit of {}; store so wide a table as HDF5", file,
                    line, with_commas(limits::columns));
}

}  // namespace mmdkit
