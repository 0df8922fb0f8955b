// NIST's Matrix Market exchange format: a banner, comments, a line of sizes, and one entry on each line.

#include <array>
#include <cmath>

#include "base/error.hpp"
#include "base/text.hpp"
#include "data/prepare/transforms.hpp"
#include "data/sources/cell_format.hpp"
#include "io/array/sparse_source.hpp"
#include "io/binary/description.hpp"
#include "io/text/formats.hpp"
#include "io/text/tenx_folder.hpp"
#include "parallel/rounds.hpp"

namespace mmdkit {
namespace {

/// The words of a line. Only the first few are kept, but all are counted.
struct LineWords {
  std::array<std::string_view, 5> words;
  Index count = 0;

  explicit LineWords(std::string_view line) {
    const auto is_gap = [](char letter) { return letter == ' ' || letter == '\t'; };
    for (auto end = line.begin();; ++count) {
      const auto begin = std::find_if_not(end, line.end(), is_gap);
      if (begin == line.end()) return;
      end = std::find_if(begin, line.end(), is_gap);
      if (count < std::ssize(words)) words[count] = {begin, end};
    }
  }

  [[nodiscard]] bool holds_data() const { return count > 0 && !words[0].starts_with('%'); }
};

/// Some programs write 100000 as 1e+05.
std::optional<Index> whole_number(std::string_view word, const CellFormat& format) {
  const std::optional<double> number = format.number(word);
  if (!number || !(*number >= 0.0 && *number < 0x1p53) || *number != std::floor(*number)) return {};
  return static_cast<Index>(*number);
}

struct MarketHead {
  /// "coordinate integer general"
  std::string kind;
  /// Every value is listed, column by column and without its place.
  bool is_array = false;
  /// Entries have no value, and stand for 1.
  bool is_pattern = false;
  /// The factor that gives the entry across the diagonal, or 0 if both are listed.
  double mirror = 0.0;
  bool from_cell_ranger = false;
  Index rows = 0;
  Index columns = 0;
  /// The number of entries that a coordinate file declares.
  Index listed = 0;

  /// The row at which an array lists a column's first value.
  [[nodiscard]] Index top_row(Index column) const {
    return mirror == 0.0 ? 0 : column + (mirror < 0.0 ? 1 : 0);
  }

  /// The number of entries in the file. The shape must be within the limits.
  [[nodiscard]] Index entries() const {
    if (!is_array) return listed;
    return mirror == 0.0 ? rows * columns : rows * (rows + (mirror < 0.0 ? -1 : 1)) / 2;
  }
};

MarketHead read_banner(LineReader& reader) {
  const Line line = reader.next(LineReader::ignore_quotes).value_or(Line());
  const std::string banner = lower_case(line.text);
  const auto [mark, object, layout, field, symmetry] = LineWords(banner).words;
  const auto among = [](std::string_view word, std::initializer_list<std::string_view> known) {
    return std::ranges::count(known, word) > 0;
  };
  if (field == "complex")
    throw input_error("{}: this Matrix Market file holds complex numbers; save real numbers", reader.name());
  if (object != "matrix" || !among(layout, {"coordinate", "array"}) ||
      !among(field,
             {"real", "double", "integer", "unsigned-integer", layout == "array" ? "real" : "pattern"}) ||
      !among(symmetry, {"general", "symmetric", "skew-symmetric", "hermitian"})) {
    throw input_error(
        "{}:{}: the line is {}, but a Matrix Market file starts like \"%%MatrixMarket matrix coordinate real "
        "general\"; correct it, or export the matrix again",
        reader.name(), line.number, quoted_cell(line.text));
  }
  return {.kind = fmt::format("{} {} {}", layout, field, symmetry),
          .is_array = layout == "array",
          .is_pattern = field == "pattern",
          .mirror = symmetry == "general"          ? 0.0
                    : symmetry == "skew-symmetric" ? -1.0
                                                   : 1.0};
}

MarketHead read_market_head(LineReader& reader) {
  MarketHead head = read_banner(reader);
  while (const std::optional<Line> line = reader.next(LineReader::ignore_quotes)) {
    if (line->text.starts_with("%metadata_json")) head.from_cell_ranger = true;
    const LineWords sizes(line->text);
    if (!sizes.holds_data()) continue;
    head.rows = whole_number(sizes.words[0], {}).value_or(-1);
    head.columns = whole_number(sizes.words[1], {}).value_or(-1);
    head.listed = head.is_array ? 0 : whole_number(sizes.words[2], {}).value_or(-1);
    if (sizes.count != (head.is_array ? 2 : 3) || std::min({head.rows, head.columns, head.listed}) < 0) {
      throw input_error("{}:{}: the line is {}, but must give the numbers of {}; correct it", reader.name(),
                        line->number, quoted_cell(line->text),
                        head.is_array ? "rows and columns" : "rows, columns and entries");
    }
    if (head.mirror == 0.0 || head.rows == head.columns) return head;
    throw input_error("{}:{}: a symmetric matrix cannot be {} x {}; correct the sizes, or call it general",
                      reader.name(), line->number, head.rows, head.columns);
  }
  throw input_error(
      "{}: this Matrix Market file ends before its sizes, so it is truncated; copy or export it again",
      reader.name());
}

/// Parses the entries into a scratch file, in the form that coordinate_source takes.
class MarketEntries {
 public:
  MarketEntries(LineReader& reader, const MarketHead& head, const CellFormat& format, bool turned,
                Index memory_bytes)
      : reader_(reader), head_(head), format_(format), turned_(turned), row_(head.top_row(0)) {
    const Index most_bytes = head.entries() * (head.mirror == 0.0 ? 1 : 2) * 3 * Index{sizeof(double)};
    scratch_ = scratch_for(most_bytes, memory_bytes);
  }

  ArrayPointer read(LocalWork progress) {
    constexpr Index batch = 4096;
    Index stored = 0;
    for (auto lines = reader_.peek(LineReader::ignore_quotes, batch); !lines.empty();
         lines = reader_.peek(LineReader::ignore_quotes, batch)) {
      progress.update(found_);
      for (const Line& line : lines) parse(line);
      reader_.skip(std::ssize(lines));
      scratch_->write_at(stored * Index{sizeof(double)}, std::as_bytes(std::span(pending_)));
      stored += std::ssize(pending_);
      pending_.clear();
    }
    if (found_ < head_.entries()) {
      throw input_error("{}: it declares {} entries but has {}, so it is truncated; copy or export it again",
                        reader_.name(), with_commas(head_.entries()), with_commas(found_));
    }
    return raw_array(scratch_, 0, stored / 3, 3);
  }

 private:
  void parse(const Line& line) {
    const LineWords entry(line.text);
    if (!entry.holds_data()) return;
    if (++found_ > head_.entries())
      throw fault(line,
                  fmt::format("follows the {} entries that are declared", with_commas(head_.entries())));
    const Index width = head_.is_array ? 1 : head_.is_pattern ? 2 : 3;
    if (entry.count != width) throw fault(line, fmt::format("should hold {}", count_of(width, "number")));
    const double value = head_.is_pattern ? 1.0 : value_in(line, entry.words[width - 1]);
    if (head_.is_array) {
      add(line, row_, column_, value);
      if (++row_ == head_.rows) row_ = head_.top_row(++column_);
    } else {
      const Index row = position_in(line, entry.words[0], head_.rows, "row");
      add(line, row, position_in(line, entry.words[1], head_.columns, "column"), value);
    }
  }

  [[nodiscard]] double value_in(const Line& line, std::string_view word) const {
    if (const std::optional<double> number = format_.number(word))
      return std::isnan(*number) ? not_a_number : *number;
    if (format_.is_missing(word)) return not_a_number;
    throw fault(line, "has a value that is not a number");
  }

  [[nodiscard]] Index position_in(const Line& line, std::string_view word, Index count,
                                  std::string_view noun) const {
    const Index number = whole_number(word, format_).value_or(0);
    if (number >= 1 && number <= count) return number - 1;
    throw fault(line, fmt::format("names no {0}: the {0}s run from 1 to {1}", noun, count));
  }

  void add(const Line& line, Index row, Index column, double value) {
    if (value == 0.0) return;
    if (turned_) std::swap(row, column);
    const auto sample = static_cast<double>(row);
    const auto feature = static_cast<double>(column);
    pending_.insert(pending_.end(), {sample, feature, value});
    if (head_.mirror == 0.0 || row == column) return;
    // Entries at one place add up, so a matrix that is listed in full would be doubled.
    if (!is_lower_) is_lower_ = row > column;
    if (is_lower_ != (row > column))
      throw fault(line,
                  "lies across the diagonal from earlier ones, but a symmetric matrix lists one triangle");
    pending_.insert(pending_.end(), {feature, sample, head_.mirror * value});
  }

  [[nodiscard]] Error fault(const Line& line, std::string_view cause) const {
    return input_error("{}:{}: the entry {} {}; correct the file, or export it again", reader_.name(),
                       line.number, quoted_cell(trim(line.text)), cause);
  }

  LineReader& reader_;
  const MarketHead& head_;
  const CellFormat& format_;
  bool turned_;
  /// The place of an array's next value.
  Index row_;
  Index column_ = 0;
  Index found_ = 0;
  std::optional<bool> is_lower_;
  std::vector<double> pending_;
  std::shared_ptr<const Descriptor> scratch_;
};

}  // namespace

bool starts_matrix_market(std::string_view first_line) {
  const std::string start = lower_case(trim(first_line).substr(0, 16));
  return start.starts_with("%%matrixmarket") || start.starts_with("%matrixmarket");
}

Dataset read_matrix_market(const Context& context, const std::string& name, LineReader& reader,
                           const ReadOptions& options) {
  const MarketHead head = read_market_head(reader);
  const CellFormat format{.decimal_mark = options.decimal_mark == DecimalMark::comma ? ',' : '.',
                          .missing_words = options.missing_words};
  const auto open = [&](bool turned) {
    const ArrayPointer entries = MarketEntries(reader, head, format, turned, context.memory_bytes)
                                     .read(LocalWork(context, "entries read", head.entries()));
    return coordinate_source(context, name, turned ? head.columns : head.rows,
                             turned ? head.rows : head.columns, *entries);
  };
  Description description{"mtx",
                          {head.rows, head.columns, open},
                          head.from_cell_ranger ? SamplesIn::columns : SamplesIn::automatic};
  std::vector<std::string> notes{"Matrix Market: " + head.kind};
  name_from_tenx_files(reader.name(), options.encoding, description, notes);
  Dataset dataset = to_dataset(name, std::move(description), options, context.memory_bytes);
  dataset.values = mark_missing(context, dataset.values, format.missing_codes());
  dataset.notes = std::move(notes);
  if (options.samples_in == SamplesIn::automatic && !dataset.samples_in_columns &&
      options.sheet_ids.empty() && options.positional_labels == 0 && dataset.samples.empty() &&
      head.kind == "coordinate integer general" && head.rows > head.columns && head.rows >= 50) {
    context.log->warn(
        fmt::format("{}: its {} are read as the samples, but sparse counts are often genes x cells; give "
                    "--samples-in columns or rows",
                    name, count_of(head.rows, "row")));
  }
  return dataset;
}

}  // namespace mmdkit
