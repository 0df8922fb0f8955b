#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/names.hpp"
#include "base/value.hpp"

namespace mmdkit {

/// One option, tied to the variable that it sets. Parsing, config files, --help and the result's `options`
/// are all made from these, and the variable's initial value is the default.
struct Option {
  enum class Arity {
    flag,      ///< --json
    one,       ///< --seed 3
    several,   ///< --groups A B
    repeated,  ///< --sheet a.csv --sheet b.csv
  };

  std::string name;
  std::string value_name;
  std::string help;
  Arity arity = Arity::one;
  /// Called with each value given. Throws a usage error for one that it cannot read.
  std::function<void(const std::string&)> read;
  std::function<Value()> current;
  std::vector<std::string> choices;
  std::string section;
  /// False for what only steers the run or its output. Such options stay out of the result's `options`.
  bool decides_answer = true;
  bool given = false;
};

class OptionSet {
 public:
  /// The heading under which --help lists the options that follow.
  void section(std::string title, bool decides_answer = true);

  Option& add(Option option);
  Option& flag(const char* name, bool& variable, const char* help);
  /// T is int, Index, std::uint64_t, double or std::string, or an optional Index or double.
  template <typename T>
  Option& value(const char* name, const char* value_name, T& variable, const char* help);
  /// Values separated by commas, of std::string or double. The option may be repeated.
  template <typename T>
  Option& list(const char* name, const char* value_name, std::vector<T>& variable, const char* help);
  /// Values taken as typed, one for each time the option is given.
  Option& repeated(const char* name, const char* value_name, std::vector<std::string>& variable,
                   const char* help);

  template <typename Enum, std::size_t count>
  Option& choice(const char* name, Enum& variable, const Names<Enum, count>& names, const char* help) {
    const std::vector<std::string> words(names.words.begin(), names.words.end());
    return add({.name = name,
                .value_name = "NAME",
                .help = help,
                .read =
                    [=, &variable](const std::string& text) {
                      variable = static_cast<Enum>(read_choice(name, text, words));
                    },
                .current = [names, &variable] { return Value(names[variable]); },
                .choices = words});
  }

  /// Whether the command line or the config file set the option.
  [[nodiscard]] bool given(std::string_view name) const;
  /// The current values of the options that decide the answer, with `_` for `-` in their names.
  [[nodiscard]] Record resolved() const;
  std::vector<Option>& all() { return options_; }
  [[nodiscard]] const std::vector<Option>& all() const { return options_; }

  /// For options with a reader of their own. Each throws a usage error that names the option.
  static double read_number(std::string_view name, std::string_view text);
  static Index read_count(std::string_view name, std::string_view text);
  static Index read_choice(std::string_view name, std::string_view text,
                           const std::vector<std::string>& words);

 private:
  std::vector<Option> options_;
  std::string section_;
  bool decides_answer_ = true;
};

}  // namespace mmdkit
