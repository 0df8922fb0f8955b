#include "analyses/twosample/views/largest_contrast.hpp"

#include <array>
#include <cmath>

#include "data/sources/row_source.hpp"
#include "kernel/sums/column_strips.hpp"
#include "parallel/rounds.hpp"
#include "parallel/threads.hpp"

namespace mmdkit::twosample {
namespace {

/// More would only take fresh pages.
constexpr Index most_staged_bytes = Index{32} << 20;
constexpr Index values_read_at_once = Index{1} << 17;
/// Narrower pieces of a row would cost more in calls than in copying.
constexpr Index least_columns_read = 1024;
/// Over more units, sums of 16 bits are too rough to rule out many columns.
constexpr Index most_coarsely_summed = 1024;
/// Smaller strata tell too little of their own deviation, and share one.
constexpr Index least_self_scaled = 8;

Index strip_values(Index units) { return round_up(units, rows_per_pick_word) * strip_columns; }

/// No sum can pass the root of the units, by the Cauchy-Schwarz inequality. So this is the integer for 1.
double integer_unit(Index units) { return 0x1p30 / std::sqrt(static_cast<double>(units)); }

double inverse_root(double value) { return std::isnormal(value) ? 1.0 / std::sqrt(value) : 0.0; }

/// A few units bound the sum, so that even the plainest difference would not seem rare beside other views.
/// Student's t ranks the labelings in the same order, and has no such bound.
void studentise(const Design& design, NullDraws& draws) {
  constexpr double least_residual = 0.01;
  double freedom = 0.0;
  for (const Design::Block& block : design.blocks()) freedom += static_cast<double>(block.units.size() - 1);
  for (double& z : draws.statistics) z /= std::sqrt(std::max(least_residual, 1.0 - z * z / freedom));
  draws.tolerance /= std::pow(least_residual, 1.5);
}

}  // namespace

PickedUnits::PickedUnits(int threads, const Labelings& labelings, Index units, Range numbers)
    : count_(numbers.size()), words_(divide_up(units, rows_per_pick_word) * count_) {
  const std::vector<Range> runs = runs_of({0, count_}, 256);
  parallel_for(threads, std::ssize(runs), [&](Index run, int /*thread*/) {
    for (Index b = runs[run].begin; b < runs[run].end; ++b) {
      LabelBits labels = labelings.draw(numbers.begin + b);
      for (Index word = 0; word * rows_per_pick_word < units; ++word)
        words_[word * count_ + b] = static_cast<std::uint32_t>(labels.words()[word / 2] >> (word % 2 * 32));
    }
  });
}

LargestContrast::LargestContrast(const Design& design, SourcePointer table, const Bins* bins, bool keeps)
    : of_rows_(design),
      design_(bins != nullptr ? bins->design : design),
      table_(std::move(table)),
      bins_(bins),
      keeps_(keeps) {
  for (const Design::Block& block : design_.blocks()) {
    if (block.in_x > 0 && block.in_x < std::ssize(block.units))
      mixed_.push_back({block.units.unpacked(), block.in_x});
  }
}

void LargestContrast::Leader::take(const Leader& other) {
  if (std::pair(std::abs(other.sum), -other.column) > std::pair(std::abs(sum), -column)) *this = other;
}

void LargestContrast::read(const Context& context, Range columns, MutableMatrixView sums) const {
  const bool adds_rows = bins_ != nullptr || of_rows_.has_subjects();
  for (Index i = 0; i < sums.rows; ++i) {
    std::fill(&sums(i, adds_rows ? 0 : columns.size()), &sums(i, round_up(columns.size(), strip_columns)),
              0.0);
  }
  // Threads take columns of their own, so that each sum keeps its order.
  const int threads = reading_threads(context, *table_, values_read_at_once * Index{sizeof(double)});
  const std::vector<Range> parts =
      runs_of(columns, std::max(least_columns_read, divide_up(columns.size(), threads)));
  LocalWork work(context);
  parallel_for(threads, std::ssize(parts), [&](Index i, int thread) {
    const Range part = parts[i];
    const MutableMatrixView wanted =
        sums.block({0, sums.rows}, {part.begin - columns.begin, part.end - columns.begin});
    if (!adds_rows) return table_->read(indices({0, sums.rows}), part, wanted);
    Matrix values(std::min(table_->rows(), divide_up(values_read_at_once, part.size())), part.size());
    for (const Range rows : runs_of({0, table_->rows()}, values.rows())) {
      if (thread == 0) work.update();
      table_->read(indices(rows), part, values.view().row_block({0, rows.size()}));
      for (Index row = rows.begin; row < rows.end; ++row) {
        const Index unit = of_rows_.unit_of(row);
        add_multiple(of_rows_.weight_of(row), values.row(row - rows.begin),
                     wanted.row(bins_ != nullptr ? bins_->of_unit[unit] : unit));
      }
    }
  });
}

LargestContrast::Leader LargestContrast::standardise(MutableMatrixView sums,
                                                     std::span<std::int32_t> out) const {
  // Each large block has its own factors. The small ones share the first.
  std::vector<StripRow> factors(1);
  StripRow variances{};
  StripRow small_variances{};
  double small_freedom = 0.0;
  for (const MixedBlock& block : mixed_) {
    const StripRow squares = centre_rows(sums, block.units);
    const auto size = static_cast<double>(block.units.size());
    const double weight =
        static_cast<double>(block.in_x) * (size - static_cast<double>(block.in_x)) / (size * (size - 1.0));
    const bool is_small = std::ssize(block.units) < least_self_scaled;
    StripRow& own = is_small ? factors.front() : factors.emplace_back();
    if (is_small) small_freedom += size - 1.0;
    for (Index j = 0; j < strip_columns; ++j) {
      own[j] = is_small ? own[j] + squares[j] : inverse_root(squares[j] / (size - 1.0));
      (is_small ? small_variances : variances)[j] += weight * squares[j] * (is_small ? 1.0 : own[j] * own[j]);
    }
  }
  for (Index j = 0; j < strip_columns; ++j) {
    const double shared = factors.front()[j] = inverse_root(factors.front()[j] / small_freedom);
    const double scale =
        integer_unit(sums.rows) * inverse_root(variances[j] + small_variances[j] * shared * shared);
    for (StripRow& row : factors) row[j] *= scale;
  }

  std::ranges::fill(out, 0);
  auto next = factors.begin();
  for (const MixedBlock& block : mixed_)
    round_rows(sums, block.units, std::ssize(block.units) < least_self_scaled ? factors.front() : *++next,
               out);
  // Unsigned sums may wrap around on their way.
  std::array<std::uint32_t, strip_columns> observed{};
  for (Index unit = 0; unit < design_.m_units(); ++unit) {
    for (Index j = 0; j < strip_columns; ++j) observed[j] += out[unit * strip_columns + j];
  }
  Leader leader;
  for (Index j = 0; j < strip_columns; ++j) leader.take({j, static_cast<std::int32_t>(observed[j])});
  return leader;
}

void LargestContrast::score_own(const Context& context, PickedRows picked,
                                std::vector<std::int32_t>& largest) {
  const Index units = design_.units();
  const Index size = strip_values(units);
  const Range own = own_part(context.comm, *table_, divide_up(table_->columns(), strip_columns));
  const Index room = context.memory_bytes - least_bytes(context.threads, units, picked.columns);
  const bool is_ready = kept_.size() > 0;
  if (keeps_ && !is_ready && own.size() * size * Index{sizeof(std::int32_t)} <= room / 4)
    kept_ = Buffer<std::int32_t>(own.size() * size);
  const Index staged =
      std::clamp<Index>(std::min(room / 4, most_staged_bytes) / (size * Index{sizeof(double)}), 1,
                        std::max<Index>(1, own.size()));
  Matrix sums(is_ready ? 0 : units, staged * strip_columns);
  const bool sums_coarsely = units <= most_coarsely_summed && staged / context.threads >= 2;
  const Index at_once = sums_coarsely ? 2 : 1;
  Buffer<std::int32_t> scratch(context.threads * at_once * size);
  std::vector<std::vector<std::int32_t>> by_thread(context.threads, largest);
  std::vector<Leader> leaders(context.threads);

  LocalWork work(context);
  for (const Range strips : runs_of(own, staged)) {
    work.update();
    if (!is_ready)
      read(context,
           intersect({strips.begin * strip_columns, strips.end * strip_columns}, {0, table_->columns()}),
           sums.view());
    const std::vector<Range> runs = runs_of(strips, at_once);
    parallel_for(context.threads, std::ssize(runs), [&](Index i, int thread) {
      if (thread == 0) work.update();
      const Range run = runs[i];
      const std::span<std::int32_t> values(
          kept_.size() > 0 ? &kept_[(run.begin - own.begin) * size] : &scratch[thread * at_once * size],
          run.size() * size);
      if (!is_ready) {
        for (Index strip = run.begin; strip < run.end; ++strip) {
          const Index first = (strip - strips.begin) * strip_columns;
          const Leader leader = standardise(sums.view().block({0, units}, {first, first + strip_columns}),
                                            values.subspan((strip - run.begin) * size, size));
          leaders[thread].take({strip * strip_columns + leader.column, leader.sum});
        }
      }
      if (sums_coarsely) {
        raise_to_largest_sums(picked, units, values, by_thread[thread]);
      } else {
        raise_to_picked_sums(picked, values, by_thread[thread]);
      }
    });
  }
  for (int thread = 0; thread < context.threads; ++thread) {
    leader_.take(leaders[thread]);
    std::ranges::transform(largest, by_thread[thread], largest.begin(), std::ranges::max);
  }
}

NullDraws LargestContrast::score(const Context& context, PickedRows picked) {
  std::vector<std::int32_t> largest(picked.columns);
  context.comm.all_or_none([&] { score_own(context, picked, largest); });
  for (const auto& part : context.comm.gather(largest))
    std::ranges::transform(largest, part, largest.begin(), std::ranges::max);
  context.comm.broadcast(largest);
  for (const Leader& leader : context.comm.all_gather(leader_)) leader_.take(leader);

  // Rounding moves each value by less than 1, so that a labeling's mirror image would not quite tie with it.
  const Index units = design_.units();
  NullDraws draws{.tolerance = static_cast<double>(std::min<Index>(units, 1024)) / integer_unit(units)};
  for (const std::int32_t sum : largest) draws.statistics.push_back(sum / integer_unit(units));
  if (of_rows_.has_subjects()) studentise(design_, draws);
  return draws;
}

Index LargestContrast::least_bytes(Index threads, Index units, Index labelings) {
  return (strip_values(units) * (2 + threads) +
          labelings * (divide_up(units, rows_per_pick_word) + threads + 4)) *
             4 +
         3 * values_read_at_once * Index{sizeof(double)};
}

}  // namespace mmdkit::twosample
