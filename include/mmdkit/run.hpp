#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "mmdkit/data.hpp"
#include "mmdkit/report.hpp"
#include "mmdkit/resources.hpp"

namespace mmdkit {

/// A path as the command line takes it, or data in memory, which must outlive the call.
struct Input {
  Input(std::string path) : name(std::move(path)) {}
  Input(const char* path) : name(path) {}
  /// Messages and the result call the data by the name, which no other input of the call may have.
  Input(std::string data_name, const Data& in_memory) : name(std::move(data_name)), data(&in_memory) {}

  std::string name;
  const Data* data = nullptr;
};

/// One option, by its name on the command line without the dashes; `_` may stand for `-`.
struct Setting {
  /// `given` is a number, a truth value, text as it would be typed, or a list for an option that takes
  /// several. Null leaves the default.
  Setting(std::string option, Value given) : name(std::move(option)), value(std::move(given)) {}
  /// The data replace the file of an option such as `sheet` or `at`, and go by the option's name. Or, as a
  /// table of one column, they are the labels for an option that names a column, such as `by`.
  Setting(std::string option, const Data& in_memory) : name(std::move(option)), data(&in_memory) {}

  std::string name;
  Value value;
  const Data* data = nullptr;
};

/// What a caller wants in the report. With the option `out`, tables, arrays and the page are always made.
struct Delivery {
  /// Without this, tables and arrays that grow with the rows are left out.
  bool tables = true;
  bool html = false;
  /// The words that the result records as `run.command_line`.
  std::vector<std::string> command_line;
  /// If set, the page's sentences pass through this, which may spell their options in the caller's way.
  std::function<std::string(std::string_view)> spelling;
};

/// Runs any command of mmdkit, with the options, results and errors of the command line:
///
///     const Report report = run("test", {{"by", "class"}, {"permutations", 9999}}, {"cohort.h5"});
///     const double p = report["p_value"].number();
[[nodiscard]] Report run(std::string_view command, const std::vector<Setting>& options,
                         const std::vector<Input>& inputs, const Resources& resources = {},
                         const Delivery& delivery = {});

}  // namespace mmdkit
