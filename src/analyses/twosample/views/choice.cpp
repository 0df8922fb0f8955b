#include "analyses/twosample/views/choice.hpp"

#include "base/error.hpp"

namespace mmdkit::twosample {

using enum ViewKind;

namespace {

/// Whether nine units in ten have one number of rows, and none has under half of that. Their means are then
/// about equally noisy, whichever group they are in.
bool has_even_replicates(const Design& design) {
  std::vector<Index> sizes(design.units());
  for (Index row = 0; row < design.rows(); ++row) ++sizes[design.unit_of(row)];
  std::ranges::sort(sizes);
  const Index usual = sizes[sizes.size() / 2];
  return 10 * std::ranges::count(sizes, usual) >= 9 * design.units() && 2 * sizes.front() >= usual;
}

}  // namespace

Views Views::all() { return {kernel, scales, spread, features, pairs}; }

Views Views::without(std::initializer_list<ViewKind> dropped) const {
  Views rest = *this;
  for (const ViewKind view : dropped) std::erase(rest, view);
  return rest;
}

Views Views::suiting(const Design& design, Index feature_count) const {
  Views rest = design.has_subjects() ? without({spread, pairs}) : *this;
  // A mean over fewer replicates is noisier, which that view would take for a difference.
  if (design.has_subjects() && has(features) && !has_even_replicates(design)) rest = rest.without({features});
  if (rest.empty()) {
    throw usage_error(
        "with --subject the only views are kernel and scales, and features if the subjects have equally many "
        "rows; add one to --views");
  }
  if (feature_count > most_paired_features) rest = rest.without({pairs});
  if (!rest.empty()) return rest;
  throw usage_error("--views pairs takes at most {} features; keep fewer with --top-variance, or add a view",
                    most_paired_features);
}

Views asked_views(const PermutationOptions& options, const KernelOptions& chosen, bool allows_others) {
  const bool is_gaussian = chosen.kind == KernelKind::gaussian;
  const auto obstacle = [&](ViewKind view) -> std::string_view {
    if (view == kernel) return "";
    if (!allows_others) return "goes with no other --method, --estimator or --null, and with no --sweep";
    if (options.landmarks > 0) return "does not go with --landmarks";
    if (view == scales && !is_gaussian) return "needs the gaussian kernel";
    const bool has_features =
        chosen.distance == Distance::euclidean && chosen.kind != KernelKind::precomputed;
    return view >= features && !has_features ? "needs the samples' features, and the Euclidean distance" : "";
  };
  if (options.views.empty() && (!is_gaussian || chosen.bandwidth)) return {kernel};
  Views named;
  std::ranges::copy_if(Views::all(), std::back_inserter(named), [&](ViewKind view) {
    return options.views.empty() || std::ranges::count(options.views, view) > 0;
  });
  Views allowed;
  for (const ViewKind view : named) {
    if (obstacle(view).empty()) {
      allowed.push_back(view);
    } else if (named != Views::all()) {
      throw usage_error("the view {} {}; take it out of --views", view_names[view], obstacle(view));
    }
  }
  return allowed;
}

}  // namespace mmdkit::twosample
