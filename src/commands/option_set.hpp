#pragma once

#include <algorithm>
#include <deque>
#include <functional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "base/index.hpp"
#include "mmdkit/run.hpp"

namespace mmdkit {

/// One option, tied to the variable that it sets. Parsing, config files, --help and the result's `options`
/// are all made from these, and the variable's initial value is the default.
struct Option {
  enum class Arity {
    flag,      ///< --json
    one,       ///< --seed 3
    list,      ///< --ignore a,b --ignore c
    several,   ///< --groups A B
    repeated,  ///< --sheet a.csv --sheet b.csv
  };

  std::string name;
  std::string value_name;
  std::string help;
  Arity arity = Arity::one;
  /// `read` is called once, with all the values given. It throws a usage error for one that it cannot read.
  std::function<void(std::span<const std::string>)> read;
  std::function<Value()> current;
  std::vector<std::string> choices;
  std::string section;
  /// An option that only steers the run or its output does not decide the answer, and stays out of the
  /// result's `options`.
  bool decides_answer = true;
  /// The option names a file, for which data in memory may stand.
  bool takes_data = false;
  /// The option is a list in which empty text, or no item, stands for the word "none".
  bool may_be_empty = false;
  bool given = false;

  /// The present value as it would be typed, item by item. A value that is not set has no text.
  [[nodiscard]] std::vector<std::string> texts() const;
  /// The help, with the choices and the present value as the default.
  [[nodiscard]] std::string description() const;
  /// Where an option names columns, one label for each row may stand for a name.
  [[nodiscard]] bool names_columns() const { return value_name == "COL" || value_name == "COL,..."; }
};

/// The words of a choice, in the order of its enumeration.
using Words = std::span<const std::string_view>;

/// A text that is no number, or none of the words, gives a usage error that names the option.
double read_number(std::string_view option, std::string_view text);

Index read_choice(std::string_view option, std::string_view text, Words words);

class OptionSet {
 public:
  /// Sets the heading under which --help lists the options that follow.
  void section(std::string title, bool decides_answer = true);

  Option& add(Option option);
  Option& flag(const char* name, bool& variable, const char* help);
  /// T is int, Index, std::uint64_t, double or std::string, or an optional Index or double. A vector of
  /// std::string, Index or double makes it a list.
  template <typename T>
  Option& value(const char* name, const char* value_name, T& variable, const char* help);
  /// Declares a number for which `word` may be given, and which is then not set.
  Option& number_or(const char* word, const char* name, const char* value_name,
                    std::optional<double>& variable, const char* help);
  /// Declares an option whose values are taken as typed, one for each time the option is given.
  Option& repeated(const char* name, const char* value_name, std::vector<std::string>& variable,
                   const char* help);

  /// The variable is an enumeration or an optional one. The words must outlive the set.
  template <typename T>
  Option& choice(const char* name, T& variable, Words words, const char* help) {
    const auto read = [=, &variable](std::span<const std::string> texts) {
      using Enum = typename decltype(std::optional(variable))::value_type;
      variable = static_cast<Enum>(read_choice(name, texts.front(), words));
    };
    const auto current = [words, &variable] {
      const auto chosen = std::optional(variable);
      return chosen ? Value(words[static_cast<std::size_t>(*chosen)]) : Value();
    };
    return add({name, "NAME", help, Option::Arity::one, read, current, {words.begin(), words.end()}});
  }

  /// Declares a list of choices. With `distinct`, one that is given again is passed over.
  template <typename Enum>
  Option& choices(const char* name, std::vector<Enum>& variable, Words words, bool distinct,
                  const char* help) {
    const auto read = [=, &variable](std::span<const std::string> texts) {
      variable.clear();
      for (const std::string& text : texts) {
        const auto chosen = static_cast<Enum>(read_choice(name, text, words));
        if (!distinct || std::ranges::count(variable, chosen) == 0) variable.push_back(chosen);
      }
    };
    const auto current = [words, &variable] {
      Value::List names;
      for (const Enum chosen : variable) names.emplace_back(words[static_cast<std::size_t>(chosen)]);
      return Value(names);
    };
    return add({name, "A,B,...", help, Option::Arity::list, read, current, {words.begin(), words.end()}});
  }

  /// Sets the variables, in the order in which their options were declared. Returns the data in memory among
  /// the settings, under the names that their options now hold.
  std::vector<Input> apply(std::span<const Setting> settings);

  [[nodiscard]] bool has(std::string_view name) const;
  /// The usage error for a name that is no option, with a guess at what was meant.
  [[nodiscard]] Error unknown(std::string_view name) const;
  /// Throws the error of `unknown` if there is no such option.
  [[nodiscard]] const Option& at(std::string_view name) const;
  Option& at(std::string_view name) { return const_cast<Option&>(std::as_const(*this).at(name)); }
  [[nodiscard]] bool given(std::string_view name) const { return at(name).given; }
  [[nodiscard]] const std::deque<Option>& all() const { return options_; }

  /// The current values of the options that decide the answer, with `_` for `-` in their names.
  [[nodiscard]] Record resolved() const;

 private:
  std::deque<Option> options_;
  std::string section_;
  bool decides_answer_ = true;
};

}  // namespace mmdkit
