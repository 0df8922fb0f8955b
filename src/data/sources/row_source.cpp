#include "data/sources/row_source.hpp"

namespace mmdkit {
namespace {

class MemorySource final : public RowSource {
 public:
  explicit MemorySource(MatrixView values) : view_(values) {}
  MemorySource(Matrix values, Index rows, Index columns, bool root_only)
      : owned_(std::move(values)),
        view_{owned_.values().data(), rows, columns, columns},
        root_only_(root_only),
        held_bytes_(rows * columns * Index{sizeof(double)}) {}

  [[nodiscard]] Index rows() const override { return view_.rows; }
  [[nodiscard]] Index columns() const override { return view_.columns; }
  [[nodiscard]] bool root_only() const override { return root_only_; }
  [[nodiscard]] Index held_bytes() const override { return held_bytes_; }

  void read(std::span<const Index> row_list, Range column_range, MutableMatrixView out) const override {
    for (Index i = 0; i < std::ssize(row_list); ++i) {
      std::copy_n(view_.row(row_list[i]).data() + column_range.begin, column_range.size(), out.row(i).data());
    }
  }

 private:
  Matrix owned_;
  MatrixView view_;
  bool root_only_ = false;
  Index held_bytes_ = 0;
};

class SelectedRows final : public RowSource {
 public:
  SelectedRows(SourcePointer source, std::vector<Index> chosen)
      : source_(std::move(source)), chosen_(std::move(chosen)) {}

  [[nodiscard]] Index rows() const override { return std::ssize(chosen_); }
  [[nodiscard]] Index columns() const override { return source_->columns(); }
  [[nodiscard]] bool root_only() const override { return source_->root_only(); }
  [[nodiscard]] Index held_bytes() const override {
    return source_->held_bytes() + rows() * Index{sizeof(Index)};
  }

  void read(std::span<const Index> row_list, Range column_range, MutableMatrixView out) const override {
    std::vector<Index> underlying;
    underlying.reserve(row_list.size());
    for (const Index row : row_list) underlying.push_back(chosen_[row]);
    source_->read(underlying, column_range, out);
  }

 private:
  SourcePointer source_;
  std::vector<Index> chosen_;
};

class StackedRows final : public RowSource {
 public:
  explicit StackedRows(std::vector<SourcePointer> parts) : parts_(std::move(parts)) {
    for (const SourcePointer& part : parts_) {
      starts_.push_back(starts_.back() + part->rows());
      root_only_ = root_only_ || part->root_only();
      held_bytes_ += part->held_bytes();
    }
  }

  [[nodiscard]] Index rows() const override { return starts_.back(); }
  [[nodiscard]] Index columns() const override { return parts_.front()->columns(); }
  [[nodiscard]] bool root_only() const override { return root_only_; }
  [[nodiscard]] Index held_bytes() const override { return held_bytes_; }

  void read(std::span<const Index> row_list, Range column_range, MutableMatrixView out) const override {
    std::vector<Index> run;
    for (Index at = 0; at < std::ssize(row_list); at += std::ssize(run)) {
      const Index part = std::upper_bound(starts_.begin(), starts_.end(), row_list[at]) - starts_.begin() - 1;
      const Range covered{starts_[part], starts_[part + 1]};
      run.clear();
      for (Index i = at; i < std::ssize(row_list) && covered.contains(row_list[i]); ++i) {
        run.push_back(row_list[i] - covered.begin);
      }
      parts_[part]->read(run, column_range, out.row_block({at, at + std::ssize(run)}));
    }
  }

 private:
  std::vector<SourcePointer> parts_;
  std::vector<Index> starts_{0};
  bool root_only_ = false;
  Index held_bytes_ = 0;
};

/// The root reads each rank's rows and sends them, a few megabytes at a time.
void scatter_rows(const Communicator& comm, const RowSource& source, std::span<const Index> row_list,
                  Range column_range, MutableMatrixView out) {
  const Index piece_rows = std::max<Index>(1, (Index{1} << 19) / std::max<Index>(1, column_range.size()));
  const auto lists = comm.gather(std::vector<Index>(row_list.begin(), row_list.end()));
  // The last agreement: from here on no rank may leave before its pieces have gone or come.
  Matrix piece;
  comm.all_or_none([&] { piece = Matrix(piece_rows, column_range.size()); });
  const auto bytes_of = [&](Index rows) {
    return std::as_writable_bytes(piece.values().first(rows * piece.columns()));
  };
  Transfer transfer;
  if (!comm.is_root()) {
    for (Index at = 0; at < std::ssize(row_list); at += piece_rows) {
      const Index rows = std::min(piece_rows, std::ssize(row_list) - at);
      comm.receive(transfer, bytes_of(rows), 0);
      transfer.wait();
      for (Index i = 0; i < rows; ++i)
        std::copy_n(piece.row(i).data(), piece.columns(), out.row(at + i).data());
    }
  }
  // After a failed read the pieces are still sent, since their ranks are waiting for them.
  std::exception_ptr failure;
  for (int to = 1; to < std::ssize(lists); ++to) {
    const std::span<const Index> list = lists[to];
    for (Index at = 0; at < std::ssize(list); at += piece_rows) {
      const Index rows = std::min(piece_rows, std::ssize(list) - at);
      try {
        if (!failure) source.read(list.subspan(at, rows), column_range, piece.view().row_block({0, rows}));
      } catch (const std::exception&) {
        failure = std::current_exception();
      }
      comm.send(transfer, bytes_of(rows), to);
      transfer.wait();
    }
  }
  comm.on_root([&] {
    if (failure) std::rethrow_exception(failure);
    if (!row_list.empty()) source.read(row_list, column_range, out);
  });
}

}  // namespace

SourcePointer view_source(MatrixView values) { return std::make_shared<MemorySource>(values); }

SourcePointer matrix_source(Matrix values) { return root_source(Communicator(), std::move(values)); }

SourcePointer root_source(const Communicator& comm, Matrix values) {
  const Index rows = comm.max(values.rows());
  const Index columns = comm.max(values.columns());
  return std::make_shared<MemorySource>(std::move(values), rows, columns, comm.size() > 1);
}

SourcePointer select_rows(SourcePointer source, std::vector<Index> row_list) {
  return std::make_shared<SelectedRows>(std::move(source), std::move(row_list));
}

SourcePointer stack_rows(std::vector<SourcePointer> parts) {
  return std::make_shared<StackedRows>(std::move(parts));
}

void fetch_rows(const Communicator& comm, const RowSource& source, std::span<const Index> row_list,
                Range column_range, MutableMatrixView out) {
  if (source.root_only() && comm.size() > 1) return scatter_rows(comm, source, row_list, column_range, out);
  comm.all_or_none([&] {
    if (!row_list.empty()) source.read(row_list, column_range, out);
  });
}

Matrix fetch_rows(const Communicator& comm, const RowSource& source, std::span<const Index> row_list) {
  Matrix rows;
  comm.all_or_none([&] { rows = Matrix(std::ssize(row_list), source.columns()); });
  fetch_rows(comm, source, row_list, {0, source.columns()}, rows.view());
  return rows;
}

}  // namespace mmdkit
