#include "spelling.hpp"

#include <fmt/core.h>

#include <cctype>
#include <map>
#include <set>

#include "base/text.hpp"
#include "base/unicode.hpp"
#include "commands/door.hpp"

namespace mmdkit::bindings {
namespace {

constexpr std::size_t npos = std::string_view::npos;

struct OptionShape {
  Option::Arity arity = Option::Arity::one;
  std::set<std::string> choices;
};

/// Looks among the options of all commands, since a message may point to another. Null if the word is none.
const OptionShape* shape_of(std::string_view word) {
  static const auto shapes = [] {
    std::map<std::string, OptionShape, std::less<>> all;
    for (const CommandEntry& entry : all_commands()) {
      const DeclaredCommand declared(entry.name);
      for (const Option& option : declared.options.all()) {
        OptionShape& shape = all.try_emplace("--" + option.name, OptionShape{option.arity}).first->second;
        shape.choices.insert(option.choices.begin(), option.choices.end());
      }
    }
    return all;
  }();
  const auto found = shapes.find(word);
  return found == shapes.end() ? nullptr : &found->second;
}

bool is_number(const std::string& word) {
  char* end = nullptr;
  std::strtod(word.c_str(), &end);
  const bool has_leading_zero = word.size() > 1 && word[0] == '0' && word[1] != '.';
  return !word.empty() && *end == '\0' && std::isdigit(word.back()) != 0 && !has_leading_zero;
}

/// A placeholder is a word such as COL or FILE.
bool is_placeholder(const std::string& word) {
  static const std::vector<std::string> all =
      split("COL FILE DIR N K R S VALUE NAME TEXT FRACTION SHARE LEVEL ...", ' ');
  return std::ranges::count(all, word) > 0;
}

std::string string_literal(std::string_view word) {
  std::string text = "\"";
  for (const char letter : word)
    text += letter == '"' || letter == '\\' ? std::string{'\\', letter} : std::string{letter};
  return text + '"';
}

/// "by=", or with values "by=\"class\"".
std::string argument(const Language& language, std::string_view word, std::vector<std::string> values) {
  const OptionShape* shape = shape_of(word);
  const std::string start = keyword_of(language, word.substr(2)) + std::string(language.equals);
  if (shape != nullptr && shape->arity == Option::Arity::flag) return start + std::string(language.truth);
  if (values.empty()) return start.substr(0, start.find('=') + 1);
  for (std::string& value : values)
    value = is_number(value) || is_placeholder(value) ? value : string_literal(value);
  if (values.size() == 1) return start + values.front();
  return fmt::format("{}{}{}{}", start, language.list_start, join(values, ", "), language.list_end);
}

/// The reverse of shell_word, for a whole line.
std::vector<std::string> shell_words(std::string_view line) {
  std::vector<std::string> words(1);
  bool quoted = false;
  for (std::size_t at = 0; at < line.size(); ++at) {
    if (line[at] == '\'') {
      quoted = !quoted;
    } else if (line[at] == ' ' && !quoted) {
      words.emplace_back();
    } else {
      if (line[at] == '\\' && !quoted && at + 1 < line.size()) ++at;
      words.back() += line[at];
    }
  }
  return words;
}

/// The call is empty unless the line starts with a command, perhaps after "mmdkit".
std::string as_call(const Language& language, std::string_view line) {
  const std::vector<std::string> words = shell_words(line.substr(line.starts_with("mmdkit ") ? 7 : 0));
  if (std::ranges::count(all_commands(), words.front(), &CommandEntry::name) == 0) return "";
  std::vector<std::string> arguments;
  std::vector<std::string> options;
  std::map<std::string, std::vector<std::string>> values;
  std::string option;
  for (const std::string& word : std::span(words).subspan(1)) {
    if (word.starts_with("--")) {
      option = word.substr(0, word.find('='));
      if (values.try_emplace(option).second && shape_of(option) != nullptr) options.push_back(option);
      if (option != word) values[option].push_back(word.substr(option.size() + 1));
    } else if (!option.empty()) {
      values[option].push_back(word);
    } else {
      // These are the names that data in memory go by.
      arguments.push_back(word == "data" || word == "x" || word == "y" ? word : string_literal(word));
    }
  }
  for (const std::string& name : options) arguments.push_back(argument(language, name, values[name]));
  return fmt::format("{}{}({})", language.prefix, words.front(), join(arguments, ", "));
}

/// The word that follows the first character of `rest`, with any quotes of the shell, and without the
/// punctuation of the sentence.
std::string_view next_word(std::string_view rest) {
  std::size_t end = 1;
  for (bool quoted = false; end < rest.size(); ++end) {
    if (rest[end] == '\'') quoted = !quoted;
    if (rest[end] == '\\' && !quoted)
      ++end;
    else if (!quoted && std::string_view(" \n`").find(rest[end]) != npos)
      break;
  }
  const std::string_view word = rest.substr(1, end - 1);
  return word.ends_with(",...") ? word : word.substr(0, word.find_last_not_of(",;.:)?") + 1);
}

/// Takes the values that prose gives an option from the start of `rest`. `is_advice` says that a verb such
/// as "give" stands before the option.
std::vector<std::string> take_values(const OptionShape& shape, bool is_advice, std::string_view& rest) {
  if (shape.arity == Option::Arity::flag || !(rest.starts_with(' ') || rest.starts_with('='))) return {};
  const std::string word(next_word(rest));
  if (word.empty() || word.starts_with("--") || word.starts_with('"')) return {};
  const std::string_view after = rest.substr(1 + word.size());
  static const std::vector<std::string> prose =
      split("too instead alone again first out does is allows and or to folder (", ' ');
  const bool may_be_value = std::ranges::count(prose, word) == 0;
  if (shape.arity == Option::Arity::several && is_advice && may_be_value && after.starts_with(' ')) {
    const std::string_view second = next_word(after);
    rest = after.substr(1 + second.size());
    return {shell_words(word).front(), shell_words(second).front()};
  }
  const bool is_value = is_number(word) || is_placeholder(word) || word.starts_with('\'') ||
                        word.ends_with(",...") || shape.choices.contains(word.substr(0, word.find(','))) ||
                        (may_be_value && (word.find('=') != npos || !after.starts_with(' ')));
  if (!is_value) return {};
  rest = after;
  return word.ends_with(",...") ? split(word, ',') : shell_words(word);
}

/// Takes the further choices that prose lists after an option's value, and returns them in quotes.
std::string take_other_choices(const OptionShape& shape, std::string_view& rest) {
  const std::string_view link = rest.starts_with(" or ") ? " or " : ", ";
  if (!rest.starts_with(link)) return "";
  const std::string word(next_word(rest.substr(link.size() - 1)));
  if (!shape.choices.contains(word)) return "";
  rest.remove_prefix(link.size() + word.size());
  return std::string(link) + string_literal(word) + take_other_choices(shape, rest);
}

/// Rewrites what starts `text`, and moves past it. `before` is all that has been written.
std::string respell_start(const Language& language, std::string_view before, std::string_view& text) {
  const auto take = [&](std::size_t size) { return std::exchange(text, text.substr(size)).substr(0, size); };
  const bool is_code = before.ends_with('`') && std::ranges::count(before, '`') % 2 == 1;
  if (is_code ||
      (text.starts_with("mmdkit ") && (before.empty() || before.ends_with("  ") || before.ends_with(": ")))) {
    const std::string_view line = text.substr(0, text.find_first_of(is_code ? "`" : "\n"));
    if (std::string call = as_call(language, line); !call.empty()) {
      take(line.size());
      return call;
    }
  }
  if (!text.starts_with("--") || before.ends_with('"')) return std::string(take(1));
  const std::string_view word =
      take(std::min(text.size(), text.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-")));
  if (word == "--help") return "help()";
  if (text.starts_with(" is not an option")) return argument(language, word, {});
  const OptionShape* shape = shape_of(word);
  if (shape == nullptr) return std::string(word);
  const std::string given = argument(
      language, word, take_values(*shape, before.ends_with("give ") || before.ends_with("with "), text));
  return given + take_other_choices(*shape, text);
}

}  // namespace

std::string keyword_of(const Language& language, std::string_view option) {
  return replaced(std::string(option), '-', '_') + (option == language.reserved ? "_" : "");
}

std::string option_of(const Language& language, std::string_view keyword) {
  if (keyword == keyword_of(language, language.reserved)) return std::string(language.reserved);
  return replaced(replaced(std::string(keyword), '_', '-'), '.', '-');
}

std::string respell(const Language& language, std::string_view message) {
  std::string text;
  while (!message.empty()) text += respell_start(language, text, message);
  return terminal_text(text);
}

}  // namespace mmdkit::bindings
