// AnnData's on-disk format, from version 0.6 on:
// https://anndata.readthedocs.io/en/stable/fileformat-prose.html

#include <charconv>
#include <utility>

#include "base/error.hpp"
#include "io/binary/formats.hpp"

namespace mmdkit {
namespace {

using hdf5::Node;
using Texts = std::vector<std::string>;

Texts decode(const std::string& place, const std::vector<Index>& codes, const Texts& categories,
             Index first = 0) {
  Texts items;
  items.reserve(codes.size());
  for (const Index code : codes) {
    if (code < -1 || code >= std::ssize(categories)) {
      throw input_error("{}: item {} has the code {}, but there are {} categories; export it again", place,
                        first + std::ssize(items), code, categories.size());
    }
    items.push_back(code < 0 ? "" : categories[code]);
  }
  return items;
}

/// An array, or a nullable one: `values` and a `mask` that is true where they are missing.
Texts array_texts(const Node& array) {
  if (!array.is_group()) return array.texts();
  Texts items = array.at("values").texts();
  const std::vector<Index> mask = array.at("mask").integers();
  if (mask.size() != items.size()) {
    throw input_error("{} has a mask of another length than its values; export it again", array.name());
  }
  for (std::size_t i = 0; i < mask.size(); ++i) {
    if (mask[i] != 0) items[i].clear();
  }
  return items;
}

/// Where version 0.7 keeps the categories of a column of codes.
std::optional<Node> old_categories(const Node& column) {
  if (!column.has_attribute("categories")) return {};
  if (auto beside = column.parent().find("__categories/" + column.leaf())) return beside;
  const auto targets = column.referenced_by("categories");
  return targets.empty() ? std::nullopt : targets.front();
}

Texts column_texts(const Node& column) {
  if (const auto codes = column.find("codes")) {
    return decode(column.name(), codes->integers(), array_texts(column.at("categories")));
  }
  if (const auto categories = old_categories(column)) {
    return decode(column.name(), column.integers(), categories->texts());
  }
  return array_texts(column);
}

FrameColumn frame_column(const std::string& name, const Node& column) {
  const bool is_categorical = column.find("codes") || column.has_attribute("categories");
  FrameColumn described{{name, [column] { return column_texts(column); }, is_categorical}};
  const std::optional<Node> codes = column.find("codes");
  if (!is_categorical && !column.is_group()) {
    described.text = annotation_of(name, column);
  } else if (codes && codes->is_numeric() && codes->shape().size() == 1) {
    described.text.size = codes->shape()[0];
    described.text.read_part = [column](Range items) {
      return decode(column.name(), column.at("codes").integers(items), array_texts(column.at("categories")),
                    items.begin);
    };
  }
  if (column.is_numeric() && !column.has_attribute("categories")) {
    described.numbers = [column] { return column.array(); };
  }
  return described;
}

/// Version 0.6 stores a data frame as records, and the categories of its columns in /uns.
FrameColumn record_column(const Node& frame, const std::string& field) {
  const auto read = [=] {
    Texts items = frame.texts(field);
    const std::optional<Node> categories = frame.find("/uns/" + field + "_categories");
    if (!categories) return items;
    std::vector<Index> codes(items.size(), -1);
    for (std::size_t i = 0; i < items.size(); ++i) {
      std::from_chars(items[i].data(), items[i].data() + items[i].size(), codes[i]);
    }
    return decode(frame.name(), codes, categories->texts());
  };
  return {{field, read, frame.find("/uns/" + field + "_categories").has_value()}};
}

/// The index, then the columns.
std::vector<FrameColumn> frame_columns(const Node& frame) {
  std::vector<FrameColumn> columns;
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
  const std::vector<FrameColumn> columns = frame_columns(frame);
  Axis axis{.unread_names = columns.front().text};
  for (const FrameColumn& column : std::span(columns).subspan(1)) axis.annotations.push_back(column.text);
  return axis;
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
    const std::vector<FrameColumn> columns = frame_columns(*matrix);
    description = describe_frame(*matrix, {columns.begin() + 1, columns.end()}, options);
  } else {
    description.matrix = element_matrix(*matrix);
  }
  description.format = "h5ad";
  description.samples_in = SamplesIn::rows;
  const std::vector<Annotation> own =
      std::exchange(description.rows, frame_axis(node.at("/obs"))).annotations;
  description.rows.annotations.insert(description.rows.annotations.end(), own.begin(), own.end());
  if (!feature_frame.empty()) description.columns = frame_axis(node.at(feature_frame));
  return description;
}

}  // namespace mmdkit
