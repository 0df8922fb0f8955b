#include "io/text/tenx_folder.hpp"

#include <filesystem>
#include <set>

#include "base/error.hpp"
#include "base/text.hpp"
#include "data/columns/name_set.hpp"
#include "io/text/lines/fields.hpp"
#include "io/text/lines/line_reader.hpp"

namespace mmdkit {
namespace {

/// What a matrix's path shares with those of its lists.
std::optional<std::string> tenx_prefix(std::string_view path) {
  for (const std::string_view ending : {"matrix.mtx", "matrix.mtx.gz"}) {
    if (path.ends_with(ending)) return std::string(path.substr(0, path.size() - ending.size()));
  }
  return {};
}

std::set<std::string> tenx_prefixes_in(const std::string& folder) {
  std::set<std::string> prefixes = stems_in(folder, "matrix.mtx");
  prefixes.merge(stems_in(folder, "matrix.mtx.gz"));
  return prefixes;
}

/// The paths of the three files. That of a file which is not there is empty.
struct TenxFiles {
  std::string matrix;
  std::string barcodes;
  std::string features;
};

TenxFiles tenx_files(const std::string& prefix) {
  const auto first_of = [&](std::initializer_list<const char*> names) {
    for (const char* name : names) {
      if (std::error_code unreadable; std::filesystem::exists(prefix + name, unreadable))
        return prefix + name;
    }
    return std::string();
  };
  return {first_of({"matrix.mtx.gz", "matrix.mtx"}), first_of({"barcodes.tsv.gz", "barcodes.tsv"}),
          first_of({"features.tsv.gz", "features.tsv", "genes.tsv.gz", "genes.tsv"})};
}

/// The first cell of each line, and the second and third where there are such.
struct TenxList {
  std::vector<std::string> ids;
  CellColumn symbols{"symbol"};
  CellColumn types{"feature_type"};
};

TenxList read_tenx_list(const std::string& file, const std::string& encoding) {
  TenxList list;
  LineReader reader(file, encoding);
  while (const std::optional<Line> line = reader.next(LineReader::ignore_quotes)) {
    Fields cells(line->text, '\t');
    list.ids.push_back(cells.next().text());
    if (!cells.done()) list.symbols.push_back(cells.next().text());
    if (!cells.done()) list.types.push_back(cells.next().text());
  }
  return list;
}

/// Some programs fill the column of ids with a placeholder.
bool is_named_by_symbols(const TenxList& genes) {
  const Index distinct_ids = NameSet(genes.ids).size();
  if (genes.symbols.size() != std::ssize(genes.ids) || distinct_ids == std::ssize(genes.ids)) return false;
  return NameSet(genes.symbols.spellings()).size() > distinct_ids;
}

}  // namespace

std::set<std::string> stems_in(const std::string& folder, std::string_view ending) {
  std::set<std::string> stems;
  std::error_code error;
  for (const auto& entry : std::filesystem::directory_iterator(folder, error)) {
    const std::string path = entry.path().string();
    // macOS leaves a hidden twin beside each file.
    if (path.ends_with(ending) && !entry.path().filename().string().starts_with('.'))
      stems.insert(path.substr(0, path.size() - ending.size()));
  }
  if (error)
    throw input_error("{}: cannot list the folder: {}; check its permissions", folder, error.message());
  return stems;
}

bool is_tenx_folder(const std::string& folder) { return !tenx_prefixes_in(folder).empty(); }

std::string tenx_matrix_in(const std::string& folder) {
  std::vector<std::string> matrices;
  TenxFiles files;
  for (const std::string& prefix : tenx_prefixes_in(folder)) {
    files = tenx_files(prefix);
    matrices.push_back(files.matrix.empty() ? prefix + "matrix.mtx" : files.matrix);
  }
  if (matrices.size() != 1)
    throw input_error("{}: this folder has several matrices; name one of {}", folder, quoted_list(matrices));
  if (files.barcodes.empty() || files.features.empty()) {
    throw input_error("{}: this 10x folder lacks {}; restore it, or name {} itself and give --samples-in",
                      folder, files.barcodes.empty() ? "barcodes.tsv" : "features.tsv or genes.tsv",
                      matrices.front());
  }
  return matrices.front();
}

void name_from_tenx_files(const std::string& matrix_file, const std::string& encoding,
                          Description& description, std::vector<std::string>& notes) {
  const std::optional<std::string> prefix = tenx_prefix(matrix_file);
  const TenxFiles files = prefix ? tenx_files(*prefix) : TenxFiles();
  if (files.barcodes.empty() || files.features.empty()) return;
  TenxList cells = read_tenx_list(files.barcodes, encoding);
  TenxList genes = read_tenx_list(files.features, encoding);
  const std::pair shape(description.matrix.rows, description.matrix.columns);
  const bool cells_in_columns = shape == std::pair(std::ssize(genes.ids), std::ssize(cells.ids));
  if (!cells_in_columns && shape != std::pair(std::ssize(cells.ids), std::ssize(genes.ids))) {
    throw input_error(
        "{} is {} x {}, but {} has {} and {} has {}; check that the files belong together, are complete and "
        "have no header",
        matrix_file, with_commas(shape.first), with_commas(shape.second), files.features,
        count_of(std::ssize(genes.ids), "line"), files.barcodes, with_commas(std::ssize(cells.ids)));
  }
  const bool by_symbol = is_named_by_symbols(genes);
  notes.push_back(fmt::format("10x: the barcodes are the samples, and the features are named by their {}",
                              by_symbol ? "symbols, since their ids repeat" : "ids"));
  description.format = "10x";
  description.content = Content::counts;
  description.samples_in = cells_in_columns ? SamplesIn::columns : SamplesIn::rows;
  description.rows.names = by_symbol ? genes.symbols.spellings() : std::move(genes.ids);
  for (CellColumn* list : {&genes.symbols, &genes.types}) {
    if (list->size() != std::ssize(description.rows.names)) continue;
    Annotation& annotation = description.rows.annotations.emplace_back(Annotation{list->name});
    annotation.read = [column = std::move(*list)](SomeRows /*whole*/) { return column; };
  }
  description.columns.names = std::move(cells.ids);
  if (!cells_in_columns) std::swap(description.rows, description.columns);
}

}  // namespace mmdkit
