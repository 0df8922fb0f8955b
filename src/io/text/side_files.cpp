#include "io/text/side_files.hpp"

#include "base/text.hpp"
#include "data/cohort/naming.hpp"
#include "io/in_memory.hpp"
#include "io/limits.hpp"
#include "io/text/formats.hpp"
#include "io/text/table/dialect.hpp"

namespace mmdkit {
namespace {

/// The words of a line of a CLS file, which spreadsheets may have separated by tabs or commas.
std::vector<std::string> words_of(std::string_view line) {
  std::string spaced(line);
  std::ranges::replace_if(
      spaced, [](char letter) { return letter == '\t' || letter == ',' || letter == ';'; }, ' ');
  return filled_cells(spaced, ' ');
}

std::vector<std::string> in_order_of_appearance(std::span<const std::string> labels) {
  NameSet seen;
  std::vector<std::string> distinct;
  for (const std::string& label : labels) {
    if (seen.insert(label)) distinct.push_back(label);
  }
  return distinct;
}

/// Labels are the class names, or stand for them. GSEA pairs stand-ins with the names in order of appearance,
/// and GenePattern pairs numbers with them in numerical order, so numbers must fit both readings.
std::vector<std::string> class_of_each_sample(const std::string& file,
                                              const std::vector<std::string>& classes,
                                              std::vector<std::string> labels) {
  const std::vector<std::string> distinct = in_order_of_appearance(labels);
  const auto is_class = [&](const std::string& label) { return std::ranges::count(classes, label) > 0; };
  if (std::ranges::all_of(distinct, is_class)) return labels;
  const bool numbered = std::ranges::all_of(distinct, is_integer);
  if (distinct.size() != classes.size() || (!numbered && std::ranges::any_of(distinct, is_class))) {
    throw input_error("{}: the labels {} do not fit the classes {}; write the class names as labels", file,
                      quoted_list(distinct), quoted_list(classes));
  }
  const auto value = [](const std::string& label) { return CellFormat().number(label); };
  if (numbered && !std::ranges::is_sorted(distinct, {}, value)) {
    throw input_error(
        "{}: the labels first appear in the order {}, so it is ambiguous which of them is class \"{}\": "
        "programs differ; write the class names as labels",
        file, join(distinct, " "), classes.front());
  }
  for (std::string& label : labels) label = classes[std::ranges::find(distinct, label) - distinct.begin()];
  return labels;
}

/// A line of counts (samples, classes, 1), a line "# NAME NAME ...", and a label for each sample.
Sheet read_cls(LineReader& reader) {
  const std::string& file = reader.name();
  std::vector<std::string> counts;
  std::vector<std::string> classes;
  std::vector<std::string> labels;
  while (const std::optional<Line> line = reader.next(LineReader::ignore_quotes)) {
    const std::string_view text = trim(line->text);
    if (counts.empty()) {
      counts = words_of(text);
    } else if (text.starts_with('#') && classes.empty() && labels.empty()) {
      classes = words_of(text.substr(1));
    } else {
      std::ranges::move(words_of(text), std::back_inserter(labels));
    }
  }
  if (counts.size() < 2 || !is_integer(counts[0]) || !is_integer(counts[1])) {
    throw input_error(
        "{}:1: a CLS file of classes starts with the numbers of samples and classes, like \"6 2 1\"; "
        "correct the line, or give a sample sheet",
        file);
  }
  if (classes.empty()) classes = in_order_of_appearance(labels);
  if (counts[0] != std::to_string(labels.size()) || counts[1] != std::to_string(classes.size())) {
    throw input_error(
        "{}:1: it declares {} samples in {} classes, but has {} in {}; correct whichever is wrong", file,
        counts[0], counts[1], count_of(std::ssize(labels), "label"), classes.size());
  }
  if (labels.empty()) throw input_error("{}: it holds no labels; check that the file is complete", file);
  return {file, {CellColumn("class", class_of_each_sample(file, classes, std::move(labels)))}, true};
}

}  // namespace

bool is_cls_name(const std::string& file) {
  const std::string name = lower_case(file);
  return name.ends_with(".cls") || name.ends_with(".cls.gz") || name.ends_with(".cls.txt");
}

Sheet read_sheet(const Context& context, const std::string& file, const ReadOptions& options) {
  if (options.in_memory.contains(file)) return sheet_in_memory(file, options);
  LineReader reader(file, options.encoding);
  skip_to_content(reader, 0);
  if (is_cls_name(file)) return read_cls(reader);
  if (starts_geo(reader.peek(LineReader::ignore_quotes, 1).front().text)) {
    Sheet sheet{file, read_geo_samples(reader)};
    if (sheet.columns.empty())
      throw input_error("{}: it has no !Sample_ lines; download the file again", file);
    return sheet;
  }
  // The cells stay text, so a comma among digits raises no question.
  return {file,
          read_cell_table(context, reader,
                          {.as_is = options.as_is, .decimal_mark = DecimalMark::point, .header = Header::yes})
              .metadata};
}

std::vector<std::string> read_name_list(const std::string& file, const ReadOptions& options,
                                        std::span<const std::string> features) {
  if (options.in_memory.contains(file)) return list_in_memory(file, options);
  LineReader reader(file, options.encoding);
  skip_to_content(reader, 0);
  const char detected = detect_separator(reader, Separator::automatic);
  std::vector<std::string> lines;
  while (const std::optional<Line> line = reader.next(LineReader::ignore_quotes)) {
    if (!is_blank(line->text, detected) && !line->text.starts_with('#')) lines.emplace_back(line->text);
    if (std::ssize(lines) > limits::listed_names)
      throw input_error("{}: it lists over {} names, which is the limit; check the file", file,
                        with_commas(limits::listed_names));
  }
  const NameSet known(features);
  const auto is_whole_name = [&](const std::string& line) {
    return line.find(detected) != std::string::npos && known.contains(trim(line));
  };
  const char separator =
      detected == ' ' || std::ranges::any_of(lines, is_whole_name) ? no_separator : detected;
  std::vector<std::string> names;
  // R and pandas put a column of row numbers first, under an empty header.
  const bool numbered = lines.size() > 1 && split_fields(lines.front(), separator).front().raw.empty();
  for (const std::string& line : lines) {
    const std::vector<std::string> cells = filled_cells(line, separator);
    if (lines.size() == 1) names = cells;
    if (lines.size() > 1 && !cells.empty())
      names.push_back(cells[numbered && cells.size() > 1 && is_integer(cells[0]) ? 1 : 0]);
  }
  std::erase(names, "");
  if (names.empty()) throw input_error("{}: it lists no names; write one on each line", file);
  return names;
}

}  // namespace mmdkit
