#include "commands/common/parts.hpp"
#include "commands/option_set.hpp"
#include "data/cohort/cohort_request.hpp"
#include "data/cohort/pool.hpp"
#include "render/html/provenance.hpp"

namespace mmdkit {
namespace {

constexpr decltype(transform_names) transform_phrases{
    {"log2-transformed", "transformed to log(1 + x)", "scaled to counts per million within each sample",
     "scaled to counts per 10,000 within each sample", "replaced by their ranks within each sample",
     "quantile-normalised", "standardised for each feature over the pooled samples",
     "scaled to proportions within each sample", "transformed to centred log-ratios within each sample",
     "thinned at random to the 2% quantile of the samples' totals",
     "replaced by the roots of their proportions within each sample",
     "standardised for each feature other than 0/1 indicators, over the pooled samples"}};

/// Whether any input lost samples, or features, for their missing cells. `key` names the list of either.
bool dropped_for_gaps(const Value& inputs, const char* key) {
  for (const Value& input : inputs.as<Value::List>()) {
    for (const Value& dropped : input[key].as<Value::List>()) {
      if (dropped["reason"].as<std::string>() == missing_cells_reason) return true;
    }
  }
  return false;
}

}  // namespace

std::string preparation_sentences(const Record& options, const Value& inputs) {
  std::vector<std::string> sentences;
  const auto add = [&](const char* key, fmt::format_string<const std::string&> sentence) {
    const std::string text = html::text_at(options, key);
    if (!text.empty()) sentences.push_back(fmt::format(sentence, text));
  };
  add("where", "Only samples with {} were used.");
  add("replicates",
      "Of each subject’s samples in a group, {} were drawn at random; a subject with fewer was left out of "
      "that group.");
  add("features", "Only the features listed in {} were used.");
  add("categorical", "Categorical columns ({}) were coded as one 0/1 feature for each level.");
  if (dropped_for_gaps(inputs, "dropped_features"))
    sentences.emplace_back("Features with missing values were left out.");
  if (dropped_for_gaps(inputs, "dropped_samples"))
    sentences.emplace_back("Samples with missing values were left out.");
  const std::string missing = html::text_at(options, "missing");
  if (missing == "mean") sentences.emplace_back("Missing values were replaced by the feature's mean.");
  if (missing == "zero") sentences.emplace_back("Missing values were replaced by 0.");
  add("floor", "Values below {0} were raised to {0}.");
  std::vector<std::string> steps;
  for (const Value& name : options["transform"].as<Value::List>()) {
    if (name.as<std::string>() == "none") continue;
    steps.emplace_back(
        transform_phrases.words[read_choice("transform", name.as<std::string>(), transform_names.words)]);
  }
  if (!steps.empty()) sentences.push_back(fmt::format("Values were {}.", join(steps, ", then ")));
  add("subset", "After any transforms, only the features listed in {} were kept.");
  add("top_variance", "The {} features of largest variance were kept, without regard to the groups.");
  add("pca", "The pooled samples were centred and projected on their first {} principal components.");
  return join(sentences, " ");
}

}  // namespace mmdkit
