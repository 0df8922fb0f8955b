#pragma once

#include <deque>

#include "mmdkit/run.hpp"
#include "spelling.hpp"

namespace mmdkit::bindings {

/// The interpreter. Its functions run on the thread that made the call. If one throws, the call stops and
/// throws the same.
struct Host {
  Language language;
  std::function<void(const std::string&)> warn;
  /// Takes notes and lines of progress.
  std::function<void(const std::string&)> note;
  std::function<void()> check_interrupt;
};

/// A command's arguments as a package has converted them. Errors are in the host's spelling.
class Call {
 public:
  Call(Host host, std::string command) : host_(std::move(host)), command_(std::move(command)) {}

  /// A path, or the name of the data.
  void add_input(std::string name, std::optional<Data> data);
  void add_option(std::string_view keyword, Data data);
  /// The text is the value as it would be typed.
  void add_option(std::string_view keyword, std::string text);
  /// A list may also be the names that a file would hold, or one label for each row of the column `title`.
  void add_option(std::string_view keyword, std::vector<std::string> items, std::string title);

  /// Makes the tables and the page too. `communicator` is as in Resources.
  Report run(std::optional<int> communicator = {});

 private:
  struct Keyword {
    std::string option;
    std::variant<std::string, std::vector<std::string>, const Data*> value;
    std::string title;
  };

  Host host_;
  std::string command_;
  std::deque<Data> data_;
  std::vector<Input> inputs_;
  std::vector<Keyword> keywords_;
};

/// Writes what the option `out` would have written.
void save_report(const Host& host, const Report& report, const std::string& folder, bool force);

}  // namespace mmdkit::bindings
