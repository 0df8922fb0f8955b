#include "analyses/associate/unit_kernel.hpp"

#include <fmt/core.h>

#include <cmath>

#include "base/exact_sum.hpp"
#include "engine/distance_sample.hpp"
#include "engine/tiles/pair_table.hpp"
#include "engine/tiles/row_tiles.hpp"
#include "inference/p_value.hpp"
#include "kernel/algebra/dense.hpp"
#include "kernel/sums/design_sums.hpp"
#include "parallel/rehearsal.hpp"
#include "parallel/rounds.hpp"
#include "parallel/threads.hpp"

namespace mmdkit::associate {
namespace {

/// How many numbers for each row caches may take of their own accord: 160 MB, or as much as the rows take.
Index cache_columns(Index rows, Index features) { return std::max((Index{20} << 20) / rows, features); }

Index rows_for_median(const KernelOptions& options) {
  return traits(options.kind).has_bandwidth() && !options.bandwidth ? median_rows : 0;
}

/// The classes of the rows of the tiles, numbered as they first occur. The pass can then tell that most tiles
/// hold no pair of a small class.
std::vector<double> numbered_in_order(const Classes& classes, const Classes& units) {
  std::vector<double> numbers(classes.count());
  std::vector<double> of_row;
  double next = 0.0;
  for (const Index unit : units.of) {
    double& number = numbers[classes.of[unit]];
    if (number == 0.0) number = ++next;
    of_row.push_back(number);
  }
  return of_row;
}

Index strips_bytes(const Grid& grid, Index strips) {
  return strips * strip_width * grid.side() * Index{sizeof(double)};
}

/// Collective. The memory of a batch of `strips`. Classes take two strips where vectors take one.
Index batch_bytes(const Context& context, const Grid& grid, Index strips, Index width) {
  return pass_bytes(context, grid, {0, strips * strip_width, strips_bytes(grid, strips)}) +
         context.comm.max(context.threads) * Basis::bytes(grid.rows(), width + 6);
}

}  // namespace

BlockedRows::BlockedRows(const Classes& blocks) : rows(blocks.items()), starts(blocks.count() + 1) {
  std::partial_sum(blocks.sizes.begin(), blocks.sizes.end(), starts.begin() + 1);
  std::vector<Index> next = starts;
  for (Index row = 0; row < blocks.items(); ++row) rows[next[blocks.of[row]]++] = row;
}

KernelTiles::KernelTiles(const Context& context, const SourcePointer& rows, const std::vector<Index>& order,
                         const KernelOptions& options, std::uint64_t seed, std::optional<Index> grid_features)
    : kernel(contrast_kernel(options)) {
  Metric metric = make_metric(context, *rows, kernel.geometry());
  metric.grid_features = grid_features;
  const bool is_in_order = std::ssize(order) == rows->rows() && std::ranges::is_sorted(order);
  const Index sampled = rows_for_median(options);
  const bool samples_apart = sampled > 0 && sampled < rows->rows() && !is_in_order;
  if (samples_apart) kernel.bandwidth = settle_kernel(context, rows, options, seed).bandwidth;
  TilesAndSample found =
      tiles_and_sample(context, is_in_order ? rows : select_samples(rows, order, metric.geometry), metric,
                       seed, samples_apart ? 0 : sampled,
                       /*for_many_passes=*/rows->columns() >= 128 &&
                           rows->rows() <= 2 * cache_columns(rows->rows(), rows->columns()));
  if (sampled > 0 && !samples_apart) kernel.bandwidth = median_bandwidth(context, found.sample);
  tiles = std::move(found.tiles);
}

Index KernelTiles::bytes(const Context& context, const RowSource& rows, const KernelOptions& options) {
  return least_tile_bytes(context, rows.shape(), contrast_kernel(options).geometry()) +
         distance_sample_bytes(std::min(rows.rows(), rows_for_median(options)));
}

double checked_rounding(double trace, double intercept, const Kernel& kernel) {
  if (!std::isfinite(trace - intercept)) throw kernel_overflow_error(traits(kernel.kind).name);
  const double rounding = relative_rounding * (std::abs(trace) + std::abs(intercept));
  if (trace - intercept <= 100.0 * rounding)
    throw input_error("the kernel sees no variation among the samples; check the data and the bandwidth");
  return rounding;
}

/// Some subspaces, as strips that travel with this rank's rows.
class UnitKernel::Batch {
 public:
  /// Collective. Takes the first subspaces of a run that fit into so many columns.
  Batch(const Context& context, const UnitKernel& kernel, const Subspaces& spaces, Range run, Index columns)
      : kernel_(kernel),
        grid_(kernel.tiles_.grid()),
        spaces_(spaces),
        first_(run.begin),
        own_(grid_.block_of(context.comm.rank(), context.comm.size())),
        layers_(spaces.classes ? 2 : 1) {
    for (Index space = run.begin; space < run.end && starts_.back() + spaces.width(space) <= columns; ++space)
      starts_.push_back(starts_.back() + spaces.width(space));
    found_.resize(starts_.size() - 1);
    strips_ = divide_up(starts_.back(), strip_width);
    context.comm.all_or_none([&] { cargo_ = Buffer<double>(own_.size() * strips_ * strip_size()); });
    parallel_for(context.threads, own_.size(), [&](Index tile, int /*thread*/) {
      std::fill_n(&cargo_[tile * strips_ * strip_size()], strips_ * strip_size(), 0.0);
    });
    fill(context);
  }

  /// Collective.
  std::vector<Projection> project(const Context& context) && {
    PassPlan plan = kernel_.plan(fmt::format("{} to {}", first_, first_ + size()),
                                 {{"forms", sum::VectorForms{starts_, /*of_classes=*/layers_ == 2}}});
    plan.cargo = std::as_bytes(cargo_.span());
    plan.cargo_bytes_per_tile = strips_bytes(grid_, strips_ * layers_);
    const std::vector<double> halves = run_pass(context, kernel_.tiles_, plan).take("forms");
    for (Index space = 0; space < size(); ++space) found_[space].ss = 2.0 * halves[space];
    return std::move(found_);
  }

 private:
  [[nodiscard]] Index size() const { return std::ssize(found_); }
  [[nodiscard]] Index strip_size() const { return layers_ * grid_.side() * strip_width; }

  void fill(const Context& context) {
    // A thread takes about a strip at a time, so that it has the cache lines to itself.
    const Index parts = std::min(size(), strips_);
    for (Index done = 0; context.comm.any(done < parts); end_round(context)) {
      context.comm.all_or_none([&] {
        if (done == parts) return;
        done += parallel_for_a_while(context.threads, parts - done, context.round_seconds, [&](Index i, int) {
          for (const Index space : indices(even_part(size(), parts, done + i))) make(space);
        });
      });
    }
  }

  void make(Index space) {
    if (spaces_.classes) {
      const Classes classes = spaces_.classes(first_ + space);
      put(starts_[space], 0, [&](Index unit) { return static_cast<double>(classes.of[unit]); });
      put(starts_[space], 1, [&](Index unit) { return classes.weight(unit); });
      found_[space].df = classes.count();
      return;
    }
    const Basis basis = spaces_.basis(first_ + space);
    for (Index k = 0; k < basis.size(); ++k)
      put(starts_[space] + k, 0, [vector = basis[k]](Index unit) { return vector[unit]; });
    found_[space].df = basis.size();
  }

  template <typename OfUnit>
  void put(Index column, Index layer, const OfUnit& of_unit) {
    for (Index tile = 0; tile < own_.size(); ++tile) {
      double* to = &cargo_[(tile * strips_ + column / strip_width) * strip_size() +
                           layer * grid_.side() * strip_width + column % strip_width];
      const Range rows = grid_.rows_of(own_.begin + tile);
      for (Index i = 0; i < rows.size(); ++i)
        to[i * strip_width] = of_unit(kernel_.units_.of[rows.begin + i]);
    }
  }

  const UnitKernel& kernel_;
  const Grid& grid_;
  const Subspaces& spaces_;
  Index first_;
  Range own_;
  Index layers_;
  /// Each subspace's first column, and then the number of columns.
  std::vector<Index> starts_{0};
  Index strips_ = 0;
  Buffer<double> cargo_;
  std::vector<Projection> found_;
};

PassPlan UnitKernel::plan(std::string key, std::vector<NamedSum> sums) const {
  PassPlan plan{.key = std::move(key), .kernels = {{kernel_, std::move(sums)}}, .with_diagonal = true};
  if (units_.count() < units_.items())
    plan.row_weights = each_row([this](Index row) { return units_.weight(row); });
  return plan;
}

UnitSums UnitKernel::add_up(const Context& context, std::string key, const WantedSums& wanted) const {
  std::vector<NamedSum> sums;
  std::vector<std::vector<double>> codes(wanted.partitions.size());
  for (std::size_t i = 0; i < codes.size(); ++i) {
    if (wanted.partitions[i] == nullptr) continue;
    codes[i] = numbered_in_order(*wanted.partitions[i], units_);
    sums.push_back({fmt::format("partition {}", i), sum::InClass{listed_values(codes[i])}});
    if (wanted.partitions[i]->count() == 1) sums.back().kind = sum::Weighted();
  }
  std::vector<Matrix> by_row;
  const auto over_rows = [&](MatrixView vectors) {
    Matrix& spread = by_row.emplace_back(zero_matrix(vectors.rows, round_up(units_.items(), tile_step)));
    for (Index k = 0; k < vectors.rows; ++k) {
      for (Index row = 0; row < units_.items(); ++row) spread(k, row) = vectors(k, units_.of[row]);
    }
    return MatrixView(spread.view());
  };
  for (std::size_t i = 0; i < wanted.products.size(); ++i) {
    const MatrixView vectors = over_rows(wanted.products[i]);
    for (Index k = 0; k < vectors.rows; ++k)
      sums.push_back({fmt::format("product {} {}", i, k), sum::Weighted{listed_values(vectors.row(k))}});
  }
  for (std::size_t i = 0; i < wanted.forms.size(); ++i)
    sums.push_back({fmt::format("forms {}", i), sum::BlockForms{starts_, over_rows(wanted.forms[i])}});
  // The pass weights the kernel for the units' means, which this sum undoes.
  const auto undone = [this](Index row) { return std::pow(units_.weight(row), -2); };
  if (wanted.with_trace_of_rows) sums.push_back({"trace of rows", sum::Trace{each_row(undone)}});
  PassPlan pass = plan(std::move(key), std::move(sums));
  if (wanted.is_in_first_block)
    pass.wanted = [this](Range rows, Range columns) {
      return std::min(rows.begin, columns.begin) < starts_[1];
    };
  PassResult result = run_pass(context, tiles_, pass);

  const auto by_unit = [&](const std::string& name) {
    return units_.sums(context.comm.concatenate(result.take(name)));
  };
  UnitSums found{std::vector<std::vector<double>>(codes.size())};
  for (std::size_t i = 0; i < codes.size(); ++i) {
    if (wanted.partitions[i] != nullptr) found.partitions[i] = by_unit(fmt::format("partition {}", i));
  }
  by_row.clear();
  found.trace_of_rows = total(result.take("trace of rows"));
  for (std::size_t i = 0; i < wanted.products.size(); ++i) {
    Matrix& product = found.products.emplace_back(
        zero_matrix(wanted.products[i].rows, round_up(units_.count(), dense_step)));
    for (Index k = 0; k < product.rows(); ++k)
      std::ranges::copy(by_unit(fmt::format("product {} {}", i, k)), product.row(k).begin());
  }
  for (std::size_t i = 0; i < wanted.forms.size(); ++i)
    found.forms.push_back(result.take(fmt::format("forms {}", i)));
  return found;
}

Index UnitKernel::sum_bytes(const Context& context, const Grid& grid, Index row_sums, Index forms,
                            Index form_vectors, Index blocks) {
  // The totals are there once more while a checkpoint is made.
  const Index totals = forms * block_pairs(blocks);
  return pass_bytes(context, grid, {row_sums, totals}) +
         Basis::bytes(grid.rows(), 2 * row_sums + form_vectors + 4) +
         totals * (Index{sizeof(double)} + ExactSums::bytes_per_sum);
}

std::vector<Projection> UnitKernel::project(const Context& context, const Subspaces& spaces,
                                            Index features) const {
  const std::string key = "projections";
  const Grid& grid = tiles_.grid();
  Index widest = 1;
  for (Index space = 0; space < spaces.count; ++space) widest = std::max(widest, spaces.width(space));
  const Index layers = spaces.classes ? 2 : 1;
  const Index fixed = batch_bytes(context, grid, 0, widest);
  const Index fitting = (context.memory_bytes - fixed) / (batch_bytes(context, grid, layers, widest) - fixed);
  // A batch should take long beside the kernel values that each one computes again.
  const Index batch_width =
      std::min(cache_columns(grid.rows(), features), std::max<Index>(1536, 8 * features));
  const Index columns = strip_width * std::max(divide_up(widest, strip_width),
                                               std::min(fitting, batch_width / layers / strip_width));

  auto found = context.recall<std::vector<Projection>>(key).value_or(std::vector<Projection>());
  Progress progress(*context.log, "permutations", spaces.count, std::ssize(found));
  const Rehearsal::Stage stage(context);
  Context part = context.within("batch/");
  for (Index ready = 0; std::ssize(found) < spaces.count;) {
    const Index first = std::ssize(found);
    if (first >= ready) ready = spaces.make_ready ? spaces.make_ready(first) : spaces.count;
    part.log = std::make_shared<Log>(context.log->for_part());
    std::ranges::copy(Batch(part, *this, spaces, {first, ready}, columns).project(part),
                      std::back_inserter(found));
    part.journal.forget_all();
    if (stage.skips_rest(std::ssize(found), spaces.count)) found.resize(spaces.count, found.back());
    progress.update(std::ssize(found));
    end_stage(context, key, [&] { return to_bytes(found); });
  }
  return found;
}

Index UnitKernel::projection_bytes(const Context& context, const Grid& grid, Index width) {
  return batch_bytes(context, grid, std::max<Index>(divide_up(width, strip_width), 4), width);
}

}  // namespace mmdkit::associate
