#pragma once

#include <initializer_list>

#include "io/binary/description.hpp"
#include "io/hdf5/node.hpp"

/// The ways in which HDF5-based formats store a matrix and the vectors that go with it.
namespace mmdkit {

enum class Order { row_major, column_major };

/// A vector, which is one column, or a matrix.
ShownMatrix dense_matrix(const hdf5::Node& dataset, Order order);

/// The three vectors of a compressed sparse matrix: CSR if row-major, otherwise CSC.
struct SparseNodes {
  hdf5::Node starts;
  hdf5::Node positions;
  hdf5::Node values;
};
ShownMatrix sparse_matrix(const SparseNodes& nodes, Index rows, Index columns, Order order);
/// A group with SciPy's `indptr`, `indices` and `data`. `shape` holds the two sizes.
ShownMatrix scipy_matrix(const hdf5::Node& group, const std::vector<std::string>& shape, Order order);
/// A size that a file gives as an attribute.
Index declared_size(const hdf5::Node& node, const std::string& text);

/// A data frame as a table: numeric columns are features unless the options name them.
Description describe_frame(const hdf5::Node& frame, std::span<const Annotation> columns,
                           const ReadOptions& options);

/// A data set, or one field of its records, as a column.
Annotation annotation_of(const std::string& name, const hdf5::Node& dataset, const std::string& field = "");
/// The children of a group, if there is one, that are vectors of text or numbers.
std::vector<Annotation> vectors_in(const std::optional<hdf5::Node>& group);
/// The items of the first of these annotations that exists, in any letter case. It leaves the list.
std::vector<std::string> take_names(std::vector<Annotation>& annotations,
                                    std::initializer_list<std::string_view> candidates);

}  // namespace mmdkit
