#include "base/error.hpp"
#include "base/text.hpp"
#include "commands/command.hpp"

namespace mmdkit {

namespace twosample {
std::unique_ptr<Command> make_test_command();
std::unique_ptr<Command> make_sweep_command();
std::unique_ptr<Command> make_compare_command();
std::unique_ptr<Command> make_study_command();
}  // namespace twosample
namespace screen {
std::unique_ptr<Command> make_screen_command();
}
namespace explain {
std::unique_ptr<Command> make_explain_command();
}
namespace associate {
std::unique_ptr<Command> make_associate_command();
}
namespace fit {
std::unique_ptr<Command> make_fit_command();
}
namespace drift {
std::unique_ptr<Command> make_drift_command();
}
namespace matching {
std::unique_ptr<Command> make_match_command();
}
namespace weighting {
std::unique_ptr<Command> make_kmm_command();
}
std::unique_ptr<Command> make_convert_command();
std::unique_ptr<Command> make_generate_command();
std::unique_ptr<Command> make_inspect_command();

const std::vector<CommandEntry>& all_commands() {
  static const std::vector<CommandEntry> commands = {
      {"test", "Do two samples come from one distribution?", twosample::make_test_command},
      {"sweep", "The same over many bandwidths, with one valid p-value", twosample::make_sweep_command},
      {"compare", "All pairs of groups, corrected for their number", twosample::make_compare_command},
      {"associate", "How much of the variation each factor or number explains",
       associate::make_associate_command},
      {"screen", "Thousands of tests, ranked: perturbations, gene sets, cell types",
       screen::make_screen_command},
      {"explain", "Which samples and which features make the difference", explain::make_explain_command},
      {"study", "Level and power of tests, by repeated subsampling", twosample::make_study_command},
      {"fit", "Minimum-MMD estimates of a model, and a test of its fit", fit::make_fit_command},
      {"drift", "Which columns of a mixed table have changed, and by how much", drift::make_drift_command},
      {"match", "Which columns of two tables correspond", matching::make_match_command},
      {"kmm", "Weights that make a training sample resemble a test sample", weighting::make_kmm_command},
      {"convert", "Copy any input to mmdkit's HDF5 layout", make_convert_command},
      {"generate", "Write seeded synthetic samples", make_generate_command},
      {"inspect", "What a file holds, and what a run on it would need", make_inspect_command},
  };
  return commands;
}

const CommandEntry& find_command(std::string_view name) {
  std::vector<std::string> names;
  for (const CommandEntry& entry : all_commands()) {
    if (entry.name == name) return entry;
    names.emplace_back(entry.name);
  }
  throw usage_error("\"{}\" is not a command; choose from {}", name, join(names, ", "));
}

}  // namespace mmdkit
