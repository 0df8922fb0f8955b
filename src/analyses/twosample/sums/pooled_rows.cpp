#include "analyses/twosample/sums/pooled_rows.hpp"

#include "engine/tiles/pair_table.hpp"
#include "engine/tiles/row_tiles.hpp"

namespace mmdkit::twosample {

PooledRows PooledRows::select(const PackedIndices& rows, Geometry geometry) const {
  return {is_given(geometry) ? select_samples(values, rows.unpacked(), geometry) : select_rows(values, rows),
          precision, known, known != nullptr ? items_at(row_list, rows.unpacked()) : std::vector<Index>(),
          is_given(geometry) ? nullptr : centred_on};
}

TilesAndSample PooledRows::tiles(const Context& context, Geometry geometry, const SampledRows& chosen) const {
  if (known == nullptr || !known->contains(geometry)) {
    const Metric metric = make_metric(context, centred_on ? *centred_on : *values, geometry, precision);
    return tiles_and_sample(context, values, metric, chosen);
  }
  const auto& [metric, table] = known->at(geometry);
  if (table.rows() == 0) return tiles_and_sample(context, values, metric, chosen);
  TilesAndSample found{table_tiles(table.view(), row_list, values->columns(), metric.precision)};
  if (!chosen.rows.empty())
    found.sample = sample_distances(context, values, metric, chosen, found.tiles.get());
  return found;
}

bool strata_are_large(Index units, Index strata) {
  constexpr Index least_mean_size = 6;
  // With more, the sample behind a median would hold few pairs within one.
  constexpr Index most_strata = 2000;
  return strata <= most_strata && units >= least_mean_size * strata;
}

Index large_strata(const Design& design) {
  if (!design.has_strata()) return 1;
  std::vector<bool> has_units(design.stratum_count());
  for (Index unit = 0; unit < design.units(); ++unit) has_units[design.stratum_of(unit)] = true;
  const Index count = std::count(has_units.begin(), has_units.end(), true);
  return strata_are_large(design.units(), count) ? count : 1;
}

void mark_compared_pairs(const Design& design, SampledRows& chosen) {
  const bool is_within_strata = large_strata(design) > 1;
  for (const Index row : chosen.rows) {
    if (is_within_strata) chosen.strata.push_back(design.stratum_of(design.unit_of(row)));
    if (design.has_subjects()) chosen.units.push_back(design.unit_of(row));
  }
}

}  // namespace mmdkit::twosample
