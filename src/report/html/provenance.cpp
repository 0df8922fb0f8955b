#include "report/html/provenance.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <span>

#include "base/text.hpp"

namespace mmdkit::html {
namespace {

// These bound the page's size. result.json has everything.
constexpr Index most_warnings = 30;
constexpr Index most_items = 12;
constexpr double line_ems = 400.0;
constexpr double command_line_ems = 3000.0;

/// Empty if the key is absent or holds something else.
template <typename T>
const T& part(const Record& record, std::string_view key) {
  static const T none{};
  const Value* value = record.find(key);
  const T* found = value == nullptr ? nullptr : std::get_if<T>(&value->content());
  return found == nullptr ? none : *found;
}

std::span<const Value> first_items(const Value::List& list, Index count) {
  return std::span(list).first(std::min(count, std::ssize(list)));
}

std::string rest_text(const Value::List& list, Index shown) {
  if (std::ssize(list) <= shown) return "";
  return fmt::format("and {} more in result.json", with_commas(std::ssize(list) - shown));
}

std::string line_of(const Value& value);

/// What is null, false or empty says nothing, and gives no text.
struct LineWriter {
  std::string operator()(std::monostate /*null*/) const { return ""; }
  std::string operator()(bool truth) const { return truth ? "yes" : ""; }
  std::string operator()(const Value::List& list) const {
    std::vector<std::string> items;
    for (const Value& item : first_items(list, most_items)) items.push_back(line_of(item));
    items.push_back(rest_text(list, most_items));
    std::erase(items, "");
    return join(items, ", ");
  }
  std::string operator()(const Record& record) const {
    std::vector<std::string> items;
    for (const auto& [key, item] : record.entries()) {
      if (const std::string text = line_of(item); !text.empty())
        items.push_back(fmt::format("{} {}", key, text));
    }
    return "(" + join(items, "; ") + ")";
  }
  template <typename Scalar>
  std::string operator()(const Scalar& scalar) const {
    return fmt::format("{}", scalar);
  }
};

std::string line_of(const Value& value) {
  return shortened(std::visit(LineWriter(), value.content()), line_ems);
}

Markup entries_of(const Value& value) {
  const auto* record = std::get_if<Record>(&value.content());
  if (record == nullptr) return line_of(value);
  Markup all;
  for (const auto& [key, item] : record->entries()) {
    const std::string text = line_of(item);
    if (!text.empty())
      all += element("span", {{"class", "entry"}}, element("span", {{"class", "quiet"}}, key) + " " + text) +
             " ";
  }
  return all;
}

/// Quoted so that a POSIX shell takes it as one word, and runs nothing in it.
std::string shell_word(const std::string& word) {
  const auto is_plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || std::string_view("-_./:=,+@%").find(letter) != std::string_view::npos;
  };
  if (!word.empty() && word.front() != '=' && std::all_of(word.begin(), word.end(), is_plain)) return word;
  std::string quoted = "'";
  for (const char letter : word) quoted += letter == '\'' ? R"('\'')" : std::string(1, letter);
  return quoted + '\'';
}

Markup command_line(const Record& run) {
  std::vector<std::string> words;
  for (const Value& word : part<Value::List>(run, "command_line")) {
    words.push_back(shell_word(std::get<std::string>(word.content())));
  }
  const std::string line = join(words, " ");
  // A line with its middle cut out would be quoted wrongly.
  if (text_ems(line) > command_line_ems) return "It is long; see run.command_line in result.json.";
  return element("code", line);
}

std::string run_text(const Record& result) {
  const auto& run = part<Record>(result, "run");
  return fmt::format("mmdkit {} on {} of {} ({}), {}, peak memory {}{}", text_at(result, "version"),
                     count_of(part<Index>(run, "ranks"), "rank"),
                     count_of(part<Index>(run, "threads"), "thread"), text_at(run, "simd"),
                     duration_text(part<double>(run, "seconds")),
                     size_text(part<Index>(run, "peak_memory_bytes")),
                     part<bool>(run, "resumed") ? ", resumed from a checkpoint" : "");
}

std::string transform_text(const std::string& name) {
  static const std::map<std::string, std::string> phrases{
      {"log2", "log2-transformed"},
      {"log1p", "transformed to log(1 + x)"},
      {"cpm", "scaled to counts per million within each sample"},
      {"rank", "replaced by their ranks within each sample"},
      {"quantile", "quantile-normalised"},
      {"zscore", "standardised for each feature over the pooled samples"}};
  return phrases.contains(name) ? phrases.at(name) : "transformed by " + name;
}

std::string missing_sentence(const std::string& policy) {
  if (policy == "drop-features") return "Features with missing values were left out.";
  if (policy == "drop-samples") return "Samples with missing values were left out.";
  return policy == "mean" ? "Missing values were replaced by the feature's mean." : "";
}

}  // namespace

std::string text_at(const Record& record, std::string_view key) {
  const Value* value = record.find(key);
  return value == nullptr ? "" : line_of(*value);
}

Markup warnings_notice(const Record& result) {
  const Index count = std::ssize(part<Value::List>(result, "warnings"));
  if (count == 0) return {};
  return element("p", "Read the " + element("a", {{"href", "#warnings"}}, count_of(count, "warning")) +
                          " below before relying on this.");
}

Markup warnings_section(const Record& result) {
  const auto& warnings = part<Value::List>(result, "warnings");
  Markup items;
  for (const Value& warning : first_items(warnings, most_warnings)) items += element("li", line_of(warning));
  if (std::ssize(warnings) > most_warnings) items += element("li", rest_text(warnings, most_warnings));
  return element("h2", {{"id", "warnings"}}, "Warnings") +
         (items.empty() ? element("p", "None.") : element("ul", {{"class", "warnings"}}, items));
}

Markup provenance_section(const Record& result) {
  Markup entries;
  const auto add = [&](const char* term, const Markup& content) {
    if (!content.empty()) entries += element("dt", term) + element("dd", content);
  };
  add("Command", command_line(part<Record>(result, "run")));
  const auto& inputs = part<Value::List>(result, "inputs");
  for (const Value& input : first_items(inputs, most_items)) add("Input", entries_of(input));
  add("", rest_text(inputs, most_items));
  add("Options", entries_of(part<Record>(result, "options")));
  add("Run", run_text(result));
  return element("h2", "Provenance") + element("dl", {{"class", "small"}}, entries);
}

std::vector<std::string> preparation_sentences(const Record& result) {
  const auto& options = part<Record>(result, "options");
  std::vector<std::string> sentences;
  const auto add = [&](const char* key, fmt::format_string<const std::string&> sentence) {
    const std::string text = text_at(options, key);
    if (!text.empty()) sentences.push_back(fmt::format(sentence, text));
  };
  add("where", "Only samples with {} were used.");
  add("features", "Only the features listed in {} were used.");
  add("categorical", "Categorical columns ({}) were coded as one 0/1 feature for each level.");
  sentences.push_back(missing_sentence(text_at(options, "missing")));
  add("floor", "Values below {0} were raised to {0}.");
  std::vector<std::string> steps;
  for (const Value& name : part<Value::List>(options, "transform"))
    steps.push_back(transform_text(line_of(name)));
  if (!steps.empty()) sentences.push_back(fmt::format("Values were {}.", join(steps, ", then ")));
  add("top_variance", "The {} features of largest variance were kept, without regard to the groups.");
  return sentences;
}

std::string software_sentence(const Record& result) {
  return fmt::format("The analysis used mmdkit {} with the random seed {}.", text_at(result, "version"),
                     text_at(part<Record>(result, "options"), "seed"));
}

}  // namespace mmdkit::html
