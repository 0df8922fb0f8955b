#include "io/array/sparse_source.hpp"

#include "base/error.hpp"
#include "base/text.hpp"
#include "data/sources/sparse_rows.hpp"
#include "parallel/rounds.hpp"

namespace mmdkit {
namespace {

constexpr Index entry_bytes = 2 * sizeof(double);
/// Entries are read and copied in pieces, which start at the multiples of this number.
constexpr Index piece_entries = Index{1} << 15;

/// Some entries, with their positions in the first row and their values in the second.
using Entries = MutableMatrixView;

/// Entries in a scratch file, from which a line comes in one read. Each position lies beside its value, and a
/// piece is kept in single precision if that loses nothing, as with counts.
class EntryFile {
 public:
  explicit EntryFile(std::shared_ptr<const Descriptor> file) : file_(std::move(file)) {}

  /// All pieces but the last must be whole.
  void append(Entries piece) {
    const auto fits = [](double number) { return static_cast<float>(number) == number; };
    is_single_.push_back(std::ranges::all_of(piece.row(0), fits) && std::ranges::all_of(piece.row(1), fits));
    is_single_.back() ? append_as<float>(piece) : append_as<double>(piece);
  }
  /// The entries lie within one piece.
  void read(Index first, Entries out) const {
    is_single_[first / piece_entries] ? read_as<float>(first, out) : read_as<double>(first, out);
  }

 private:
  template <typename Real>
  void append_as(Entries piece) {
    Buffer<std::array<Real, 2>> pairs(piece.columns);
    for (Index i = 0; i < piece.columns; ++i)
      pairs[i] = {static_cast<Real>(piece(0, i)), static_cast<Real>(piece(1, i))};
    file_->write_at(offsets_.back(), std::as_bytes(pairs.span()));
    offsets_.push_back(offsets_.back() + piece.columns * 2 * Index{sizeof(Real)});
  }
  template <typename Real>
  void read_as(Index first, Entries out) const {
    std::vector<std::array<Real, 2>> pairs(out.columns);
    file_->read_at(offsets_[first / piece_entries] + first % piece_entries * 2 * Index{sizeof(Real)},
                   std::as_writable_bytes(std::span(pairs)));
    for (Index i = 0; i < out.columns; ++i) {
      out(0, i) = pairs[i][0];
      out(1, i) = pairs[i][1];
    }
  }

  std::shared_ptr<const Descriptor> file_;
  std::vector<Index> offsets_{0};
  std::vector<bool> is_single_;
};

/// Reads the lines of a matrix from its arrays, or from a copy of their entries once there is one.
class SparseReading {
 public:
  SparseReading(Context context, SparseLines matrix, std::optional<EntryFile> copy = {})
      : context_(std::move(context)), matrix_(std::move(matrix)), copy_(std::move(copy)) {}

  /// Calls visit(line, entries) for the entries of some lines, in the order of the file. A line may come in
  /// several parts, and an empty one not at all. `room` is scratch space.
  template <typename Visit>
  void for_each_part(Range lines, Matrix& room, const Visit& visit) const {
    const std::vector<Index>& starts = matrix_.starts;
    const Range entries{starts[lines.begin], starts[lines.end]};
    Index line = lines.begin;
    for (Index first = entries.begin, end = 0; first < entries.end; first = end) {
      end = std::min(entries.end, round_up(first + 1, piece_entries));
      const Entries piece = read({first, end}, room);
      for (Index at = first; at < end; at = starts[line + 1]) {
        while (starts[line + 1] <= at) ++line;
        visit(line, piece.block({0, 2}, {at - first, std::min(end, starts[line + 1]) - first}));
      }
    }
  }

  void append(RowList rows, SparseRows& out) {
    Matrix room;
    for (Index first = 0, end = 0; first < std::ssize(rows); first = end) {
      end = first + 1;
      while (end < std::ssize(rows) && rows[end] == rows[end - 1] + 1) ++end;
      const Range run{rows[first], rows[end - 1] + 1};
      copy_if_wasteful({matrix_.starts[run.begin], matrix_.starts[run.end]}, room);
      Index open = run.begin;
      for_each_part(run, room, [&](Index line, Entries part) {
        for (; open < line; ++open) out.end_row();
        out.add_chosen(part.columns, [&](Index i) {
          return std::pair(part(1, i) != 0.0 ? static_cast<Index>(part(0, i)) : -1, part(1, i));
        });
      });
      for (; open < run.end; ++open) out.end_row();
    }
  }

 private:
  /// The entries lie within one piece.
  Entries read(Range entries, Matrix& room) const {
    if (room.columns() < entries.size()) room = Matrix(2, entries.size());
    const Entries out = room.view().block({0, 2}, {0, entries.size()});
    if (copy_) {
      copy_->read(entries.begin, out);
      return out;
    }
    matrix_.positions->read(entries, {0, 1}, {&out(0, 0), out.columns, 1, 1});
    matrix_.values->read(entries, {0, 1}, {&out(1, 0), out.columns, 1, 1});
    for (Index i = 0; i < out.columns; ++i) {
      if (out(0, i) >= 0.0 && out(0, i) < static_cast<double>(matrix_.line_length)) continue;
      throw input_error(
          "{} is a damaged sparse matrix: entry {} has the index {}, outside 0 to {}; export it again",
          matrix_.name, entries.begin + i, out(0, i), matrix_.line_length - 1);
    }
    return out;
  }

  /// A line costs its whole chunk, so the rows of many small groups can take thousands of times their
  /// entries. Once such waste has cost as much as the whole matrix, that is copied. So it is after many
  /// passes.
  void copy_if_wasteful(Range entries, Matrix& room) {
    const Index chunk = copy_ ? 0 : matrix_.values->layout().chunk_rows;
    if (chunk == 0 || entries.empty()) return;
    listener_.update();
    const Index total = matrix_.starts.back();
    const Index last = (entries.end - 1) / chunk;
    const Index loaded = last - entries.begin / chunk + (entries.begin / chunk == held_chunk_ ? 0 : 1);
    held_chunk_ = last;
    // Two groups that lie mixed read every chunk twice, which is not worth a copy.
    waste_ = std::max<Index>(0, waste_ + loaded * chunk - 4 * entries.size());
    entries_read_ += entries.size();
    constexpr Index many_passes = 16;
    if (std::max(waste_, entries_read_ / many_passes) <= std::max(total, 64 * chunk)) return;
    EntryFile copy(std::make_shared<const Descriptor>(Descriptor::scratch_on_disk()));
    LocalWork progress(context_, "entries copied", total);
    for (const Range piece : runs_of({0, total}, piece_entries)) {
      progress.update(piece.begin);
      copy.append(read(piece, room));
    }
    copy_ = std::move(copy);
    matrix_.positions.reset();
    matrix_.values.reset();
  }

  Context context_;
  LocalWork listener_{context_};
  SparseLines matrix_;
  std::optional<EntryFile> copy_;
  Index held_chunk_ = -1;
  Index waste_ = 0;
  Index entries_read_ = 0;
};

SourcePointer sparse_rows(const Context& context, SparseLines matrix, Index cached_bytes,
                          std::optional<EntryFile> copy = {}) {
  const Index lines = std::ssize(matrix.starts) - 1;
  const SourceShape shape{lines, matrix.line_length, cached_bytes + lines * Index{sizeof(Index)}};
  const auto reading = std::make_shared<SparseReading>(context, std::move(matrix), std::move(copy));
  return make_sparse_source(shape, std::bind_front(&SparseReading::append, reading));
}

/// What a counting sort makes of `total` entries.
struct SortedShape {
  std::string name;
  Index lines = 0;
  Index line_length = 0;
  Index total = 0;
};

/// A counting sort of the entries that each_entry(visit) hands to visit(line, position, value). It is stable,
/// so repeated entries add up in one order for any memory.
template <typename EachEntry>
SourcePointer sorted_rows(const Context& context, const SortedShape& shape, const EachEntry& each_entry) {
  const Index memory_bytes = context.memory_bytes;
  const Index cache_bytes = cache_allowance(memory_bytes);
  const Index sorted_bytes = shape.total * entry_bytes;
  const Index pass_pieces = std::max(cache_bytes, memory_bytes / 2) / (piece_entries * entry_bytes);
  const std::vector<Range> parts = runs_of({0, shape.total}, pass_pieces * piece_entries);
  LocalWork progress(context, "steps of sorting the entries", (std::ssize(parts) + 1) * shape.total);
  Index steps = 0;
  const auto step = [&] {
    if (++steps % piece_entries == 0) progress.update(steps);
  };

  std::vector<Index> starts(shape.lines + 1);
  each_entry([&](Index line, Index, double) {
    step();
    ++starts[line + 1];
  });
  std::partial_sum(starts.begin(), starts.end(), starts.begin());

  EntryFile file(scratch_for(sorted_bytes, memory_bytes));
  for (const Range part : parts) {
    Matrix sorted(2, part.size());
    std::vector<Index> next = starts;
    each_entry([&](Index line, Index position, double value) {
      step();
      const Index slot = next[line]++;
      if (!part.contains(slot)) return;
      sorted(0, slot - part.begin) = static_cast<double>(position);
      sorted(1, slot - part.begin) = value;
    });
    for (const Range piece : runs_of({0, part.size()}, piece_entries)) {
      progress.update(steps);
      file.append(sorted.view().block({0, 2}, piece));
    }
  }
  return sparse_rows(context, {shape.name, shape.line_length, std::move(starts)},
                     sorted_bytes <= cache_bytes ? sorted_bytes : 0, std::move(file));
}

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

SourcePointer sparse_source(const Context& context, SparseLines matrix, bool transposed) {
  require_valid_starts(matrix);
  const Index cache_bytes = cache_allowance(context.memory_bytes);
  const Index cached =
      cache_chunks(*matrix.positions, cache_bytes / 2) + cache_chunks(*matrix.values, cache_bytes / 2);
  if (!transposed) return sparse_rows(context, std::move(matrix), cached);

  const SortedShape shape{matrix.name, matrix.line_length, std::ssize(matrix.starts) - 1,
                          matrix.starts.back()};
  const SparseReading reading(context, std::move(matrix));
  Matrix room;
  return sorted_rows(context, shape, [&](const auto& visit) {
    reading.for_each_part({0, shape.line_length}, room, [&](Index line, Entries part) {
      for (Index i = 0; i < part.columns; ++i) visit(static_cast<Index>(part(0, i)), line, part(1, i));
    });
  });
}

SourcePointer coordinate_source(const Context& context, const std::string& name, Index samples,
                                Index features, const StoredArray& entries) {
  const Index total = entries.layout().rows;
  Matrix piece(std::min(total, piece_entries), 3);
  const auto each_entry = [&](const auto& visit) {
    for (const Range part : runs_of({0, total}, piece_entries)) {
      entries.read(part, {0, 3}, piece.view().row_block({0, part.size()}));
      for (Index i = 0; i < part.size(); ++i)
        visit(static_cast<Index>(piece(i, 0)), static_cast<Index>(piece(i, 1)), piece(i, 2));
    }
  };
  return sorted_rows(context, {name, samples, features, total}, each_entry);
}

}  // namespace mmdkit
