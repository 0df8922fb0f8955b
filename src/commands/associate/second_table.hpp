#pragma once

#include "commands/command.hpp"
#include "data/cohort/cohort.hpp"

namespace mmdkit::associate {

/// The table under --with-data, with its own options for reading, preparation and the kernel.
class SecondTable {
 public:
  /// Declares --with-data, and some options of the first table once more as --with-NAME.
  void declare(OptionSet& options);
  [[nodiscard]] bool is_wanted() const { return !file_.empty(); }
  /// Throws a usage error if one of its options is given without the table.
  void require_wanted_if_described() const;

  /// Collective. Loads the table, and joins it to the `first` by id, or by position if either has no ids. If
  /// one has samples that the other lacks, it is loaded again without them, so that they have no say in its
  /// preparation. `request` and `first_kernel` are the first table's.
  void load(const Invocation& invocation, CohortRequest request, const KernelOptions& first_kernel,
            Cohort& first);

  [[nodiscard]] const std::string& name() const { return file_; }
  [[nodiscard]] const KernelOptions& kernel() const { return kernel_; }
  /// Its `values` are in the order of the first table's rows.
  [[nodiscard]] const Cohort& cohort() const { return cohort_; }

  /// The summary's lines on what was chosen for it unasked.
  [[nodiscard]] std::vector<std::string> chosen_lines() const;

 private:
  std::string file_;
  /// The options under their usual names.
  OptionSet options_;
  CohortRequest request_{.grouping = CohortRequest::Grouping::one};
  KernelOptions kernel_;
  Choices choices_;
  Cohort cohort_;
};

}  // namespace mmdkit::associate
