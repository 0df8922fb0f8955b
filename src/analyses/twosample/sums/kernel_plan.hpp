#pragma once

#include <functional>
#include <set>
#include <vector>

#include "analyses/twosample/sums/measure.hpp"

namespace mmdkit::twosample {

/// The kernels of an analysis, before the data have settled their bandwidths.
class KernelPlan {
 public:
  explicit KernelPlan(const KernelOptions& options);
  /// Every kernel at every bandwidth; one that has none appears once.
  explicit KernelPlan(const SweepOptions& options);
  /// Puts another plan's kernels after these.
  void append(const KernelPlan& other);

  [[nodiscard]] Index size() const { return std::ssize(entries_); }
  /// The geometries that the kernels need, distances first.
  [[nodiscard]] std::set<Geometry> geometries() const;
  /// How many rows `settle` needs in its sample of distances; 0 for none.
  [[nodiscard]] Index sample_rows(bool may_round) const;
  /// `rounded` says whether a kernel rounds well. measure_all applies it to tests that are large enough.
  [[nodiscard]] std::vector<PassKernel> settle(const Context& context, DistanceSample& sample) const;

 private:
  enum class Bandwidth { given, median, grid };
  struct Entry {
    Kernel kernel;
    Bandwidth bandwidth = Bandwidth::given;
    /// From 0 at the grid's narrow end to 1 at its wide end.
    double place = 0.0;
  };

  std::vector<Entry> entries_;
};

using TileMaker = std::function<std::unique_ptr<TileSource>(Geometry)>;

/// Collective. `measure` for any kernels, with one pass for each geometry.
std::vector<Measurement> measure_all(const Context& context, const TileMaker& make_tiles,
                                     const MeasureRequest& request, std::vector<PassKernel> kernels);

/// Collective. The whole way from rows: the memory check, the bandwidths and the passes.
std::vector<Measurement> measure_rows(const Context& context, const SourcePointer& rows,
                                      const MeasureRequest& request, const KernelPlan& plan,
                                      const PermutationOptions& options);

/// Collective. The least memory that this takes beside the source, for rows of this shape. Only strata and
/// subjects can make subgroups.
Index measure_bytes(const Context& context, const SourceShape& rows, const KernelPlan& plan,
                    const PermutationOptions& options, bool has_subgroups = true);

}  // namespace mmdkit::twosample
