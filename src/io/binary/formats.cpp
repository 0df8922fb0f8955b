// The formats on HDF5 that take few lines to describe.

#include "io/binary/formats.hpp"

#include <unicode/unistr.h>

#include <charconv>

#include "base/error.hpp"
#include "base/text.hpp"

namespace mmdkit {
namespace {

/// The vectors of a group, each of whose columns `mend` changes as it is read.
std::vector<Annotation> mended_vectors(const hdf5::Node& group, CellColumn (*mend)(CellColumn)) {
  std::vector<Annotation> annotations = vectors_in(group);
  for (Annotation& annotation : annotations)
    annotation.read = [mend, read = annotation.read](SomeRows part) { return mend(read(part)); };
  return annotations;
}

/// A format's main matrix is needed unless the input names another.
hdf5::BrokenLink broken_main_matrix(const hdf5::Node& named) {
  return named.path() == "/" ? hdf5::BrokenLink::is_error : hdf5::BrokenLink::is_absent;
}

/// The Connectivity Map pads its text, and writes -666 for a missing annotation of any type.
CellColumn without_gctx_marks(CellColumn cells) {
  if (!cells.is_numeric()) {
    CellColumn trimmed;
    for (Index i = 0; i < cells.size(); ++i) trimmed.push_back(trim(cells[i]));
    cells = std::move(trimmed);
  }
  return cells.take(
      PackedIndices::of(cells.size(), [&](Index i) { return cells.spelling(i) == "-666" ? -1 : i; }));
}

Axis gctx_axis(const hdf5::Node& group) {
  Axis axis{group.at("id").texts(), mended_vectors(group, without_gctx_marks)};
  for (std::string& name : axis.names) name = std::string(trim(name));
  std::erase_if(axis.annotations, [](const Annotation& annotation) { return annotation.name == "id"; });
  return axis;
}

/// Loom 2 keeps text in ASCII, and writes other characters like &#233;.
std::string expand_character_references(std::string text) {
  for (std::size_t at = text.find("&#"); at != std::string::npos; at = text.find("&#", at + 1)) {
    UChar32 code = 0;
    const char* end = std::from_chars(text.data() + at + 2, text.data() + text.size(), code).ptr;
    if (*end != ';' || code < 128) continue;
    std::string character;
    text.replace(at, end + 1 - (text.data() + at), icu::UnicodeString(code).toUTF8String(character));
  }
  return text;
}

CellColumn without_loom_references(CellColumn cells) {
  if (cells.is_numeric()) return cells;
  CellColumn expanded;
  for (Index i = 0; i < cells.size(); ++i) expanded.push_back(expand_character_references(cells.spelling(i)));
  return expanded;
}

Axis loom_axis(const hdf5::Node& group, std::initializer_list<std::string_view> name_candidates) {
  Axis axis{.annotations = mended_vectors(group, without_loom_references)};
  axis.names = take_names(axis.annotations, name_candidates);
  return axis;
}

}  // namespace

/// The Connectivity Map's GCTX: a GCT table, genes in rows, stored column by column.
std::optional<Description> describe_gctx(const hdf5::Node& node, const ReadOptions& /*options*/) {
  constexpr const char* matrix_path = "/0/DATA/0/matrix";
  const std::optional<hdf5::Node> matrix = node.find(matrix_path, broken_main_matrix(node));
  if (!matrix || (node.path() != "/" && node.path() != matrix_path)) return {};
  return Description{"gctx", dense_matrix(*matrix, Order::column_major), SamplesIn::columns,
                     gctx_axis(node.at("/0/META/ROW")), gctx_axis(node.at("/0/META/COL"))};
}

/// Loom 2 and 3: https://linnarssonlab.org/loompy/format/
std::optional<Description> describe_loom(const hdf5::Node& node, const ReadOptions& /*options*/) {
  if (!node.find("/row_attrs") || !node.find("/col_attrs") || !node.find("/matrix", broken_main_matrix(node)))
    return {};
  const hdf5::Node matrix = node.path() == "/" ? node.at("matrix") : node;
  const std::string home = matrix.parent().path();
  const bool is_embedding = home == "/col_attrs";
  if (matrix.path() != "/matrix" && home != "/layers" && !is_embedding) return {};

  Axis cells = loom_axis(node.at("/col_attrs"), {"cellid", "obs_names", "cell_names", "colnames"});
  const ShownMatrix values = dense_matrix(matrix, Order::row_major);
  if (is_embedding)
    return Description{.format = "loom",
                       .matrix = values,
                       .samples_in = SamplesIn::rows,
                       .rows = std::move(cells),
                       .content = Content::profiles};
  Axis genes = loom_axis(node.at("/row_attrs"), {"gene", "var_names", "gene_names", "accession", "rownames"});
  return Description{"loom", values, SamplesIn::columns, std::move(genes), std::move(cells)};
}

/// The sparse layout of 10x Genomics' Cell Ranger, which R's HDF5Array also writes: CSC, genes in rows.
std::optional<Description> describe_tenx(const hdf5::Node& node, const ReadOptions& /*options*/) {
  const std::optional<hdf5::Node> shape = node.find("shape");
  if (!shape || !node.find("indptr")) return {};
  Description description{"10x", scipy_matrix(node, shape->texts(), Order::column_major), SamplesIn::columns};
  if (const auto barcodes = node.find("barcodes")) description.columns.names = barcodes->texts();
  for (const char* path : {"genes", "features/id"}) {
    if (const auto genes = node.find(path)) description.rows.names = genes->texts();
  }
  for (const auto& [name, path] : {std::pair("symbol", "gene_names"),
                                   {"symbol", "features/name"},
                                   {"feature_type", "features/feature_type"}}) {
    if (const auto column = node.find(path))
      description.rows.annotations.push_back(annotation_of(name, *column));
  }
  description.content = Content::counts;
  return description;
}

bool holds_matlab_numbers(const hdf5::Node& node) {
  const std::string kind = node.attribute("MATLAB_class");
  const bool is_number = kind == "double" || kind == "single" || kind == "logical" ||
                         kind.starts_with("int") || kind.starts_with("uint");
  const bool is_real = node.is_numeric() || node.has_attribute("MATLAB_sparse");
  return is_number && is_real && !node.has_attribute("MATLAB_empty");
}

/// MATLAB 7.3 stores arrays column by column, so HDF5 shows each one transposed.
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
