#pragma once

#include "io/text/table_body.hpp"

// The text formats that hold a matrix. Each reader starts at the first line that holds something, hands the
// numbers to `take` as they are stored, and returns the rest.

namespace mmdkit {

/// CSV, TSV and their kin.
Dataset read_delimited(const Context& context, LineReader& reader, const ReadOptions& options,
                       const BlockSink& take);

/// The same for a table that must end in a line that starts with the marker, unless that is empty.
Dataset read_delimited_until(std::string_view end_marker, const Context& context, LineReader& reader,
                             const ReadOptions& options, const BlockSink& take);

/// GEO's SOFT. A DataSet is read, with its subsets as metadata; other SOFT files are refused.
bool starts_soft(std::string_view first_line);
Dataset read_soft(const Context& context, LineReader& reader, const ReadOptions& options,
                  const BlockSink& take);

/// A GEO series matrix: lines of !Series_ and !Sample_ fields, then a table of probes by samples.
bool starts_geo(std::string_view first_line);
Dataset read_geo(const Context& context, LineReader& reader, const ReadOptions& options,
                 const BlockSink& take);
/// Its fields and characteristics alone, one value for each sample.
std::vector<TextColumn> read_geo_samples(LineReader& reader);

/// GenePattern's GCT 1.2, and the Connectivity Map's 1.3 with annotations of rows and columns.
bool starts_gct(std::string_view first_line);
Dataset read_gct(const Context& context, LineReader& reader, const ReadOptions& options,
                 const BlockSink& take);

/// The plan for a format whose rows are features: `text_columns` of names and annotations, then the samples.
/// Consumes no lines.
BodyPlan feature_rows_plan(LineReader& reader, char separator, std::vector<std::string> header,
                           Index text_columns, const ReadOptions& options);

/// The data set of such a format. `metadata` describes the columns of numbers.
Dataset feature_rows_dataset(const BodyPlan& plan, Body body, std::vector<TextColumn> metadata,
                             const ReadOptions& options);

/// True for a delimited table whose first line holds numbers and is no header by itself. A pipe is left
/// unread, and counts as none.
bool starts_with_numbers(const InputSpec& input, const ReadOptions& options, const Log& log);

/// read_dataset for all of them. The root parses the file, and keeps the values in memory.
Dataset read_text(const Context& context, const InputSpec& input, const ReadOptions& options);

}  // namespace mmdkit
