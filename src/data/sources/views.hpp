#pragma once

#include <functional>

#include "data/sources/row_source.hpp"
#include "parallel/context.hpp"

// Sources that are computed from others as they are read.

namespace mmdkit {

/// Parts lie end to end, and `starts` has where each begins and then their end. Calls visit(part,
/// within_part, within_range) for each part that has some of the range.
template <typename Visit>
void for_each_overlap(std::span<const Index> starts, Range range, Visit visit) {
  for (Index part = std::ranges::upper_bound(starts, range.begin) - starts.begin() - 1;
       starts[part] < range.end; ++part) {
    const Range shared = intersect(range, {starts[part], starts[part + 1]});
    if (shared.empty()) continue;
    visit(part, Range{shared.begin - starts[part], shared.end - starts[part]},
          Range{shared.begin - range.begin, shared.end - range.begin});
  }
}

/// The listed columns of a source, in the order of the list.
SourcePointer select_columns(SourcePointer source, std::vector<Index> column_list);
/// Sources of one height, side by side.
SourcePointer join_columns(std::vector<SourcePointer> parts);
/// Rows as columns.
SourcePointer transpose(const SourcePointer& source);
/// One 0/1 column for each of `levels` codes. A row whose code is -1 is missing in all of them.
SourcePointer indicator_source(std::vector<Index> codes, Index levels);

/// Changes some entries of one row in place, given the column of the first. It runs on any thread.
using EntryMap = std::function<void(std::span<double> entries, Index first_column)>;
SourcePointer map_entries(const SourcePointer& source, int threads, const EntryMap& map);
/// Changes one whole row in place, on any thread. Wide rows that are read in parts are spilled_rows.
using RowMap = std::function<void(std::span<double> row)>;
SourcePointer map_rows(const SourcePointer& source, int threads, const RowMap& map);
/// Does what map_rows does, for a map that keeps 0 at 0 and needs neither the zeros nor the columns of a row.
/// In a sparse source the map sees the stored entries alone.
SourcePointer map_stored_entries(const SourcePointer& source, int threads, const RowMap& map);

/// Wraps a wide source that computes a whole row to give any part of it. A row of which a small part is asked
/// for goes to a scratch file, from which its other parts come. Without room for that file, rows are computed
/// again.
SourcePointer spilled_rows(SourcePointer source);

/// Collective. A source that only the root has; the other ranks pass null.
SourcePointer serve_from_root(const Communicator& comm, SourcePointer source);
/// Collective. A source's values, computed once and kept, if one rank does all the reading and has the room.
/// A sparse source stays sparse.
SourcePointer keep_if_small(const Context& context, SourcePointer source);

}  // namespace mmdkit
