#include "analyses/associate/two_tables.hpp"

#include <cmath>

#include "analyses/associate/flips.hpp"
#include "analyses/associate/unit_kernel.hpp"
#include "base/exact_sum.hpp"
#include "inference/driver.hpp"
#include "kernel/algebra/dense.hpp"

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

/// M A M - A = Q'B + B'Q for a symmetric matrix A, where M = I - Q'Q and B = (Q A Q' / 2) Q - Q A. All here
/// is in the order of the tiles' rows.
struct LowRank {
  LowRank() = default;
  LowRank(const Basis& basis, Image image, std::span<const Index> rows)
      : factors(zero_matrix(3 * basis.size(), round_up(std::ssize(rows), tile_step))) {
    for (double& value : image.gram.values()) value *= -0.5;
    for (Index k = 0; k < basis.size(); ++k) {
      add_scaled_rows(basis.view(), image.gram.row(k).data(), image.products.row(k).data());
      for (Index i = 0; i < std::ssize(rows); ++i) {
        factors(k, i) = factors(2 * basis.size() + k, i) = basis[k][rows[i]];
        factors(basis.size() + k, i) = -image.products(k, rows[i]);
      }
    }
  }

  /// For each class of the rows, the sum of Q'B + B'Q over its pairs.
  [[nodiscard]] std::vector<double> sums_within(const Classes& classes) const {
    const Index rank = factors.rows() / 3;
    std::vector<double> found(classes.count());
    for (Index k = 0; k < rank; ++k) {
      const std::vector<double> q = classes.sums(factors.row(k));
      const std::vector<double> b = classes.sums(factors.row(rank + k));
      for (Index code = 0; code < classes.count(); ++code) found[code] += 2.0 * q[code] * b[code];
    }
    return found;
  }

  /// As sum::TwoTables describes them.
  Matrix factors;
};

/// The rows' subjects and design, in the order of the tiles' rows.
struct RowLayout {
  const DesignSpace& space;
  const BlockedRows& order;
  /// Each row's subject as the rows were given, and in that order.
  const Classes& given_subjects;
  Classes subjects{items_at(given_subjects.of, order.rows)};
  Classes each = Classes::each_alone(subjects.items());
};

/// A table's kernel as M K M, scaled to a mean diagonal of 1 so that products of two cannot overflow.
struct CentredKernel {
  /// Collective. Takes a pass.
  CentredKernel(const Context& context, const KernelTiles& table, const RowLayout& rows)
      : kernel(table.kernel) {
    const Basis& basis = rows.space.basis();
    const Index count = rows.each.count();
    UnitSums sums = UnitKernel(table, Classes(rows.order.rows), rows.order.starts)
                        .add_up(context, "products", {{&rows.each, &rows.given_subjects}, {basis.view()}});
    Image image(basis, std::move(sums.products.front()));
    const std::vector<double> ones = basis.coordinates(std::vector(count, 1.0));
    const double trace = total(sums.partitions.front());
    double intercept = 0.0;
    partition.residual = {trace, count - basis.size()};
    for (Index k = 0; k < basis.size(); ++k) {
      intercept += ones[k] / static_cast<double>(count) *
                   std::inner_product(ones.begin(), ones.end(), &image.gram(k, 0), 0.0);
      partition.strata_ss += k < rows.space.indicators() ? image.gram(k, k) : 0.0;
      partition.residual.ss -= image.gram(k, k);
    }
    partition.strata_ss -= intercept;
    partition.total = {trace - intercept, count - 1};
    rounding = checked_rounding(trace, intercept, kernel) / partition.residual.ss;
    if (!(rounding > 0.0 && rounding < 0.01))
      throw input_error(
          "the other columns explain all of one table, so nothing is left to relate; leave some out");
    scale = static_cast<double>(count) / partition.residual.ss;

    change = LowRank(basis, std::move(image), rows.order.rows);
    diagonal = change.sums_within(rows.each);
    for (Index i = 0; i < count; ++i)
      diagonal[i] = scale * (diagonal[i] + sums.partitions.front()[rows.order.rows[i]]);
    within_subjects = scale * (total(sums.partitions.back()) + total(change.sums_within(rows.subjects)));
  }

  /// The same for the rows in another order.
  CentredKernel(const CentredKernel& other, std::span<const Index> order)
      : kernel(other.kernel), diagonal(items_at(other.diagonal, order)), scale(other.scale) {
    change.factors = Matrix(other.change.factors.view());
    for (Index k = 0; k < change.factors.rows(); ++k) {
      for (Index i = 0; i < std::ssize(order); ++i) change.factors(k, i) = other.change.factors(k, order[i]);
    }
  }

  Kernel kernel;
  Partition partition;
  LowRank change;
  std::vector<double> diagonal;
  /// The sum over the pairs of rows of one subject, the diagonal included.
  double within_subjects = 0.0;
  double scale = 1.0;
  /// The rounding error of a sum of squares, over the trace.
  double rounding = 0.0;
};

/// The covariance V = (1 - t) I + t Z Z' that the flips take the first table's rows to have. Z holds the
/// subjects' indicators, so t is the correlation of two rows of a subject.
struct RowCovariance {
  /// t makes M V M and R alike in their traces, and in their sums within subjects.
  RowCovariance(const RowLayout& rows, const CentredKernel& r) {
    const Basis& basis = rows.space.basis();
    const Classes& subjects = rows.given_subjects;
    const auto image_under = [&](double correlation) {
      Matrix products(basis.view());
      for (Index k = 0; k < basis.size(); ++k) {
        const std::vector<double> sums = subjects.sums(basis[k]);
        for (Index i = 0; i < subjects.items(); ++i)
          products(k, i) = std::lerp(products(k, i), sums[subjects.of[i]], correlation);
      }
      return LowRank(basis, {basis, std::move(products)}, rows.order.rows);
    };
    const auto n = static_cast<double>(subjects.items());
    const LowRank of_subjects = image_under(1.0);
    const auto plain = static_cast<double>(r.partition.residual.df);
    const double mixed = n + total(of_subjects.sums_within(rows.each));
    const double grouped =
        std::inner_product(subjects.sizes.begin(), subjects.sizes.end(), subjects.sizes.begin(), 0.0) +
        total(of_subjects.sums_within(rows.subjects));
    // Cramer's rule gives the two components up to one factor. That is 0 if the design leaves only one of
    // them.
    const double of_rows = std::max(n * grouped - r.within_subjects * mixed, 0.0);
    const double shared = std::max(r.within_subjects * plain - n * mixed, 0.0);
    if (plain * grouped - mixed * mixed > 1e-8 * n * n) t = shared / (shared + of_rows);
    change = image_under(t);
    diagonal = change.sums_within(rows.each);
  }

  double t = 0.0;
  /// M V M - V, and its diagonal.
  LowRank change;
  std::vector<double> diagonal;
};

/// The sums of a pass over both tables, with the diagonals' part added.
struct JointSums {
  /// Collective.
  JointSums(const Context& context, TileSource& first_tiles, const CentredKernel& first,
            TileSource& second_tiles, const CentredKernel& second, const RowCovariance& covariance,
            std::span<const Index> starts) {
    Buffer<std::byte> scratch;
    context.comm.all_or_none([&] {
      scratch = Buffer<std::byte>(2 * first_tiles.grid().tile_bytes(Precision::float64) * context.threads);
    });
    const sum::TwoTables both{
        starts,
        {{{first.change.factors.view(), first.scale}, {second.change.factors.view(), second.scale}}},
        covariance.change.factors.view(),
        &second_tiles,
        second.kernel,
        scratch.data()};
    const TileSource::Load load = second_tiles.load(context.comm);
    const PassPlan plan{.key = "both tables",
                        .kernels = {{first.kernel, {{"sums", both}}}},
                        .cargo = load.block,
                        .cargo_bytes_per_tile = load.tile_bytes};
    TilesInStep tiles(first_tiles, second_tiles);
    const std::vector<double> sums = run_pass(context, tiles, plan).take("sums");

    const Index pairs = block_pairs(std::ssize(starts) - 1);
    products.assign(sums.begin(), sums.begin() + pairs);
    corrections.assign(sums.begin() + pairs, sums.begin() + 2 * pairs);
    squares = {2.0 * sums[2 * pairs], 2.0 * sums[2 * pairs + 1]};
    for (Index block = 0; block + 1 < std::ssize(starts); ++block) {
      for (Index i = starts[block]; i < starts[block + 1]; ++i) {
        products[block_pairs(block) + block] += 0.5 * second.diagonal[i] * first.diagonal[i];
        corrections[block_pairs(block) + block] += 0.5 * second.diagonal[i] * covariance.diagonal[i];
        squares[0] += first.diagonal[i] * first.diagonal[i];
        squares[1] += second.diagonal[i] * second.diagonal[i];
      }
    }
  }

  /// The sums of L o R and of L o (M V M - V) over the pairs of blocks, as FlipForms takes them.
  std::vector<double> products;
  std::vector<double> corrections;
  /// trace(R R) and trace(L L).
  std::array<double, 2> squares{};
};

/// trace(A B) without what the diagonals contribute: A and B lose their part along M, and then what is left
/// of their diagonals. With only an intercept in the design this is Szekely and Rizzo's U-centring.
double u_centred_product(double trace, const CentredKernel& a, const CentredKernel& b) {
  std::vector<double> leverages(a.diagonal.size());
  for (Index k = 0; k < a.change.factors.rows() / 3; ++k) {
    for (Index i = 0; i < std::ssize(leverages); ++i) leverages[i] += std::pow(a.change.factors(k, i), 2);
  }
  const auto count = static_cast<double>(leverages.size());
  const auto freedom = static_cast<double>(a.partition.residual.df);
  double diagonals = 0.0;
  double weight = -freedom / count;
  for (std::size_t i = 0; i < leverages.size(); ++i) {
    const double kept = 1.0 - leverages[i];
    diagonals += (a.diagonal[i] - kept * count / freedom) * (b.diagonal[i] - kept * count / freedom);
    weight += kept * kept;
  }
  return trace - count * count / freedom - diagonals * (count - 1.0) / weight;
}

/// The memory of the design, of the two centrings and the covariance, and of a permuted copy of one.
Index centring_bytes(const TermModel& model) {
  const Index width = model.width() + model.strata.count();
  return Basis::bytes(model.units.items() + tile_step, 20 * width + 2 * std::ssize(model.terms) + 24) +
         Basis::bytes(width, 3 * width);
}

/// Collective. The memory of the passes, beside their tiles.
Index joint_pass_bytes(const Context& context, const TwoTables& tables) {
  const Grid grid(tables.rows[0]->rows(), tables.rows[0]->columns());
  const Index threads = context.comm.max(context.threads);
  const Index blocks = std::min(tables.subjects.count(), most_blocks);
  const Index row_sums = tables.model.width() + tables.model.strata.count() + 2;
  // A checkpoint keeps the row sums of both tables.
  return UnitKernel::sum_bytes(context, grid, 2 * row_sums, 2, 0, blocks) +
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

  const RowLayout rows{space, order, tables.subjects};
  const CentredKernel r(rest.within("first table/"), first, rows);
  const CentredKernel l(rest.within("second table/"), second, rows);
  const RowCovariance covariance(rows, r);
  const JointSums sums(rest, *first.tiles, r, *second.tiles, l, covariance, order.starts);
  const auto n = static_cast<double>(count);
  const double trace = 2.0 * total(sums.products);
  TableEffect effect{.kernels = {r.kernel, l.kernel}, .partition = r.partition};
  effect.hsic = trace / (n * r.scale) / (n * l.scale);
  effect.correlation = trace / std::sqrt(sums.squares[0] * sums.squares[1]);
  const double rounding = n * (r.rounding + l.rounding);
  const std::array squares{u_centred_product(sums.squares[0], r, r),
                           u_centred_product(sums.squares[1], l, l)};
  effect.correlation_adjusted = std::min(squares[0], squares[1]) > n * rounding
                                    ? u_centred_product(trace, r, l) / std::sqrt(squares[0] * squares[1])
                                    : not_a_number;
  effect.effective_units = effective_units(rows.subjects.sums(l.diagonal));
  // Subjects of unlike size cannot trade places, and a pass for each permutation is quick only for few rows.
  effect.null =
      null_for(options.null, suits_flips(effect.effective_units) || has_replicates || count > most_blocks);

  Evidence evidence;
  if (options.permutations > 0 && effect.null == TermNull::flips) {
    FlipForms forms(blocks.count(), sums.products, std::lerp(n, l.within_subjects, covariance.t));
    forms.add_to_denominator(sums.corrections);
    evidence = forms.test(rest.within("table flips/"), options.permutations, options.seed, n * rounding);
  } else if (options.permutations > 0) {
    second.tiles.reset();
    const KernelOptions settled = with_bandwidth_of(l.kernel, tables.kernel);
    const Classes strata(items_at(model.strata.of, order.rows));
    const auto statistic = [n](const JointSums& of_draw) {
      const double left = 1.0 + 2.0 * total(of_draw.corrections) / n;
      return left > 1e-8 ? 2.0 * total(of_draw.products) / left : 0.0;
    };
    const auto score = [&](const Context& batch, Range numbers) {
      if (numbers.begin == 0) return std::vector<NullDraws>{{{statistic(sums)}, n * rounding}};
      const std::vector<Index> shuffled = strata.shuffled(Stream(options.seed, "association", numbers.begin));
      const KernelTiles moved(beside_first, tables.rows[1], items_at(order.rows, shuffled), settled,
                              options.seed, features);
      const JointSums of_draw(batch, *first.tiles, r, *moved.tiles, {l, shuffled}, covariance,
                              std::array{Index{0}, count});
      return std::vector<NullDraws>{{{statistic(of_draw)}}};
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
