#pragma once

#include <deque>

#include "base/descriptor.hpp"
#include "mmdkit/run.hpp"
#include "parallel/context.hpp"
#include "spelling.hpp"

namespace mmdkit::bindings {

/// A call of a command in the library's terms, which can be handed to another process.
struct Job {
  /// An input or a setting. It holds its value as text, as a list, or as a position in `data`.
  struct Argument {
    std::string name;
    std::optional<std::string> text;
    std::vector<std::string> items;
    Index data = -1;

    auto fields() { return std::tie(name, text, items, data); }
  };

  /// Makes the tables and the page too.
  [[nodiscard]] Report run(const Resources& resources, const ReadGuard& guard = {}) const;

  /// Adds the data, and returns their position.
  Index keep(Data more) {
    data.push_back(std::move(more));
    return std::ssize(data) - 1;
  }

  bool is_for_r = false;
  std::string command;
  std::vector<Argument> inputs;
  std::vector<Argument> settings;
  std::deque<Data> data;
};

/// A nameless file that holds the job, with the values of its matrices. `cancelled` is asked between bands.
Descriptor store_job(const Job& job, const std::function<bool()>& cancelled);

/// The job of such a file, which stays mapped for the life of the process.
Job load_job(const Descriptor& file);

}  // namespace mmdkit::bindings
