#include "io/text/formats.hpp"

#include "base/descriptor.hpp"
#include "base/memory_budget.hpp"
#include "base/text.hpp"
#include "data/cohort/naming.hpp"
#include "data/sources/views.hpp"
#include "io/text/table/dialect.hpp"
#include "io/text/tenx_folder.hpp"

#include <filesystem>

namespace mmdkit {
namespace {

/// Collects rows whose number is not known in advance, without ever moving them.
class RowStore {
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

  [[nodiscard]] SourceShape shape() const {
    return {rows_, columns_, rows_ * columns_ * Index{sizeof(double)}};
  }

  void read(RowList row_list, Range column_range, MutableMatrixView out) const {
    for (Index i = 0; i < std::ssize(row_list); ++i) {
      const std::span<const double> row = slabs_[row_list[i] / slab_rows_].row(row_list[i] % slab_rows_);
      std::copy_n(row.data() + column_range.begin, column_range.size(), out.row(i).data());
    }
  }

 private:
  /// A slab is large enough for huge pages. The part of a slab that is never written takes no memory.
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
  if (!is_folder && starts_phylip(reader.peek(LineReader::ignore_quotes, 3))) return read_phylip(reader);
  const std::string_view first_line = reader.peek(LineReader::ignore_quotes, 1).front().text;
  if (is_folder || starts_matrix_market(first_line))
    return read_matrix_market(context, input.file, reader, options);
  const bool is_named_mtx = input.file.ends_with(".mtx") || input.file.ends_with(".mtx.gz");
  if (is_named_mtx && options.skip_lines == 0)
    context.log->warn(fmt::format(
        "{} lacks Matrix Market's first line, and is read as a table; if it lists entries, restore that line",
        input.file));
  Dataset dataset = starts_soft(first_line)  ? read_soft(context, reader, options, take)
                    : starts_geo(first_line) ? read_geo(context, reader, options, take)
                    : starts_gct(first_line) ? read_gct(context, reader, options, take)
                    : options.keeps_cells    ? read_cell_table(context, reader, options)
                                             : read_delimited(context, reader, options, take);
  dataset.name = input.file;
  return dataset;
}

bool starts_with_numbers(const InputSpec& input, const ReadOptions& options, const Log& log) {
  if (input.container != Container::text || input.file == standard_input ||
      !std::filesystem::is_regular_file(input.file))
    return false;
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
  context.comm.on_root([&] {
    const auto store = std::make_shared<RowStore>();
    dataset = stream_text(context, input, options, [&](MatrixView block) {
      store->append(block);
      if (store->shape().held_bytes <= std::max(context.memory_bytes, always_affordable)) return;
      throw resource_error(
          "{}: its values need more than the {} of memory that is left; allow --memory {} or more, or turn "
          "it "
          "into HDF5 with `mmdkit convert`, which is read piece by piece",
          input.file, size_text(std::max<Index>(0, context.memory_bytes)),
          size_text(generous_cap(context.held_bytes + store->shape().held_bytes)));
    });
    if (dataset.values) return;
    dataset.values =
        make_source(store->shape(), std::bind_front(&RowStore::read, store), Readers::any_threads);
    if (dataset.samples_in_columns) dataset.values = transpose(dataset.values);
  });
  context.comm.broadcast(dataset);
  dataset.values = serve_from_root(context.comm, dataset.values);
  return dataset;
}

std::pair<Dataset, Index> read_feature_rows(const Context& context, LineReader& reader, FeatureRows table,
                                            const ReadOptions& options, const BlockSink& take) {
  BodyPlan plan{.separator = table.separator,
                .format = detect_cell_format(reader, table.separator, table.text_columns, options),
                .names = std::move(table.names),
                .kinds = std::vector(table.text_columns, ColumnKind::text),
                .samples_in_columns = options.samples_in != SamplesIn::rows,
                .end_marker = table.end_marker};
  plan.kinds.resize(plan.names.size(), ColumnKind::numbers);
  Body body = read_body(context, reader, plan, take);
  Dataset dataset{.samples = {plan.names.begin() + table.text_columns, plan.names.end()},
                  .samples_in_columns = plan.samples_in_columns,
                  .lines = std::move(body.lines)};
  // --id may pick an annotation of the rows, such as gene symbols in place of probes.
  const bool names_samples = !find_name(column_names(table.metadata), options.id).empty();
  const std::vector<Index> chosen = find_name(column_names(body.text), names_samples ? "" : options.id);
  const Index key = options.id.empty() || chosen.empty() ? 0 : chosen.front();
  if (!options.id.empty() && !chosen.empty()) dataset.id_column = options.id;
  dataset.features = body.text[key].spellings();
  body.text.erase(body.text.begin() + key);
  dataset.metadata = std::move(plan.samples_in_columns ? table.metadata : body.text);
  if (!plan.samples_in_columns) std::swap(dataset.samples, dataset.features);
  return {std::move(dataset), body.rows};
}

}  // namespace mmdkit
