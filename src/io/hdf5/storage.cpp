// Checks that the values of a data set can be read, wherever they are stored.

#include <unistd.h>
#include <array>
#include <climits>
#include <filesystem>

#include "base/error.hpp"
#include "base/text.hpp"
#include "io/hdf5/library.hpp"

namespace mmdkit::hdf5 {
namespace {

namespace fs = std::filesystem;

/// Virtual data sets can form a cycle.
constexpr int max_virtual_depth = 16;

/// Chunks that did not compress read without their filter, so waiting for an error would find this late.
void require_filters(hid_t creation, const std::string& place) {
  for (int i = 0; i < H5Pget_nfilters(creation); ++i) {
    std::array<char, 48> label{};
    std::size_t parameter_count = 0;
    const H5Z_filter_t filter =
        H5Pget_filter2(creation, i, nullptr, &parameter_count, nullptr, label.size(), label.data(), nullptr);
    if (H5Zfilter_avail(checked(filter, place)) > 0) continue;
    throw input_error(
        "{} is compressed with HDF5 filter {}{}, which is not installed; save it with gzip, lzf or no "
        "compression, or name the filter's folder in HDF5_PLUGIN_PATH",
        place, filter, label[0] == '\0' ? "" : fmt::format(" ({})", label.data()));
  }
}

/// Raw files that hold a data set's bytes end to end.
void require_external_files(hid_t dataset, hid_t creation, const std::string& place) {
  auto bytes_left = static_cast<hsize_t>(H5Dget_storage_size(dataset));
  for (int i = 0; i < H5Pget_external_count(creation) && bytes_left > 0; ++i) {
    std::array<char, PATH_MAX> file{};
    off_t offset = 0;
    hsize_t bytes = 0;
    checked(H5Pget_external(creation, i, file.size() - 1, file.data(), &offset, &bytes), place);
    bytes = std::min(bytes, bytes_left);
    bytes_left -= bytes;
    std::error_code absent;  // The library reports that itself.
    if (fs::file_size(file.data(), absent) < offset + bytes && !absent)
      throw input_error("{} takes its values from {}, which is truncated; copy it again", place, file.data());
  }
}

/// The source file of a virtual data set, sought where the library seeks it.
std::string find_source_file(hid_t dataset, const fs::path& source, const std::string& place) {
  const fs::path holder =
      library_text([&](char* text, std::size_t size) { return H5Fget_name(dataset, text, size); });
  if (source == ".") return holder;
  const fs::path relative = source.is_absolute() ? source.filename() : source;
  for (const fs::path& path : {holder.parent_path() / source, holder.parent_path() / relative, relative}) {
    if (access(path.c_str(), R_OK) == 0) return path;
  }
  throw input_error("{} takes its values from {}, which cannot be read; put that file beside it", place,
                    source.string());
}

/// Whether a source has all the items that one mapping takes from it. An unlimited one takes what there is.
bool covers_mapping(hid_t source, hid_t creation, std::size_t mapping, const std::string& place) {
  const std::vector<Index> shape = shape_of(Handle(checked(H5Dget_space(source), place)), place);
  const Index wanted = H5Sget_select_npoints(Handle(H5Pget_virtual_vspace(creation, mapping)));
  if (wanted <= 0) return true;
  if (wanted > item_count(shape)) return false;
  const Handle taken(H5Pget_virtual_srcspace(creation, mapping));
  if (H5Sget_select_type(taken) != H5S_SEL_HYPERSLABS) return true;
  std::array<hsize_t, H5S_MAX_RANK> first{};
  std::array<hsize_t, H5S_MAX_RANK> last{};
  checked(H5Sget_select_bounds(taken, first.data(), last.data()), place);
  return std::equal(shape.begin(), shape.end(), last.begin(),
                    [](Index size, hsize_t index) { return index < static_cast<hsize_t>(size); });
}

void require_virtual_source(hid_t dataset, hid_t creation, std::size_t mapping, const std::string& place,
                            int depth) {
  const auto text_of = [&](auto get) {
    return library_text([&](char* text, std::size_t size) { return get(creation, mapping, text, size); });
  };
  const std::string file = find_source_file(dataset, text_of(H5Pget_virtual_filename), place);
  const std::string path = text_of(H5Pget_virtual_dsetname);
  if (path.find('%') != std::string::npos) return;  // A pattern, which stands for as many as there are.
  const auto fault = [&](std::string_view cause) {
    return input_error(
        "{} takes its values from the data set {} of {}, which {}; restore that file, or export the values "
        "again",
        place, path, file, cause);
  };
  const Handle opened(checked(H5Fopen(file.c_str(), H5F_ACC_RDONLY, file_access()),
                              fmt::format("{}, a source of {},", file, place)));
  const Handle source(H5Dopen2(opened, path.c_str(), H5P_DEFAULT));
  if (source < 0) throw fault("is not there or cannot be read");
  if (!covers_mapping(source, creation, mapping, place))
    throw fault("is smaller than the part that is taken");
  if (depth == max_virtual_depth) throw fault("leads back to it");
  const bool is_virtual = H5Pget_layout(Handle(H5Dget_create_plist(source))) == H5D_VIRTUAL;
  const bool has_items = H5Sget_simple_extent_npoints(Handle(H5Dget_space(source))) > 0;
  if (!is_virtual && has_items && H5Dget_storage_size(source) == 0) throw fault("was never written");
  require_readable_storage(source, place, depth + 1);
}

}  // namespace

void require_readable_storage(hid_t dataset, const std::string& place, int depth) {
  const Handle creation(checked(H5Dget_create_plist(dataset), place));
  require_filters(creation, place);
  require_external_files(dataset, creation, place);
  std::size_t mappings = 0;
  if (H5Pget_layout(creation) == H5D_VIRTUAL) H5Pget_virtual_count(creation, &mappings);
  for (std::size_t i = 0; i < mappings; ++i) require_virtual_source(dataset, creation, i, place, depth);
}

}  // namespace mmdkit::hdf5
