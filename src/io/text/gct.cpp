#include "base/text.hpp"
#include "io/limits.hpp"
#include "io/text/formats.hpp"
#include "io/text/table/dialect.hpp"

namespace mmdkit {
namespace {

/// The second line of the file.
struct DeclaredShape {
  Index line = 0;
  char separator = '\t';
  Index rows = 0;
  Index columns = 0;
  /// Version 1.2 has one annotation of the rows, the description, and none of the columns.
  Index row_annotations = 1;
  Index column_annotations = 0;
};

/// "1.2" for a line that is "#1.2" and padding.
std::string_view version_of(std::string_view line) {
  const std::size_t hash = line.find_first_not_of("\" ");
  if (hash == std::string_view::npos || line[hash] != '#') return {};
  const std::string_view version = line.substr(hash + 1, 3);
  return line.find_first_not_of("\"\t,; ", hash + 4) == std::string_view::npos ? version : "";
}

Line next_line(LineReader& reader, char separator, std::string_view wanted) {
  const std::optional<Line> line = reader.next(separator);
  if (!line)
    throw input_error("{}: the file ends before its {}; check that it is complete", reader.name(), wanted);
  return *line;
}

DeclaredShape read_declared_shape(LineReader& reader) {
  const bool annotated = version_of(next_line(reader, LineReader::ignore_quotes, "version").text) == "1.3";
  const Line line = next_line(reader, LineReader::ignore_quotes, "shape");
  const std::size_t gap = line.text.find_first_of("\t,;");
  DeclaredShape shape{.line = line.number,
                      .separator = gap == std::string_view::npos ? '\t' : line.text[gap]};
  const std::vector<std::string> cells =
      filled_cells(line.text, gap == std::string_view::npos ? ' ' : shape.separator);
  const auto is_count = [](const std::string& cell) {
    return is_integer(cell) && cell.front() != '-' && cell.size() < 19;
  };
  if (cells.size() != (annotated ? 4 : 2) || !std::ranges::all_of(cells, is_count)) {
    throw input_error(
        "{}:{}: the line is {}, but must give the numbers of {}; correct it", reader.name(), line.number,
        quoted_cell(trim(line.text)),
        annotated ? "rows, columns, row annotations and column annotations" : "rows and columns");
  }
  shape.rows = std::stoll(cells[0]);
  shape.columns = std::stoll(cells[1]);
  if (annotated) {
    shape.row_annotations = std::stoll(cells[2]);
    shape.column_annotations = std::stoll(cells[3]);
  }
  if (shape.rows == 0 || shape.columns == 0 || shape.rows > limits::features) {
    throw input_error(
        "{}:{}: it declares {} and {}, where 1 to the limit of {} rows are needed; correct the line",
        reader.name(), line.number, count_of(shape.rows, "row"), count_of(shape.columns, "column"),
        with_commas(limits::features));
  }
  check_column_count(reader.name(), line.number, shape.columns + shape.row_annotations + 1);
  return shape;
}

/// An annotation of the columns has only filler under the annotations of the rows; a feature has numbers
/// after them.
bool feature_is_next(LineReader& reader, const DeclaredShape& shape) {
  const std::span<const Line> lines = reader.peek(shape.separator, 1);
  if (lines.empty()) return false;
  const std::vector<Field> cells = split_fields(lines.front().text, shape.separator);
  if (std::ssize(cells) <= 1 + shape.row_annotations) return false;
  const CellFormat filler{.missing_words = {"-666", "-", ".", "none"}};
  const auto is_filler = [&](const Field& cell) { return filler.is_missing(cell.raw); };
  const auto is_value = [&](const Field& cell) { return is_filler(cell) || looks_like_number(cell.raw); };
  const auto values = cells.begin() + 1 + shape.row_annotations;
  return !std::all_of(cells.begin() + 1, values, is_filler) && std::all_of(values, cells.end(), is_value);
}

std::vector<CellColumn> read_column_annotations(Log& log, LineReader& reader, const DeclaredShape& shape) {
  const Index first = 1 + shape.row_annotations;
  std::vector<CellColumn> annotations;
  for (Index i = 0; i < shape.column_annotations; ++i) {
    // Published files overstate this count. The declared number of rows still has to come out right.
    if (feature_is_next(reader, shape)) {
      log.warn(fmt::format("{}:{}: it declares {} of the samples, but has {}", reader.name(), shape.line,
                           count_of(shape.column_annotations, "annotation"), i));
      break;
    }
    const Line line = next_line(reader, shape.separator, "annotations of the columns");
    std::vector<std::string> cells = filled_cells(line.text, shape.separator);
    if (std::ssize(cells) > first + shape.columns) {
      throw ragged_line_error(reader.name(), line, shape.separator, first + shape.columns);
    }
    cells.resize(first + shape.columns);
    // The Connectivity Map writes -666 for a missing annotation.
    std::replace(cells.begin() + first, cells.end(), std::string("-666"), std::string());
    annotations.emplace_back(cells[0], std::span(cells).subspan(first));
  }
  return annotations;
}

}  // namespace

bool starts_gct(std::string_view first_line) {
  const std::string_view version = version_of(first_line);
  return version == "1.2" || version == "1.3";
}

Dataset read_gct(const Context& context, LineReader& reader, const ReadOptions& options,
                 const BlockSink& take) {
  const std::string& file = reader.name();
  const DeclaredShape shape = read_declared_shape(reader);
  const Line header = next_line(reader, shape.separator, "header");
  std::vector<std::string> names = filled_cells(header.text, shape.separator);
  const Index text_columns = 1 + shape.row_annotations;
  if (std::ssize(names) != text_columns + shape.columns) {
    throw input_error("{}:{}: the header names {}, but line {} declares {}; correct whichever is wrong", file,
                      header.number, count_of(std::max<Index>(0, std::ssize(names) - text_columns), "sample"),
                      shape.line, with_commas(shape.columns));
  }
  FeatureRows table{shape.separator, std::move(names), text_columns,
                    read_column_annotations(*context.log, reader, shape)};
  auto [dataset, rows] = read_feature_rows(context, reader, std::move(table), options, take);
  if (rows != shape.rows) {
    throw input_error(
        "{}:{}: it declares {}, but the file has {}; correct the line, or check that the file is complete",
        file, shape.line, count_of(shape.rows, "row"), with_commas(rows));
  }
  dataset.format = "gct";
  return std::move(dataset);
}

}  // namespace mmdkit
