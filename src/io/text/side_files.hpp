#pragma once

#include "data/cohort/assembly/sheet.hpp"
#include "data/sources/read_options.hpp"
#include "parallel/context.hpp"

// The small files that go with a matrix, or data in their place. None of these functions is collective.

namespace mmdkit {

/// A CLS file has no mark of its own, so its name tells it from a table.
bool is_cls_name(const std::string& file);

/// A sample sheet: a delimited table with a header, the sample lines of a GEO series matrix, or a CLS file.
/// The encoding is the only option that applies to a file.
Sheet read_sheet(const Context& context, const std::string& file, const ReadOptions& options);

/// The names in a list: one on each line, or the first column of a table, or all the cells of a single line.
/// Names may hold separators, like "k__A|p__B", so a list that has one of `features` as a line is no table.
std::vector<std::string> read_name_list(const std::string& file, const ReadOptions& options,
                                        std::span<const std::string> features = {});

}  // namespace mmdkit
