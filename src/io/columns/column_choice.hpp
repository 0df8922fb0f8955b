#pragma once

#include <optional>
#include <set>

#include "base/log.hpp"
#include "data/cohort/cohort_request.hpp"
#include "data/columns/column_types.hpp"

namespace mmdkit {

/// What the options say of one column of an input.
struct ColumnPlan {
  /// The name is its header, or its position if it has none; with #1, #2, ... added where headers repeat.
  std::string name;
  bool takes_part = true;
  /// --by, --where, --id, a sheet or the subjects may need it to select rows.
  bool selects_rows = false;
  std::optional<DeclaredType> type;
};

/// Applies --by, --ignore, --id, --features, --categorical and --type to the headers of one input after
/// another.
class ColumnChoice {
 public:
  /// `listed` holds the names under --features, and empty allows all.
  ColumnChoice(const CohortRequest& request, std::vector<std::string> listed);

  std::vector<ColumnPlan> plan(const std::string& input, std::vector<std::string> headers, Log& log);
  /// Throws a usage error if an option names a column that no input had.
  void check_all_found() const;

 private:
  struct Mention {
    std::string option;
    std::string column;
    /// A mention without a type leaves the column out.
    std::optional<DeclaredType> type;
    bool found = false;
  };

  std::vector<Mention> mentions_;
  std::vector<std::string> row_keys_;
  std::string by_;
  std::set<std::string> listed_;
  bool joins_sheets_;
  bool finds_subjects_;
};

}  // namespace mmdkit
