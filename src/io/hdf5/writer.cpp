#include "io/hdf5/writer.hpp"

#include <array>

#include "base/error.hpp"
#include "io/hdf5/library.hpp"

namespace mmdkit::hdf5 {
namespace {

Handle space_of(const std::vector<Index>& shape) {
  const std::vector<hsize_t> sizes(shape.begin(), shape.end());
  return Handle(H5Screate_simple(static_cast<int>(sizes.size()), sizes.data(), nullptr));
}

/// Selects a range of a space's first dimension, and returns the shape of the selection.
std::vector<Index> select_rows(hid_t space, Range rows) {
  const std::array<hsize_t, H5S_MAX_RANK> start{static_cast<hsize_t>(rows.begin)};
  std::array<hsize_t, H5S_MAX_RANK> count{};
  const int rank = H5Sget_simple_extent_dims(space, count.data(), nullptr);
  count[0] = rows.size();
  H5Sselect_hyperslab(space, H5S_SELECT_SET, start.data(), nullptr, count.data(), nullptr);
  return {count.begin(), count.begin() + rank};
}

Handle text_type() {
  Handle type(H5Tcopy(H5T_C_S1));
  H5Tset_size(type, H5T_VARIABLE);
  H5Tset_cset(type, H5T_CSET_UTF8);
  return type;
}

Handle creation_list(hid_t kind) {
  Handle list(H5Pcreate(kind));
  H5Pset_obj_track_times(list, false);
  if (kind != H5P_DATASET_CREATE) H5Pset_link_creation_order(list, H5P_CRT_ORDER_TRACKED);
  return list;
}

}  // namespace

struct Writer::File {
  std::string name;
  Quiet quiet;
  Handle handle;

  template <typename T>
  T written(T result) const {
    if (result >= 0) return result;
    throw resource_error("cannot write {}: {}; free some space or choose another place", name, last_error());
  }

  [[nodiscard]] Handle open(const std::string& path) const {
    return Handle(written(H5Oopen(handle, path.c_str(), H5P_DEFAULT)));
  }

  void create(const std::string& path, hid_t type, const std::vector<Index>& shape,
              const Handle& creation = creation_list(H5P_DATASET_CREATE)) const {
    const Handle link(H5Pcreate(H5P_LINK_CREATE));
    H5Pset_char_encoding(link, H5T_CSET_UTF8);
    for (std::size_t end = path.find('/', 1); end != std::string::npos; end = path.find('/', end + 1)) {
      const std::string group = path.substr(0, end);
      if (written(H5Lexists(handle, group.c_str(), H5P_DEFAULT)) > 0) continue;
      const Handle made(
          written(H5Gcreate2(handle, group.c_str(), link, creation_list(H5P_GROUP_CREATE), H5P_DEFAULT)));
    }
    const Handle made(
        written(H5Dcreate2(handle, path.c_str(), type, space_of(shape), link, creation, H5P_DEFAULT)));
  }

  void write(const std::string& path, Range rows, hid_t type, const void* values) const {
    Handle dataset = open(path);
    const Handle space(H5Dget_space(dataset));
    const Handle memory = space_of(select_rows(space, rows));
    written(H5Dwrite(dataset, type, memory, space, H5P_DEFAULT, values));
    // Small writes wait in a buffer, and a handle's destructor could not report their failure.
    written(H5Dclose(dataset.release()));
  }

  void attribute(const std::string& path, const std::string& key, hid_t type, const void* value) const {
    const Handle scalar(H5Screate(H5S_SCALAR));
    const Handle made(written(H5Acreate2(open(path), key.c_str(), type, scalar, H5P_DEFAULT, H5P_DEFAULT)));
    written(H5Awrite(made, type, value));
  }
};

Writer::Writer(const std::string& path, std::string name) : file_(new File{std::move(name), {}, Handle()}) {
  const Handle access = file_access();
  // From 1.8 on the structure of a file has checksums; virtual data sets need 1.10.
  H5Pset_libver_bounds(access, H5F_LIBVER_V18, H5F_LIBVER_V110);
  file_->handle =
      Handle(file_->written(H5Fcreate(path.c_str(), H5F_ACC_TRUNC, creation_list(H5P_FILE_CREATE), access)));
}

Writer::~Writer() = default;

void Writer::attribute(const std::string& path, const std::string& key, const std::string& text) {
  const char* item = text.c_str();
  file_->attribute(path, key, text_type(), static_cast<const void*>(&item));
}

void Writer::attribute(const std::string& path, const std::string& key, Index number) {
  file_->attribute(path, key, H5T_NATIVE_INT64, &number);
}

void Writer::texts(const std::string& path, Index count, const std::function<std::string(Index)>& item) {
  constexpr Index batch = Index{1} << 14;
  const Handle type = text_type();
  file_->create(path, type, {count});
  for (Index first = 0; first < count; first += batch) {
    std::vector<std::string> items(std::min(batch, count - first));
    std::vector<const char*> pointers(items.size());
    for (Index i = 0; i < std::ssize(items); ++i) {
      items[i] = item(first + i);
      pointers[i] = items[i].c_str();
    }
    file_->write(path, {first, first + std::ssize(items)}, type, static_cast<const void*>(pointers.data()));
  }
}

void Writer::numbers(const std::string& path, const std::vector<Index>& shape,
                     std::span<const double> values) {
  file_->create(path, H5T_IEEE_F64LE, shape);
  if (!values.empty()) file_->write(path, {0, shape.front()}, H5T_NATIVE_DOUBLE, values.data());
}

void Writer::write_rows(const std::string& path, Index first_row, const Matrix& values) {
  file_->write(path, {first_row, first_row + values.rows()}, H5T_NATIVE_DOUBLE, values.values().data());
}

void Writer::view(const std::string& path, const std::string& matrix_path, Range rows) {
  const Handle source(H5Dget_space(file_->open(matrix_path)));
  const std::vector<Index> shape = select_rows(source, rows);
  const Handle creation = creation_list(H5P_DATASET_CREATE);
  file_->written(H5Pset_virtual(creation, space_of(shape), ".", matrix_path.c_str(), source));
  file_->create(path, H5T_IEEE_F64LE, shape, creation);
}

void Writer::close() { file_->written(H5Fclose(file_->handle.release())); }

}  // namespace mmdkit::hdf5
