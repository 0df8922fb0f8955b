// Loom 2 and 3: https://linnarssonlab.org/loompy/format/

#include <unicode/unistr.h>

#include <charconv>

#include "io/binary/formats.hpp"

namespace mmdkit {
namespace {

/// Loom 2 keeps text in ASCII, and writes other characters like &#233;.
void expand_character_references(std::string& text) {
  for (std::size_t at = text.find("&#"); at != std::string::npos; at = text.find("&#", at + 1)) {
    UChar32 code = 0;
    const char* end = std::from_chars(text.data() + at + 2, text.data() + text.size(), code).ptr;
    if (*end != ';' || code < 128) continue;
    std::string character;
    text.replace(at, end + 1 - (text.data() + at), icu::UnicodeString(code).toUTF8String(character));
  }
}

Axis attribute_axis(const hdf5::Node& group, std::initializer_list<std::string_view> name_candidates) {
  Axis axis{.annotations = vectors_in(group)};
  for (Annotation& annotation : axis.annotations) {
    annotation.read = [read = annotation.read] {
      std::vector<std::string> items = read();
      std::ranges::for_each(items, expand_character_references);
      return items;
    };
  }
  axis.names = take_names(axis.annotations, name_candidates);
  return axis;
}

}  // namespace

std::optional<Description> describe_loom(const hdf5::Node& node, const ReadOptions& /*options*/) {
  if (!node.find("/matrix") || !node.find("/row_attrs") || !node.find("/col_attrs")) return {};
  const hdf5::Node matrix = node.path() == "/" ? node.at("matrix") : node;
  const std::string home = matrix.parent().path();
  const bool is_embedding = home == "/col_attrs";
  if (matrix.path() != "/matrix" && home != "/layers" && !is_embedding) return {};

  Axis cells = attribute_axis(node.at("/col_attrs"), {"cellid", "obs_names", "cell_names", "colnames"});
  const ShownMatrix values = dense_matrix(matrix, Order::row_major);
  if (is_embedding) return Description{"loom", values, SamplesIn::rows, std::move(cells)};
  Axis genes =
      attribute_axis(node.at("/row_attrs"), {"gene", "var_names", "gene_names", "accession", "rownames"});
  return Description{"loom", values, SamplesIn::columns, std::move(genes), std::move(cells)};
}

}  // namespace mmdkit
