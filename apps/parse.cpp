#include "parse.hpp"

#include <boost/program_options/options_description.hpp>
#include <boost/program_options/parsers.hpp>
#include <boost/program_options/positional_options.hpp>
#include <filesystem>
#include <fstream>
#include <map>
#include <sstream>

#include "base/error.hpp"
#include "base/text.hpp"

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

/// The file without its byte-order mark and the INI comments that start with a semicolon.
std::stringstream config_text(const std::string& path) {
  std::ifstream file(path);
  if (!file || std::filesystem::is_directory(path)) {
    throw usage_error("{}: cannot read this config file; check the path after --config", path);
  }
  std::stringstream text;
  for (std::string line; std::getline(file, line);) {
    if (line.starts_with("\xEF\xBB\xBF")) line.erase(0, 3);
    if (!trim(line).starts_with(';')) text << line << '\n';
  }
  return text;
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

Settings read_config(const std::string& path, const OptionSet& options) {
  std::stringstream text = config_text(path);
  Settings settings;
  try {
    for (const po::option& found : po::parse_config_file(text, po::options_description(), true).options) {
      const std::string name = option_name(found.string_key);
      const std::string& value = found.value.front();

      if (name == "format-version") {
        if (value == config_format_version) continue;
        throw usage_error("{}: format_version is {}, and this mmdkit reads {}; upgrade it", path, value,
                          config_format_version);
      }
      if (name == config_key || (!options.has(name) && name != input_key)) {
        throw usage_error("{}: \"{}\" is not a setting of this command; --help lists them", path,
                          found.string_key);
      }
      const bool several = name != input_key && options.at(name).arity == Option::Arity::several;
      for (const std::string& piece : several ? po::split_unix(value) : std::vector{unquoted(value)}) {
        settings[name].push_back(piece);
      }
    }
  } catch (const Error&) {
    throw;
  } catch (const std::exception& error) {
    throw usage_error("{}: {}; each line must read `option = value`", path, error.what());
  }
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
    for (const std::string& text : texts) line.settings.emplace_back(name, text);
  }
  options.apply(line.settings);
  std::erase_if(line.settings,
                [&](const Setting& setting) { return options.at(setting.name).section == shell_section; });
  return line;
}

}  // namespace mmdkit
