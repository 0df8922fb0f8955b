#include "catalogue.hpp"

#include "commands/door.hpp"

namespace mmdkit::bindings {
namespace {

Record option_record(const Language& language, const Option& option) {
  const char* also = option.takes_data        ? "; a path, or data in memory"
                     : option.names_columns() ? "; by name, or one label for each row"
                                              : "";
  return {{"keyword", keyword_of(language, option.name)},
          {"help", respell(language, option.description()) + also},
          {"default", option.current()},
          {"choices", option.choices},
          {"is_flag", option.arity == Option::Arity::flag},
          {"takes_data", option.takes_data},
          {"names_columns", option.names_columns()},
          {"takes_pairs", option.value_name.find('=') != std::string::npos}};
}

}  // namespace

Value catalogue(const Language& language) {
  Value::List commands;
  for (const CommandEntry& entry : all_commands()) {
    const DeclaredCommand declared(entry.name);
    const CommandHelp help = declared.command->help();
    Value::List examples;
    for (const Example& example : help.examples) {
      if (!example.command_line.starts_with("mmdkit ")) continue;
      examples.emplace_back(
          Record{{"purpose", example.purpose}, {"call", respell(language, example.command_line)}});
    }
    Value::List options;
    for (const Option& option : declared.options.all()) options.emplace_back(option_record(language, option));
    commands.emplace_back(Record{{"name", entry.name},
                                 {"purpose", entry.purpose},
                                 {"description", respell(language, help.description)},
                                 {"examples", examples},
                                 {"options", options}});
  }
  return commands;
}

}  // namespace mmdkit::bindings
