#include "io/array/sparse_source.hpp"

#include "base/error.hpp"
#include "base/text.hpp"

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
  for (Index first = entries.begin; first < entries.end; first += entries_in_one_read) {
    const Range part = intersect({first, first + entries_in_one_read}, entries);
    matrix.positions->read(part, {0, 1}, positions.view().row_block({0, part.size()}));
    matrix.values->read(part, {0, 1}, values.view().row_block({0, part.size()}));
    for (Index i = 0; i < part.size(); ++i) {
      while (matrix.starts[line + 1] <= first + i) ++line;
      const double position = positions(i, 0);
      if (!(position >= 0.0 && position < static_cast<double>(matrix.line_length))) {
        throw input_error(
            "{} is a damaged sparse matrix: entry {} has the index {}, outside 0 to {}; export it again",
            matrix.name, first + i, position, matrix.line_length - 1);
      }
      visit(line, static_cast<Index>(position), values(i, 0));
    }
  }
}

/// A counting sort by position. It is stable, so repeated entries add up in one order for any `pass_bytes`.
SparseLines transpose_lines(const SparseLines& matrix, Index pass_bytes, Descriptor scratch) {
  const Range all{0, line_count(matrix)};
  const Index total = matrix.starts.back();
  std::vector<Index> starts(matrix.line_length + 1);
  for_each_entry(matrix, all, [&](Index, Index position, double) { ++starts[position + 1]; });
  std::partial_sum(starts.begin(), starts.end(), starts.begin());

  Buffer<double> lines(std::min(total, pass_bytes / entry_bytes));
  Buffer<double> values(lines.size());
  for (Index first = 0; first < total; first += lines.size()) {
    const Range part = intersect({first, first + lines.size()}, {0, total});
    std::vector<Index> next = starts;
    for_each_entry(matrix, all, [&](Index line, Index position, double value) {
      const Index slot = next[position]++;
      if (!part.contains(slot)) return;
      lines[slot - first] = static_cast<double>(line);
      values[slot - first] = value;
    });
    scratch.write_at(first * word_bytes, std::as_bytes(lines.span().first(part.size())));
    scratch.write_at((total + first) * word_bytes, std::as_bytes(values.span().first(part.size())));
  }
  const auto file = std::make_shared<const Descriptor>(std::move(scratch));
  return {matrix.name, all.size(), std::move(starts), raw_array(file, 0, total, 1),
          raw_array(file, total * word_bytes, total, 1)};
}

SourcePointer sparse_rows(SparseLines lines, Index cached_bytes) {
  const auto matrix = std::make_shared<const SparseLines>(std::move(lines));
  const SourceShape shape{line_count(*matrix), matrix->line_length,
                          cached_bytes + line_count(*matrix) * word_bytes};
  return make_source(shape, [=](RowList rows, Range columns, MutableMatrixView out) {
    for (Index i = 0; i < std::ssize(rows); ++i) std::fill_n(out.row(i).data(), columns.size(), 0.0);
    for (Index first = 0, end = 0; first < std::ssize(rows); first = end) {
      end = first + 1;
      while (end < std::ssize(rows) && rows[end] == rows[end - 1] + 1) ++end;
      const Range run{rows[first], rows[end - 1] + 1};
      for_each_entry(*matrix, run, [&](Index line, Index position, double value) {
        if (columns.contains(position)) out(first + line - run.begin, position - columns.begin) += value;
      });
    }
  });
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
  const Index cache_bytes = cache_share(memory_bytes);
  const Index cached =
      cache_chunks(*matrix.positions, cache_bytes / 2) + cache_chunks(*matrix.values, cache_bytes / 2);
  if (!transposed) return sparse_rows(std::move(matrix), cached);

  if (const Index needed = 2 * matrix.line_length * Index{sizeof(Index)}; needed > memory_bytes) {
    throw resource_error("{} has {}, and sorting its entries by sample takes {}; raise --memory", matrix.name,
                         count_of(matrix.line_length, "sample"), size_text(needed));
  }
  const Index sorted_bytes = matrix.starts.back() * entry_bytes;
  const bool fits = sorted_bytes <= cache_bytes;
  Descriptor scratch = fits ? Descriptor::scratch_in_memory() : Descriptor::scratch_on_disk();
  const Index pass_bytes = std::max(cache_bytes, memory_bytes / 2);
  return sparse_rows(transpose_lines(matrix, pass_bytes, std::move(scratch)), fits ? sorted_bytes : 0);
}

}  // namespace mmdkit
