// AnnData's on-disk format, from version 0.6 on:
// https://anndata.readthedocs.io/en/stable/fileformat-prose.html

#include <utility>

#include "base/error.hpp"
#include "io/binary/formats.hpp"

namespace mmdkit {
namespace {

using hdf5::Node;

/// The categorical column whose codes are positions among the levels. `first` is the row of the first code.
CellColumn categorical(const Node& column, const CellColumn& codes, const CellColumn& levels, Index first) {
  if (!codes.is_numeric())
    throw input_error("{} should hold whole numbers, but does not; export it again", column.name());
  CellColumn cells = CellColumn("", levels.spellings()).take(PackedIndices::of(codes.size(), [&](Index i) {
    const double code = codes.number(i);
    if (code >= -1.0 && code < static_cast<double>(levels.size())) return static_cast<Index>(code);
    throw input_error("{}: item {} has the code {}, but there are {} categories; export it again",
                      column.name(), first + i, code, levels.size());
  }));
  cells.type = CellType::categories;
  cells.marks_missing = true;
  return cells;
}

/// An array, or a nullable one: `values` and a `mask` that is true where they are missing.
CellColumn array_cells(const Node& array) {
  if (!array.is_group()) return array.cells();
  const CellColumn values = array.at("values").cells();
  const std::vector<Index> mask = array.at("mask").integers();
  if (std::ssize(mask) != values.size())
    throw input_error("{} has a mask of another length than its values; export it again", array.name());
  return values.take(PackedIndices::of(values.size(), [&](Index i) { return mask[i] != 0 ? -1 : i; }));
}

/// Turns an annotation that reads the codes of `column` into one that reads its categories.
Annotation with_levels(Annotation codes, const Node& column, const Node& levels) {
  codes.read = [=, read = codes.read](SomeRows part) {
    return categorical(column, read(part), array_cells(levels), part ? part->begin : 0);
  };
  return codes;
}

/// Where version 0.7 keeps the categories of a column of codes.
std::optional<Node> old_categories(const Node& column) {
  if (!column.has_attribute("categories")) return {};
  if (auto beside = column.parent().find("__categories/" + column.leaf())) return beside;
  const auto targets = column.referenced_by("categories");
  return targets.empty() ? std::nullopt : targets.front();
}

Annotation frame_column(const std::string& name, const Node& column) {
  if (const auto codes = column.find("codes"))
    return with_levels(annotation_of(name, *codes), column, column.at("categories"));
  if (column.is_group()) return {name, [column](SomeRows /*whole*/) { return array_cells(column); }};
  Annotation plain = annotation_of(name, column);
  if (const auto levels = old_categories(column)) return with_levels(plain, column, *levels);
  if (column.is_numeric() && !column.has_attribute("categories"))
    plain.numbers = [column] { return column.array(); };
  return plain;
}

/// Version 0.6 stores a data frame as records, and the categories of its columns in /uns.
Annotation record_column(const Node& frame, const std::string& field) {
  const Annotation plain = annotation_of(field, frame, field);
  const std::optional<Node> levels = frame.find("/uns/" + field + "_categories");
  return levels ? with_levels(plain, frame, *levels) : plain;
}

/// The index, then the columns.
std::vector<Annotation> frame_columns(const Node& frame) {
  std::vector<Annotation> columns;
  if (!frame.is_group()) {
    for (const hdf5::Field& field : frame.fields()) columns.push_back(record_column(frame, field.name));
  } else if (frame.has_attribute("df:shape")) {
    for (const std::string& name : frame.at("columns").texts()) {
      columns.push_back(frame_column(name, frame.at(fmt::format("column_{}", columns.size()))));
    }
  } else {
    const std::string index = frame.has_attribute("_index") ? frame.attribute("_index") : "_index";
    columns.push_back(frame_column(index, frame.at(index)));
    for (const std::string& name : frame.attributes("column-order")) {
      columns.push_back(frame_column(name, frame.at(name)));
    }
  }
  if (columns.empty()) throw input_error("{} is not a data frame; export it again", frame.name());
  return columns;
}

Axis frame_axis(const Node& frame) {
  const std::vector<Annotation> columns = frame_columns(frame);
  return {.annotations = {columns.begin() + 1, columns.end()}, .unread_names = columns.front()};
}

ShownMatrix element_matrix(const Node& node) {
  if (!node.is_group()) return dense_matrix(node, Order::row_major);
  const bool is_old = node.has_attribute("h5sparse_format");
  const std::string encoding = node.attribute(is_old ? "h5sparse_format" : "encoding-type");
  if (!encoding.starts_with("csr") && !encoding.starts_with("csc")) {
    throw input_error("{} is encoded as \"{}\", not as a matrix; name a dense, CSR or CSC matrix",
                      node.name(), encoding);
  }
  return scipy_matrix(node, node.attributes(is_old ? "h5sparse_shape" : "shape"),
                      encoding.starts_with("csr") ? Order::row_major : Order::column_major);
}

}  // namespace

bool lies_in_h5ad(const Node& node) {
  const std::optional<Node> obs = node.find("/obs");
  return obs && node.find("/var") && (obs->is_group() || !obs->fields().empty());
}

std::optional<Description> describe_h5ad(const Node& node, const ReadOptions& options) {
  if (!lies_in_h5ad(node)) return {};
  const std::optional<Node> matrix =
      node.path() == "/" || node.path() == "/raw" ? node.find("X", hdf5::BrokenLink::is_error) : node;
  if (!matrix) return {};
  const std::string home = matrix->parent().path();

  std::string feature_frame;
  if (matrix->path() == "/X" || home == "/layers") {
    feature_frame = "/var";
  } else if (matrix->path() == "/raw/X" || matrix->path() == "/raw.X") {
    feature_frame = home == "/" ? "/raw.var" : "/raw/var";
  } else if (home == "/obsp") {
    feature_frame = "/obs";
  } else if (home != "/obsm" && !(home == "/obs" && frame_column("", *matrix).numbers)) {
    return {};
  }

  Description description;
  if (matrix->attribute("encoding-type") == "dataframe") {
    description = describe_frame(*matrix, frame_axis(*matrix).annotations, options);
  } else {
    description.matrix = element_matrix(*matrix);
  }
  description.format = "h5ad";
  description.samples_in = SamplesIn::rows;
  // Scanpy notes in uns that it has taken the logarithm of X.
  const bool is_logged = matrix->path() == "/X" && node.find("/uns/log1p");
  if (!description.is_table) description.content = is_logged ? Content::logarithms : Content::profiles;
  const std::vector<Annotation> own =
      std::exchange(description.rows, frame_axis(node.at("/obs"))).annotations;
  description.rows.annotations.insert(description.rows.annotations.end(), own.begin(), own.end());
  if (!feature_frame.empty()) description.columns = frame_axis(node.at(feature_frame));
  return description;
}

}  // namespace mmdkit
