// PHYLIP's matrix of distances, as mothur and phylogenetic programs write it: the number of samples, and then
// each sample's name and distances, which may go on in further lines.

#include <charconv>

#include "base/text.hpp"
#include "io/limits.hpp"
#include "io/text/formats.hpp"
#include "io/text/table/dialect.hpp"

namespace mmdkit {
namespace {

std::vector<std::string> phylip_words(std::string_view line) {
  return filled_cells(replaced(std::string(line), '\t', ' '), ' ');
}

/// The number that stands alone on a line, or 0.
Index phylip_size(std::string_view line) {
  line = trim(line);
  Index size = 0;
  return std::from_chars(line.data(), line.data() + line.size(), size).ptr == line.data() + line.size() ? size
                                                                                                        : 0;
}

}  // namespace

bool starts_phylip(std::span<const Line> lines) {
  if (lines.size() < 3 || phylip_size(lines[0].text) < 2) return false;
  const std::vector<std::string> first = phylip_words(lines[1].text);
  const std::vector<std::string> next = phylip_words(lines[2].text);
  // A row starts with no distance in a lower triangle, and otherwise with that of the sample from itself.
  if (first.size() == 1) return next.size() == 2 && looks_like_number(next[1]);
  return first.size() > 1 && CellFormat().number(first[1]) == 0.0;
}

Dataset read_phylip(LineReader& reader) {
  const Index size = phylip_size(reader.next(LineReader::ignore_quotes).value_or(Line()).text);
  if (size > limits::values / size) {
    throw input_error("{}: it declares {}, whose distances pass the limit of {} values; check the file",
                      reader.name(), count_of(size, "sample"), with_commas(limits::values));
  }
  const std::span<const Line> top = reader.peek(LineReader::ignore_quotes, 1);
  const Index first_width = top.empty() ? 0 : std::ssize(phylip_words(top.front().text)) - 1;
  const bool is_square = first_width > 1;
  Matrix distances(size, size);
  Dataset dataset{
      .name = reader.name(), .format = "phylip", .notes = {is_square ? "square" : "lower triangle"}};
  // This many of the last sample's distances are still to come, and the next goes into this column.
  Index open = 0;
  Index column = 0;
  while (const std::optional<Line> line = reader.next(LineReader::ignore_quotes)) {
    const std::vector<std::string> words = phylip_words(line->text);
    const bool starts_row = open == 0;
    if (starts_row) {
      open = is_square ? size : std::ssize(dataset.samples) + first_width;
      column = 0;
      dataset.samples.push_back(words.front());
    }
    const Index row = std::ssize(dataset.samples) - 1;
    for (const std::string& word : std::span(words).subspan(starts_row ? 1 : 0)) {
      const std::optional<double> distance = CellFormat().number(word);
      if (!distance || open-- == 0 || row >= size) {
        throw input_error(
            "{}:{}: {} does not fit a PHYLIP matrix of {}; check that each has a name without spaces, and "
            "all its distances",
            reader.name(), line->number, quoted_cell(word), count_of(size, "sample"));
      }
      if (!is_square) distances(column, row) = *distance;
      distances(row, column++) = *distance;
    }
  }
  if (open > 0 || std::ssize(dataset.samples) != size) {
    throw input_error(
        "{}: this PHYLIP matrix declares {}, but does not hold just their distances; check that the file is "
        "complete",
        reader.name(), count_of(size, "sample"));
  }
  for (Index row = 0; row < size && first_width == 0; ++row) distances(row, row) = 0.0;
  dataset.features = dataset.samples;
  dataset.values = matrix_source(std::move(distances));
  return dataset;
}

}  // namespace mmdkit
