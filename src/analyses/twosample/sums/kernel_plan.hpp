#pragma once

#include <set>
#include <vector>

#include "analyses/twosample/views/choice.hpp"
#include "engine/distance_sample.hpp"

namespace mmdkit::twosample {

/// The kernels of an analysis, before the data have settled their bandwidths, and the views of its test. With
/// several views, the last kernel is theirs, and any others give only estimates.
class KernelPlan {
 public:
  explicit KernelPlan(const KernelOptions& options, Views views = {ViewKind::kernel});
  /// Every kernel at every bandwidth; one that has none appears once.
  explicit KernelPlan(const SweepOptions& options);
  /// Kernels that are settled already.
  explicit KernelPlan(std::span<const Kernel> kernels, Views views = {ViewKind::kernel});
  /// Puts another plan's kernels after these.
  void append(const KernelPlan& other);

  [[nodiscard]] Index size() const { return std::ssize(entries_); }
  [[nodiscard]] const Views& views() const { return views_; }
  /// The geometries that the kernels need, distances first.
  [[nodiscard]] std::set<Geometry> geometries() const;
  /// How many rows the bandwidths and the scales need in a sample of distances; 0 for none.
  [[nodiscard]] Index sample_rows() const;
  [[nodiscard]] std::vector<Kernel> settle(const Context& context, DistanceSample& sample) const;

 private:
  enum class Bandwidth { given, median, grid };
  struct Entry {
    Kernel kernel;
    Bandwidth bandwidth = Bandwidth::given;
    /// From 0 at the grid's narrow end to 1 at its wide end.
    double place = 0.0;
  };

  std::vector<Entry> entries_;
  Views views_{ViewKind::kernel};
};

}  // namespace mmdkit::twosample
