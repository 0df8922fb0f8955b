#pragma once

#include <string>
#include <vector>

#include "base/names.hpp"
#include "mmdkit/value.hpp"

namespace mmdkit {

enum class Role { feature, id, label, subject, batch, metadata };
inline constexpr Names<Role, 6> role_names{{"feature", "id", "label", "subject", "batch", "metadata"}};

struct ColumnRole {
  std::string column;
  Role role = Role::metadata;
  std::string reason;
};

/// What was decided about the inputs where the options were silent.
struct Choices {
  std::vector<ColumnRole> roles;
  /// The columns that became the design unasked, or nothing.
  std::string subject;
  std::string strata;
  /// Why the values are transformed, if no option asked for that: "they are counts".
  std::string transform_reason;
  /// Sentences that limit the finding, and so belong in the headline.
  std::vector<std::string> caveats;
  /// The options that would ask for all this, under their keys in a result.
  Record options;
};

}  // namespace mmdkit
