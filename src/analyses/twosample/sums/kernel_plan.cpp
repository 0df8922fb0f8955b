#include "analyses/twosample/sums/kernel_plan.hpp"

#include <cmath>

namespace mmdkit::twosample {

KernelPlan::KernelPlan(const KernelOptions& options, Views views) : views_(std::move(views)) {
  const bool median = traits(options.kind).has_bandwidth() && !options.bandwidth;
  entries_.push_back({contrast_kernel(options), median ? Bandwidth::median : Bandwidth::given});
}

KernelPlan::KernelPlan(const SweepOptions& options) {
  for (const KernelKind kind : options.kernels) {
    const auto at = [&](double bandwidth) {
      return contrast_kernel(
          {kind, bandwidth, options.degree, options.offset, options.distance, options.gamma});
    };
    if (!traits(kind).has_bandwidth()) {
      entries_.push_back({at(1.0)});
      continue;
    }
    for (const double bandwidth : options.bandwidths) entries_.push_back({at(bandwidth)});
    for (Index i = 0; options.bandwidths.empty() && i < options.grid; ++i) {
      const double place =
          options.grid == 1 ? 0.5 : static_cast<double>(i) / static_cast<double>(options.grid - 1);
      entries_.push_back({at(1.0), Bandwidth::grid, place});
    }
  }
}

KernelPlan::KernelPlan(std::span<const Kernel> kernels, Views views) : views_(std::move(views)) {
  for (const Kernel& kernel : kernels) entries_.push_back({kernel});
}

void KernelPlan::append(const KernelPlan& other) {
  entries_.insert(entries_.end(), other.entries_.begin(), other.entries_.end());
}

std::set<Geometry> KernelPlan::geometries() const {
  std::set<Geometry> needed;
  for (const Entry& entry : entries_) needed.insert(entry.kernel.geometry());
  return needed;
}

Index KernelPlan::sample_rows() const {
  const bool is_settled = std::ranges::count(entries_, Bandwidth::given, &Entry::bandwidth) == size();
  return is_settled && !views_.has(ViewKind::scales) ? 0 : median_rows;
}

std::vector<Kernel> KernelPlan::settle(const Context& context, DistanceSample& sample) const {
  std::vector<Kernel> kernels;
  for (auto [kernel, bandwidth, place] : entries_) {
    if (bandwidth != Bandwidth::given) kernel.bandwidth = median_bandwidth(context, sample);
    if (bandwidth == Bandwidth::grid) {
      const double narrowest = 0.5 * sample.quantile(0.01);
      kernel.bandwidth = narrowest * std::pow(2.0 * sample.quantile(0.95) / narrowest, place);
    }
    kernels.push_back(kernel);
  }
  return kernels;
}

}  // namespace mmdkit::twosample
