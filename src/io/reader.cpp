#include "io/reader.hpp"

#include <sys/stat.h>

#include <cerrno>
#include <cstring>
#include <fstream>

#include "base/descriptor.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "data/cohort/naming.hpp"
#include "data/prepare/transforms.hpp"
#include "data/sources/cell_format.hpp"
#include "io/binary/readers.hpp"
#include "io/in_memory.hpp"
#include "io/text/formats.hpp"
#include "io/text/tenx_folder.hpp"

namespace mmdkit {
namespace {

std::optional<struct stat> status_of(const std::string& path) {
  struct stat status {};
  return stat(path.c_str(), &status) == 0 ? std::optional(status) : std::nullopt;
}

bool has_signature(std::ifstream& file, Index offset, std::string_view signature) {
  std::string found(signature.size(), '\0');
  file.clear();
  return file.seekg(offset).read(found.data(), std::ssize(found)) && found == signature;
}

double fraction_in_sheets(std::span<const std::string> names, const ReadOptions& options) {
  const auto found = std::ranges::count(named_by_sheets(names, options), true);
  return static_cast<double>(found) / static_cast<double>(std::max<std::size_t>(1, names.size()));
}

Error ambiguity_error(const std::string& name, std::string_view cause) {
  return input_error(
      "{}: {}, so the samples could be its rows or its columns; give --samples-in rows or "
      "--samples-in columns",
      name, cause);
}

InputSpec find_file(const std::string& text) {
  // A folder's name labels its samples, and shells complete it with a slash.
  if (status_of(text)) return {text.substr(0, std::max<std::size_t>(1, text.find_last_not_of('/') + 1))};
  const std::string cause = std::strerror(errno);
  for (std::size_t colon = text.rfind(':'); colon != std::string::npos && colon > 0;
       colon = text.rfind(':', colon - 1)) {
    const std::string path = text.substr(colon + 1);
    if (status_of(text.substr(0, colon)))
      return {text.substr(0, colon), path.starts_with('/') ? path : "/" + path};
  }
  throw input_error("{}: cannot open this file: {}; check the path", text.substr(0, text.find(":/")), cause);
}

Container container_of(const std::string& file) {
  const std::optional<struct stat> status = status_of(file);
  if (status && S_ISDIR(status->st_mode)) {
    if (is_tenx_folder(file)) return Container::tenx_folder;
    throw input_error(
        "{}: this is a folder without a 10x matrix.mtx; name a file or folder in it, or for a folder of "
        "graphs use `mmdkit match`",
        file);
  }
  // A pipe can be read only once, and from its start.
  if (!status || !S_ISREG(status->st_mode)) return Container::text;
  std::ifstream stream(file, std::ios::binary);
  if (has_signature(stream, 0, "\x93NUMPY")) return Container::npy;
  // HDF5 may follow a user block of 512 bytes or a higher power of two, as in MATLAB's files.
  for (Index offset = 0; offset < status->st_size; offset = std::max<Index>(512, 2 * offset)) {
    if (has_signature(stream, offset, "\x89HDF\r\n\x1a\n")) return Container::hdf5;
  }
  return Container::text;
}

}  // namespace

InputSpec locate_input(const Communicator& comm, const std::string& text, const ReadOptions& options) {
  InputSpec input{text, "", Container::memory};
  comm.on_root([&] {
    if (options.in_memory.contains(text)) return;
    input.container = Container::text;
    if (text == standard_input) return;
    input = find_file(text);
    input.container = container_of(input.file);
  });
  comm.broadcast(input);
  return input;
}

Dataset read_dataset(const Context& context, const InputSpec& input, const ReadOptions& options) {
  if (input.container == Container::text || input.container == Container::tenx_folder)
    return read_text(context, input, options);
  const auto read_binary = input.container == Container::hdf5 ? read_hdf5 : read_npy;
  Dataset dataset = input.container == Container::memory ? read_in_memory(context, input.file, options)
                                                         : read_binary(context, input, options);
  dataset.values = mark_missing(context, dataset.values,
                                CellFormat{.missing_words = options.missing_words}.missing_codes());
  return dataset;
}

std::vector<bool> wanted_as_text(std::span<const std::string> names, const ReadOptions& options) {
  const NameFinder in_sheets(options.sheet_columns);
  std::vector<std::string> in_any_spelling = options.text_columns;
  std::erase_if(in_any_spelling, [&](const std::string& name) { return in_sheets.has(name); });
  std::vector<bool> wanted = find_any(names, in_any_spelling);
  const NameSet typed(options.text_columns);
  for (std::size_t j = 0; j < names.size(); ++j) wanted[j] = wanted[j] || typed.contains(names[j]);
  return wanted;
}

std::vector<bool> named_by_sheets(std::span<const std::string> names, const ReadOptions& options) {
  NameSet forms;
  std::vector<Index> numbers;
  for (const std::string& name : names) numbers.push_back(forms.add(damaged_form(name)));
  std::vector<bool> is_id(forms.size());
  for (const auto& ids : options.sheet_ids) {
    for (Index row = 0; row < ids->size(); ++row) {
      if (const Index number = forms.find(damaged_form(ids->spelling(row))); number >= 0)
        is_id[number] = true;
    }
  }
  return items_at(is_id, numbers);
}

bool samples_are_columns(const std::string& name, const StoredShape& shape, const ReadOptions& options) {
  if (options.samples_in != SamplesIn::automatic) return options.samples_in == SamplesIn::columns;
  const bool rows_are_features = shape.rows_are_features || heads_features(shape.corner) ||
                                 (!options.as_is && are_named_like_genes(shape.row_names));
  if (!options.sheet_ids.empty()) {
    const double of_rows = fraction_in_sheets(shape.row_names, options);
    const double of_columns = fraction_in_sheets(shape.column_names, options);
    if (of_rows != of_columns) return of_columns > of_rows;
    // Equal names on both sides are a matrix of samples by samples, which reads the same either way.
    const bool symmetric =
        !shape.row_names.empty() && std::ranges::equal(shape.row_names, shape.column_names);
    if (of_rows > 0.0 && !symmetric && !rows_are_features) {
      throw ambiguity_error(name, "the sheet's ids name both its rows and its columns");
    }
  }
  if (rows_are_features) return true;
  if (options.positional_labels != shape.columns || shape.columns == 0) return false;
  if (shape.rows != shape.columns) return true;
  if (!shape.corner.empty() && heads_samples(shape.corner) && name_key(shape.corner) != "id") return false;
  throw ambiguity_error(name, fmt::format("the matrix is square, {0} by {0}", with_commas(shape.rows)));
}

}  // namespace mmdkit
