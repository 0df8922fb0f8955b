// HDF5 that follows no published layout, as h5py and R's rhdf5, hdf5r and HDF5Array write it.

#include "base/error.hpp"
#include "io/binary/formats.hpp"

namespace mmdkit {
namespace {

using hdf5::Node;

/// Real numbers beside a matrix are more often other data than labels, so they must be asked for.
std::optional<Annotation> as_annotation(const Node& node, bool asked) {
  const std::string matlab_class = node.attribute("MATLAB_class");
  const hdf5::Content content = node.content();
  if (matlab_class == "cell" && asked)
    return Annotation{node.leaf(), [node](SomeRows /*whole*/) { return node.matlab_cells(); }};
  if (!matlab_class.empty() && !holds_matlab_numbers(node)) return {};
  const bool suits = content == hdf5::Content::text || content == hdf5::Content::integers ||
                     (content == hdf5::Content::reals && (asked || node.parent().leaf() == "meta"));
  if (!suits) return {};
  return annotation_of(node.leaf(), node);
}

std::vector<std::string> take_sample_names(Axis& axis) {
  return take_names(axis.annotations, {"samples", "sample_names", "sample_ids", "sample_id", "ids"});
}

std::vector<std::string> take_feature_names(Axis& axis) {
  return take_names(axis.annotations,
                    {"features", "feature_names", "genes", "gene_names", "gene_ids", "probes"});
}

/// Names that say what they name also tell the orientation. Those of a square matrix cannot.
void name_axes(Description& description) {
  Axis& rows = description.rows;
  Axis& columns = description.columns;
  rows.names = take_sample_names(rows);
  columns.names = take_feature_names(columns);
  if (!rows.names.empty() || !columns.names.empty()) {
    if (description.matrix.rows != description.matrix.columns) description.samples_in = SamplesIn::rows;
    return;
  }
  rows.names = take_feature_names(rows);
  columns.names = take_sample_names(columns);
  if (!rows.names.empty() || !columns.names.empty()) description.samples_in = SamplesIn::columns;
}

/// Dimension scales, which hold R's dimnames in files from HDF5Array.
void name_axes_by_scales(const Node& dataset, Description& description) {
  const std::vector<std::optional<Node>> scales = dataset.referenced_by("DIMENSION_LIST");
  for (std::size_t i = 0; i < scales.size(); ++i) {
    const std::optional<Node>& scale = scales[i];
    if (!scale || scale->content() != hdf5::Content::text) continue;
    (i == 0 ? description.rows : description.columns).names = scale->texts();
  }
}

Description describe_records(const Node& dataset, const ReadOptions& options) {
  std::vector<Annotation> columns;
  for (const auto& [name, content] : dataset.fields()) {
    Annotation& column = columns.emplace_back(annotation_of(name, dataset, name));
    if (content == hdf5::Content::integers || content == hdf5::Content::reals) {
      column.numbers = [dataset, field = name] { return dataset.array(field); };
    }
  }
  const bool is_complex = columns.size() == 2 && columns[0].name == "r" && columns[1].name == "i";
  if (is_complex || dataset.shape().size() != 1) {
    throw input_error("{} holds {}; save real numbers", dataset.name(),
                      is_complex ? "complex numbers" : "records that do not form a table");
  }
  return describe_frame(dataset, columns, options);
}

}  // namespace

void annotate_from_siblings(const Node& matrix, const ReadOptions& options, Description& description) {
  const bool is_vector = description.matrix.rows == 1 || description.matrix.columns == 1;
  std::vector<Node> siblings = matrix.parent().children();
  if (const std::optional<Node> meta = matrix.parent().find("meta"))
    std::ranges::copy(meta->children(), std::back_inserter(siblings));
  for (const Node& node : siblings) {
    const std::optional<Index> length = node.length();
    if (!length || node.path() == matrix.path()) continue;
    const bool asked = is_asked_for(node.leaf(), options);
    const std::optional<Annotation> annotation = as_annotation(node, asked);
    // Beside a vector, one of the same length is the other sample.
    if (!annotation || (is_vector && !asked)) continue;
    if (length == description.matrix.rows) description.rows.annotations.push_back(*annotation);
    if (length == description.matrix.columns) description.columns.annotations.push_back(*annotation);
    if (asked) description.labels = *length;
  }
  name_axes(description);
}

Description describe_plain(const Node& dataset, const ReadOptions& options) {
  if (dataset.content() == hdf5::Content::records) return describe_records(dataset, options);
  Description description{"hdf5", dense_matrix(dataset, Order::row_major)};
  annotate_from_siblings(dataset, options, description);
  name_axes_by_scales(dataset, description);
  if (dataset.shape().size() == 1) description.samples_in = SamplesIn::rows;
  return description;
}

}  // namespace mmdkit
