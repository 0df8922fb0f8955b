#pragma once

#include "commands/door.hpp"
#include "job.hpp"

namespace mmdkit::bindings {

/// The interpreter. Its functions run on the thread that made the call. If one throws, the call stops and
/// throws the same.
struct Host {
  Language language;
  std::function<void(const std::string&)> warn;
  /// Takes notes and lines of progress.
  std::function<void(const std::string&)> note;
  std::function<void()> check_interrupt;
  /// The command line of a fresh interpreter that calls serve_job.
  std::vector<std::string> worker;
};

/// A command's arguments as a package has converted them. Errors are in the host's spelling.
class Call {
 public:
  Call(Host host, std::string command);

  /// A path, or the name of the data.
  void add_input(std::string name, std::optional<Data> data);
  /// The text is the value as it would be typed.
  void add_option(std::string_view keyword, std::string text);
  /// The data stand for the option's file, if it names one. Otherwise each of their columns is a vector of
  /// the caller's: a list of values, pairs of a row's id and its value, or one label for each sample.
  void add_option(std::string_view keyword, Data data);

  /// Reads this matrix, such as "/obsm/X_pca", from each HDF5 file that stands beside an input in memory and
  /// names none. If the place is empty, such a file is refused.
  void pick_in_files(std::string place) { place_in_files_ = std::move(place); }

  /// `communicator` is as in Resources.
  Report run(std::optional<int> communicator = {});

 private:
  [[nodiscard]] bool are_labels(const Option& option, const Data& vector) const;
  Job::Argument vector_setting(const Option& option, Data vector);
  /// Makes a sheet of a table of labels that has a column of ids, and gives the option its other columns.
  /// Returns false for any other table.
  bool settle_as_sheet(const Option& option, Data& table);
  /// Turns the settings that are vectors into what they stand for.
  void settle_vectors(const OptionSet& options);
  /// Applies pick_in_files, and returns whether the call reads any HDF5 file.
  bool settle_hdf5_files(const DeclaredCommand& declared);

  Host host_;
  Job job_;
  std::optional<std::string> place_in_files_;
};

/// Writes what the option `out` would have written.
void save_report(const Host& host, const Report& report, const std::string& folder, bool force);

}  // namespace mmdkit::bindings
