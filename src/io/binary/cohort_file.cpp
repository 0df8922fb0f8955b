#include "io/binary/cohort_file.hpp"

#include "base/error.hpp"
#include "data/sources/views.hpp"
#include "io/binary/formats.hpp"

namespace mmdkit {
namespace {

using hdf5::Node;

constexpr Index format_version = 1;
/// This attribute of a view gives the row of /data at which it starts.
constexpr const char* first_row_key = "first_row";
/// This attribute gives the name of a metadata column, where HDF5 cannot hold it as a path.
constexpr const char* column_key = "column";
/// The root has this attribute if the metadata were columns of a table, which `--categorical all` makes
/// features.
constexpr const char* table_key = "from_table";
/// This group lists, under a metadata column's own name, its levels that are spelt like a missing cell.
constexpr const char* kept_group = "/kept_levels/";

/// A metadata column has this attribute if it was declared a category.
constexpr const char* category_key = "categories";

void read_traits(const Node& root, Description& description) {
  description.is_table = root.has_attribute(table_key);
  const auto& contents = content_names.words;
  const auto* content = std::ranges::find(contents, root.attribute("content"));
  if (content == contents.end()) {
    // Nothing tells which columns came from a sheet, or were ignored, so none may become a feature unasked.
    for (const Annotation& annotation : description.rows.annotations)
      description.annotations.push_back(annotation.name);
    return;
  }
  description.content = static_cast<Content>(content - contents.begin());
  description.names_column = root.attribute("ids");
  if (const auto names = root.find("annotations")) description.annotations = names->texts();
  if (const auto names = root.find("ignored")) description.ignored = names->texts();
}

void require_known_version(const Node& root) {
  const std::string version = root.attribute("format_version");
  if (version == std::to_string(format_version)) return;
  throw input_error("{} has format version {}, and this mmdkit reads version {}; use a newer mmdkit",
                    root.name(), version, format_version);
}

/// A list of the wrong length is left as it is, to be refused for that.
void restrict_items(Annotation& annotation, Index total, Range rows) {
  if (annotation.size != total) return;
  annotation.size = rows.size();
  annotation.read = [=, read = annotation.read](SomeRows part) {
    return read(part ? Range{rows.begin + part->begin, rows.begin + part->end} : rows);
  };
}

/// Reads a view straight from /data, since the library's way through a virtual data set is slower.
void restrict_to_view(const Node& view, Description& description) {
  const Index total = description.matrix.rows;
  const Index first = declared_size(view, view.attribute(first_row_key));
  const Range rows{first, first + dense_matrix(view, Order::row_major).rows};
  if (rows.end > total) throw input_error("{} reaches past the end of /data; write it again", view.name());

  description.matrix.rows = rows.size();
  description.matrix.open = [=, open = description.matrix.open](bool samples_in_columns) {
    if (samples_in_columns) return select_columns(open(true), indices(rows));
    return select_rows(open(false), PackedIndices::of(rows.size(), [&](Index i) { return first + i; }));
  };
  if (description.rows.unread_names) restrict_items(*description.rows.unread_names, total, rows);
  for (Annotation& annotation : description.rows.annotations) restrict_items(annotation, total, rows);
}

}  // namespace

std::optional<Description> describe_cohort_file(const Node& node, const ReadOptions& /*options*/) {
  const Node root = node.at("/");
  if (root.attribute("format") != "mmdkit") return {};
  require_known_version(root);
  const bool is_view = node.has_attribute(first_row_key);
  if (node.path() != "/" && node.path() != "/data" && !is_view) return {};

  Description description{"mmdkit", dense_matrix(root.at("data"), Order::row_major), SamplesIn::rows};
  if (const auto samples = root.find("samples")) description.rows.unread_names = annotation_of("", *samples);
  if (const auto features = root.find("features")) description.columns.names = features->texts();
  description.rows.annotations = vectors_in(root.find("meta"));
  for (Annotation& annotation : description.rows.annotations) {
    const Node column = root.at("meta/" + annotation.name);
    const std::optional<Node> kept = root.find(kept_group + annotation.name);
    annotation.read = [levels = kept ? kept->texts() : std::vector<std::string>(), read = annotation.read,
                       is_category = column.has_attribute(category_key)](SomeRows part) {
      CellColumn cells = read(part);
      cells.kept_levels = levels;
      if (is_category) cells.type = CellType::categories;
      return cells;
    };
    if (column.has_attribute(column_key)) annotation.name = column.attribute(column_key);
  }
  read_traits(root, description);
  if (is_view) restrict_to_view(node, description);
  return description;
}

CohortWriter::CohortWriter(const std::string& path, bool replace, std::function<bool()> cancelled)
    : cancelled_(std::move(cancelled)), file_(path, replace), writer_(file_.temporary_path(), path) {
  writer_.attribute("/", "format", "mmdkit");
  writer_.attribute("/", "format_version", format_version);
}

void CohortWriter::set_shape(Index samples, Index features) {
  file_.require_space(samples * features * Index{sizeof(double)});
  samples_ = samples;
  features_ = features;
  writer_.numbers("/data", {samples, features});
}

void CohortWriter::write_rows(Index first_sample, const Matrix& values) {
  stop_if_cancelled();
  writer_.write_rows("/data", first_sample, values);
}

void CohortWriter::write_samples(const Texts& name) { writer_.texts("/samples", samples_, name); }

void CohortWriter::write_features(const Texts& name) { writer_.texts("/features", features_, name); }

void CohortWriter::write_metadata(const std::string& column, const Texts& value,
                                  std::span<const std::string> kept_levels, bool is_category) {
  std::string leaf = column;
  std::ranges::replace(leaf, '/', '_');
  while (leaf.empty() || leaf == "." || !metadata_leaves_.insert(leaf).second) leaf += '_';
  writer_.texts("/meta/" + leaf, samples_, value);
  if (leaf != column) writer_.attribute("/meta/" + leaf, column_key, column);
  if (is_category) writer_.attribute("/meta/" + leaf, category_key, 1);
  if (!kept_levels.empty())
    writer_.texts(kept_group + leaf, std::ssize(kept_levels), [&](Index i) { return kept_levels[i]; });
}

void CohortWriter::write_traits(const Dataset& dataset) {
  if (dataset.is_table) writer_.attribute("/", table_key, 1);
  writer_.attribute("/", "content", std::string(content_names[dataset.content]));
  if (!dataset.names_column.empty()) writer_.attribute("/", "ids", dataset.names_column);
  for (const auto& list :
       {std::pair("/annotations", &dataset.annotations), std::pair("/ignored", &dataset.ignored)}) {
    if (!list.second->empty())
      writer_.texts(list.first, std::ssize(*list.second), [&](Index i) { return (*list.second)[i]; });
  }
}

void CohortWriter::add_view(const std::string& name, Range samples) {
  writer_.view("/" + name, "/data", samples);
  writer_.attribute("/" + name, first_row_key, samples.begin);
}

void CohortWriter::stop_if_cancelled() const {
  if (!cancelled_ || !cancelled_()) return;
  throw Error(Status::interrupted, fmt::format("stopped on request; {} was not written", file_.path()));
}

void CohortWriter::commit() {
  writer_.close();
  file_.commit();
}

}  // namespace mmdkit
