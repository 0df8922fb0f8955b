#include "io/text/table/known_layouts.hpp"

#include <array>
#include <cctype>
#include <optional>

#include "base/bytes.hpp"
#include "io/reader.hpp"

namespace mmdkit {
namespace {

constexpr auto known_layouts = std::to_array<KnownLayout>({
    {.name = "a featureCounts table",
     .first = "Geneid",
     .beside = "Chr,Start,Length",
     .annotations = "Chr,Start,End,Strand,Length,gene_name,gene_type,gene_biotype"},
    {.name = "HTSeq counts",
     .counters = "__no_feature,__ambiguous,__too_low_aQual,__not_aligned,__alignment_not_unique",
     .own_columns = 1},
    {.name = "STAR counts",
     .counters = "N_unmapped,N_multimapping,N_noFeature,N_ambiguous",
     .own_columns = 3},
    {.name = "a QIIME feature table",
     .first = "#OTU ID,#ASV ID",
     .annotations = "taxonomy,Taxon,Consensus Lineage,Confidence"},
    {.name = "a MetaPhlAn table",
     .first = "clade_name",
     .annotations = "NCBI_tax_id,clade_taxid,additional_species"},
    {.name = "a MetaPhlAn 2 table", .first = "ID,#SampleID", .line = "k__"},
    {.name = "a mothur shared file",
     .first = "label",
     .beside = "numOtus,numASVs,numPhylos",
     .samples_in_columns = false,
     .key = "Group",
     .annotations = "label,numOtus,numASVs,numPhylos",
     .repeats_by = "label"},
    {.name = "a mothur count table", .first = "Representative_Sequence", .annotations = "total"},
    {.name = "MaxQuant protein groups",
     .first = "Protein IDs,Majority protein IDs",
     .annotations = "Peptide counts*,Sequence length*,Mol. weight*,iBAQ peptides,Q-value,Score,id",
     .values = "LFQ intensity*,LFQ*,Reporter intensity corrected*,Ratio H/L normalized*,Intensity*,iBAQ*",
     .counters = "REV__"},
    {.name = "a cBioPortal matrix",
     .first = "Hugo_Symbol,Composite.Element.REF",
     .annotations = "Entrez_Gene_Id,Locus ID,Cytoband"},
    {.name = "a cBioPortal matrix",
     .first = "Entrez_Gene_Id,Gene Symbol",
     .beside = "Hugo_Symbol,Locus ID",
     .annotations = "Hugo_Symbol,Locus ID,Cytoband"},
    {.name = "cBioPortal clinical data",
     .first = "PATIENT_ID,SAMPLE_ID",
     .line = "#STRING",
     .samples_in_columns = false,
     .key = "SAMPLE_ID,PATIENT_ID"},
    {.name = "a GEO DataSet",
     .first = "ID_REF",
     .beside = "IDENTIFIER",
     .annotations = "IDENTIFIER",
     .values = "GSM*"},
});

/// If the name fits the pattern, the text that its * stands for.
std::optional<std::string_view> fit_name(std::string_view name, std::string_view pattern) {
  for (;; name.remove_prefix(1), pattern.remove_prefix(1)) {
    for (std::string_view* text : {&name, &pattern})
      text->remove_prefix(std::min(text->size(), text->find_first_not_of(" _-.#")));
    if (name.empty()) return pattern.empty() ? std::optional(name) : std::nullopt;
    if (pattern == "*") return name;
    if (pattern.empty() || std::tolower(static_cast<unsigned char>(name[0])) != std::tolower(pattern[0]))
      return {};
  }
}

bool fits_list(std::string_view name, std::string_view list) {
  while (!list.empty()) {
    if (fit_name(name, take_name(list))) return true;
  }
  return false;
}

/// The sample's name in the header of its column.
std::string short_sample_name(std::string_view header, std::string_view family) {
  if (header.ends_with(".bam") || header.ends_with(".sam")) {
    header.remove_prefix(header.rfind('/') + 1);
    header.remove_suffix(4);
  }
  return std::string(fit_name(header, family).value_or(header));
}

}  // namespace

Index KnownLayout::key_column(std::span<const std::string> header) const {
  auto found = header.end();
  for (std::string_view patterns = key.empty() ? first : key; !patterns.empty();) {
    const std::string_view pattern = take_name(patterns);
    found = std::find_if(header.begin(), found,
                         [&](const std::string& column) { return fits_list(column, pattern); });
    if (!key.empty() && found != header.end()) break;
  }
  return found == header.end() ? -1 : found - header.begin();
}

std::vector<bool> KnownLayout::other_columns(std::vector<std::string>& header,
                                             const ReadOptions& options) const {
  std::vector<bool> listed = named_by_sheets(header, options);
  const bool any_listed = std::ranges::count(listed, true) > 0;
  std::string_view family;
  for (std::string_view patterns = values; !patterns.empty() && family.empty();) {
    const std::string_view pattern = take_name(patterns);
    for (std::size_t j = 0; j < header.size(); ++j) {
      if ((listed[j] || !any_listed) && fits_list(header[j], pattern) && !fits_list(header[j], annotations))
        family = pattern;
    }
  }
  std::vector<bool> other;
  std::vector<std::string> short_names;
  for (std::size_t j = 0; j < header.size(); ++j) {
    other.push_back(!listed[j] && (fits_list(header[j], annotations) ||
                                   (!family.empty() && !fits_list(header[j], family))));
    short_names.push_back(other.back() ? header[j] : short_sample_name(header[j], family));
  }
  if (!any_listed && std::ranges::count(named_by_sheets(short_names, options), true) > 0)
    header = std::move(short_names);
  return other;
}

const KnownLayout* layout_with_header(const SampleRow& header, SampleRows rows) {
  // R and pandas put a column of row numbers first, under an empty header.
  const bool numbered = header.cell(0).empty() && is_integer(rows.back().cell(0));
  const SampleRows top = rows.first(std::min<std::size_t>(rows.size(), 8));
  for (const KnownLayout& layout : known_layouts) {
    const auto is_beside = [&](const Field& cell) { return fits_list(cell.raw, layout.beside); };
    const auto is_line = [&](const SampleRow& row) { return row.cell(0).starts_with(layout.line); };
    if (fits_list(header.cell(numbered ? 1 : 0), layout.first) && std::ranges::any_of(top, is_line) &&
        (layout.beside.empty() || std::ranges::any_of(header.cells, is_beside))) {
      return &layout;
    }
  }
  return nullptr;
}

const KnownLayout* layout_with_counter(std::string_view name) {
  if (name.starts_with("X_")) name.remove_prefix(1);  // R puts an X before a leading underscore.
  for (const KnownLayout& layout : known_layouts) {
    for (std::string_view starts = layout.counters; !starts.empty();) {
      if (name.starts_with(take_name(starts))) return &layout;
    }
  }
  return nullptr;
}

}  // namespace mmdkit
