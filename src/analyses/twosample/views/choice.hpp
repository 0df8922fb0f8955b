#pragma once

#include <vector>

#include "base/names.hpp"
#include "inference/design.hpp"

// Which views a test takes.
namespace mmdkit::twosample {

inline constexpr Names<ViewKind, 5> view_names{{"kernel", "scales", "spread", "features", "pairs"}};
/// The products of more features would cost more than all the rest.
inline constexpr Index most_paired_features = 128;

/// Some views, in the order of ViewKind.
struct Views : std::vector<ViewKind> {
  using vector::vector;

  static Views all();
  [[nodiscard]] bool has(ViewKind view) const { return std::ranges::count(*this, view) > 0; }
  /// Whether there is more to the test than its one kernel.
  [[nodiscard]] bool are_several() const { return *this != Views{ViewKind::kernel}; }
  [[nodiscard]] Views without(std::initializer_list<ViewKind> dropped) const;
  /// Those that suit the data. Throws a usage error if none does.
  [[nodiscard]] Views suiting(const Design& design, Index feature_count) const;
};

/// The views that the options ask for. Only the permutation test of the unbiased MMD^2 `allows_others` than
/// `kernel`. Throws a usage error for a view that is named and does not go with the other options.
Views asked_views(const PermutationOptions& options, const KernelOptions& chosen, bool allows_others = true);

}  // namespace mmdkit::twosample
