#pragma once

#include "io/text/table/table_body.hpp"

// The text formats that hold a matrix. Each reader starts at the first line that holds something, hands the
// numbers to `take` as they are stored, and returns the rest.

namespace mmdkit {

/// CSV, TSV and their kin. If there is an end marker, the table must end in a line that starts with it.
Dataset read_delimited(const Context& context, LineReader& reader, const ReadOptions& options,
                       const BlockSink& take, std::string_view end_marker = {});
/// A delimited table as ReadOptions::keeps_cells describes it. Columns with neither a name nor cells are left
/// out, and at least one row and one column remain.
Dataset read_cell_table(const Context& context, LineReader& reader, const ReadOptions& options);

/// GEO's SOFT. A DataSet is read, with its subsets as metadata; other SOFT files are refused.
bool starts_soft(std::string_view first_line);
Dataset read_soft(const Context& context, LineReader& reader, const ReadOptions& options,
                  const BlockSink& take);

/// A GEO series matrix: lines of !Series_ and !Sample_ fields, then a table of probes by samples.
bool starts_geo(std::string_view first_line);
Dataset read_geo(const Context& context, LineReader& reader, const ReadOptions& options,
                 const BlockSink& take);
/// The fields and characteristics of a series matrix alone, one value for each sample.
std::vector<CellColumn> read_geo_samples(LineReader& reader);

/// GenePattern's GCT 1.2, and the Connectivity Map's 1.3 with annotations of rows and columns.
bool starts_gct(std::string_view first_line);
Dataset read_gct(const Context& context, LineReader& reader, const ReadOptions& options,
                 const BlockSink& take);

/// Matrix Market, with the names in the 10x files beside it, if there are any. The values are kept sparse, in
/// a source that only the calling rank can read. `name` is the input: the file or its folder.
bool starts_matrix_market(std::string_view first_line);
Dataset read_matrix_market(const Context& context, const std::string& name, LineReader& reader,
                           const ReadOptions& options);

/// PHYLIP's distances: square, or a lower triangle with or without the diagonal. The values are kept in
/// memory.
bool starts_phylip(std::span<const Line> lines);
Dataset read_phylip(LineReader& reader);

/// The table of a format whose rows are features.
struct FeatureRows {
  char separator = '\t';
  /// The header: `text_columns` of names and annotations, and then the samples.
  std::vector<std::string> names;
  Index text_columns = 1;
  /// What the format says of the samples.
  std::vector<CellColumn> metadata;
  std::string_view end_marker;
};
/// Reads such a table from its first row of values on. Returns the data set and the number of rows.
std::pair<Dataset, Index> read_feature_rows(const Context& context, LineReader& reader, FeatureRows table,
                                            const ReadOptions& options, const BlockSink& take);

/// True for a delimited table whose first line holds numbers and is no header by itself. A pipe is left
/// unread, and counts as none.
bool starts_with_numbers(const InputSpec& input, const ReadOptions& options, const Log& log);

/// Does what read_dataset does for any text format. The root parses the file, and keeps the values in memory.
Dataset read_text(const Context& context, const InputSpec& input, const ReadOptions& options);

}  // namespace mmdkit
