#include "analyses/twosample/many/driver.hpp"

#include <cmath>

#include "data/sources/scan.hpp"
#include "engine/tiles/row_tiles.hpp"
#include "kernel/sums/narrow_sums.hpp"

namespace mmdkit::twosample {
namespace {

/// In multiply-adds. A stopped task starts afresh, so none may take more than a few seconds.
constexpr double most_work_for_a_thread = 1e11;
/// Below this, a test has too few tiles to be worth sharing.
constexpr double least_work_for_all_ranks = 1e9;

/// The costs of looking a distance up and of making its two entries in a table, in features of computing it.
constexpr double look_up_cost = 24.0;
constexpr double table_entry_cost = 200.0;

bool table_pays(const RowSource& rows, double pairs_wanted) {
  const auto features = static_cast<double>(rows.columns());
  const double all_pairs = 0.5 * static_cast<double>(rows.rows()) * static_cast<double>(rows.rows());
  // Narrow rows must keep their own way of summing.
  return features > narrow_features &&
         pairs_wanted * (features - look_up_cost) >= all_pairs * (features + table_entry_cost);
}

Index thread_bytes(const TestSize& size) {
  // For the distances behind a median, and for what is too small to count.
  const Index spare_bytes = distance_sample_bytes(std::min(size.rows, median_rows)) + (Index{2} << 20);
  const Index row_numbers = round_up(size.rows, max_tile_side) * (size.features + 1);
  // Working copies of the rows, and a classical test's distances.
  const Index numbers = size.classical ? 5 * row_numbers + 4 * size.rows * size.rows : 2 * row_numbers;
  return (size.least_bytes > 0 ? size.least_bytes
                               : kernel_sums_bytes(Context(), Grid(size.rows, size.features),
                                                   {size.labelings, size.kernels})) +
         numbers * Index{sizeof(double)} + spare_bytes;
}

double multiply_adds(const TestSize& size) {
  const Index per_pair =
      size.features + (size.classical ? 8 * size.labelings : size.kernels * (80 + size.labelings) / 4);
  return 0.5 * std::pow(static_cast<double>(size.rows), 2) * static_cast<double>(per_pair);
}

Factor subset_of(const Factor& factor, const std::vector<Index>& rows) {
  return {factor.column, factor.levels, items_at(factor.codes, rows)};
}

}  // namespace

TestSize size_of_tests(const TestShape& shape, const KernelPlan& plan, const PermutationOptions& options) {
  constexpr Index usual_scales = 4;
  const bool is_binned = options.bins != 0 && shape.rows.rows > most_unbinned_rows;
  // The draws of bins cost as little as those of so many rows.
  const double fraction =
      is_binned ? std::pow(static_cast<double>(most_automatic_bins) / static_cast<double>(shape.rows.rows), 2)
                : 1.0;
  return {.rows = shape.rows.rows,
          .features = shape.rows.columns,
          .labelings = std::llround(fraction * static_cast<double>(options.permutations + 1)),
          .kernels = plan.size() + (plan.views().has(ViewKind::scales) ? usual_scales : 0),
          .least_bytes = shape.rows.rows > 0 ? measure_bytes(Context(), shape, plan, options) : 0};
}

bool needs_all_ranks(const Context& context, Index count, const TestSize& size) {
  const Index threads = context.comm.max(context.threads);
  const bool few = count < 3 * threads * context.comm.size();
  if (!size.local || thread_bytes(size) > context.memory_bytes) return true;
  // A small test is quicker on fewer threads than on all in turn.
  const bool leaves_threads_idle = few || threads * thread_bytes(size) > context.memory_bytes;
  return multiply_adds(size) > (leaves_threads_idle ? least_work_for_all_ranks : most_work_for_a_thread);
}

Tasks tasks_of_tests(const Context& context, std::string name, Index count, const TestSize& size) {
  return {.key = std::move(name),
          .count = count,
          .in_turn = needs_all_ranks(context, count, size),
          .thread_bytes = thread_bytes(size),
          .are_alike = true};
}

Index side_by_side_bytes(const Context& context, const RowSource& rows, const TestSize& size) {
  const Index threads = context.comm.max(context.threads);
  if (multiply_adds(size) > least_work_for_all_ranks) return 0;
  return 2 * rows.rows() * rows.columns() * Index{sizeof(double)} + threads * thread_bytes(size);
}

Design design_of(const Subset& subset, const Factor& strata, const Factor& subjects) {
  return {subset.m, std::ssize(subset.rows) - subset.m, subset_of(strata, subset.rows),
          subset_of(subjects, subset.rows)};
}

SharedSamples::SharedSamples(const Context& context, SourcePointer rows, const Needs& needs)
    : rows_(std::move(rows)), precision_(needs.precision) {
  const Index room = context.memory_bytes - needs.test_bytes;
  const Index table_bytes = rows_->rows() * rows_->rows() * Index{sizeof(double)};
  if (needs.rows) keep_rows(context, room / 3);
  for (const Geometry geometry : needs.geometries) {
    auto& [metric, table] = pairs_[geometry];
    metric = make_metric(context, *rows_, geometry, needs.precision);
    // Half of what remains is left for the tests' own work.
    const Index budget = (room - held_bytes_) / 2;
    if (table_pays(*rows_, needs.pairs) && table_bytes <= budget) {
      held_bytes_ += table_bytes;
      const Context rest = context.holding(held_bytes_ + needs.test_bytes);
      table = pair_table(rest, *row_tiles(rest, rows_, metric));
    } else {
      keep_rows(context, budget);
    }
  }
}

void SharedSamples::keep_rows(const Context& context, Index budget_bytes) {
  if (values_.rows() > 0) return;
  const Index bytes = rows_->rows() * rows_->columns() * Index{sizeof(double)};
  if (bytes > budget_bytes) {
    local_ = false;
    return;
  }
  values_ = copy_rows(context, *rows_, indices({0, rows_->rows()}));
  rows_ = view_source(values_.view());
  held_bytes_ += bytes;
}

std::vector<Kernel> SharedSamples::settle(const Context& context, const KernelPlan& plan,
                                          std::uint64_t seed) const {
  DistanceSample sample;
  if (const Index count = plan.sample_rows(); count > 0) {
    const auto& [metric, table] = pairs_.begin()->second;
    const auto all = table.rows() > 0
                         ? table_tiles(table.view(), indices({0, table.rows()}), rows_->columns(), precision_)
                         : nullptr;
    sample = sample_distances(context, rows_, metric, sample_rows(rows_->rows(), seed, count), all.get());
  }
  return plan.settle(context, sample);
}

PooledRows SharedSamples::subset(std::vector<Index> row_list) const {
  const Geometry geometry = pairs_.empty() ? Geometry::squared_distance : pairs_.begin()->first;
  SourcePointer values = select_samples(rows_, row_list, geometry);
  return {std::move(values), precision_, &pairs_, std::move(row_list)};
}

}  // namespace mmdkit::twosample
