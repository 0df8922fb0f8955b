#include "render/html/provenance.hpp"

#include <fmt/core.h>

#include "base/text.hpp"

namespace mmdkit::html {
namespace {

// These limits bound the page's size. result.json has everything.
constexpr Index most_warnings = 30;
constexpr Index most_items = 12;
constexpr double line_ems = 400.0;
constexpr double command_line_ems = 3000.0;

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
    for (const Value& item : first_of(list, most_items)) items.push_back(line_of(item));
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

Markup entries_of(const Value& value, const Spelling& spelt) {
  const auto* record = std::get_if<Record>(&value.content());
  if (record == nullptr) return line_of(value);
  Markup all;
  for (const auto& [key, item] : record->entries()) {
    const std::string text = line_of(item);
    if (!text.empty())
      all += element("span", {{"class", "entry"}},
                     element("span", {{"class", "quiet"}}, key) + " " + spelt(text)) +
             " ";
  }
  return all;
}

Markup command_line(const Record& run) {
  std::vector<std::string> words;
  for (const Value& word : run["command_line"].as<Value::List>()) {
    words.push_back(shell_word(std::get<std::string>(word.content())));
  }
  if (words.empty()) return {};
  const std::string line = join(words, " ");
  // A line with its middle cut out would be quoted wrongly.
  if (text_ems(line) > command_line_ems) return "It is long; see run.command_line in result.json.";
  return element("code", line);
}

std::string run_text(const Record& result) {
  const auto& run = result["run"].as<Record>();
  return fmt::format("mmdkit {} on {} of {} ({}), {}, peak memory {}{}", text_at(result, "version"),
                     count_of(run["ranks"].as<Index>(), "rank"),
                     count_of(run["threads"].as<Index>(), "thread"), text_at(run, "simd"),
                     duration_text(run["seconds"].as<double>()),
                     size_text(run["peak_memory_bytes"].as<Index>()),
                     run["resumed"].as<bool>() ? ", resumed from a checkpoint" : "");
}

}  // namespace

std::string text_at(const Record& record, std::string_view key) { return line_of(record[key]); }

Markup warnings_notice(const Record& result) {
  const Index count = std::ssize(result["warnings"].as<Value::List>());
  if (count == 0) return {};
  return element("p", "Read the " + element("a", {{"href", "#warnings"}}, count_of(count, "warning")) +
                          " below before relying on this.");
}

Markup warnings_section(const Record& result, const Spelling& spelt) {
  const auto& warnings = result["warnings"].as<Value::List>();
  Markup items;
  for (const Value& warning : first_of(warnings, most_warnings))
    items += element("li", spelt(line_of(warning)));
  if (std::ssize(warnings) > most_warnings) items += element("li", rest_text(warnings, most_warnings));
  return element("h2", {{"id", "warnings"}}, "Warnings") +
         (items.empty() ? element("p", "None.") : element("ul", {{"class", "warnings"}}, items));
}

Markup provenance_section(const Record& result, const Spelling& spelt) {
  Markup entries;
  const auto add = [&](const char* term, const Markup& content) {
    if (!content.empty()) entries += element("dt", term) + element("dd", content);
  };
  add("Command", command_line(result["run"].as<Record>()));
  const auto& inputs = result["inputs"].as<Value::List>();
  for (const Value& input : first_of(inputs, most_items)) add("Input", entries_of(input, spelt));
  add("", rest_text(inputs, most_items));
  add("Options", entries_of(result["options"].as<Record>(), spelt));
  add("Run", run_text(result));
  return element("h2", "Provenance") + element("dl", {{"class", "small"}}, entries);
}

std::string software_sentence(const Record& result) {
  return fmt::format("The analysis used mmdkit {} with the random seed {}.", text_at(result, "version"),
                     text_at(result["options"].as<Record>(), "seed"));
}

}  // namespace mmdkit::html
