#include "base/text.hpp"
#include "data/cohort/naming.hpp"
#include "io/text/formats.hpp"
#include "io/text/lines/fields.hpp"

namespace mmdkit {
namespace {

/// The samples that have one level of one factor.
struct SoftSubset {
  std::string factor;
  std::string level;
  std::vector<std::string> samples;
};

/// Consumes the lines up to and including the one that opens the table.
std::vector<SoftSubset> read_soft_subsets(LineReader& reader) {
  std::vector<SoftSubset> subsets;
  while (const std::optional<Line> line = reader.next(LineReader::ignore_quotes)) {
    const std::size_t equals = line->text.find('=');
    const std::string key = lower_case(trim(line->text.substr(0, equals)));
    if (key == "!dataset_table_begin") return subsets;
    if (key == "^series" || key == "^sample" || key == "^platform") break;
    if (key == "^subset") subsets.emplace_back();
    if (subsets.empty()) continue;
    const std::string value = Field{trim(line->text.substr(equals + 1))}.text();
    if (key == "!subset_type") subsets.back().factor = value;
    if (key == "!subset_description") subsets.back().level = value;
    if (key == "!subset_sample_id") subsets.back().samples = split(value, ',');
  }
  throw input_error(
      "{}: this is a SOFT file of GEO without the table of a DataSet (GDS); download the DataSet's SOFT file "
      "in full, or the series matrix",
      reader.name());
}

}  // namespace

bool starts_soft(std::string_view first_line) {
  const std::string key = lower_case(trim(first_line.substr(0, first_line.find('='))));
  return key == "^database" || key == "^dataset" || key == "^series" || key == "^platform" ||
         key == "^sample";
}

Dataset read_soft(const Context& context, LineReader& reader, const ReadOptions& options,
                  const BlockSink& take) {
  const std::vector<SoftSubset> subsets = read_soft_subsets(reader);
  skip_to_content(reader, 0);
  Dataset dataset = read_delimited(context, reader, options, take, "!dataset_table_end");
  dataset.format = "soft";
  dataset.is_table = false;
  const NameIndex samples(dataset.samples);
  for (const SoftSubset& subset : subsets) {
    auto column = std::ranges::find(dataset.metadata, subset.factor, &CellColumn::name);
    if (column == dataset.metadata.end()) column = dataset.metadata.emplace(column);
    std::vector<std::string> levels = column->spellings();
    levels.resize(dataset.samples.size());
    for (const std::string& name : subset.samples) {
      const Index sample = samples.find(name);
      if (sample >= 0) levels[sample] += (levels[sample].empty() ? "" : "; ") + subset.level;
    }
    *column = CellColumn(subset.factor, levels);
  }
  return dataset;
}

}  // namespace mmdkit
