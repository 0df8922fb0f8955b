#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/log.hpp"
#include "data/columns/name_set.hpp"
#include "data/sources/dataset.hpp"

// The names of rows and columns: how they are looked up, and what they give away.

namespace mmdkit {

/// A name in lower case, without spaces, underscores, hyphens and full stops: "Cell Type" and "cell_type"
/// share a key.
std::string name_key(std::string_view name);

/// Whether a column that describes features is named as one of genes' symbols usually is.
bool is_named_like_symbols(std::string_view column);

/// What is left of a name after R and spreadsheets have had their way: R writes 1-a as X1.a, and Excel 007
/// as 7.
std::string damaged_form(std::string_view name);

/// Whether one name is the other after such damage. R turns punctuation into full stops and nothing else, so
/// CD8. may be CD8+ or CD8-, but those two are different names.
bool is_respelling(std::string_view one, std::string_view other);

/// The positions of a name as typed or, if there are none, of the names with its key.
std::vector<Index> find_name(std::span<const std::string> names, std::string_view wanted);

/// Marks the names that find_name finds for any of `wanted`. It indexes only those, so a million names cost
/// no memory, as they would in a NameFinder.
std::vector<bool> find_any(std::span<const std::string> names, std::span<const std::string> wanted);

/// The positions of each of many names, as typed.
class NameIndex {
 public:
  static constexpr Index absent = NameSet::absent;
  static constexpr Index repeated = -2;

  explicit NameIndex(std::span<const std::string> names = {});
  void add(std::string_view name, Index position);
  /// The name's one position, `absent` or `repeated`.
  [[nodiscard]] Index find(std::string_view name) const;
  /// All of the name's positions, the last first.
  [[nodiscard]] std::vector<Index> find_all(std::string_view name) const;

 private:
  struct Link {
    std::int32_t position;
    /// The link that was added before for the same name, or -1.
    std::int32_t earlier;
  };

  NameSet names_;
  std::vector<Link> links_;
  /// The last link of each name.
  std::vector<std::int32_t> last_;
};

/// Does what find_name does, for many look-ups among the same names.
class NameFinder {
 public:
  explicit NameFinder(std::span<const std::string> names);
  [[nodiscard]] std::vector<Index> find(std::string_view wanted) const;
  [[nodiscard]] std::vector<Index> find_as_typed(std::string_view wanted) const;
  [[nodiscard]] bool has(std::string_view wanted) const { return !find(wanted).empty(); }

 private:
  NameIndex typed_;
  NameIndex keys_;
};

/// The position in `other` of each of `own`, or NameIndex::absent. Equal names pair first, then those that R
/// has respelt, and then those with one name_key. A name that several could pair with stays alone.
std::vector<Index> pair_names(std::span<const std::string> own, std::span<const std::string> other);

std::vector<std::string> column_names(std::span<const CellColumn> columns);
/// The column of metadata that has this name, or null. Throws if several fit.
const CellColumn* find_column(const Dataset& dataset, std::string_view name);

/// Finds columns of metadata in several inputs, which must neither gain nor lose any meanwhile. An answer has
/// each input's column, or null.
class ColumnFinder {
 public:
  explicit ColumnFinder(std::span<const Dataset> inputs);
  ColumnFinder(ColumnFinder&&) = default;

  /// By the rule of find_column.
  [[nodiscard]] std::vector<const CellColumn*> find(std::string_view name) const;
  /// The first column of this very name.
  [[nodiscard]] std::vector<const CellColumn*> find_as_typed(std::string_view name) const;

 private:
  std::span<const Dataset> inputs_;
  std::vector<NameFinder> names_;
};

/// An unnamed row or column is called by its position.
inline std::string name_at(std::span<const std::string> names, Index position) {
  return names.empty() ? std::to_string(position) : names[position];
}

/// Each name that occurs more than once.
std::vector<std::string> repeated_names(std::span<const std::string> names);

/// True for a header such as "ID_REF" or "gene", which stands over the names of features.
bool heads_features(std::string_view header);
/// True for a header such as "id" or "sample", or none at all.
bool heads_samples(std::string_view header);

/// True for a name such as "sample" or "patient_id".
bool is_named_like_id(std::string_view name);
/// True for a name such as "1007_s_at" or "ENSG00000141510", and for a list of mostly such names.
bool is_probe_name(std::string_view name);
bool are_named_like_genes(std::span<const std::string> names);
/// Throws an input error if the samples of a format that does not say where they are have such names.
void refuse_genes_as_samples(const Dataset& dataset);

/// Warns of repeated names, and of gene names turned into dates. Collective if the ids are
/// distributed.
void warn_about_names(Log& log, const Dataset& dataset, bool ids_may_repeat = false);

/// Warns if two tables of uncertain orientation name their rows alike, as tables of the same genes do.
void warn_of_same_samples(Log& log, std::span<const Dataset> inputs);

/// Warns if the features hold both clades and their parts: "k__Bacteria" and "k__Bacteria|p__Firmicutes".
void warn_of_nested_clades(Log& log, const std::string& input, std::span<const std::string> features);

/// Where a value stands in its file: `cohort.csv:418: row "s17", column "age"`.
std::string cell_place(const Dataset& dataset, Index sample, Index feature);

}  // namespace mmdkit
