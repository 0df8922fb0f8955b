#include <compare>
#include <map>
#include <set>
#include <utility>

#include "base/text.hpp"
#include "data/cohort/naming.hpp"
#include "io/text/formats.hpp"
#include "io/text/lines/fields.hpp"

namespace mmdkit {
namespace {

constexpr std::string_view sample_prefix = "!Sample_";
constexpr std::string_view accession = "geo_accession";
constexpr std::string_view table_begin = "!series_matrix_table_begin";
constexpr std::string_view table_end = "!series_matrix_table_end";

/// The samples' fields and characteristics, in the order of their first mention.
class SampleFields {
 public:
  /// Takes a line's cells, of which the first names the field.
  void add(const std::vector<std::string>& cells) {
    const std::string field = cells.front().substr(sample_prefix.size());
    for (Index sample = 0; sample + 1 < std::ssize(cells); ++sample) {
      const std::string_view cell = cells[sample + 1];
      // A sample that lacks a characteristic moves its others up a line, so only the key tells them apart.
      const std::size_t colon =
          field.starts_with("characteristics") ? cell.find(':') : std::string_view::npos;
      if (colon == std::string_view::npos || colon == 0) {
        append({field, false}, sample, cell);
      } else {
        append({characteristic_name(field, trim(cell.substr(0, colon))), true}, sample,
               trim(cell.substr(colon + 1)));
      }
    }
  }

  [[nodiscard]] Index samples() const { return samples_; }

  /// A field whose name a characteristic has too, as is common for "status", leaves it the name.
  std::vector<CellColumn> take(Index samples) {
    std::set<std::string> keys;
    for (const auto& [source, position] : positions_) {
      if (source.is_characteristic) keys.insert(name_key(source.name));
    }
    std::vector<CellColumn> columns(cells_.size());
    for (const auto& [source, position] : positions_) {
      const bool yields = !source.is_characteristic && keys.contains(name_key(source.name));
      cells_[position].resize(samples);
      columns[position] = CellColumn((yields ? "Sample_" : "") + source.name, cells_[position]);
    }
    return columns;
  }

 private:
  struct Source {
    std::string name;
    bool is_characteristic = false;

    bool operator<(const Source& other) const {
      return std::tie(name, is_characteristic) < std::tie(other.name, other.is_characteristic);
    }
  };

  /// The two channels of an array hold different material, so the second's keys are kept apart.
  static std::string characteristic_name(std::string_view field, std::string_view key) {
    return std::string(key) + (field.ends_with("_ch2") ? "_ch2" : "");
  }

  void append(const Source& source, Index sample, std::string_view value) {
    if (value.empty()) return;
    const auto [entry, is_new] = positions_.emplace(source, cells_.size());
    if (is_new) cells_.emplace_back();
    std::vector<std::string>& values = cells_[entry->second];
    if (std::ssize(values) <= sample) values.resize(sample + 1);
    if (!values[sample].empty()) values[sample] += "; ";
    values[sample] += value;
    samples_ = std::max(samples_, sample + 1);
  }

  std::vector<std::vector<std::string>> cells_;
  std::map<Source, Index> positions_;
  Index samples_ = 0;
};

Error no_values_error(const std::string& file) {
  return input_error(
      "{}: this series matrix holds no values, as is usual for sequencing data; download the series' "
      "supplementary table, and give this file as its --sheet",
      file);
}

/// Consumes the lines up to and including the one that opens the table.
SampleFields read_sample_fields(LineReader& reader, char separator) {
  SampleFields fields;
  std::string record;
  bool within_quotes = false;
  const auto end_record = [&] {
    const std::vector<std::string> cells = filled_cells(std::exchange(record, {}), separator);
    if (!cells.empty() && cells.front().starts_with(sample_prefix)) fields.add(cells);
    within_quotes = false;
  };
  // GEO does not escape quotes, so they cannot tell where a line ends. But it keeps the line breaks that a
  // submitter's cells hold, and what follows one starts no field.
  while (const std::optional<Line> line = reader.next(LineReader::ignore_quotes)) {
    const std::string_view text = line->text;
    const std::string_view first_cell = Fields(text, separator).next().raw;
    if (first_cell == table_begin) break;
    if (first_cell.starts_with('!') || !(within_quotes || text.starts_with(separator))) end_record();
    if (!record.empty()) record += ' ';
    record += text;
    within_quotes = within_quotes != (std::ranges::count(text, '"') % 2 == 1);
  }
  end_record();
  return fields;
}

/// The separator is a tab, unless a spreadsheet has saved the file as CSV.
char geo_separator(LineReader& reader) {
  const std::string_view first = reader.peek(LineReader::ignore_quotes, 1).front().text;
  const std::size_t position = first.find_first_of("\t,;");
  return position == std::string_view::npos ? '\t' : first[position];
}

void check_samples(const std::string& file, Index line, std::span<const std::string> samples,
                   std::span<const CellColumn> metadata) {
  auto listed = std::ranges::find(metadata, fmt::format("Sample_{}", accession), &CellColumn::name);
  if (listed == metadata.end()) listed = std::ranges::find(metadata, accession, &CellColumn::name);
  if (listed == metadata.end()) return;
  const std::vector<std::string> accessions = listed->spellings();
  const auto [named, expected] = std::ranges::mismatch(samples, accessions);
  if (named == samples.end() || lower_case(*named) == lower_case(*expected)) return;
  throw input_error(
      "{}:{}: the table has sample {} where !Sample_geo_accession has {}; download the file again", file,
      line, quoted_cell(*named), quoted_cell(*expected));
}

}  // namespace

bool starts_geo(std::string_view first_line) {
  if (first_line.starts_with('"')) first_line.remove_prefix(1);
  return first_line.starts_with("!Series_") || first_line.starts_with(sample_prefix) ||
         first_line.starts_with(table_begin);
}

std::vector<CellColumn> read_geo_samples(LineReader& reader) {
  SampleFields fields = read_sample_fields(reader, geo_separator(reader));
  return fields.take(fields.samples());
}

Dataset read_geo(const Context& context, LineReader& reader, const ReadOptions& options,
                 const BlockSink& take) {
  const std::string& file = reader.name();
  const char separator = geo_separator(reader);
  SampleFields fields = read_sample_fields(reader, separator);
  const std::optional<Line> header = reader.next(separator);
  if (!header) throw no_values_error(file);
  std::vector<std::string> names = filled_cells(header->text, separator);
  const Index samples = std::ssize(names) - 1;
  if (samples < 1) throw no_values_error(file);
  check_column_count(file, header->number, samples + 1);
  if (fields.samples() > samples) {
    throw input_error("{}:{}: the table has {}, but the !Sample_ lines describe {}; download the file again",
                      file, header->number, count_of(samples, "sample"), with_commas(fields.samples()));
  }
  std::vector<CellColumn> metadata = fields.take(samples);
  check_samples(file, header->number, std::span(names).subspan(1), metadata);

  auto [dataset, rows] = read_feature_rows(
      context, reader, {separator, std::move(names), 1, std::move(metadata), table_end}, options, take);
  if (rows == 0) throw no_values_error(file);
  dataset.format = "geo";
  return std::move(dataset);
}

}  // namespace mmdkit
