#include "analyses/associate/two_tables.hpp"

#include <cmath>

#include "analyses/associate/centred_kernel.hpp"
#include "analyses/associate/flips.hpp"
#include "base/exact_sum.hpp"
#include "inference/driver.hpp"

namespace mmdkit::associate {
namespace {

/// Gives a pass the tiles of one source, and has those of another on the same grid made ready with them.
class TilesInStep final : public TileSource {
 public:
  TilesInStep(TileSource& first, TileSource& second)
      : TileSource(first.grid()), first_(first), second_(second) {}

  [[nodiscard]] Index held_bytes() const override { return first_.held_bytes() + second_.held_bytes(); }
  Load load(const Communicator& comm) override { return first_.load(comm); }
  [[nodiscard]] Index band() const override { return std::min(first_.band(), second_.band()); }
  void prepare(std::span<const TilePosition> batch, int threads) override {
    first_.prepare(batch, threads);
    second_.prepare(batch, threads);
  }
  Tile tile(TilePosition at, const std::byte* column_load, std::byte* scratch) override {
    return first_.tile(at, column_load, scratch);
  }

 private:
  TileSource& first_;
  TileSource& second_;
};

/// One table's part in a pass over both.
struct PassedTable {
  TileSource& tiles;
  const CentredKernel& centred;
  /// The rows of its tiles.
  std::span<const Index> rows;
};

/// Collective. The totals of sum::TwoTables.
std::vector<double> joint_sums(const Context& context, const PassedTable& first, const PassedTable& second,
                               const Classes& subjects, std::span<const Index> starts) {
  Buffer<std::byte> scratch;
  context.comm.all_or_none([&] {
    scratch = Buffer<std::byte>(2 * first.tiles.grid().tile_bytes(Precision::float64) * context.threads);
  });
  const std::array factors{first.centred.factors_for(first.rows), second.centred.factors_for(second.rows)};
  const std::vector<Index> of_row = items_at(subjects.of, first.rows);
  const sum::TwoTables both{starts,
                            of_row,
                            {{{factors[0].view(), first.centred.of_subjects, first.centred.scale},
                              {factors[1].view(), second.centred.of_subjects, second.centred.scale}}},
                            &second.tiles,
                            second.centred.kernel,
                            scratch.data()};
  const TileSource::Load load = second.tiles.load(context.comm);
  const PassPlan plan{.key = "both tables",
                      .kernels = {{first.centred.kernel, {{"sums", both}}}},
                      .cargo = load.block,
                      .cargo_bytes_per_tile = load.tile_bytes};
  TilesInStep tiles(first.tiles, second.tiles);
  return run_pass(context, tiles, plan).take("sums");
}

/// The totals of sum::TwoTables that belong to pairs of blocks.
std::span<const double> of_blocks(const std::vector<double>& sums) {
  return std::span(sums).first(sums.size() - 3);
}

void set_correlations(TableEffect& effect, const CentredKernel& r, const CentredKernel& l,
                      const std::vector<double>& sums) {
  const auto n = static_cast<double>(r.partition.total.df + 1);
  const double r_squares = sums.end()[-3];
  const double l_squares = sums.end()[-2];
  const double products = total(of_blocks(sums)) + sums.back();
  const double trace = plain_product(r, l, products);
  effect.hsic = trace / (n * r.scale) / (n * l.scale);
  effect.correlation = trace / std::sqrt(plain_product(r, r, r_squares) * plain_product(l, l, l_squares));
  // With three rows, say, the fit leaves nothing.
  const bool is_left = std::min(r_squares, l_squares) > n * (r.rounding + l.rounding);
  effect.correlation_adjusted = is_left ? products / std::sqrt(r_squares * l_squares) : not_a_number;
}

/// Centring ties the products of different subjects together, and flips undo that. So their draws vary too
/// little, by the factor 1 - h, where h is the subjects' mean leverage. A subject whose mean the design fits
/// exactly is centred by itself, and does not count.
double shrinkage_of_flips(const Basis& basis, const Classes& subjects) {
  std::vector<double> kept(subjects.count(), 1.0);
  for (Index k = 0; k < basis.size(); ++k) {
    const std::vector<double> sums = subjects.sums(basis[k]);
    for (Index subject = 0; subject < subjects.count(); ++subject)
      kept[subject] -= sums[subject] * sums[subject] / static_cast<double>(subjects.sizes[subject]);
  }
  std::erase_if(kept, [](double part) { return part < 1e-9; });
  return kept.empty() ? 1.0 : total(kept) / static_cast<double>(kept.size());
}

/// The memory of the design, of the two centred kernels and of their factors.
Index centring_bytes(const TermModel& model) {
  const Index width = model.width() + model.strata.count();
  return Basis::bytes(model.units.items() + tile_step, 16 * width + 2 * std::ssize(model.terms) + 40) +
         Basis::bytes(width, 3 * width);
}

/// Collective. The memory of the passes, beside their tiles.
Index joint_pass_bytes(const Context& context, const TwoTables& tables) {
  const Grid grid(tables.rows[0]->rows(), tables.rows[0]->columns());
  const Index threads = context.comm.max(context.threads);
  const Index blocks = std::min(tables.subjects.count(), most_blocks);
  const Index row_sums = tables.model.width() + tables.model.strata.count() + 2;
  // The row sums of both tables are kept.
  return UnitKernel::sum_bytes(context, grid, 2 * row_sums, 1, 0, blocks) +
         FlipForms::bytes(blocks, 0, threads) + 2 * threads * grid.tile_bytes(Precision::float64);
}

}  // namespace

TableEffect associate_tables(const Context& context, const TwoTables& tables,
                             const AssociateOptions& options) {
  const TermModel& model = tables.model;
  const Index count = model.units.count();
  const bool has_replicates = tables.subjects.count() < count;
  const DesignSpace space(context, model, model.strata, indices({0, model.strata.count()}));
  if (count - space.basis().size() < 2)
    throw input_error(
        "the design leaves too little variation to relate two tables; use fewer terms or strata");

  const bool may_flip = options.null != TermNull::permutation && options.permutations > 0;
  const Classes blocks = may_flip ? random_blocks(tables.subjects, options.seed) : Classes::all_in_one(count);
  const BlockedRows order(blocks);
  const Context free =
      context.holding(tables.rows[0]->held_bytes() + tables.rows[1]->held_bytes() + centring_bytes(model));
  const Context for_tiles = free.holding(joint_pass_bytes(context, tables));
  // Each table gets the least that it needs, and half of the rest.
  const Index for_second =
      (for_tiles.memory_bytes + KernelTiles::bytes(context, *tables.rows[1], tables.kernel) -
       KernelTiles::bytes(context, *tables.rows[0], options.kernel)) /
      2;
  const Index features = std::min(tables.rows[0]->columns(), tables.rows[1]->columns());
  const KernelTiles first(for_tiles.holding(for_second), tables.rows[0], order.rows, options.kernel,
                          options.seed, features);
  const Context beside_first = for_tiles.holding(first.tiles->held_bytes());
  KernelTiles second(beside_first, tables.rows[1], order.rows, tables.kernel, options.seed, features);
  const Context rest = free.holding(first.tiles->held_bytes() + second.tiles->held_bytes());

  const CentredKernel r(rest.within("first table/"), first, order, space, tables.subjects);
  const CentredKernel l(rest.within("second table/"), second, order, space, tables.subjects);
  const PassedTable fixed{*first.tiles, r, order.rows};
  const std::vector<double> sums =
      joint_sums(rest, fixed, {*second.tiles, l, order.rows}, tables.subjects, order.starts);
  TableEffect effect{.kernels = {r.kernel, l.kernel}, .partition = r.partition};
  set_correlations(effect, r, l, sums);
  effect.effective_units = effective_units(tables.subjects.sums(l.sums));
  // Subjects of unlike size cannot trade places, and a pass for each permutation is quick only for few rows.
  effect.null =
      null_for(options.null, suits_flips(effect.effective_units) || has_replicates || count > most_blocks);

  Evidence evidence;
  const double rounding = std::pow(count, 2) * (r.rounding + l.rounding);
  if (options.permutations > 0 && effect.null == TermNull::flips) {
    evidence = FlipForms(blocks.count(), of_blocks(sums), 1.0)
                   .test(rest.within("table flips/"), options.permutations, options.seed, rounding,
                         shrinkage_of_flips(space.basis(), tables.subjects));
  } else if (options.permutations > 0) {
    second.tiles.reset();
    const KernelOptions settled = with_bandwidth_of(l.kernel, tables.kernel);
    // Permutations undo the centring on the terms as flips do, but not that on the strata.
    const double shrinkage =
        static_cast<double>(r.partition.residual.df) / static_cast<double>(count - model.strata.count());
    const auto score = [&](const Context& batch, Range numbers) {
      if (numbers.begin == 0) return std::vector<NullDraws>{{{shrinkage * total(of_blocks(sums))}, rounding}};
      const std::vector<Index> rows =
          items_at(model.strata.shuffled(Stream(options.seed, "association", numbers.begin)), order.rows);
      const KernelTiles moved(beside_first, tables.rows[1], rows, settled, options.seed, features);
      const std::vector<double> drawn =
          joint_sums(batch, fixed, {*moved.tiles, l, rows}, tables.subjects, std::array{Index{0}, count});
      return std::vector<NullDraws>{{{drawn.front()}}};
    };
    const DrawPlan plan = DrawPlan::random(options.permutations);
    evidence = {plan,
                draw_null(rest.within("table permutations/"), plan, {score, /*most_in_batch=*/1}).front()};
  }
  static_cast<Verdict&>(effect) = evidence.verdict(options.alpha);
  if (effect.reject) warn_of_floor(effect, *context.log, "association");
  return effect;
}

Index two_table_bytes(const Context& context, const TwoTables& tables, const AssociateOptions& options) {
  return centring_bytes(tables.model) + joint_pass_bytes(context, tables) +
         KernelTiles::bytes(context, *tables.rows[0], options.kernel) +
         KernelTiles::bytes(context, *tables.rows[1], tables.kernel) +
         3 * options.permutations * Index{sizeof(double)};
}

}  // namespace mmdkit::associate
