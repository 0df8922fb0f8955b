#include "cli/option_set.hpp"

#include <charconv>
#include <cmath>

#include "base/error.hpp"
#include "base/text.hpp"

namespace mmdkit {
namespace {

template <typename T>
std::optional<T> parse_whole(std::string_view text) {
  text = trim(text);
  if (text.starts_with('+')) text.remove_prefix(1);
  T number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size()) return {};
  return number;
}

void assign(std::string_view /*name*/, const std::string& text, std::string& variable) { variable = text; }

void assign(std::string_view name, const std::string& text, double& variable) {
  variable = OptionSet::read_number(name, text);
}

template <std::integral T>
void assign(std::string_view name, const std::string& text, T& variable) {
  const Index count = OptionSet::read_count(name, text);
  if (!std::in_range<T>(count)) throw usage_error("--{} {} is too large", name, text);
  variable = static_cast<T>(count);
}

template <typename T>
void assign(std::string_view name, const std::string& text, std::optional<T>& variable) {
  assign(name, text, variable.emplace());
}

template <typename T>
Value shown(const T& variable) {
  if constexpr (std::is_same_v<T, std::string>) {
    if (variable.empty()) return {};
  }
  return variable;
}

}  // namespace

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
  const auto read = [name, &variable](const std::string& text) {
    variable = read_choice(name, text, {"false", "true", "no", "yes", "off", "on", "0", "1"}) % 2 == 1;
  };
  return add({name, "", help, Option::Arity::flag, read, [&variable] { return Value(variable); }});
}

template <typename T>
Option& OptionSet::value(const char* name, const char* value_name, T& variable, const char* help) {
  const auto read = [name, &variable](const std::string& text) { assign(name, text, variable); };
  return add({name, value_name, help, Option::Arity::one, read, [&variable] { return shown(variable); }});
}

template <typename T>
Option& OptionSet::list(const char* name, const char* value_name, std::vector<T>& variable,
                        const char* help) {
  const auto read = [name, &variable, holds_default = true](const std::string& text) mutable {
    if (std::exchange(holds_default, false)) variable.clear();
    const std::vector<std::string> pieces = split(text, ',');
    if (pieces.empty()) throw usage_error("--{} is empty; list one value or more, separated by commas", name);
    for (const std::string& piece : pieces) assign(name, piece, variable.emplace_back());
  };
  return add(
      {name, value_name, help, Option::Arity::repeated, read, [&variable] { return Value(variable); }});
}

Option& OptionSet::repeated(const char* name, const char* value_name, std::vector<std::string>& variable,
                            const char* help) {
  const auto read = [&variable](const std::string& text) { variable.push_back(text); };
  return add(
      {name, value_name, help, Option::Arity::repeated, read, [&variable] { return Value(variable); }});
}

template Option& OptionSet::value(const char*, const char*, int&, const char*);
template Option& OptionSet::value(const char*, const char*, Index&, const char*);
template Option& OptionSet::value(const char*, const char*, std::uint64_t&, const char*);
template Option& OptionSet::value(const char*, const char*, double&, const char*);
template Option& OptionSet::value(const char*, const char*, std::string&, const char*);
template Option& OptionSet::value(const char*, const char*, std::optional<Index>&, const char*);
template Option& OptionSet::value(const char*, const char*, std::optional<double>&, const char*);
template Option& OptionSet::list(const char*, const char*, std::vector<std::string>&, const char*);
template Option& OptionSet::list(const char*, const char*, std::vector<double>&, const char*);

bool OptionSet::given(std::string_view name) const {
  return std::any_of(options_.begin(), options_.end(),
                     [&](const Option& option) { return option.given && option.name == name; });
}

Record OptionSet::resolved() const {
  Record record;
  for (const Option& option : options_) {
    std::string key = option.name;
    std::replace(key.begin(), key.end(), '-', '_');
    if (option.decides_answer) record.set(key, option.current());
  }
  return record;
}

double OptionSet::read_number(std::string_view name, std::string_view text) {
  const std::optional<double> number = parse_whole<double>(text);
  if (!number || !std::isfinite(*number)) {
    throw usage_error("--{} is \"{}\", which is not a finite number; write it like 0.5 or 1e-3", name, text);
  }
  return *number;
}

Index OptionSet::read_count(std::string_view name, std::string_view text) {
  if (const auto count = parse_whole<Index>(text); count && *count >= 0) return *count;
  const double number = parse_whole<double>(text).value_or(-1.0);  // As in 1e6.
  if (number >= 0.0 && number < 0x1p53 && number == std::floor(number)) return static_cast<Index>(number);
  throw usage_error("--{} is \"{}\"; give a whole number from 0 to 2^63 - 1", name, text);
}

Index OptionSet::read_choice(std::string_view name, std::string_view text,
                             const std::vector<std::string>& words) {
  const auto found = std::find(words.begin(), words.end(), lower_case(trim(text)));
  if (found == words.end())
    throw usage_error("--{} is \"{}\"; choose from {}", name, text, join(words, ", "));
  return found - words.begin();
}

}  // namespace mmdkit
