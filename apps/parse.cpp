#include "parse.hpp"

#include <unistd.h>
#include <boost/program_options/options_description.hpp>
#include <boost/program_options/parsers.hpp>
#include <boost/program_options/positional_options.hpp>
#include <filesystem>
#include <map>

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/unicode.hpp"
#include "io/text/lines/line_reader.hpp"

namespace mmdkit {
namespace {

namespace po = boost::program_options;

/// The values of each option, in the order given.
using Settings = std::map<std::string, std::vector<std::string>>;

constexpr const char* shell_section = "Command line";
constexpr const char* input_key = "input";
constexpr const char* config_key = "config";
constexpr const char* config_format_version = "1";

Settings read_command_line(const std::vector<std::string>& arguments, const OptionSet& options) {
  po::options_description known;
  for (const Option& option : options.all()) {
    auto* values = po::value<std::vector<std::string>>();
    if (option.arity == Option::Arity::flag) values->zero_tokens();
    if (option.arity == Option::Arity::several) values->multitoken();
    known.add_options()(option.name.c_str(), values);
  }
  known.add_options()(input_key, po::value<std::vector<std::string>>());
  // No abbreviations, which a later option could make ambiguous, and no short options, so that -1 is a value.
  constexpr int style = po::command_line_style::allow_long | po::command_line_style::long_allow_adjacent |
                        po::command_line_style::long_allow_next;
  Settings settings;
  try {
    const auto inputs = po::positional_options_description().add(input_key, -1);
    for (const po::option& found :
         po::command_line_parser(arguments).options(known).positional(inputs).style(style).run().options) {
      std::vector<std::string>& values = settings[found.string_key];
      values.insert(values.end(), found.value.begin(), found.value.end());
      if (found.value.empty()) values.emplace_back("true");
    }
  } catch (const po::unknown_option& error) {
    const std::string typed = error.get_option_name();
    throw options.unknown(typed.substr(2, typed.find('=') - 2));
  } catch (const po::error& error) {
    throw usage_error("{}; --help lists the options", error.what());
  }
  return settings;
}

bool value_is_any_of(const Option& option, std::initializer_list<std::string_view> kinds) {
  return std::ranges::any_of(
      kinds, [&](std::string_view kind) { return option.value_name.find(kind) != std::string::npos; });
}

bool takes_paths(const Option& option) { return value_is_any_of(option, {"FILE", "DIR"}); }

/// Whether an option takes paths, columns or levels, as opposed to numbers and keywords.
bool takes_names(const Option& option) {
  return option.arity == Option::Arity::several || option.arity == Option::Arity::repeated ||
         takes_paths(option) || value_is_any_of(option, {"COL", "TEXT", "WHAT"});
}

/// A value without the comment that # starts. In names, # is a letter if it is quoted, or joined to the text
/// on both sides or to the last word of the line.
std::string without_comment(std::string_view value, bool holds_names) {
  const auto is_gap = [](char letter) { return letter == ' ' || letter == '\t'; };
  std::size_t end = holds_names ? 0 : value.find('#');
  for (bool starts_word = true; holds_names && end < value.size(); ++end) {
    const char letter = value[end];
    if (letter == '#' && (starts_word || (end + 1 < value.size() && is_gap(value[end + 1])))) break;
    const bool is_quoted = starts_word && (letter == '"' || letter == '\'') &&
                           value.find(letter, end + 1) != std::string_view::npos;
    if (is_quoted) end = value.find(letter, end + 1);
    starts_word = is_quoted || is_gap(letter);
  }
  return std::string(trim(value.substr(0, end)));
}

/// "[test] Max_Weight" and "--max-weight" both mean "max-weight".
std::string option_name(const std::string& key) {
  const std::string name = replaced(lower_case(key.substr(key.rfind('.') + 1)), '_', '-');
  return name.substr(std::min(name.find_first_not_of('-'), name.size()));
}

std::string unquoted(const std::string& text) {
  const bool quoted =
      text.size() >= 2 && (text.front() == '"' || text.front() == '\'') && text.back() == text.front();
  return quoted && text.find(text.front(), 1) + 1 == text.size() ? text.substr(1, text.size() - 2) : text;
}

void add_config_line(const std::string& place, std::string_view line, const OptionSet& options,
                     Settings& settings) {
  const std::string_view bare = trim(line.substr(0, line.find('#')));
  if (bare.empty() || bare.starts_with(';') || (bare.starts_with('[') && bare.ends_with(']'))) return;
  const std::size_t equals = bare.find('=');
  if (equals == std::string_view::npos)
    throw usage_error("{}: the line is \"{}\"; each line must read `option = value`", place, line);
  const std::string key(trim(line.substr(0, equals)));
  const std::string name = option_name(key);
  const bool is_option = options.has(name);
  const std::string value = without_comment(
      line.substr(equals + 1), name == input_key || (is_option && takes_names(options.at(name))));
  if (name == "format-version") {
    if (value == config_format_version) return;
    throw usage_error("{}: format_version is {}, and this mmdkit reads {}; upgrade it", place, value,
                      config_format_version);
  }
  if (name == config_key || (!is_option && name != input_key))
    throw usage_error("{}: \"{}\" is not a setting of this command; --help lists them", place, key);
  const bool several = is_option && options.at(name).arity == Option::Arity::several;
  try {
    for (const std::string& piece : several ? po::split_unix(value) : std::vector{unquoted(value)})
      settings[name].push_back(piece);
  } catch (const std::runtime_error& error) {
    throw usage_error("{}: {}; write a backslash in a name twice", place, error.what());
  }
}

Settings read_config(const std::string& path, const OptionSet& options) {
  if (access(path.c_str(), R_OK) != 0 || std::filesystem::is_directory(path))
    throw usage_error("{}: cannot read this config file; check the path after --config", path);
  Settings settings;
  // --encoding describes the data, and may itself be set in this file.
  LineReader reader(path, std::nullopt);
  while (const std::optional<Line> line = reader.next(LineReader::ignore_quotes))
    add_config_line(fmt::format("{}:{}", path, line->number), trim(line->text), options, settings);
  return settings;
}

}  // namespace

void ShellOptions::declare(OptionSet& options) {
  options.section(shell_section, false);
  options.flag("json", json, "print the result as one JSON object, not as a summary");
  options.flag("quiet", quiet, "print no progress and no warnings");
  options.value("config", "FILE", config, "read options from an INI file; the command line wins");
  options.flag("help", help, "show this help");
  options.flag("version", version, "show the version");
}

CommandLine parse_arguments(const std::vector<std::string>& arguments, OptionSet& options) {
  Settings settings = read_command_line(arguments, options);
  // Merging keeps the keys that are already there, so the command line wins.
  if (settings.contains(config_key)) settings.merge(read_config(settings[config_key].front(), options));
  CommandLine line{.inputs = {settings[input_key].begin(), settings[input_key].end()}};
  settings.erase(input_key);
  for (const auto& [name, texts] : settings) {
    // A path must keep its bytes, and any other value is text that may be written out.
    for (const std::string& text : texts)
      line.settings.emplace_back(name, takes_paths(options.at(name)) ? text : valid_utf8(text));
  }
  options.apply(line.settings);
  std::erase_if(line.settings,
                [&](const Setting& setting) { return options.at(setting.name).section == shell_section; });
  return line;
}

}  // namespace mmdkit
