#include "manual.hpp"

#include <fmt/core.h>

#include "base/text.hpp"
#include "base/version.hpp"
#include "help.hpp"
#include "parse.hpp"

namespace mmdkit {
namespace {

/// One line of text that roff prints as it stands.
std::string roff(std::string_view text) {
  std::string escaped = "\\&";
  for (const char letter : text) {
    if (letter == '\\') {
      escaped += "\\e";
    } else {
      escaped += letter == '-' ? "\\-" : std::string(1, letter);
    }
  }
  return escaped;
}

std::string option_entries(const OptionSet& options) {
  std::string text;
  for (const Option& option : options.all()) {
    text += fmt::format(".TP\n\\fB{}\\fR \\fI{}\\fR\n{}\n", roff("--" + option.name), roff(option.value_name),
                        roff(option.description()));
  }
  return text;
}

std::string command_section(const CommandEntry& entry) {
  const std::unique_ptr<Command> command = entry.make();
  const CommandHelp help = command->help();
  std::string text = fmt::format(".SH \"MMDKIT {}\"\n.nf\n", entry.name);
  for (const std::string& form : help.usage) text += fmt::format("\\fBmmdkit\\fR {}\n", roff(form));
  text += fmt::format(".fi\n.PP\n{}\n", roff(help.description));
  OptionSet options;
  command->declare(options);
  text += option_entries(options) + ".SS Examples\n.nf\n";
  for (const Example& example : help.examples)
    text += fmt::format("{}\n{}\n", roff("# " + example.purpose), roff(example.command_line));
  return text + ".fi\n";
}

/// The branch of a `case` that sets `options`, and `choices` for the option before the cursor.
std::string completion_case(const CommandEntry& entry) {
  DeclaredCommand declared(entry.name);
  const OptionSet& options = declared.options;
  ShellOptions shell;
  shell.declare(declared.options);
  std::vector<std::string> names;
  std::string choices;
  for (const Option& option : options.all()) {
    names.push_back("--" + option.name);
    if (!option.choices.empty())
      choices += fmt::format("        --{}) choices='{}' ;;\n", option.name, join(option.choices, " "));
  }
  return fmt::format("    {})\n      options='{}'\n      case $previous in\n{}      esac ;;\n", entry.name,
                     join(names, " "), choices);
}

}  // namespace

std::string man_page() {
  std::string text = fmt::format(R"(.TH MMDKIT 1 "" "mmdkit {}"
.ad l
.SH NAME
mmdkit \- compare samples by Maximum Mean Discrepancy
.SH SYNOPSIS
\fBmmdkit\fR \fICOMMAND\fR [\fIINPUT\fR...] [\fIOPTION\fR...]
.SH DESCRIPTION
mmdkit runs alone, or on many ranks under \fBmpirun\fR or \fBsrun\fR, with the same answer.
A summary goes to standard output, and progress and warnings go to standard error. The commands are:
)",
                                 version());
  for (const CommandEntry& entry : all_commands())
    text += fmt::format(".TP\n.B {}\n{}\n", entry.name, roff(entry.purpose));
  RunOptions run;
  ShellOptions shell;
  OptionSet options;
  run.declare(options);
  shell.declare(options);
  text += ".SH \"OPTIONS OF ALL COMMANDS\"\n" + option_entries(options);
  for (const CommandEntry& entry : all_commands()) text += command_section(entry);
  return text + R"(.SH "EXIT STATUS"
.nf
 0  finished, whether or not a difference was found
 1  a bug in mmdkit
 2  wrong usage
 3  unusable input
 4  out of a resource, or a failed write
 5  the solver stopped short of its tolerance; the results are written
 6  a difference was found under \-\-fail\-on\-difference
75  stopped on a signal after a checkpoint; run again with \-\-resume
.fi
.SH "SEE ALSO"
The manual is in \fIshare/doc/mmdkit\fR, under the prefix where mmdkit is installed.
Job scripts for Slurm are in \fIshare/mmdkit/jobs\fR, and example configs in \fIshare/mmdkit/config\fR.
)";
}

std::string bash_completion() {
  std::vector<std::string> commands;
  std::string cases;
  for (const CommandEntry& entry : all_commands()) {
    commands.emplace_back(entry.name);
    cases += completion_case(entry);
  }
  return fmt::format(R"(# shellcheck shell=bash
_mmdkit() {{
  local word=${{COMP_WORDS[COMP_CWORD]}} previous=${{COMP_WORDS[COMP_CWORD - 1]}} options='--help --version' choices=
  case ${{COMP_WORDS[1]}} in
{}  esac
  if [[ $word == -* ]]; then
    choices=$options
  elif ((COMP_CWORD == 1)); then
    choices='{}'
  fi
  mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
}}
complete -o default -F _mmdkit mmdkit
)",
                     cases, join(commands, " "));
}

}  // namespace mmdkit
