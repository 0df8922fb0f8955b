#include "commands/option_set.hpp"

#include <charconv>
#include <cmath>
#include <map>

#include "base/error.hpp"
#include "base/text.hpp"

namespace mmdkit {
namespace {

using Arity = Option::Arity;
using Texts = std::span<const std::string>;

template <typename T>
std::optional<T> parse_whole(std::string_view text) {
  text = trim(text);
  if (text.starts_with('+')) text.remove_prefix(1);
  T number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size()) return {};
  return number;
}

Index read_count(std::string_view option, std::string_view text) {
  if (const auto count = parse_whole<Index>(text); count && *count >= 0) return *count;
  const double number = parse_whole<double>(text).value_or(-1.0);  // A count may be written as 1e6.
  if (number >= 0.0 && number < 0x1p53 && number == std::floor(number)) return static_cast<Index>(number);
  throw usage_error("--{} is \"{}\"; give a whole number from 0 to 2^63 - 1", option, text);
}

template <typename T>
constexpr bool is_list = std::is_same_v<T, std::vector<std::string>> ||
                         std::is_same_v<T, std::vector<double>> || std::is_same_v<T, std::vector<Index>>;

template <typename T>
void assign(std::string_view name, Texts texts, T& variable) {
  if constexpr (is_list<T>) {
    variable.clear();
    for (const std::string& text : texts) assign(name, {&text, 1}, variable.emplace_back());
  } else if constexpr (std::is_same_v<T, std::string>) {
    variable = texts.front();
  } else if constexpr (std::is_same_v<T, double>) {
    variable = read_number(name, texts.front());
  } else if constexpr (std::is_integral_v<T>) {
    const Index count = read_count(name, texts.front());
    if (!std::in_range<T>(count)) throw usage_error("--{} {} is too large", name, texts.front());
    variable = static_cast<T>(count);
  } else {
    assign(name, texts, variable.emplace());
  }
}

/// Spells a value as it would be typed. A number reads back as the same bits.
std::string typed_text(const Option& option, const Value& value) {
  const Value::Content& content = value.content();
  if (const auto* truth = std::get_if<bool>(&content)) return *truth ? "true" : "false";
  if (const auto* count = std::get_if<Index>(&content)) return std::to_string(*count);
  if (const auto* number = std::get_if<double>(&content)) return fmt::format("{}", *number);
  if (const auto* text = std::get_if<std::string>(&content)) return *text;
  throw usage_error("--{} takes numbers, truth values or text, with nothing missing or nested", option.name);
}

/// The items of a list are taken whole, and only text is cut at its commas.
void add_texts(const Option& option, const Value& value, std::vector<std::string>& texts) {
  if (const auto* items = std::get_if<Value::List>(&value.content())) {
    for (const Value& item : *items) texts.push_back(typed_text(option, item));
  } else if (option.arity == Arity::list) {
    const std::vector<std::string> pieces = split(typed_text(option, value), ',');
    if (pieces.empty() && !option.may_be_empty)
      throw usage_error("--{} is empty; list one value or more, separated by commas", option.name);
    texts.insert(texts.end(), pieces.begin(), pieces.end());
  } else {
    texts.push_back(typed_text(option, value));
  }
}

/// The fewest insertions, deletions and changes of a letter that turn one word into the other.
Index edit_distance(std::string_view one, std::string_view other) {
  std::vector<Index> row = indices({0, std::ssize(other) + 1});
  for (const char letter : one) {
    Index diagonal = row[0]++;
    for (std::size_t j = 1; j < row.size(); ++j) {
      const Index changed = diagonal + (letter == other[j - 1] ? 0 : 1);
      diagonal = std::exchange(row[j], std::min({changed, row[j] + 1, row[j - 1] + 1}));
    }
  }
  return row.back();
}

}  // namespace

std::vector<std::string> Option::texts() const {
  const Value value = current();
  std::vector<std::string> typed;
  if (!value.is_null()) add_texts(*this, value, typed);
  return typed;
}

std::string Option::description() const {
  std::string text = help;
  if (!choices.empty()) text += ": " + join(choices, ", ");
  const std::string initial = arity == Arity::flag ? "" : join(texts(), ",");
  return initial.empty() ? text : fmt::format("{} (default: {})", text, initial);
}

double read_number(std::string_view option, std::string_view text) {
  const std::optional<double> number = parse_whole<double>(text);
  if (number && std::isfinite(*number)) return *number;
  if (text.ends_with('%'))
    throw usage_error("--{} is \"{}\"; give a fraction without %, such as 0.05 for 5%", option, text);
  throw usage_error("--{} is \"{}\", which is not a finite number; write it like 0.5 or 1e-3", option, text);
}

Index read_choice(std::string_view option, std::string_view text, Words words) {
  const auto found = std::ranges::find(words, lower_case(trim(text)));
  if (found != words.end()) return found - words.begin();
  throw usage_error("--{} is \"{}\"; choose from {}", option, text,
                    join(std::vector<std::string>(words.begin(), words.end()), ", "));
}

void OptionSet::section(std::string title, bool decides_answer) {
  section_ = std::move(title);
  decides_answer_ = decides_answer;
}

Option& OptionSet::add(Option option) {
  option.section = section_;
  option.decides_answer = option.decides_answer && decides_answer_;
  return options_.emplace_back(std::move(option));
}

Option& OptionSet::flag(const char* name, bool& variable, const char* help) {
  const auto read = [name, &variable](Texts texts) {
    constexpr std::array<std::string_view, 8> words{"false", "true", "no", "yes", "off", "on", "0", "1"};
    for (const std::string& text : texts) variable = read_choice(name, text, words) % 2 == 1;
  };
  return add({name, "", help, Arity::flag, read, [&variable] { return Value(variable); }});
}

template <typename T>
Option& OptionSet::value(const char* name, const char* value_name, T& variable, const char* help) {
  const auto read = [name, &variable](Texts texts) { assign(name, texts, variable); };
  const auto current = [&variable] {
    if constexpr (std::is_same_v<T, std::string>) {
      if (variable.empty()) return Value();
    }
    return Value(variable);
  };
  return add({name, value_name, help, is_list<T> ? Arity::list : Arity::one, read, current});
}

template Option& OptionSet::value(const char*, const char*, int&, const char*);
template Option& OptionSet::value(const char*, const char*, Index&, const char*);
template Option& OptionSet::value(const char*, const char*, std::uint64_t&, const char*);
template Option& OptionSet::value(const char*, const char*, double&, const char*);
template Option& OptionSet::value(const char*, const char*, std::string&, const char*);
template Option& OptionSet::value(const char*, const char*, std::optional<Index>&, const char*);
template Option& OptionSet::value(const char*, const char*, std::optional<double>&, const char*);
template Option& OptionSet::value(const char*, const char*, std::vector<std::string>&, const char*);
template Option& OptionSet::value(const char*, const char*, std::vector<double>&, const char*);
template Option& OptionSet::value(const char*, const char*, std::vector<Index>&, const char*);

Option& OptionSet::number_or(const char* word, const char* name, const char* value_name,
                             std::optional<double>& variable, const char* help) {
  const auto read = [word, name, &variable](Texts texts) {
    variable.reset();
    if (lower_case(trim(texts.front())) != word) variable = read_number(name, texts.front());
  };
  const auto current = [word, &variable] { return variable ? Value(*variable) : Value(word); };
  return add({name, value_name, help, Arity::one, read, current});
}

Option& OptionSet::repeated(const char* name, const char* value_name, std::vector<std::string>& variable,
                            const char* help) {
  Option& option = value(name, value_name, variable, help);
  option.arity = Arity::repeated;
  return option;
}

std::vector<Input> OptionSet::apply(std::span<const Setting> settings) {
  std::map<std::string, std::vector<std::string>> given_texts;
  std::vector<Input> data;
  for (const Setting& setting : settings) {
    const Option& option = at(replaced(setting.name, '_', '-'));
    if (setting.data == nullptr) {
      if (setting.value.is_null()) continue;
      std::vector<std::string>& texts = given_texts[option.name];
      add_texts(option, setting.value, texts);
      if (texts.empty() && option.may_be_empty) texts.emplace_back("none");
      continue;
    }
    const bool is_labels = option.names_columns() && has("sheet") && setting.data->columns.size() == 1;
    if (!option.takes_data && !is_labels)
      throw usage_error("--{} takes a value, and not data in memory", option.name);
    if (is_labels) {
      std::vector<std::string>& columns = given_texts[option.name];
      columns.push_back(setting.data->columns.front().name);
      if (option.arity == Arity::one && option.value_name == "COL,...") columns = {join(columns, ",")};
    }
    const auto earlier =
        std::ranges::count_if(data, [&](const Input& input) { return input.name.starts_with(option.name); });
    data.emplace_back(earlier == 0 ? option.name : fmt::format("{} {}", option.name, earlier + 1),
                      *setting.data);
    given_texts[is_labels ? "sheet" : option.name].push_back(data.back().name);
  }
  for (Option& option : options_) {
    const std::vector<std::string>& texts = given_texts[option.name];
    if (texts.empty()) continue;
    if (option.arity == Arity::one && texts.size() > 1)
      throw usage_error("--{} is given more than once, as {}; keep one", option.name, quoted_list(texts));
    option.given = true;
    option.read(texts);
  }
  return data;
}

bool OptionSet::has(std::string_view name) const {
  return std::ranges::count(options_, name, &Option::name) > 0;
}

const Option& OptionSet::at(std::string_view name) const {
  const auto found = std::ranges::find(options_, name, &Option::name);
  return found == options_.end() ? throw unknown(name) : *found;
}

Error OptionSet::unknown(std::string_view name) const {
  const std::string typed = lower_case(name);
  if (typed.starts_with("covariate") && has("strata") && !has("covariates")) {
    return usage_error(
        "--{} is not an option of this command; --strata adjusts for categories, and `mmdkit associate DATA "
        "--with GROUPS --covariates COL,...` for numbers too",
        name);
  }
  const auto distance = [&](const Option& option) -> Index {
    if (option.name.starts_with(typed)) return 0;
    const Index edits = edit_distance(typed, option.name);
    // A name may hold that of an option, as n-permutations and random-seed do.
    return option.name.size() > 3 && typed.find(option.name) != typed.npos ? std::min<Index>(edits, 2)
                                                                           : edits;
  };
  const auto nearest = std::ranges::min_element(options_, {}, distance);
  if (nearest != options_.end() && 2 * distance(*nearest) <= std::ssize(typed) + 1)
    return usage_error("--{} is not an option of this command; did you mean --{}?", name, nearest->name);
  return usage_error("--{} is not an option of this command; --help lists them", name);
}

Record OptionSet::resolved() const {
  Record record;
  for (const Option& option : options_) {
    if (option.decides_answer) record.set(replaced(option.name, '-', '_'), option.current());
  }
  return record;
}

}  // namespace mmdkit
