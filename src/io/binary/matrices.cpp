#include "io/binary/matrices.hpp"

#include <charconv>

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/unicode.hpp"
#include "data/cohort/naming.hpp"
#include "io/array/dense_source.hpp"
#include "io/array/sparse_source.hpp"

namespace mmdkit {
namespace {

using hdf5::Node;

/// Copies columns of one length end to end into a scratch file, where they form a column-major matrix.
ArrayPointer join_columns(const Node& frame, const std::vector<Annotation>& columns, Index rows) {
  constexpr Index double_bytes = sizeof(double);
  const auto scratch = scratch_for(rows * std::ssize(columns) * double_bytes, frame.memory_bytes());
  Matrix piece(std::min<Index>(rows, 1 << 20), 1);
  for (Index j = 0; j < std::ssize(columns); ++j) {
    const ArrayPointer column = columns[j].numbers();
    if (column->layout().rows != rows || column->layout().columns != 1) {
      throw input_error("{}: column \"{}\" is not as long as the others; export it again", frame.name(),
                        columns[j].name);
    }
    for (const Range run : runs_of({0, rows}, piece.rows())) {
      column->read(run, {0, 1}, piece.view().row_block({0, run.size()}));
      scratch->write_at((j * rows + run.begin) * double_bytes,
                        std::as_bytes(piece.values().first(run.size())));
    }
  }
  return raw_array(scratch, 0, std::ssize(columns), rows);
}

bool names_the_rows(const Annotation& leading) {
  return lower_case(leading.name) == "id" || (!leading.numbers && !has_repeats(leading.read({})));
}

}  // namespace

ShownMatrix dense_matrix(const Node& dataset, Order order) {
  std::vector<Index> shape = dataset.shape();
  if (!dataset.is_numeric()) {
    throw input_error("{} does not hold real numbers; name a numeric matrix", dataset.name());
  }
  if (shape.empty() || shape.size() > 2) {
    throw input_error("{} has {}; reshape it to samples x features", dataset.name(),
                      count_of(std::ssize(shape), "dimension"));
  }
  const bool flipped = order == Order::column_major && shape.size() == 2;
  shape.resize(2, 1);
  return {shape[flipped ? 1 : 0], shape[flipped ? 0 : 1], [=](bool samples_in_columns) {
            return dense_source(dataset.name(), dataset.array(), samples_in_columns != flipped,
                                dataset.memory_bytes());
          }};
}

ShownMatrix sparse_matrix(const SparseNodes& nodes, Index rows, Index columns, Order order) {
  const Node group = nodes.starts.parent();
  const bool flipped = order == Order::column_major;
  const Index lines = flipped ? columns : rows;
  if (nodes.starts.length() != lines + 1 || nodes.positions.shape().size() != 1 ||
      nodes.values.shape().size() != 1) {
    throw input_error(
        "{} is a damaged sparse matrix: its vectors do not fit the shape {} x {}; export it again",
        group.name(), rows, columns);
  }
  return {rows, columns, [=](bool samples_in_columns) {
            return sparse_source(group.context(),
                                 {group.name(), flipped ? rows : columns, nodes.starts.integers(),
                                  nodes.positions.array(), nodes.values.array()},
                                 samples_in_columns != flipped);
          }};
}

ShownMatrix scipy_matrix(const Node& group, const std::vector<std::string>& shape, Order order) {
  if (shape.size() != 2) throw input_error("{} does not give its two sizes; export it again", group.name());
  return sparse_matrix({group.at("indptr"), group.at("indices"), group.at("data")},
                       declared_size(group, shape[0]), declared_size(group, shape[1]), order);
}

Index declared_size(const Node& node, const std::string& text) {
  Index size = -1;
  const char* end = text.data() + text.size();
  if (std::from_chars(text.data(), end, size).ptr != end || size < 0 || size > Index{1} << 60) {
    throw input_error("{} declares the size \"{}\", so it is damaged; export it again", node.name(), text);
  }
  return size;
}

Description describe_frame(const Node& frame, std::span<const Annotation> columns,
                           const ReadOptions& options) {
  Description description{.format = "hdf5", .is_table = true};
  std::vector<Annotation> features;
  for (const Annotation& column : columns) {
    const bool is_leading = &column == columns.data();
    if (is_leading && options.id.empty() && !is_asked_for(column.name, options) && names_the_rows(column)) {
      description.rows.names = column.read({}).spellings();
    } else if (column.numbers && !is_asked_for(column.name, options)) {
      features.push_back(column);
      description.columns.names.push_back(valid_utf8(column.name));
    } else {
      description.rows.annotations.push_back(column);
    }
  }
  if (features.empty()) throw input_error("{} has no numeric column; name a numeric matrix", frame.name());
  const Index rows = features.front().numbers()->layout().rows;
  description.matrix = {rows, std::ssize(features), [=](bool samples_in_columns) {
                          return dense_source(frame.name(), join_columns(frame, features, rows),
                                              !samples_in_columns, frame.memory_bytes());
                        }};
  return description;
}

Annotation annotation_of(const std::string& name, const Node& dataset, const std::string& field) {
  const std::vector<Index> shape = dataset.shape();
  return {name, [=](SomeRows part) { return dataset.cells(part, field); }, shape.size() == 1 ? shape[0] : 0};
}

std::vector<Annotation> vectors_in(const std::optional<Node>& group) {
  std::vector<Annotation> annotations;
  for (const Node& child : group ? group->children() : std::vector<Node>()) {
    if (child.length() && (child.is_numeric() || child.content() == hdf5::Content::text)) {
      annotations.push_back(annotation_of(child.leaf(), child));
    }
  }
  return annotations;
}

std::vector<std::string> take_names(std::vector<Annotation>& annotations,
                                    std::initializer_list<std::string_view> candidates) {
  for (const std::string_view candidate : candidates) {
    const auto found = std::ranges::find_if(
        annotations, [&](const Annotation& annotation) { return lower_case(annotation.name) == candidate; });
    if (found == annotations.end()) continue;
    std::vector<std::string> names = found->read({}).spellings();
    annotations.erase(found);
    return names;
  }
  return {};
}

}  // namespace mmdkit
