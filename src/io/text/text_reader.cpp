#include "io/text/text_reader.hpp"

#include "base/text.hpp"
#include "data/sources/views.hpp"
#include "io/text/formats.hpp"

namespace mmdkit {
namespace {

/// Collects rows whose number is not known in advance, without ever moving them.
class RowStore final : public RowSource {
 public:
  void append(MatrixView block) {
    if (slabs_.empty()) {
      columns_ = block.columns;
      slab_rows_ = std::max<Index>(1, slab_values / std::max<Index>(1, columns_));
    }
    for (Index i = 0; i < block.rows; ++i, ++rows_) {
      if (rows_ % slab_rows_ == 0) slabs_.emplace_back(slab_rows_, columns_);
      std::ranges::copy(block.row(i), slabs_.back().row(rows_ % slab_rows_).begin());
    }
  }

  [[nodiscard]] Index rows() const override { return rows_; }
  [[nodiscard]] Index columns() const override { return columns_; }
  [[nodiscard]] Index held_bytes() const override { return rows_ * columns_ * Index{sizeof(double)}; }

  void read(std::span<const Index> row_list, Range column_range, MutableMatrixView out) const override {
    for (Index i = 0; i < std::ssize(row_list); ++i) {
      const std::span<const double> row = slabs_[row_list[i] / slab_rows_].row(row_list[i] % slab_rows_);
      std::copy_n(row.data() + column_range.begin, column_range.size(), out.row(i).data());
    }
  }

 private:
  /// Large enough for huge pages. The part of a slab that is never written takes no memory.
  static constexpr Index slab_values = Index{1} << 21;

  std::vector<Matrix> slabs_;
  Index slab_rows_ = 1;
  Index rows_ = 0;
  Index columns_ = 0;
};

}  // namespace

Dataset stream_text(const Context& context, const InputSpec& input, const ReadOptions& options,
                    const BlockSink& take) {
  if (!input.path.empty()) {
    throw input_error("{}: this is text, which holds no data set \"{}\"; give the file alone", input.file,
                      input.path);
  }
  LineReader reader(input.file, options.encoding);
  skip_to_content(reader, options.skip_lines);
  const std::string_view first_line = reader.peek(LineReader::ignore_quotes, 1).front().text;
  const auto read = starts_geo(first_line) ? read_geo : starts_gct(first_line) ? read_gct : read_delimited;
  Dataset dataset = read(context, reader, options, take);
  dataset.name = input.file;
  return dataset;
}

Dataset read_text(const Context& context, const InputSpec& input, const ReadOptions& options) {
  // So small a table is read whatever --memory says, since the program itself takes more.
  constexpr Index always_affordable = Index{1} << 24;
  Dataset dataset;
  SourcePointer values;
  context.comm.on_root([&] {
    const auto store = std::make_shared<RowStore>();
    dataset = stream_text(context, input, options, [&](const TextBlock& block) {
      store->append(block.values);
      if (store->held_bytes() <= std::max(context.memory_bytes, always_affordable)) return;
      throw resource_error(
          "{}: its values need more than the {} of memory that is left; raise --memory, or turn it "
          "into HDF5 with `mmdkit convert`, which is read piece by piece",
          input.file, size_text(std::max<Index>(0, context.memory_bytes)));
    });
    values = dataset.samples_in_columns ? transpose(store) : store;
  });
  context.comm.broadcast(dataset);
  dataset.values = serve_from_root(context.comm, std::move(values));
  return dataset;
}

}  // namespace mmdkit
