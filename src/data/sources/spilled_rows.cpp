#include "data/sources/views.hpp"

#include <mutex>
#include <optional>

#include "base/descriptor.hpp"
#include "mmdkit/error.hpp"

namespace mmdkit {
namespace {

/// To compute a row so many times costs little more than to write it and read it back.
constexpr Index fewest_parts = 4;
constexpr Index narrowest_spilled = 2048;
constexpr Index values_in_batch = Index{1} << 20;

class RowSpill {
 public:
  explicit RowSpill(SourcePointer source) : source_(std::move(source)) {}

  void read(RowList rows, Range columns, MutableMatrixView out) {
    if (fewest_parts * columns.size() > source_->columns() || !spill(rows))
      return source_->read(rows, columns, out);
    for (Index i = 0; i < std::ssize(rows); ++i)
      file_->read_at(offset_of(rows[i], columns.begin),
                     std::as_writable_bytes(out.row(i).first(columns.size())));
  }

 private:
  [[nodiscard]] Index offset_of(Index row, Index column) const {
    return (row * source_->columns() + column) * Index{sizeof(double)};
  }

  /// Returns whether all these rows are in the file.
  bool spill(RowList rows) {
    const std::scoped_lock lock(mutex_);
    is_spilled_.resize(source_->rows());
    std::vector<Index> missing(rows.begin(), rows.end());
    std::erase_if(missing, [&](Index row) { return is_spilled_[row]; });
    const Index step = divide_up(values_in_batch, source_->columns());
    for (Index at = 0; at < std::ssize(missing); at += step) {
      if (!has_room_) return false;
      const RowList batch = RowList(missing).subspan(at, std::min(step, std::ssize(missing) - at));
      if (!write(batch, fetch_rows(Communicator(), *source_, batch))) return has_room_ = false;
    }
    return true;
  }

  bool write(RowList rows, const Matrix& values) {
    try {
      if (!file_) file_.emplace(Descriptor::scratch_on_disk());
      for (Index i = 0; i < values.rows(); ++i) {
        file_->write_at(offset_of(rows[i], 0), std::as_bytes(values.row(i)));
        is_spilled_[rows[i]] = true;
      }
      return true;
    } catch (const Error&) {
      return false;
    }
  }

  SourcePointer source_;
  std::mutex mutex_;
  std::optional<Descriptor> file_;
  std::vector<bool> is_spilled_;
  bool has_room_ = true;
};

}  // namespace

SourcePointer spilled_rows(SourcePointer source) {
  const SourceShape shape = source->shape();
  if (shape.columns < narrowest_spilled) return source;
  return make_source(shape, std::bind_front(&RowSpill::read, std::make_shared<RowSpill>(std::move(source))));
}

}  // namespace mmdkit
