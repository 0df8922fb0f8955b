#include "io/array/sparse_source.hpp"

#include "base/error.hpp"
#include "base/text.hpp"
#include "data/sources/sparse_rows.hpp"

namespace mmdkit {
namespace {

constexpr Index word_bytes = sizeof(double);
constexpr Index entry_bytes = 2 * word_bytes;
constexpr Index entries_in_one_read = Index{1} << 15;

Index line_count(const SparseLines& matrix) { return std::ssize(matrix.starts) - 1; }

void require_valid_starts(const SparseLines& matrix) {
  const Index stored = std::min(matrix.positions->layout().rows, matrix.values->layout().rows);
  if (matrix.starts.front() != 0 || !std::is_sorted(matrix.starts.begin(), matrix.starts.end()) ||
      matrix.starts.back() > stored) {
    throw input_error(
        "{} is a damaged sparse matrix: its index pointers do not rise from 0 to its {} entries; export it "
        "again",
        matrix.name, stored);
  }
}

/// Calls visit(line, position, value) for the entries of some lines, in the order of the file.
template <typename Visit>
void for_each_entry(const SparseLines& matrix, Range lines, const Visit& visit) {
  const Range entries{matrix.starts[lines.begin], matrix.starts[lines.end]};
  Matrix positions(std::min(entries.size(), entries_in_one_read), 1);
  Matrix values(positions.rows(), 1);
  Index line = lines.begin;
  for (const Range part : runs_of(entries, entries_in_one_read)) {
    matrix.positions->read(part, {0, 1}, positions.view().row_block({0, part.size()}));
    matrix.values->read(part, {0, 1}, values.view().row_block({0, part.size()}));
    for (Index i = 0; i < part.size(); ++i) {
      while (matrix.starts[line + 1] <= part.begin + i) ++line;
      const double position = positions(i, 0);
      if (!(position >= 0.0 && position < static_cast<double>(matrix.line_length))) {
        throw input_error(
            "{} is a damaged sparse matrix: entry {} has the index {}, outside 0 to {}; export it again",
            matrix.name, part.begin + i, position, matrix.line_length - 1);
      }
      visit(line, static_cast<Index>(position), values(i, 0));
    }
  }
}

/// Replaces the arrays by plain copies in a scratch file, from which any line is read by itself.
void unchunk(SparseLines& matrix) {
  const Index total = matrix.starts.back();
  const auto file = std::make_shared<const Descriptor>(Descriptor::scratch_on_disk());
  Matrix piece(std::min(total, entries_in_one_read), 1);
  Index offset = 0;
  for (ArrayPointer* array : {&matrix.positions, &matrix.values}) {
    for (const Range part : runs_of({0, total}, entries_in_one_read)) {
      (*array)->read(part, {0, 1}, piece.view().row_block({0, part.size()}));
      file->write_at(offset + part.begin * word_bytes, std::as_bytes(piece.values().first(part.size())));
    }
    *array = raw_array(file, offset, total, 1);
    offset += total * word_bytes;
  }
}

/// A line costs its whole chunk, so the rows of many small groups can take thousands of times their entries.
/// Once such waste has cost as much as the whole matrix, that is unchunked.
class ChunkWatch {
 public:
  void before_reading(SparseLines& matrix, Range lines) {
    const Index chunk = matrix.values->layout().chunk_rows;
    const Range entries{matrix.starts[lines.begin], matrix.starts[lines.end]};
    if (chunk == 0 || entries.empty()) return;
    const Index last = (entries.end - 1) / chunk;
    const Index loaded = last - entries.begin / chunk + (entries.begin / chunk == held_ ? 0 : 1);
    held_ = last;
    // Two groups that lie mixed read every chunk twice, which is not worth a copy.
    waste_ = std::max<Index>(0, waste_ + loaded * chunk - 4 * entries.size());
    if (waste_ > std::max(matrix.starts.back(), 64 * chunk)) unchunk(matrix);
  }

 private:
  Index held_ = -1;
  Index waste_ = 0;
};

SourcePointer sparse_rows(SparseLines lines, Index cached_bytes) {
  const auto matrix = std::make_shared<SparseLines>(std::move(lines));
  const auto watch = std::make_shared<ChunkWatch>();
  const SourceShape shape{line_count(*matrix), matrix->line_length,
                          cached_bytes + line_count(*matrix) * word_bytes};
  return make_sparse_source(shape, [=](RowList rows, SparseRows& out) {
    for (Index first = 0, end = 0; first < std::ssize(rows); first = end) {
      end = first + 1;
      while (end < std::ssize(rows) && rows[end] == rows[end - 1] + 1) ++end;
      const Range run{rows[first], rows[end - 1] + 1};
      watch->before_reading(*matrix, run);
      Index open = run.begin;
      for_each_entry(*matrix, run, [&](Index line, Index position, double value) {
        for (; open < line; ++open) out.end_row();
        if (value != 0.0) out.add(position, value);
      });
      for (; open < run.end; ++open) out.end_row();
    }
  });
}

/// What a counting sort makes of `total` entries.
struct SortedShape {
  std::string name;
  Index lines = 0;
  Index line_length = 0;
  Index total = 0;
};

/// A counting sort of the entries that each_entry(visit) hands to visit(line, position, value). It is stable,
/// so repeated entries add up in one order for any `memory_bytes`.
template <typename EachEntry>
SourcePointer sorted_rows(const SortedShape& shape, const EachEntry& each_entry, Index memory_bytes) {
  if (const Index needed = 2 * shape.lines * Index{sizeof(Index)}; needed > memory_bytes) {
    throw resource_error("{} has {}, and sorting its entries by sample takes {}; raise --memory", shape.name,
                         count_of(shape.lines, "sample"), size_text(needed));
  }
  const Index cache_bytes = cache_allowance(memory_bytes);
  const Index total = shape.total;
  const Index sorted_bytes = total * entry_bytes;
  const Index pass_bytes = std::max(cache_bytes, memory_bytes / 2);
  const auto file = scratch_for(sorted_bytes, memory_bytes);

  std::vector<Index> starts(shape.lines + 1);
  each_entry([&](Index line, Index, double) { ++starts[line + 1]; });
  std::partial_sum(starts.begin(), starts.end(), starts.begin());

  Buffer<double> positions(std::min(total, pass_bytes / entry_bytes));
  Buffer<double> values(positions.size());
  for (const Range part : runs_of({0, total}, positions.size())) {
    std::vector<Index> next = starts;
    each_entry([&](Index line, Index position, double value) {
      const Index slot = next[line]++;
      if (!part.contains(slot)) return;
      positions[slot - part.begin] = static_cast<double>(position);
      values[slot - part.begin] = value;
    });
    file->write_at(part.begin * word_bytes, std::as_bytes(positions.span().first(part.size())));
    file->write_at((total + part.begin) * word_bytes, std::as_bytes(values.span().first(part.size())));
  }
  return sparse_rows({shape.name, shape.line_length, std::move(starts), raw_array(file, 0, total, 1),
                      raw_array(file, total * word_bytes, total, 1)},
                     sorted_bytes <= cache_bytes ? sorted_bytes : 0);
}

/// Returns the memory that the chunks will take.
Index cache_chunks(StoredArray& array, Index bytes) {
  const ArrayLayout& layout = array.layout();
  if (!layout.compressed) return 0;
  const Index all_chunks = divide_up(layout.rows, layout.chunk_rows) * layout.chunk_bytes();
  const Index kept = std::min(all_chunks, std::max(bytes, 2 * layout.chunk_bytes()));
  array.keep_chunks(kept);
  return kept + layout.chunk_bytes();
}

}  // namespace

SourcePointer sparse_source(SparseLines matrix, bool transposed, Index memory_bytes) {
  require_valid_starts(matrix);
  const Index cache_bytes = cache_allowance(memory_bytes);
  const Index cached =
      cache_chunks(*matrix.positions, cache_bytes / 2) + cache_chunks(*matrix.values, cache_bytes / 2);
  if (!transposed) return sparse_rows(std::move(matrix), cached);

  const auto each_entry = [&](const auto& visit) {
    for_each_entry(matrix, {0, line_count(matrix)},
                   [&](Index row, Index column, double value) { visit(column, row, value); });
  };
  return sorted_rows({matrix.name, matrix.line_length, line_count(matrix), matrix.starts.back()}, each_entry,
                     memory_bytes);
}

SourcePointer coordinate_source(const std::string& name, Index samples, Index features,
                                const StoredArray& entries, Index memory_bytes) {
  const Index total = entries.layout().rows;
  Matrix piece(std::min(total, entries_in_one_read), 3);
  const auto each_entry = [&](const auto& visit) {
    for (const Range part : runs_of({0, total}, entries_in_one_read)) {
      entries.read(part, {0, 3}, piece.view().row_block({0, part.size()}));
      for (Index i = 0; i < part.size(); ++i)
        visit(static_cast<Index>(piece(i, 0)), static_cast<Index>(piece(i, 1)), piece(i, 2));
    }
  };
  return sorted_rows({name, samples, features, total}, each_entry, memory_bytes);
}

}  // namespace mmdkit
