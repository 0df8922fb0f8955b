#include "data/cohort/naming.hpp"

#include <cctype>

#include "base/error.hpp"
#include "base/text.hpp"
#include "data/sources/cell_format.hpp"

namespace mmdkit {
namespace {

bool key_among(std::string_view name, std::initializer_list<std::string_view> keys) {
  return std::ranges::count(keys, name_key(name)) > 0;
}

/// "2-Sep", "Sep-02", "01-Mar", "1. Mrz": what spreadsheets make of SEPT2, MARCH1 and their like.
bool is_gene_as_date(std::string_view name) {
  if (name.size() > 9 || name.find_first_of("-/ ") == std::string_view::npos) return false;
  std::string letters = name_key(name);
  const auto erased = std::erase_if(letters, [](char letter) { return letter >= '/' && letter <= '9'; });
  return erased > 0 &&
         key_among(letters, {"feb", "mar", "mrz", "apr", "sep", "oct", "okt", "nov", "dec", "dez"});
}

/// A name in lower case, and without what programs add to a name or take from its ends.
std::string without_affixes(std::string_view name) {
  std::string form = lower_case(name);
  for (const std::string_view ending : {".gz", ".cel", ".0"}) {
    if (form.ends_with(ending)) form.resize(form.size() - ending.size());
  }
  if (form.size() > 1 && form[0] == 'x' && is_integer(form.substr(1, 1))) form.erase(0, 1);
  while (form.size() > 1 && form[0] == '0') form.erase(0, 1);
  return form;
}

/// True for a name like 1 or sample_1, with which any list of samples may start.
bool is_serial_name(std::string_view name) {
  const std::size_t digits = name.find_last_not_of("0123456789") + 1;
  if (digits == 0) return name.size() <= 1;
  return digits < name.size() &&
         key_among(name.substr(0, digits), {"s", "sample", "subject", "patient", "id", "row", "rep", "cell"});
}

Index runs_of_digits(std::string_view name) {
  const auto is_digit = [&](std::size_t at) {
    return at < name.size() && name[at] >= '0' && name[at] <= '9';
  };
  Index runs = 0;
  for (std::size_t at = 0; at < name.size(); ++at) runs += is_digit(at) && !is_digit(at + 1) ? 1 : 0;
  return runs;
}

std::vector<std::string> names_where(std::span<const std::string> names, bool (*test)(std::string_view)) {
  std::vector<std::string> found;
  std::copy_if(names.begin(), names.end(), std::back_inserter(found), test);
  return found;
}

/// Among digits the punctuation matters: 1.5 is not 15.
bool finds_other_spellings(const std::string& key) { return !key.empty() && !is_integer(key); }

}  // namespace

std::string name_key(std::string_view name) {
  std::string key = lower_case(name);
  std::erase_if(key,
                [](char letter) { return std::string_view(" _-.#").find(letter) != std::string_view::npos; });
  return key;
}

bool is_named_like_symbols(std::string_view column) {
  const std::string key = name_key(column);
  const std::string singular = key.ends_with('s') ? key.substr(0, key.size() - 1) : key;
  return singular.ends_with("symbol") || singular.ends_with("genename") || singular == "featurename";
}

std::string damaged_form(std::string_view name) {
  std::string form = without_affixes(name);
  std::ranges::replace_if(
      form, [](unsigned char letter) { return letter < 0x80 && std::isalnum(letter) == 0; }, '.');
  return form;
}

bool is_respelling(std::string_view one, std::string_view other) {
  const std::string a = without_affixes(one);
  const std::string b = without_affixes(other);
  const auto becomes = [](unsigned char letter, char written) {
    return letter == static_cast<unsigned char>(written) ||
           (written == '.' && letter < 0x80 && std::isalnum(letter) == 0);
  };
  return std::ranges::equal(a, b, becomes) || std::ranges::equal(b, a, becomes);
}

std::vector<Index> find_name(std::span<const std::string> names, std::string_view wanted) {
  std::vector<Index> found;
  for (Index i = 0; i < std::ssize(names); ++i) {
    if (names[i] == wanted) found.push_back(i);
  }
  const std::string key = name_key(wanted);
  if (!found.empty() || !finds_other_spellings(key)) return found;
  for (Index i = 0; i < std::ssize(names); ++i) {
    if (name_key(names[i]) == key) found.push_back(i);
  }
  return found;
}

std::vector<bool> find_any(std::span<const std::string> names, std::span<const std::string> wanted) {
  const NameSet typed(wanted);
  std::vector<bool> is_there(typed.size());
  std::vector<bool> found(names.size());
  for (std::size_t j = 0; j < names.size(); ++j) {
    if (const Index number = typed.find(names[j]); number != NameSet::absent)
      found[j] = is_there[number] = true;
  }
  NameSet keys;
  for (Index number = 0; number < typed.size(); ++number) {
    const std::string key = name_key(typed[number]);
    if (!is_there[number] && finds_other_spellings(key)) keys.add(key);
  }
  for (std::size_t j = 0; keys.size() > 0 && j < names.size(); ++j)
    found[j] = found[j] || keys.contains(name_key(names[j]));
  return found;
}

NameIndex::NameIndex(std::span<const std::string> names) {
  for (Index j = 0; j < std::ssize(names); ++j) add(names[j], j);
}

void NameIndex::add(std::string_view name, Index position) {
  const Index number = names_.add(name);
  last_.resize(names_.size(), -1);
  links_.push_back({static_cast<std::int32_t>(position), last_[number]});
  last_[number] = static_cast<std::int32_t>(links_.size() - 1);
}

Index NameIndex::find(std::string_view name) const {
  const Index number = names_.find(name);
  if (number == absent) return absent;
  const Link& link = links_[last_[number]];
  return link.earlier < 0 ? link.position : repeated;
}

std::vector<Index> NameIndex::find_all(std::string_view name) const {
  std::vector<Index> positions;
  const Index number = names_.find(name);
  for (Index at = number == absent ? -1 : last_[number]; at >= 0; at = links_[at].earlier)
    positions.push_back(links_[at].position);
  return positions;
}

NameFinder::NameFinder(std::span<const std::string> names) {
  // An index gives the positions that were added last first.
  for (Index j = std::ssize(names) - 1; j >= 0; --j) {
    typed_.add(names[j], j);
    keys_.add(name_key(names[j]), j);
  }
}

std::vector<Index> NameFinder::find_as_typed(std::string_view wanted) const {
  return typed_.find_all(wanted);
}

std::vector<Index> NameFinder::find(std::string_view wanted) const {
  if (std::vector<Index> found = find_as_typed(wanted); !found.empty()) return found;
  const std::string key = name_key(wanted);
  return finds_other_spellings(key) ? keys_.find_all(key) : std::vector<Index>();
}

std::vector<Index> pair_names(std::span<const std::string> own, std::span<const std::string> other) {
  std::vector<Index> partners(own.size(), NameIndex::absent);
  std::vector<bool> taken(other.size());
  const auto pair_by = [&](const auto& form_of, const auto& fit) {
    // R writes CD8+ and CD8- as CD8. and CD8..1, which no longer tells which is which.
    const auto index_of = [&](std::span<const std::string> names, const auto& is_free, bool is_exact) {
      const NameSet all(is_exact ? names.first(0) : names);
      NameIndex index;
      for (Index j = 0; j < std::ssize(names); ++j) {
        if (is_free(j) && !(names[j].ends_with('.') && all.contains(names[j] + ".1")))
          index.add(form_of(names[j]), j);
      }
      return index;
    };
    constexpr bool is_exact = std::is_same_v<std::decay_t<decltype(form_of)>, std::identity>;
    const NameIndex in_own = index_of(
        own, [&](Index j) { return partners[j] == NameIndex::absent; }, is_exact);
    const NameIndex in_other = index_of(
        other, [&](Index j) { return !taken[j]; }, is_exact);
    for (Index j = 0; j < std::ssize(own); ++j) {
      if (partners[j] != NameIndex::absent || in_own.find(form_of(own[j])) != j) continue;
      const Index partner = in_other.find(form_of(own[j]));
      if (partner < 0 || !fit(own[j], other[partner])) continue;
      partners[j] = partner;
      taken[partner] = true;
    }
  };
  pair_by(std::identity(), std::equal_to());
  if (std::ranges::count(partners, NameIndex::absent) == 0) return partners;
  pair_by(damaged_form, is_respelling);
  // Between digits the punctuation matters, since IL1-1 is not IL11, and so it does at the end, since CD8- is
  // not CD8.
  pair_by(name_key, [](const std::string& one, const std::string& another) {
    return runs_of_digits(one) == runs_of_digits(another) && one.ends_with('-') == another.ends_with('-');
  });
  return partners;
}

std::vector<std::string> column_names(std::span<const CellColumn> columns) {
  std::vector<std::string> names;
  for (const CellColumn& column : columns) names.push_back(column.name);
  return names;
}

const CellColumn* find_column(const Dataset& dataset, std::string_view name) {
  return ColumnFinder({&dataset, 1}).find(name).front();
}

ColumnFinder::ColumnFinder(std::span<const Dataset> inputs) : inputs_(inputs) {
  for (const Dataset& input : inputs) names_.emplace_back(column_names(input.metadata));
}

std::vector<const CellColumn*> ColumnFinder::find(std::string_view name) const {
  std::vector<const CellColumn*> columns(inputs_.size());
  for (std::size_t i = 0; i < columns.size(); ++i) {
    const std::vector<Index> found = names_[i].find(name);
    if (found.empty()) continue;
    const std::vector<CellColumn>& metadata = inputs_[i].metadata;
    columns[i] = &metadata[found.front()];
    const auto differs = [&](Index j) { return metadata[j].spellings() != columns[i]->spellings(); };
    if (std::any_of(found.begin() + 1, found.end(), differs)) {
      throw input_error("{}: {} different columns are called \"{}\"; rename all but one", inputs_[i].name,
                        found.size(), name);
    }
  }
  return columns;
}

std::vector<const CellColumn*> ColumnFinder::find_as_typed(std::string_view name) const {
  std::vector<const CellColumn*> columns(inputs_.size());
  for (std::size_t i = 0; i < columns.size(); ++i) {
    const std::vector<Index> found = names_[i].find_as_typed(name);
    if (!found.empty()) columns[i] = &inputs_[i].metadata[found.front()];
  }
  return columns;
}

std::vector<std::string> repeated_names(std::span<const std::string> names) {
  NameSet seen;
  NameSet seen_again;
  std::vector<std::string> repeated;
  for (const std::string& name : names) {
    if (!seen.insert(name) && seen_again.insert(name)) repeated.push_back(name);
  }
  return repeated;
}

bool heads_features(std::string_view header) {
  std::string key = name_key(header);
  for (const std::string_view ending : {"s", "id", "name", "symbol"}) {
    if (key.size() > ending.size() && key.ends_with(ending)) key.resize(key.size() - ending.size());
  }
  return key_among(key, {"idref", "gene", "probe", "probeset", "symbol", "feature", "transcript", "ensembl",
                         "ensemblgene", "entrez", "entrezgene", "hugo", "hgnc", "mirna"});
}

bool heads_samples(std::string_view header) {
  return key_among(header, {"", "id", "sample", "sampleid", "samplename", "unnamed:0", "rownames"});
}

bool is_named_like_id(std::string_view name) {
  return key_among(name, {"id", "sample", "sampleid", "subject", "subjectid", "patient", "patientid"});
}

bool is_probe_name(std::string_view name) {
  return name.ends_with("_at") || name.starts_with("ILMN_") || name.starts_with("ENSG0") ||
         name.starts_with("ENSMUSG0");
}

bool are_named_like_genes(std::span<const std::string> names) {
  return 2 * std::ranges::count_if(names, is_probe_name) > std::ssize(names);
}

void refuse_genes_as_samples(const Dataset& dataset) {
  const bool is_declared = dataset.samples_in_columns || content_of(dataset) != Content::unknown;
  // A data frame that was read without row names has them as its first column of text.
  const bool has_column = dataset.samples.empty() && dataset.is_table && !dataset.metadata.empty() &&
                          is_probe_name(dataset.metadata.front().spelling(0));
  const std::vector<std::string> column =
      has_column ? dataset.metadata.front().spellings() : std::vector<std::string>();
  const std::vector<std::string>& names = has_column ? column : dataset.samples;
  if (is_declared || !are_named_like_genes(names) || (has_column && !repeated_names(names).empty())) return;
  throw input_error(
      "{}: its rows would be read as samples, but are named like genes: {}; if they are, give --samples-in "
      "columns, "
      "and otherwise --samples-in rows",
      dataset.name, quoted_list(names, 3));
}

void warn_about_names(Log& log, const Dataset& dataset, bool ids_may_repeat) {
  const std::string& input = dataset.name;
  if (const auto dates = names_where(dataset.features, is_gene_as_date); !dates.empty()) {
    log.warn(
        fmt::format("{}: a spreadsheet seems to have turned gene names into dates: {}; they are kept as "
                    "they are, so restore them from the source",
                    input, quoted_list(dates)));
  }
  if (const auto repeated = repeated_names(dataset.features); !repeated.empty()) {
    log.warn(fmt::format("{}: duplicate feature names: {}", input, quoted_list(repeated)));
  }
  const DistributedNames* const distributed = dataset.distributed_samples.get();
  if (!ids_may_repeat) {
    const auto repeated =
        distributed ? repeated_names(distributed->likely_repeats()) : repeated_names(dataset.samples);
    if (!repeated.empty())
      log.warn(fmt::format("{}: duplicate sample ids: {}", input, quoted_list(repeated)));
  }
}

void warn_of_same_samples(Log& log, std::span<const Dataset> inputs) {
  const Dataset& first = inputs.front();
  if (inputs.size() < 2 || first.samples.empty() || is_serial_name(first.samples.front())) return;
  const NameSet own(first.samples);
  const auto is_shared = [&](const std::string& name) { return own.contains(name); };
  for (const Dataset& other : inputs.subspan(1)) {
    if (!first.orientation_assumed && !other.orientation_assumed) continue;
    if (2 * std::ranges::count_if(other.samples, is_shared) <= std::ssize(other.samples)) continue;
    return log.warn(
        fmt::format("{} and {} have the same samples, {}, so they may be transposed; if those are features, "
                    "give --samples-in columns, and otherwise --samples-in rows",
                    first.name, other.name, quoted_list(other.samples, 3)));
  }
}

void warn_of_nested_clades(Log& log, const std::string& input, std::span<const std::string> features) {
  if (features.empty() || !features.back().starts_with("k__")) return;
  const NameSet clades(features);
  for (const std::string& name : features) {
    const std::string parent = name.substr(0, name.rfind('|'));
    if (parent == name || !clades.contains(parent)) continue;
    return log.warn(
        fmt::format("{}: the features are clades of several ranks, so that {} counts again in {}; list those "
                    "of one rank in a file for --features",
                    input, quoted_cell(name), quoted_cell(parent)));
  }
}

std::string cell_place(const Dataset& dataset, Index sample, Index feature) {
  std::string row = quoted_cell(dataset.sample_name(sample));
  std::string column = quoted_cell(name_at(dataset.features, feature));
  if (dataset.samples_in_columns) std::swap(row, column);
  std::string place = dataset.name;
  if (!dataset.lines.empty()) {
    const Index stored_row = dataset.samples_in_columns ? feature : sample;
    const LineRun run = *std::prev(std::ranges::upper_bound(dataset.lines, stored_row, {}, &LineRun::row));
    place += fmt::format(":{}", run.line + stored_row - run.row);
  }
  return fmt::format("{}: row {}, column {}", place, row, column);
}

}  // namespace mmdkit
