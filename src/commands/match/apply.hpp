#pragma once

#include "data/columns/column.hpp"
#include "parallel/context.hpp"

namespace mmdkit::matching {

/// Collective. Throws a usage error unless --apply may write the file: it is no input, is named like text,
/// and does not exist, or `replace` allows that.
void check_applied_file(const Context& context, const std::string& path, std::span<const std::string> inputs,
                        bool replace);

/// Collective. Writes B's rows under A's names, units, date format and codes, as CSV or, by the file's name,
/// TSV. B's other columns follow as they are. The tables have their `cells`, and their rows in order.
///
/// Throws a usage error, with the options that would settle them, if any match or level is in doubt.
void apply_matches(const Context& context, const MatchResult& result, const ColumnTable& a,
                   const ColumnTable& b, const std::string& path, bool replace);

}  // namespace mmdkit::matching
