// The part of Node that reads numbers on demand.

#include <array>

#include "base/error.hpp"
#include "io/hdf5/library.hpp"
#include "io/hdf5/node.hpp"

namespace mmdkit::hdf5 {
namespace {

using Pair = std::array<hsize_t, 2>;

Pair pair(Index first, Index second) { return {static_cast<hsize_t>(first), static_cast<hsize_t>(second)}; }

/// Any layout, filter and number type that the library reads.
class LibraryArray final : public StoredArray {
 public:
  struct Origin {
    std::shared_ptr<const OpenFile> file;
    std::string path;
    std::string field;
    std::string place;
    std::optional<Index> missing;
  };

  LibraryArray(const ArrayLayout& layout, Origin origin, Handle dataset)
      : StoredArray(layout),
        origin_(std::move(origin)),
        dataset_(std::move(dataset)),
        space_(checked(H5Dget_space(dataset_), origin_.place)),
        type_(memory_type(H5T_NATIVE_DOUBLE, origin_.field)) {}

  void read(Range rows, Range columns, MutableMatrixView out) const override {
    const Quiet quiet;
    const auto guard = origin_.file->guard(origin_.place);
    const Pair start = pair(rows.begin, columns.begin);
    const Pair count = pair(rows.size(), columns.size());
    H5Sselect_hyperslab(space_, H5S_SELECT_SET, start.data(), nullptr, count.data(), nullptr);
    // Chunks are matched to memory value by value, many times slower, unless the two spaces look alike.
    const int rank = out.stride == 1 ? H5Sget_simple_extent_ndims(space_) : 2;
    const Handle memory(H5Screate_simple(rank, pair(out.rows, out.stride).data(), nullptr));
    H5Sselect_hyperslab(memory, H5S_SELECT_SET, Pair().data(), nullptr, count.data(), nullptr);
    // For each read that converts, the library would clear a megabyte, however few the values.
    const Handle transfer(H5Pcreate(H5P_DATASET_XFER));
    if (const Index values = rows.size() * columns.size(); origin_.field.empty() && values < 65'536)
      H5Pset_buffer(transfer, 4096 + values * sizeof(double), nullptr, nullptr);
    checked(H5Dread(dataset_, type_, memory, space_, transfer, out.data), origin_.place);
    for (Index i = 0; origin_.missing && i < out.rows; ++i) {
      std::ranges::replace(out.row(i), static_cast<double>(*origin_.missing), not_a_number);
    }
  }

  void keep_chunks(Index bytes) override {
    if (layout().chunk_rows == 0) return;
    // Chunks that share a slot evict each other. Their hashes differ by powers of two, so the count is odd.
    const Index slots = std::min<Index>(bytes / layout().chunk_bytes(), 1 << 18) * 4 + 521;
    const Handle access(H5Pcreate(H5P_DATASET_ACCESS));
    H5Pset_chunk_cache(access, slots, bytes, 0.0);
    dataset_ = Handle();
    dataset_ = Handle(checked(H5Dopen2(origin_.file->handle, origin_.path.c_str(), access), origin_.place));
  }

 private:
  Origin origin_;
  Handle dataset_;
  Handle space_;
  Handle type_;
};

/// Where plain floats or doubles lie in the file, if they do so in one piece. They then need no library.
std::optional<Index> raw_offset(hid_t dataset, const std::string& file) {
  const Handle type(H5Dget_type(dataset));
  if (H5Tequal(type, H5T_NATIVE_DOUBLE) <= 0 && H5Tequal(type, H5T_NATIVE_FLOAT) <= 0) return {};
  const haddr_t offset = H5Dget_offset(dataset);
  const auto holder = [&](char* text, std::size_t size) { return H5Fget_name(dataset, text, size); };
  if (offset == HADDR_UNDEF || library_text(holder) != file) return {};  // A link may lead to another file.
  return static_cast<Index>(offset);
}

}  // namespace

ArrayPointer Node::array(const std::string& field) const {
  const std::string place = name();
  Handle dataset = open_values();
  const Handle type = stored_type(dataset, field, place);
  const std::vector<Index> sizes = shape();
  const Content held = content_of(type);
  if ((held != Content::integers && held != Content::reals) || sizes.empty() || sizes.size() > 2) {
    throw input_error("{} should be a vector or matrix of numbers, but is not; export it again", place);
  }
  ArrayLayout layout{sizes[0], sizes.size() == 2 ? sizes[1] : 1,
                     static_cast<Index>(H5Tget_size(Handle(H5Dget_type(dataset))))};

  const Handle creation(H5Dget_create_plist(dataset));
  const H5D_layout_t storage = H5Pget_layout(creation);
  if (storage == H5D_CHUNKED) {
    Pair chunk{1, 1};
    checked(H5Pget_chunk(creation, 2, chunk.data()), place);
    layout.chunk_rows = std::max<Index>(1, static_cast<Index>(chunk[0]));
    layout.chunk_columns = std::max<Index>(1, static_cast<Index>(chunk[1]));
    layout.compressed = H5Pget_nfilters(creation) > 0;
  }
  // Chunks that were never written are fill values by design, but a data set with none is a slip.
  if (storage != H5D_VIRTUAL && item_count(sizes) > 0 && H5Dget_storage_size(dataset) == 0) {
    throw input_error("{} was declared, but no values were written to it; export it again", place);
  }
  if (const std::optional<Index> offset = raw_offset(dataset, file_->input.path())) {
    return raw_array(file_->input.descriptor(), *offset, layout.rows, layout.columns,
                     {.bytes = layout.value_bytes});
  }
  LibraryArray::Origin origin{file_, path_, field, place, missing_integer(*this, type)};
  return std::make_unique<LibraryArray>(layout, std::move(origin), std::move(dataset));
}

}  // namespace mmdkit::hdf5
