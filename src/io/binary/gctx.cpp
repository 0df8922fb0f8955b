// The Connectivity Map's GCTX: a GCT table, genes in rows, stored column by column.

#include "base/text.hpp"
#include "io/binary/formats.hpp"

namespace mmdkit {
namespace {

constexpr const char* matrix_path = "/0/DATA/0/matrix";
/// What the Connectivity Map writes for a missing annotation.
constexpr std::string_view missing_mark = "-666";

Axis meta_axis(const hdf5::Node& group) {
  Axis axis{group.at("id").texts(), vectors_in(group)};
  for (std::string& name : axis.names) name = std::string(trim(name));
  std::erase_if(axis.annotations, [](const Annotation& annotation) { return annotation.name == "id"; });
  for (Annotation& annotation : axis.annotations) {
    annotation.read = [read = annotation.read] {
      std::vector<std::string> items = read();
      for (std::string& item : items) item = std::string(trim(item) == missing_mark ? "" : trim(item));
      return items;
    };
  }
  return axis;
}

}  // namespace

std::optional<Description> describe_gctx(const hdf5::Node& node, const ReadOptions& /*options*/) {
  const std::optional<hdf5::Node> matrix = node.find(matrix_path);
  if (!matrix || (node.path() != "/" && node.path() != matrix_path)) return {};
  return Description{"gctx", dense_matrix(*matrix, Order::column_major), SamplesIn::columns,
                     meta_axis(node.at("/0/META/ROW")), meta_axis(node.at("/0/META/COL"))};
}

}  // namespace mmdkit
