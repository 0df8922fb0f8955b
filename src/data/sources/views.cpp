#include "data/sources/views.hpp"

#include "parallel/threads.hpp"

namespace mmdkit {
namespace {

/// Scratch space for this many values stays in the cache.
constexpr Index scratch_values = Index{1} << 17;

/// Has the shape, the place and the memory of another source, unless a subclass says otherwise.
class Derived : public RowSource {
 public:
  explicit Derived(SourcePointer source) : source_(std::move(source)) {}

  [[nodiscard]] Index rows() const override { return source_->rows(); }
  [[nodiscard]] Index columns() const override { return source_->columns(); }
  [[nodiscard]] bool root_only() const override { return source_->root_only(); }
  [[nodiscard]] Index held_bytes() const override { return source_->held_bytes(); }

 protected:
  /// Reads the rows a few at a time, and calls use(values, position of the first in the list).
  template <typename Use>
  void read_in_batches(std::span<const Index> row_list, Range column_range, Index at_least, Use use) const {
    const Index count = std::ssize(row_list);
    const Index batch = std::max(at_least, scratch_values / std::max<Index>(1, column_range.size()));
    Matrix scratch(std::min(batch, count), column_range.size());
    for (Index at = 0; at < count; at += batch) {
      const MutableMatrixView values = scratch.view().row_block({0, std::min(batch, count - at)});
      source_->read(row_list.subspan(at, values.rows), column_range, values);
      use(values, at);
    }
  }

  SourcePointer source_;
};

class SelectedColumns final : public Derived {
 public:
  SelectedColumns(SourcePointer source, std::vector<Index> chosen)
      : Derived(std::move(source)), chosen_(std::move(chosen)) {}

  [[nodiscard]] Index columns() const override { return std::ssize(chosen_); }

  void read(std::span<const Index> row_list, Range column_range, MutableMatrixView out) const override {
    if (column_range.empty()) return;
    const auto wanted = std::span(chosen_).subspan(column_range.begin, column_range.size());
    const Range covering{std::ranges::min(wanted), std::ranges::max(wanted) + 1};
    read_in_batches(row_list, covering, 1, [&](MutableMatrixView values, Index at) {
      for (Index i = 0; i < values.rows; ++i) {
        for (Index j = 0; j < column_range.size(); ++j)
          out(at + i, j) = values(i, wanted[j] - covering.begin);
      }
    });
  }

 private:
  std::vector<Index> chosen_;
};

class JoinedColumns final : public Derived {
 public:
  JoinedColumns(SourcePointer left, SourcePointer right)
      : Derived(std::move(left)), right_(std::move(right)) {}

  [[nodiscard]] Index columns() const override { return source_->columns() + right_->columns(); }
  [[nodiscard]] bool root_only() const override { return source_->root_only() || right_->root_only(); }
  [[nodiscard]] Index held_bytes() const override { return source_->held_bytes() + right_->held_bytes(); }

  void read(std::span<const Index> row_list, Range column_range, MutableMatrixView out) const override {
    Index first = 0;
    for (const RowSource* part : {source_.get(), right_.get()}) {
      const Range shared = intersect(column_range, {first, first + part->columns()});
      if (!shared.empty()) {
        const Range target{shared.begin - column_range.begin, shared.end - column_range.begin};
        part->read(row_list, {shared.begin - first, shared.end - first}, out.block({0, out.rows}, target));
      }
      first += part->columns();
    }
  }

 private:
  SourcePointer right_;
};

class Transposed final : public Derived {
 public:
  using Derived::Derived;

  [[nodiscard]] Index rows() const override { return source_->columns(); }
  [[nodiscard]] Index columns() const override { return source_->rows(); }

  void read(std::span<const Index> row_list, Range column_range, MutableMatrixView out) const override {
    const std::vector<Index> stored_rows = indices(column_range);
    for (Index first = 0, end = 0; first < std::ssize(row_list); first = end) {
      const Range near = nearby_rows(row_list, first, end);
      read_in_batches(stored_rows, near, 1, [&](MutableMatrixView values, Index at) {
        for (Index i = first; i < end; ++i) {
          for (Index j = 0; j < values.rows; ++j) out(i, at + j) = values(j, row_list[i] - near.begin);
        }
      });
    }
  }

 private:
  /// The span of the listed rows from `first` on that lie close enough to share cache lines. Sets `end`.
  static Range nearby_rows(std::span<const Index> row_list, Index first, Index& end) {
    constexpr Index widest = 64;
    Range near{row_list[first], row_list[first] + 1};
    for (end = first + 1; end < std::ssize(row_list); ++end) {
      if (!Range{near.begin, near.begin + widest}.contains(row_list[end])) break;
      near.end = std::max(near.end, row_list[end] + 1);
    }
    return near;
  }
};

class Indicators final : public RowSource {
 public:
  Indicators(std::vector<Index> codes, Index levels) : codes_(std::move(codes)), levels_(levels) {}

  [[nodiscard]] Index rows() const override { return std::ssize(codes_); }
  [[nodiscard]] Index columns() const override { return levels_; }
  [[nodiscard]] Index held_bytes() const override { return rows() * Index{sizeof(Index)}; }

  void read(std::span<const Index> row_list, Range column_range, MutableMatrixView out) const override {
    for (Index i = 0; i < std::ssize(row_list); ++i) {
      const Index code = codes_[row_list[i]];
      std::fill_n(out.row(i).data(), column_range.size(), code < 0 ? not_a_number : 0.0);
      if (column_range.contains(code)) out(i, code - column_range.begin) = 1.0;
    }
  }

 private:
  std::vector<Index> codes_;
  Index levels_;
};

/// Calls work(i) for each row of a block. Threads take runs of rows that are worth a hand-over.
template <typename Work>
void for_each_row(int threads, Index rows, Index columns, Work work) {
  const Index run = divide_up(8192, std::max<Index>(1, columns));
  parallel_for(threads, divide_up(rows, run), [&](Index item, int /*thread*/) {
    for (Index i = item * run; i < std::min(rows, (item + 1) * run); ++i) work(i);
  });
}

class MappedCells final : public Derived {
 public:
  MappedCells(SourcePointer source, int threads, CellMap map)
      : Derived(std::move(source)), threads_(threads), map_(std::move(map)) {}

  void read(std::span<const Index> row_list, Range column_range, MutableMatrixView out) const override {
    source_->read(row_list, column_range, out);
    for_each_row(threads_, std::ssize(row_list), column_range.size(),
                 [&](Index i) { map_(out.row(i).first(column_range.size()), column_range.begin); });
  }

 private:
  int threads_;
  CellMap map_;
};

class MappedRows final : public Derived {
 public:
  MappedRows(SourcePointer source, int threads, RowMap map)
      : Derived(std::move(source)), threads_(threads), map_(std::move(map)) {}

  void read(std::span<const Index> row_list, Range column_range, MutableMatrixView out) const override {
    read_in_batches(row_list, {0, columns()}, threads_, [&](MutableMatrixView values, Index at) {
      for_each_row(threads_, values.rows, values.columns, [&](Index i) {
        map_(values.row(i));
        std::copy_n(&values(i, column_range.begin), column_range.size(), out.row(at + i).data());
      });
    });
  }

 private:
  int threads_;
  RowMap map_;
};

class ServedFromRoot final : public RowSource {
 public:
  ServedFromRoot(const Communicator& comm, SourcePointer source)
      : source_(std::move(source)),
        rows_(comm.max(source_ ? source_->rows() : 0)),
        columns_(comm.max(source_ ? source_->columns() : 0)),
        held_bytes_(comm.max(source_ ? source_->held_bytes() : 0)) {}

  [[nodiscard]] Index rows() const override { return rows_; }
  [[nodiscard]] Index columns() const override { return columns_; }
  [[nodiscard]] bool root_only() const override { return true; }
  [[nodiscard]] Index held_bytes() const override { return held_bytes_; }

  void read(std::span<const Index> row_list, Range column_range, MutableMatrixView out) const override {
    source_->read(row_list, column_range, out);
  }

 private:
  SourcePointer source_;
  Index rows_;
  Index columns_;
  Index held_bytes_;
};

}  // namespace

SourcePointer select_columns(SourcePointer source, std::vector<Index> column_list) {
  if (column_list == indices({0, source->columns()})) return source;
  return std::make_shared<SelectedColumns>(std::move(source), std::move(column_list));
}

SourcePointer join_columns(SourcePointer left, SourcePointer right) {
  return std::make_shared<JoinedColumns>(std::move(left), std::move(right));
}

SourcePointer transpose(SourcePointer source) { return std::make_shared<Transposed>(std::move(source)); }

SourcePointer indicator_source(std::vector<Index> codes, Index levels) {
  return std::make_shared<Indicators>(std::move(codes), levels);
}

SourcePointer map_cells(SourcePointer source, int threads, CellMap map) {
  return std::make_shared<MappedCells>(std::move(source), threads, std::move(map));
}

SourcePointer map_rows(SourcePointer source, int threads, RowMap map) {
  return std::make_shared<MappedRows>(std::move(source), threads, std::move(map));
}

SourcePointer serve_from_root(const Communicator& comm, SourcePointer source) {
  if (comm.size() == 1) return source;
  return std::make_shared<ServedFromRoot>(comm, std::move(source));
}

SourcePointer keep_if_small(const Context& context, SourcePointer source) {
  const Index room = (context.memory_bytes - source->held_bytes()) / 4 / Index{sizeof(double)};
  if (source->rows() * source->columns() > room || (context.comm.size() > 1 && !source->root_only())) {
    return source;
  }
  Matrix values;
  context.comm.on_root([&] {
    values = Matrix(source->rows(), source->columns());
    source->read(indices({0, values.rows()}), {0, values.columns()}, values.view());
  });
  return root_source(context.comm, std::move(values));
}

}  // namespace mmdkit
