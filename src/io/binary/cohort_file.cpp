#include "io/binary/cohort_file.hpp"

#include "base/error.hpp"
#include "io/array/dense_source.hpp"
#include "io/binary/formats.hpp"

namespace mmdkit {
namespace {

using hdf5::Node;

constexpr Index format_version = 1;
/// On a view: the row of /data at which it starts.
constexpr const char* first_row_key = "first_row";
/// On a metadata column whose name HDF5 cannot hold: that name.
constexpr const char* column_key = "column";
/// On the root, if the metadata were columns of a table, which `--categorical all` makes features.
constexpr const char* table_key = "from_table";
/// Under a metadata column's own name: its levels that are spelt like a missing cell.
constexpr const char* kept_group = "/kept_levels/";

void require_known_version(const Node& root) {
  const std::string version = root.attribute("format_version");
  if (version == std::to_string(format_version)) return;
  throw input_error("{} has format version {}, and this mmdkit reads version {}; use a newer mmdkit",
                    root.name(), version, format_version);
}

/// A list of the wrong length is left as it is, to be refused for that.
std::vector<std::string> part_of(std::vector<std::string> items, Index total, Range rows) {
  if (std::ssize(items) != total || rows.size() == total) return items;
  return {items.begin() + rows.begin, items.begin() + rows.end};
}

void restrict_items(Annotation& annotation, Index total, Range rows) {
  annotation.read = [=, read = annotation.read] { return part_of(read(), total, rows); };
  if (annotation.size != total) annotation.read_part = nullptr;
  if (!annotation.read_part) return;
  annotation.size = rows.size();
  annotation.read_part = [=, read = annotation.read_part](Range items) {
    return read({rows.begin + items.begin, rows.begin + items.end});
  };
}

/// Some rows of a contiguous array.
class RowRange final : public StoredArray {
 public:
  RowRange(ArrayPointer array, Range rows)
      : StoredArray({rows.size(), array->layout().columns}), array_(std::move(array)), first_(rows.begin) {}

  void read(Range rows, Range columns, MutableMatrixView out) const override {
    array_->read({first_ + rows.begin, first_ + rows.end}, columns, out);
  }

 private:
  ArrayPointer array_;
  Index first_;
};

/// Reads a view straight from /data, since the library's way through a virtual data set is slower.
void restrict_to_view(const Node& view, Description& description) {
  const Index total = description.matrix.rows;
  const Index first = declared_size(view, view.attribute(first_row_key));
  const Range rows{first, first + dense_matrix(view, Order::row_major).rows};
  if (rows.end > total) throw input_error("{} reaches past the end of /data; write it again", view.name());

  description.matrix.rows = rows.size();
  description.matrix.open = [=](bool samples_in_columns) {
    return dense_source(view.name(), std::make_unique<RowRange>(view.at("/data").array(), rows),
                        samples_in_columns, view.memory_bytes());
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
    if (const auto kept = root.find(kept_group + annotation.name)) annotation.kept_levels = kept->texts();
    if (column.has_attribute(column_key)) annotation.name = column.attribute(column_key);
  }
  description.is_table = root.has_attribute(table_key);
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
  writer_.matrix("/data", samples, features);
}

void CohortWriter::write_rows(Index first_sample, const Matrix& values) {
  stop_if_cancelled();
  writer_.write_rows("/data", first_sample, values);
}

void CohortWriter::write_samples(const Texts& name) { writer_.texts("/samples", samples_, name); }

void CohortWriter::write_features(const Texts& name) { writer_.texts("/features", features_, name); }

void CohortWriter::write_metadata(const std::string& column, const Texts& value,
                                  std::span<const std::string> kept_levels) {
  std::string leaf = column;
  std::ranges::replace(leaf, '/', '_');
  while (leaf.empty() || leaf == "." || !metadata_leaves_.insert(leaf).second) leaf += '_';
  writer_.texts("/meta/" + leaf, samples_, value);
  if (leaf != column) writer_.attribute("/meta/" + leaf, column_key, column);
  if (!kept_levels.empty())
    writer_.texts(kept_group + leaf, std::ssize(kept_levels), [&](Index i) { return kept_levels[i]; });
}

void CohortWriter::mark_as_table() { writer_.attribute("/", table_key, 1); }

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
