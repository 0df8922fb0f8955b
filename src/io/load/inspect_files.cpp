#include "base/error.hpp"
#include "base/text.hpp"
#include "io/binary/readers.hpp"
#include "io/hdf5/node.hpp"
#include "io/load/load_cohort.hpp"
#include "io/text/side_files.hpp"

namespace mmdkit {
namespace {

/// The input itself, or its matrices if none is the obvious one.
std::vector<std::string> matrices_of(const Context& alone, const std::string& text,
                                     const ReadOptions& options) {
  constexpr Index most_shown = 30;
  const InputSpec input = locate_input(alone.comm, text, options);
  if (!input.path.empty() || input.container != Container::hdf5) return {text};
  std::vector<std::string> readable;
  const std::vector<std::string> paths = rival_matrices(alone, input.file, options);
  for (Index i = 0; i < std::min(std::ssize(paths), most_shown); ++i) {
    const InputSpec matrix{input.file, paths[i], Container::hdf5};
    try {
      read_dataset(alone, matrix, options);
      readable.push_back(matrix.name());
    } catch (const Error& error) {
      alone.log->warn(error.what());
    }
  }
  if (std::ssize(paths) > most_shown) {
    alone.log->warn(fmt::format("{}: only the first {} data sets are shown, and not {}", text, most_shown,
                                quoted_list(std::span(paths).subspan(most_shown))));
  }
  return readable.empty() ? std::vector{text} : readable;
}

/// The paths of an h5ad file's layers, embeddings and raw values.
std::vector<std::string> other_h5ad_matrices(const Context& alone, const InputSpec& input,
                                             const std::string& encoding) {
  std::vector<std::string> paths;
  hdf5::Node::with_root(alone, InputFile(input.file), encoding, [&](const hdf5::Node& root) {
    for (const char* home : {"/layers", "/obsm"}) {
      const std::optional<hdf5::Node> group = root.find(home);
      if (!group || !group->is_group()) continue;
      for (const hdf5::Node& matrix : group->children()) paths.push_back(matrix.path());
    }
    if (root.find("/raw/X")) paths.emplace_back("/raw/X");
  });
  std::erase(paths, input.path);
  return paths;
}

}  // namespace

Inspected inspect_files(const Context& context, CohortRequest& request) {
  std::vector<std::string> inputs;
  for (const std::string& text : request.inputs)
    (is_cls_name(text) && !request.read.in_memory.contains(text) ? request.sheets : inputs).push_back(text);
  if (inputs.empty()) {
    throw usage_error("name a file of values to inspect; a .cls file goes beside the matrix that it labels");
  }
  request.inputs.clear();
  Context alone = context;
  alone.comm = Communicator();
  context.comm.on_root([&] {
    for (const std::string& text : inputs) {
      std::ranges::move(matrices_of(alone, text, request.read), std::back_inserter(request.inputs));
    }
  });
  context.comm.broadcast(request.inputs);

  CohortParts parts = read_cohort_parts(context, request);
  CohortParts as_read{parts.inputs, {}, parts.listed_features, parts.subset};
  const std::vector<std::string> text_columns = metadata_columns(request, parts.sheets);
  for (Dataset& input : parts.inputs) take_named_columns(context.comm, input, request.read.id, text_columns);
  join_sheets(context, parts.inputs, parts.sheets);
  as_read.sheets = std::move(parts.sheets);
  std::vector<Inspection> found = inspect_datasets(context, std::move(parts.inputs), request.read);
  for (std::size_t i = 0; i < found.size(); ++i) {
    if (found[i].dataset.format != "h5ad") continue;
    context.comm.on_root([&] {
      found[i].other_matrices = other_h5ad_matrices(
          alone, locate_input(alone.comm, request.inputs[i], request.read), request.read.encoding);
    });
    context.comm.broadcast(found[i].other_matrices);
  }
  Suggestion suggestion = suggest_run(context, found, std::move(as_read), request);
  return {std::move(found), std::move(suggestion)};
}

}  // namespace mmdkit
