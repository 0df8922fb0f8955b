#include "help.hpp"

#include <fmt/core.h>

#include "base/text.hpp"

namespace mmdkit {
namespace {

constexpr std::size_t line_width = 100;
constexpr std::size_t description_column = 28;

/// `line`, continued with the words of `text`, and broken into lines that start at `indent`.
std::string wrapped(std::string line, std::string_view text, std::size_t indent) {
  std::string lines;
  for (const std::string& word : split(text, ' ')) {
    if (line.size() > indent && line.size() + 1 + word.size() > line_width)
      lines += std::exchange(line, "") + '\n';
    line.resize(line.empty() ? indent : std::max(indent, line.size() + 1), ' ');
    line += word;
  }
  return lines + line + '\n';
}

}  // namespace

std::string overview_text() {
  std::string text =
      "mmdkit compares samples by Maximum Mean Discrepancy (MMD), alone or under mpirun or srun.\n\n"
      "Usage: mmdkit COMMAND [INPUT...] [OPTION...]\n\nCommands:\n";
  for (const CommandEntry& entry : all_commands())
    text += fmt::format("  {:11}{}\n", entry.name, entry.purpose);
  return text + "\n`mmdkit COMMAND --help` lists a command's options, with examples.\n";
}

std::string help_text(const CommandHelp& help, const OptionSet& options) {
  std::string text;
  for (const std::string& form : help.usage)
    text += fmt::format("{:7}mmdkit {}\n", text.empty() ? "Usage:" : "", form);
  text += '\n' + wrapped("", help.description, 0) + "\nExamples:\n";
  for (const Example& example : help.examples)
    text += fmt::format("  # {}\n  {}\n", example.purpose, example.command_line);
  std::string section;
  for (const Option& option : options.all()) {
    if (option.section != section) text += fmt::format("\n{}:\n", option.section);
    section = option.section;
    text += wrapped(fmt::format("  --{} {}", option.name, option.value_name), option.description(),
                    description_column);
  }
  return text;
}

}  // namespace mmdkit
