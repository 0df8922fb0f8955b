#include "io/reader.hpp"

#include <sys/stat.h>

#include <cerrno>
#include <cstring>
#include <fstream>

#include "base/error.hpp"
#include "data/prepare/transforms.hpp"
#include "data/sources/cell_format.hpp"
#include "io/binary/readers.hpp"
#include "io/text/text_reader.hpp"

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

}  // namespace

InputSpec locate_input(const std::string& text) {
  if (status_of(text)) return {text};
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
  if (status && S_ISDIR(status->st_mode))
    throw input_error("{}: this is a folder; name a file in it, or for a folder of graphs use `mmdkit match`",
                      file);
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

Dataset read_dataset(const Context& context, const InputSpec& input, const ReadOptions& options) {
  Container container = Container::text;
  context.comm.on_root([&] { container = container_of(input.file); });
  context.comm.broadcast(container);
  if (container == Container::text) return read_text(context, input, options);
  Dataset dataset = (container == Container::hdf5 ? read_hdf5 : read_npy)(context, input, options);
  dataset.values = mark_missing(context, dataset.values,
                                CellFormat{.missing_words = options.missing_words}.missing_codes());
  return dataset;
}

}  // namespace mmdkit
