#include "commands/running/array_file.hpp"

#include "io/hdf5/writer.hpp"

namespace mmdkit {
namespace {

constexpr Index arrays_format_version = 1;

/// Collective. The positions of the vectors of which the root has only a part.
std::vector<Index> distributed_arrays(const Communicator& comm, const std::vector<NamedArray>& arrays) {
  std::vector<Index> distributed;
  for (Index i = 0; i < std::ssize(arrays); ++i) {
    if (arrays[i].shape.size() == 1 && std::ssize(arrays[i].values) < arrays[i].shape[0])
      distributed.push_back(i);
  }
  comm.broadcast(distributed);
  return distributed;
}

}  // namespace

ArrayFile::ArrayFile(const Communicator& comm, const std::vector<NamedArray>& arrays)
    : arrays_(arrays), distributed_(arrays.size()) {
  for (const Index i : distributed_arrays(comm, arrays))
    distributed_[i].emplace(comm, std::as_bytes(std::span(arrays[i].values)));
}

void ArrayFile::write(const PendingFile& file) const {
  constexpr Index step = Transport::most_read_bytes / sizeof(double);
  hdf5::Writer writer(file.temporary_path(), file.path());
  writer.attribute("/", "format", "mmdkit result");
  writer.attribute("/", "format_version", arrays_format_version);
  for (std::size_t i = 0; i < arrays_.size(); ++i) {
    const NamedArray& array = arrays_[i];
    const std::optional<DistributedBytes>& distributed = distributed_[i];
    writer.numbers("/" + array.name, array.shape, distributed ? std::span<const double>() : array.values);
    for (Index first = 0; distributed && first < array.shape[0]; first += step) {
      Matrix part(std::min(step, array.shape[0] - first), 1);
      distributed->read(first * Index{sizeof(double)}, std::as_writable_bytes(part.values()));
      writer.write_rows("/" + array.name, first, part);
    }
  }
  writer.close();
}

void gather_arrays(const Communicator& comm, std::vector<NamedArray>& arrays) {
  for (const Index i : distributed_arrays(comm, arrays))
    arrays[i].values = comm.concatenate(std::move(arrays[i].values));
}

}  // namespace mmdkit
