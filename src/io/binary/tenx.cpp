// The sparse layout of 10x Genomics' Cell Ranger, which R's HDF5Array also writes: CSC, genes in rows.

#include "io/binary/formats.hpp"

namespace mmdkit {

std::optional<Description> describe_tenx(const hdf5::Node& node, const ReadOptions& /*options*/) {
  const std::optional<hdf5::Node> shape = node.find("shape");
  if (!shape || !node.find("indptr")) return {};
  Description description{"10x", scipy_matrix(node, shape->texts(), Order::column_major), SamplesIn::columns};
  if (const auto barcodes = node.find("barcodes")) description.columns.names = barcodes->texts();
  for (const char* path : {"genes", "features/id"}) {
    if (const auto genes = node.find(path)) description.rows.names = genes->texts();
  }
  return description;
}

}  // namespace mmdkit
