#include "io/write_cohort.hpp"

#include <cmath>

#include "base/error.hpp"
#include "data/cohort/factors.hpp"
#include "data/cohort/naming.hpp"
#include "data/cohort/pool.hpp"
#include "data/cohort/roles/roles.hpp"
#include "io/array/dense_source.hpp"
#include "io/binary/cohort_file.hpp"
#include "io/in_memory.hpp"
#include "io/load/load_cohort.hpp"
#include "parallel/threads.hpp"

namespace mmdkit {
namespace {

void write_in_blocks(const Context& context, CohortWriter& writer, const WrittenCohort& shape,
                     const std::function<void(Range, Matrix&)>& fill) {
  constexpr Index block_values = Index{1} << 18;
  writer.set_shape(shape.samples, shape.features);
  Progress progress(*context.log, "samples", shape.samples);
  Matrix block;
  for (const Range rows : runs_of({0, shape.samples}, std::max<Index>(1, block_values / shape.features))) {
    if (block.rows() != rows.size()) block = Matrix(rows.size(), shape.features);
    fill(rows, block);
    writer.write_rows(rows.begin, block);
    progress.update(rows.end);
  }
}

/// Text tells its length, and whether it must be transposed, too late to go straight to the output.
Dataset read_text_through_scratch(const Context& context, const InputSpec& input, const ReadOptions& options,
                                  const CohortWriter& writer) {
  const auto scratch = std::make_shared<const Descriptor>(Descriptor::scratch_on_disk(writer.folder()));
  Index lines = 0;
  Index width = 0;
  Dataset dataset = stream_text(context, input, options, [&](MatrixView block) {
    writer.stop_if_cancelled();
    width = block.columns;
    const Matrix packed(block);
    scratch->write_at(lines * width * Index{sizeof(double)}, std::as_bytes(packed.values()));
    lines += packed.rows();
  });
  if (dataset.values) return dataset;
  if (lines * width == 0) return read_dataset(context, input, options);
  dataset.values = dense_source(dataset.name, raw_array(scratch, 0, lines, width), dataset.samples_in_columns,
                                context.memory_bytes);
  return dataset;
}

/// Replaces a data set, whose sheets are joined, by the cohort that the request makes of the same parts.
/// Returns the account of what was dropped.
Value prepare(const Context& context, CohortParts parts, CohortRequest request, Dataset& dataset) {
  request.grouping = request.by.empty() ? CohortRequest::Grouping::one : CohortRequest::Grouping::several;
  Cohort cohort = assemble_cohort(context, std::move(parts), request);
  if (cohort.samples.empty() && cohort.rows() < dataset.values->rows()) {
    for (const Index row : cohort.input_rows) cohort.samples.push_back(std::to_string(row));
  }
  dataset.values = cohort.values;
  dataset.samples = std::move(cohort.samples);
  dataset.features = std::move(cohort.features);
  for (CellColumn& column : dataset.metadata) column = column.take(cohort.input_rows);
  return cohort.inputs;
}

/// A misspelt name would leave the column that was meant among the features.
void require_columns(const Dataset& dataset, const CohortRequest& request) {
  std::vector<std::string> names = request.ignore;
  if (!request.by.empty()) names.push_back(request.by);
  for (const std::string& name : names) {
    if (find_column(dataset, name) != nullptr || !find_name(dataset.passed_over, name).empty()) continue;
    throw usage_error("{} has no column \"{}\"; `mmdkit inspect` lists those that it has", dataset.name,
                      name);
  }
}

/// Adds to a data set what a later analysis must know, so as to choose as it would for the input under these
/// options.
void note_what_was_told(Dataset& dataset, const CohortRequest& request, std::span<const Sheet> sheets) {
  const NameFinder named(metadata_columns(request, sheets));
  const NameFinder categorical(request.categorical);
  const NameFinder ignored(request.ignore);
  const NameFinder typed(typed_columns(request));
  for (const std::string& name : column_names(dataset.metadata)) {
    const bool is_feature =
        asks_for_all_categories(request) ? !named.has(name) : typed.has(name) || categorical.has(name);
    if (is_feature || named.has(name)) dataset.annotations.push_back(name);
    if ((is_feature && dataset.is_table) || ignored.has(name)) dataset.ignored.push_back(name);
  }
  dataset.content = content_of(dataset);
  if (dataset.content == Content::unknown && dataset.values->columns() > most_measurements)
    dataset.content = Content::profiles;
  const Preparation& preparation = request.preparation;
  if (!preparation.is_named && !preparation.pca) return;
  const bool is_logged =
      dataset.content == Content::logarithms ||
      (dataset.content != Content::unknown && std::ranges::any_of(preparation.transforms, is_logarithm));
  dataset.content = is_logged ? Content::logarithms : Content::prepared;
}

/// The column's levels that a reader would take for missing cells unless it were told.
std::vector<std::string> unlikely_levels(const CellColumn& column, const ReadOptions& options) {
  std::set<std::string> levels;
  if (options.kept_levels.empty() && column.kept_levels.empty() && !column.marks_missing) return {};
  for (const std::string& cell : column.spellings()) {
    if (!is_level(CellColumn(), cell, {}) && is_level(column, cell, options)) levels.insert(cell);
  }
  return {levels.begin(), levels.end()};
}

WrittenCohort write_dataset(const Context& context, const Dataset& dataset, const ReadOptions& options,
                            CohortWriter& writer) {
  WrittenCohort written{.samples = dataset.values->rows(),
                        .features = dataset.values->columns(),
                        .format = dataset.format,
                        .samples_in_columns = dataset.samples_in_columns};
  if (written.samples * written.features == 0) {
    throw input_error(
        "{} holds no numbers; make text columns features with --categorical, or check --separator",
        dataset.name);
  }
  writer.write_traits(dataset);
  write_in_blocks(context, writer, written, [&](Range rows, Matrix& block) {
    dataset.values->read(indices(rows), {0, block.columns()}, block.view());
    written.missing_cells += std::ranges::count_if(block.values(), [](double x) { return std::isnan(x); });
  });
  if (!dataset.samples.empty()) writer.write_samples([&](Index i) { return dataset.samples[i]; });
  if (!dataset.features.empty()) writer.write_features([&](Index j) { return dataset.features[j]; });
  for (const CellColumn& column : dataset.metadata) {
    // The usual words for a missing cell stay as they are, since --keep-level may yet make one a level.
    const auto cell = [&](Index i) {
      const std::string text = column.spelling(i);
      const bool is_gap =
          !options.missing_words.empty() && !is_level(column, text, options) && is_level(column, text, {});
      return is_gap ? "" : text;
    };
    writer.write_metadata(column.name, cell, unlikely_levels(column, options),
                          column.type == CellType::categories);
    written.metadata.push_back(column.name);
  }
  return written;
}

WrittenCohort convert_alone(const Context& context, const CohortRequest& request, const OutputFile& output) {
  // The output is begun as late as can be, since a file that crashes HDF5 leaves no chance to remove it.
  std::optional<CohortWriter> writer;
  const auto read = [&](const Context& rest, const InputSpec& input, const ReadOptions& options) {
    if (input.container != Container::text) return read_dataset(rest, input, options);
    return read_text_through_scratch(rest, input, options,
                                     writer.emplace(output.path, output.replace, context.cancelled));
  };
  CohortParts parts = read_cohort_parts(context, request, read);
  if (!writer) writer.emplace(output.path, output.replace, context.cancelled);
  const bool prepares = !request.where.empty() || !request.groups.empty() || request.changes_values();
  if (prepares && !request.read.as_is) {
    // What an analysis would set aside must not be transformed with the features.
    Choices unreported;
    CohortRequest choosing = request;
    choosing.choices = &unreported;
    set_numbers_aside(context, parts.inputs, choosing, parts.listed_features);
  }
  Dataset dataset = prepares ? parts.inputs.front() : std::move(parts.inputs.front());
  take_named_columns(context.comm, dataset, request.read.id, metadata_columns(request, parts.sheets));
  warn_about_names(*context.log, dataset);
  join_sheets(context, {&dataset, 1}, parts.sheets);
  require_columns(dataset, request);
  note_what_was_told(dataset, request, parts.sheets);
  const Value inputs =
      prepares ? prepare(context, std::move(parts), request, dataset)
               : Value::List{input_record(dataset, dataset.values->rows(), dataset.values->columns())};

  WrittenCohort written = write_dataset(context, dataset, request.read, *writer);
  written.inputs = inputs;
  writer->commit();
  return written;
}

}  // namespace

WrittenCohort convert_input(const Context& context, const CohortRequest& request, const OutputFile& output) {
  require_same_on_all_ranks(context.comm, request.read);
  WrittenCohort written;
  context.comm.on_root([&] {
    Context alone = context;
    alone.comm = Communicator();
    written = convert_alone(alone, request, output);
  });
  return written;
}

WrittenCohort write_synthetic(const Context& context, const Synthetic& data, const OutputFile& output) {
  WrittenCohort written{.samples = data.x_rows + data.y_rows, .features = data.features};
  context.comm.on_root([&] {
    CohortWriter writer(output.path, output.replace, context.cancelled);
    write_in_blocks(context, writer, written, [&](Range rows, Matrix& block) {
      parallel_for(context.threads, context.threads, [&](Index part, int /*thread*/) {
        const Range own = even_part(rows.size(), context.threads, part);
        for (Index i = own.begin; i < own.end; ++i) data.draw_row(rows.begin + i, block.row(i));
      });
    });
    if (data.sample_name) writer.write_samples(data.sample_name);
    if (data.feature_name) writer.write_features(data.feature_name);
    for (const SyntheticColumn& column : data.metadata) {
      writer.write_metadata(column.name, column.value);
      written.metadata.push_back(column.name);
    }
    for (const auto& [name, rows] :
         {std::pair("x", Range{0, data.x_rows}), std::pair("y", Range{data.x_rows, written.samples})}) {
      writer.add_view(name, rows);
      const std::string level = data.metadata.front().value(rows.begin);
      if (level != name) writer.add_view(level, rows);
    }
    writer.commit();
  });
  return written;
}

}  // namespace mmdkit
