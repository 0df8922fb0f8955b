// MATLAB 7.3 files. Arrays are stored column by column, so HDF5 shows each one transposed.

#include "base/error.hpp"
#include "io/binary/formats.hpp"

namespace mmdkit {

bool holds_matlab_numbers(const hdf5::Node& node) {
  const std::string kind = node.attribute("MATLAB_class");
  const bool is_number = kind == "double" || kind == "single" || kind == "logical" ||
                         kind.starts_with("int") || kind.starts_with("uint");
  const bool is_real = node.is_numeric() || node.has_attribute("MATLAB_sparse");
  return is_number && is_real && !node.has_attribute("MATLAB_empty");
}

std::optional<Description> describe_matlab(const hdf5::Node& node, const ReadOptions& options) {
  const std::string kind = node.attribute("MATLAB_class");
  if (kind.empty() || kind == "struct") return {};
  if (!holds_matlab_numbers(node)) {
    const char* trait = node.has_attribute("MATLAB_empty") ? "empty "
                        : node.fields().empty()            ? ""
                                                           : "complex ";
    throw input_error("{} is MATLAB's {}{}, not a matrix of real numbers; name one, or save it as one",
                      node.name(), trait, kind);
  }
  Description description{.format = "matlab"};
  if (node.is_group()) {
    const SparseNodes nodes{node.at("jc"), node.at("ir"), node.at("data")};
    description.matrix = sparse_matrix(nodes, declared_size(node, node.attribute("MATLAB_sparse")),
                                       nodes.starts.length().value_or(0) - 1, Order::column_major);
  } else {
    description.matrix = dense_matrix(node, Order::column_major);
  }
  // MATLAB has no one-dimensional arrays, and makes most vectors rows.
  if (description.matrix.rows == 1) description.samples_in = SamplesIn::columns;
  annotate_from_siblings(node, options, description);
  return description;
}

}  // namespace mmdkit
