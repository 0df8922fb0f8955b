
#include "base/error.hpp"
#include "base/text.hpp"
#include "io/binary/readers.hpp"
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

}  // namespace

std::vector<Inspection> inspect_files(const Context& context, CohortRequest& request) {
  std::vector<std::string> inputs;
  for (const std::string& text : request.inputs)
    (is_cls_name(text) && !request.read.in_memory.contains(text) ? request.sheets : inputs).push_back(text);
  if (inputs.empty()) {
    throw usage_error("name a file of values to inspect; a .cls file goes beside the matrix that it labels");
  }
  request.inputs.clear();
  context.comm.on_root([&] {
    Context alone = context;
    alone.comm = Communicator();
    for (const std::string& text : inputs) {
      std::ranges::move(matrices_of(alone, text, request.read), std::back_inserter(request.inputs));
    }
  });
  context.comm.broadcast(request.inputs);

  CohortParts parts = read_cohort_parts(context, request);
  const std::vector<std::string> text_columns = metadata_columns(request, parts.sheets);
  for (Dataset& input : parts.inputs) assign_roles(context.comm, input, request.read.id, text_columns);
  join_sheets(*context.log, parts.inputs, parts.sheets);
  return inspect_datasets(context, std::move(parts.inputs), request.read);
}

}  // namespace mmdkit
