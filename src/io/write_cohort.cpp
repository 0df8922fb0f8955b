#include "io/write_cohort.hpp"

#include <cmath>
#include <filesystem>

#include "base/error.hpp"
#include "io/array/dense_source.hpp"
#include "io/binary/cohort_file.hpp"
#include "parallel/threads.hpp"

namespace mmdkit {
namespace {

void write_in_blocks(const Context& context, CohortWriter& writer, const WrittenCohort& shape,
                     const std::function<void(Range, Matrix&)>& fill) {
  constexpr Index block_values = Index{1} << 18;
  writer.set_shape(shape.samples, shape.features);
  Progress progress(*context.log, "samples", shape.samples);
  Matrix block;
  for (Index first = 0; first < shape.samples; first += block.rows()) {
    const Index count = std::clamp<Index>(block_values / shape.features, 1, shape.samples - first);
    if (block.rows() != count) block = Matrix(count, shape.features);
    fill({first, first + count}, block);
    writer.write_rows(first, block);
    progress.update(first + count);
  }
}

/// Text tells its length, and whether it must be transposed, too late to go straight to the output.
Dataset read_text_through_scratch(const Context& context, const InputSpec& input, const ReadOptions& options,
                                  const CohortWriter& writer) {
  const auto scratch = std::make_shared<const Descriptor>(Descriptor::scratch_on_disk(writer.folder()));
  Index lines = 0;
  Index width = 0;
  bool transposed = false;
  Dataset dataset = stream_text(context, input, options, [&](const TextBlock& block) {
    writer.stop_if_signalled();
    width = block.values.columns;
    transposed = block.samples_in_columns;
    const Matrix packed(block.values);
    scratch->write_at(lines * width * Index{sizeof(double)}, std::as_bytes(packed.values()));
    lines += packed.rows();
  });
  if (lines * width == 0) {
    throw input_error("{} has no numeric column, so there is nothing to convert; use it as it is",
                      input.name());
  }
  dataset.values =
      dense_source(dataset.name, raw_array(scratch, 0, lines, width), transposed, context.memory_bytes);
  return dataset;
}

WrittenCohort write_dataset(const Context& context, const Dataset& dataset, CohortWriter& writer) {
  WrittenCohort written{.samples = dataset.values->rows(),
                        .features = dataset.values->columns(),
                        .format = dataset.format,
                        .samples_in_columns = dataset.samples_in_columns};
  write_in_blocks(context, writer, written, [&](Range rows, Matrix& block) {
    dataset.values->read(indices(rows), {0, block.columns()}, block.view());
    written.missing_cells += std::ranges::count_if(block.values(), [](double x) { return std::isnan(x); });
  });
  if (!dataset.samples.empty()) writer.write_samples([&](Index i) { return dataset.samples[i]; });
  if (!dataset.features.empty()) writer.write_features([&](Index j) { return dataset.features[j]; });
  for (const TextColumn& column : dataset.metadata) {
    writer.write_metadata(column.name, [&](Index i) { return column.values[i]; });
    written.metadata.push_back(column.name);
  }
  return written;
}

}  // namespace

WrittenCohort convert_input(const Context& context, const std::string& input, const ReadOptions& options,
                            const OutputFile& output) {
  WrittenCohort written;
  context.comm.on_root([&] {
    const Context alone{.threads = context.threads, .memory_bytes = context.memory_bytes, .log = context.log};
    const InputSpec source = locate_input(input);
    if (std::error_code absent; std::filesystem::equivalent(source.file, output.path, absent)) {
      throw usage_error("{} is the input itself; name another file to write", output.path);
    }
    CohortWriter writer(output.path, output.replace);
    const Dataset dataset = container_of(source.file) == Container::text
                                ? read_text_through_scratch(alone, source, options, writer)
                                : read_dataset(alone, source, options);
    written = write_dataset(alone, dataset, writer);
    writer.commit();
  });
  return written;
}

WrittenCohort write_synthetic(const Context& context, const Synthetic& data, const OutputFile& output) {
  WrittenCohort written{.samples = data.x_rows + data.y_rows, .features = data.features};
  context.comm.on_root([&] {
    CohortWriter writer(output.path, output.replace);
    write_in_blocks(context, writer, written, [&](Range rows, Matrix& block) {
      parallel_for(context.threads, context.threads, [&](Index part, int /*thread*/) {
        const Range share = even_share(rows.size(), context.threads, part);
        for (Index i = share.begin; i < share.end; ++i) data.draw_row(rows.begin + i, block.row(i));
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
