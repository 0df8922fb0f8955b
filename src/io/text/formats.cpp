#include "io/text/formats.hpp"

#include "base/text.hpp"
#include "data/cohort/naming.hpp"
#include "data/sources/views.hpp"
#include "io/text/dialect.hpp"
#include "io/text/matrix_market.hpp"
#include "io/text/tenx_folder.hpp"
#include "parallel/rounds.hpp"

#include <filesystem>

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
  const bool is_folder = input.container == Container::tenx_folder;
  LineReader reader(is_folder ? tenx_matrix_in(input.file) : input.file, options.encoding);
  if (!input.path.empty()) {
    throw input_error("{}: this is text, which holds no data set \"{}\"; give the file alone", input.file,
                      input.path);
  }
  skip_to_content(reader, options.skip_lines);
  const std::string_view first_line = reader.peek(LineReader::ignore_quotes, 1).front().text;
  if (is_folder || starts_matrix_market(first_line))
    return read_matrix_market(context, input.file, reader, options);
  const bool is_named_mtx = input.file.ends_with(".mtx") || input.file.ends_with(".mtx.gz");
  if (is_named_mtx && options.skip_lines == 0)
    context.log->warn(fmt::format(
        "{} lacks Matrix Market's first line, and is read as a table; if it lists entries, restore that line",
        input.file));
  const auto read = starts_soft(first_line)  ? read_soft
                    : starts_geo(first_line) ? read_geo
                    : starts_gct(first_line) ? read_gct
                                             : read_delimited;
  Dataset dataset = read(context, reader, options, take);
  dataset.name = input.file;
  return dataset;
}

bool starts_with_numbers(const InputSpec& input, const ReadOptions& options, const Log& log) {
  if (input.container != Container::text || !std::filesystem::is_regular_file(input.file)) return false;
  LineReader reader(input.file, options.encoding);
  skip_to_content(reader, options.skip_lines);
  const char separator = detect_separator(reader, options.separator);
  const std::span<const Line> lines = reader.peek(LineReader::ignore_quotes, 1);
  const std::vector<Field> cells = split_fields(lines.empty() ? "" : lines.front().text, separator);
  if (std::ranges::count_if(cells, looks_like_number, &Field::raw) < 2) return false;
  Log quiet = log.for_part();
  return !read_table_head(reader, options, quiet).has_header;
}

Dataset read_text(const Context& context, const InputSpec& input, const ReadOptions& options) {
  // So small a table is read whatever --memory says, since the program itself takes more.
  constexpr Index always_affordable = Index{1} << 24;
  Dataset dataset;
  SourcePointer values;
  context.comm.on_root([&] {
    const auto store = std::make_shared<RowStore>();
    LocalWork work(context);
    dataset = stream_text(context, input, options, [&](const TextBlock& block) {
      store->append(block.values);
      work.update();
      context.log->progress(fmt::format("{} of {} read", count_of(store->rows(), "line"), input.file));
      if (store->held_bytes() <= std::max(context.memory_bytes, always_affordable)) return;
      throw resource_error(
          "{}: its values need more than the {} of memory that is left; raise --memory, or turn it "
          "into HDF5 with `mmdkit convert`, which is read piece by piece",
          input.file, size_text(std::max<Index>(0, context.memory_bytes)));
    });
    values = dataset.values;
    if (!values) values = dataset.samples_in_columns ? transpose(store) : store;
  });
  context.comm.broadcast(dataset);
  dataset.values = serve_from_root(context.comm, std::move(values));
  return dataset;
}

BodyPlan feature_rows_plan(LineReader& reader, char separator, std::vector<std::string> header,
                           Index text_columns, const ReadOptions& options) {
  BodyPlan plan{.separator = separator,
                .format = detect_cell_format(reader, separator, text_columns, options),
                .names = std::move(header),
                .samples_in_columns = options.samples_in != SamplesIn::rows};
  plan.kinds.assign(text_columns, ColumnKind::text);
  plan.kinds.resize(plan.names.size(), ColumnKind::numbers);
  return plan;
}

Dataset feature_rows_dataset(const BodyPlan& plan, Body body, std::vector<TextColumn> metadata,
                             const ReadOptions& options) {
  Dataset dataset{.samples = {plan.names.begin() + std::ssize(body.text), plan.names.end()},
                  .samples_in_columns = plan.samples_in_columns,
                  .lines = std::move(body.lines)};
  // --id may pick an annotation of the rows, such as gene symbols in place of probes.
  const bool names_samples = !find_name(column_names(metadata), options.id).empty();
  const std::vector<Index> chosen = find_name(column_names(body.text), names_samples ? "" : options.id);
  const Index key = options.id.empty() || chosen.empty() ? 0 : chosen.front();
  if (!options.id.empty() && !chosen.empty()) dataset.id_column = options.id;
  dataset.features = std::move(body.text[key].values);
  body.text.erase(body.text.begin() + key);
  dataset.metadata = std::move(plan.samples_in_columns ? metadata : body.text);
  if (!plan.samples_in_columns) std::swap(dataset.samples, dataset.features);
  return dataset;
}

}  // namespace mmdkit
