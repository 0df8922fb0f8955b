#pragma once

#include <optional>
#include <vector>

#include "io/files/pending_file.hpp"
#include "mmdkit/report.hpp"
#include "parallel/distributed_bytes.hpp"

namespace mmdkit {

/// The arrays of a report, as result.h5. A command may leave a vector with a number for each row distributed,
/// each rank having a run of its values. The root then never holds it whole.
class ArrayFile {
 public:
  /// Collective. The arrays must outlive it.
  ArrayFile(const Communicator& comm, const std::vector<NamedArray>& arrays);

  /// The root calls this while the other ranks wait.
  void write(const PendingFile& file) const;

 private:
  const std::vector<NamedArray>& arrays_;
  std::vector<std::optional<DistributedBytes>> distributed_;
};

/// Collective. Gives every rank the whole of each array that is distributed.
void gather_arrays(const Communicator& comm, std::vector<NamedArray>& arrays);

}  // namespace mmdkit
