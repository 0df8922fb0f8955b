#include "data/cohort/roles/name_hints.hpp"

#include <algorithm>
#include <array>
#include <cctype>

#include "base/text.hpp"
#include "data/cohort/naming.hpp"

namespace mmdkit {
namespace {

struct TellingWords {
  NameHint hint;
  std::string_view words;
  /// These tell only before an ending such as "id", since a column "member" is more likely a truth value.
  std::string_view words_with_ending;
};

constexpr auto telling_words = std::to_array<TellingWords>({
    {NameHint::counter, "index idx row rownames unnamed:0", ""},
    {NameHint::specimen,
     "id sample biosample specimen biopsy library origident litter cage organoid biorep biologicalreplicate",
     ""},
    {NameHint::subject,
     "subject subj usubj hostsubject donor patient individual ind participant person volunteer animal mouse "
     "rat pid user customer",
     "account client cust device employee family household member player respondent student visitor"},
    {NameHint::batch,
     "batch site studysite study centre center hospital lab plate lane flowcell run block pair", ""},
    {NameHint::label, "class target label group outcome condition", ""},
    {NameHint::metadata, "replicate well fold split cluster seuratclusters leiden louvain timestamp", ""},
});

/// Whether a word is among those that spaces separate.
bool is_among(std::string_view word, std::string_view words) {
  for (std::size_t at = 0, end = 0; at < words.size(); at = end + 1) {
    end = std::min(words.find(' ', at), words.size());
    if (words.substr(at, end - at) == word) return true;
  }
  return false;
}

/// The words of "seq_batch" or "SeqBatch", in lower case.
std::vector<std::string> name_words(std::string_view name) {
  std::string spaced;
  for (const unsigned char letter : name) {
    if (std::isupper(letter) != 0 && !spaced.empty() &&
        std::islower(static_cast<unsigned char>(spaced.back())) != 0)
      spaced += ' ';
    spaced += letter == '_' || letter == '-' || letter == '.' ? ' ' : static_cast<char>(letter);
  }
  std::vector<std::string> words = split(lower_case(spaced), ' ');
  std::erase(words, "");
  return words;
}

NameHint hint_of_key(std::string_view key) {
  for (const std::string_view ending : {"", "id", "no", "nr", "num", "number", "name", "code", "barcode"}) {
    if (!key.ends_with(ending)) continue;
    const std::string_view stem = key.substr(0, key.size() - ending.size());
    for (const TellingWords& row : telling_words) {
      if (is_among(stem, row.words) || (!ending.empty() && is_among(stem, row.words_with_ending)))
        return row.hint;
    }
  }
  return NameHint::none;
}

std::string stem_of(std::string_view name) {
  std::string stem = name_key(name);
  std::erase_if(stem, [](unsigned char letter) { return std::isdigit(letter) != 0; });
  return stem;
}

bool has_digit(std::string_view name) { return name.find_first_of("0123456789") != std::string_view::npos; }

/// True for a name such as "TP53" or "Cd8a".
bool is_numbered_symbol(std::string_view name) {
  return name.size() <= 10 && has_digit(name) &&
         std::isupper(static_cast<unsigned char>(name.front())) != 0 &&
         name.find_first_of("_ ") == std::string_view::npos;
}

}  // namespace

NameHint hint_of(std::string_view name) {
  if (name == "...1") return NameHint::counter;  // The tidyverse's name for a column without one.
  const std::vector<std::string> words = name_words(name);
  if (words.size() > 1 && words.front() == "metadata") {
    const NameHint hint = hint_of_key(join(std::span(words).subspan(1), ""));
    return hint == NameHint::none ? NameHint::metadata : hint;
  }
  if (const NameHint hint = hint_of_key(name_key(name)); hint != NameHint::none) return hint;
  if (ends_with_id(name)) {
    const NameHint owner = words.size() > 2 ? hint_of_key(words[words.size() - 2] + "id") : NameHint::none;
    return owner == NameHint::subject || owner == NameHint::batch ? owner : NameHint::key;
  }
  // A spreadsheet may have left a date as its day number. "sales_to_date" is a measurement.
  if (!words.empty() && (is_among(words.front(), "date dob") || words.back() == "date") &&
      std::ranges::count(words, "to") == 0)
    return NameHint::metadata;
  // "seq_batch" is a batch, and "per_batch" a measurement.
  const bool is_batch =
      words.size() == 2 && is_among(words[1], "batch lane") && !is_among(words[0], "n num per in");
  return is_batch ? NameHint::batch : NameHint::none;
}

bool ends_with_id(std::string_view name) {
  const std::vector<std::string> words = name_words(name);
  return !words.empty() && is_among(words.back(), "id uuid guid barcode");
}

bool is_named_like_design(std::string_view name) {
  const NameHint hint = hint_of(name);
  return hint == NameHint::subject || hint == NameHint::specimen || hint == NameHint::batch;
}

int weighting_side(std::string_view level) {
  constexpr std::array weighted{"0",         "0.0",     "false",     "no",       "x",    "train",
                                "training",  "source",  "control",   "controls", "ctrl", "untreated",
                                "unexposed", "placebo", "reference", "sample"};
  constexpr std::array resembled{"1",      "1.0",     "true",      "yes",     "y",    "test",  "testing",
                                 "target", "treated", "treatment", "exposed", "case", "cases", "population"};
  const std::string word = lower_case(level);
  return static_cast<int>(std::ranges::count(resembled, word) - std::ranges::count(weighted, word));
}

bool have_one_stem(std::span<const std::string> features) {
  const std::string stem = features.empty() ? "" : stem_of(features.front());
  return std::ranges::all_of(
      features, [&](const std::string& name) { return has_digit(name) && stem_of(name) == stem; });
}

bool are_named_like_profile(std::span<const std::string> features) {
  if (features.empty()) return false;
  if (have_one_stem(features)) {
    return is_probe_name(features.front()) ||
           is_among(stem_of(features.front()),
                    "pc pca xpca umap xumap tsne emb embedding latent gene probe cg snp rs otu asv pixel px");
  }
  const Index count = std::ssize(features);
  return 2 * std::ranges::count_if(features, is_probe_name) > count ||
         (count >= 20 && 2 * std::ranges::count_if(features, is_numbered_symbol) > count);
}

}  // namespace mmdkit
