#include "analyses/associate/ordination.hpp"

#include "analyses/associate/flips.hpp"
#include "analyses/associate/unit_kernel.hpp"

namespace mmdkit::associate {
namespace {

bool has_replicates(const TermModel& model) { return model.units.count() < model.units.items(); }

/// Collective. The memory of the passes, beside their tiles.
Index map_pass_bytes(const Context& context, const RowSource& rows, const TermModel& model) {
  const Index blocks = has_replicates(model) ? std::min(model.units.count(), most_blocks) : 0;
  return UnitKernel::sum_bytes(context, Grid(rows.rows(), rows.columns()), 2, 1, 12, blocks) +
         Basis::bytes(blocks, blocks);
}

/// Collective. The kernel between the chosen units, each of which is a block of its rows.
Matrix gram_of_units(const Context& context, const SourcePointer& rows, const TermModel& model,
                     std::span<const Index> chosen, const KernelOptions& options) {
  const Index count = std::ssize(chosen);
  std::vector<Index> places(model.units.count(), count);
  for (Index k = 0; k < count; ++k) places[chosen[k]] = k;
  const std::vector<Index> of_row = items_at(places, model.units.of);
  BlockedRows order{Classes(of_row)};
  order.starts.resize(count + 1);
  order.rows.resize(order.starts.back());
  const KernelTiles table(context.holding(map_pass_bytes(context, *rows, model)), rows, order.rows, options,
                          0);
  const std::vector<double> ones(count, 1.0);
  const std::vector<double> pairs =
      UnitKernel(table, Classes(items_at(of_row, order.rows)), order.starts)
          .add_up(context, "units of the map", {.forms = {{ones.data(), 1, count, count}}})
          .forms.front();
  Matrix gram(count, count);
  for (Index b = 0; b < count; ++b) {
    for (Index a = 0; a <= b; ++a) gram(a, b) = gram(b, a) = (a == b ? 2.0 : 1.0) * pairs[block_pairs(b) + a];
  }
  return gram;
}

/// Collective.
twosample::SampleMap map_units(const Context& context, const SourcePointer& rows, const TermModel& model,
                               const KernelOptions& options, std::uint64_t seed) {
  const Kernel kernel = contrast_kernel(options);
  if (!has_replicates(model)) {
    const Factor strata{.codes = items_at(model.strata.of, model.units.of)};
    twosample::SampleMap map =
        twosample::map_samples(context, {rows, rows->rows() / 2, strata}, kernel, seed);
    map.rows = items_at(model.units.of, map.rows);
    return map;
  }
  const std::vector<Index> chosen = Stream(seed, "mapped units").choose(model.units.count(), most_blocks);
  const TwoSamples units{
      matrix_source(gram_of_units(context.holding(rows->held_bytes()), rows, model, chosen, options)),
      std::ssize(chosen) / 2,
      {.codes = items_at(model.strata.of, chosen)}};
  twosample::SampleMap map = twosample::map_samples(context, units, {KernelKind::precomputed}, seed);
  map.kernel = kernel;
  map.rows = items_at(chosen, map.rows);
  return map;
}

}  // namespace

// The scores z of a component with the eigenvalue z'z satisfy z = K z / z'z, up to centring. The same product
// places the units that are not on the map.
Ordination ordinate(const Context& context, const SourcePointer& rows, const TermModel& model,
                    const KernelOptions& options, std::uint64_t seed) {
  Ordination found{map_units(context, rows, model, options, seed)};
  const std::vector<Index>& mapped = found.map.rows;
  if (mapped.empty()) return found;
  const Index count = model.units.count();
  Matrix weights = zero_matrix(2, count);
  for (Index axis = 0; axis < 2; ++axis) {
    std::vector<double>& scores = found.map.components[axis].scores;
    context.comm.broadcast(scores);
    const double eigenvalue = std::inner_product(scores.begin(), scores.end(), scores.begin(), 0.0);
    found.coordinates[axis].resize(count);
    for (std::size_t i = 0; i < mapped.size() && eigenvalue > 0.0; ++i) {
      found.coordinates[axis][mapped[i]] = scores[i];
      weights(axis, mapped[i]) = scores[i] / eigenvalue;
    }
  }
  if (std::ssize(mapped) == count) return found;

  std::vector<Index> blocks(count, 1);
  for (const Index unit : mapped) blocks[unit] = 0;
  const BlockedRows order(Classes(items_at(blocks, model.units.of)));
  const Context free = context.holding(rows->held_bytes());
  const KernelTiles table(free.holding(map_pass_bytes(context, *rows, model)), rows, order.rows, options,
                          seed);
  const UnitSums sums =
      UnitKernel(table, Classes(items_at(model.units.of, order.rows)), order.starts)
          .add_up(free, "coordinates", {.products = {weights.view()}, .is_in_first_block = true});
  for (Index axis = 0; axis < 2; ++axis) {
    std::vector<double>& coordinates = found.coordinates[axis];
    std::copy_n(sums.products.front().row(axis).begin(), count, coordinates.begin());
    model.strata.centre(coordinates);
    found.map.components[axis].scores = items_at(coordinates, mapped);
  }
  return found;
}

}  // namespace mmdkit::associate
