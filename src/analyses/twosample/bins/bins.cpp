#include "analyses/twosample/bins/bins.hpp"

#include <map>

#include "base/random.hpp"
#include "data/sources/row_source.hpp"

namespace mmdkit::twosample {
namespace {

constexpr Index usual_bins = 256;
/// Bins are made smaller until the smaller group fills about so many.
constexpr Index bins_of_smaller_group = 32;
/// A stratum with fewer bins a side has too few labelings to show a difference of its own.
constexpr Index fewest_bins_in_stratum = 3;

bool is_pair(const Design& design, const Design::Block& block) {
  return design.partner_of(block.units[0]) >= 0;
}

std::array<Index, 2> sides_of(const Design::Block& block) {
  return {block.in_x, std::ssize(block.units) - block.in_x};
}

Index smaller_side(const Design::Block& block) { return std::ranges::min(sides_of(block)); }

/// The units of X that have partners, by stratum.
std::map<Index, std::vector<Index>> pairs_by_stratum(const Design& design) {
  std::map<Index, std::vector<Index>> pairs;
  for (const Design::Block& block : design.blocks()) {
    if (is_pair(design, block)) pairs[design.stratum_of(block.units[0])].push_back(block.units[0]);
  }
  return pairs;
}

/// `size_of` gives the size of a block's bins.
template <typename SizeOf>
BinSizes cut_blocks(const Design& design, Index pairs_in_bin, const SizeOf& size_of) {
  BinSizes sizes{.pairs_in_bin = pairs_in_bin};
  for (const Design::Block& block : design.blocks()) {
    BinSizes::Cut& cut = sizes.cuts.emplace_back(BinSizes::Cut{size_of(block)});
    if (!is_pair(design, block) && smaller_side(block) >= cut.size)
      cut.counts = {sides_of(block)[0] / cut.size, sides_of(block)[1] / cut.size};
  }
  for (const auto& [stratum, pairs] : pairs_by_stratum(design))
    sizes.bins_of_pairs += 2 * divide_up(std::ssize(pairs), pairs_in_bin);
  return sizes;
}

std::optional<BinSizes> automatic_sizes(const Design& design) {
  Index smaller = 0;
  Index blocks = 0;
  for (const Design::Block& block : design.blocks()) {
    smaller += smaller_side(block);
    blocks += is_pair(design, block) ? 0 : 1;
  }
  const Index usual_size = divide_up(design.units(), usual_bins);
  const Index size = std::clamp<Index>(divide_up(smaller, bins_of_smaller_group), 1, usual_size);
  // Each block's smaller side is cut nearly evenly.
  BinSizes sizes = cut_blocks(design, size, [&](const Design::Block& block) {
    return std::max<Index>(1, smaller_side(block) / std::max<Index>(1, smaller_side(block) / size));
  });

  // Where one group is far larger, most of it keeps its labels. That costs little power, since nine times the
  // smaller group says nearly as much as any number.
  const Index room = most_automatic_bins - 2 * blocks;
  Index smaller_bins = sizes.bins_of_pairs / 2;
  for (const BinSizes::Cut& cut : sizes.cuts) smaller_bins += std::ranges::min(cut.counts);
  Index in_poor_blocks = 0;
  for (std::size_t b = 0; b < sizes.cuts.size(); ++b) {
    std::array<Index, 2>& counts = sizes.cuts[b].counts;
    const Index fewer = std::ranges::min(counts);
    if (size < usual_size)
      *std::ranges::max_element(counts) =
          std::clamp(fewer * (room - smaller_bins) / smaller_bins, fewer, std::ranges::max(counts));
    if (blocks > 1 && fewer > 0 && fewer < fewest_bins_in_stratum)
      in_poor_blocks += smaller_side(design.blocks()[b]);
  }
  if (sizes.permuted() > room || 10 * in_poor_blocks > smaller) return {};
  return sizes;
}

/// Numbers the bins as they are filled, and collects the design that they make.
class Dealer {
 public:
  Dealer(const Design& of_units, Bins& bins) : of_units_(of_units), bins_(bins) {
    bins.of_unit.resize(of_units.units());
  }

  /// Makes a bin of some units of a stratum. Bins of one `set` trade labels.
  void add_bin(std::span<const Index> units, Index stratum, Index set) {
    for (const Index unit : units) bins_.of_unit[unit] = static_cast<std::int16_t>(bins_.count());
    bins_.units.push_back(static_cast<double>(units.size()));
    bins_.strata.push_back(stratum);
    sets.codes.push_back(set);
    sets.levels.resize(std::max(std::ssize(sets.levels), set + 1));
  }

  /// Sets 0 and 1 are the bins of X and of Y that keep their labels.
  void add_side(int side, const BinSizes& sizes, const std::map<Index, std::vector<Index>>& pairs,
                Stream random) {
    Index set = 2;
    for (std::size_t b = 0; b < sizes.cuts.size(); ++b) {
      const Design::Block& block = of_units_.blocks()[b];
      if (is_pair(of_units_, block)) continue;
      std::vector<Index> units(block.units.begin() + side * block.in_x,
                               side == 0 ? block.units.begin() + block.in_x : block.units.end());
      random.shuffle(std::span(units));
      const auto& [size, counts] = sizes.cuts[b];
      const Index stratum = of_units_.stratum_of(block.units[0]);
      for (Index bin = 0; bin < counts[side]; ++bin)
        add_bin(std::span(units).subspan(bin * size, size), stratum, set);
      const std::span<const Index> left = std::span(units).subspan(counts[side] * size);
      if (!left.empty() || sizes.has_empty_bins) add_bin(left, stratum, side);
      ++set;
    }
    for (const auto& [stratum, in_x] : pairs) {
      for (const Range run : runs_of({0, std::ssize(in_x)}, sizes.pairs_in_bin)) {
        std::vector<Index> units(in_x.begin() + run.begin, in_x.begin() + run.end);
        for (Index& unit : units) unit = side == 0 ? unit : of_units_.partner_of(unit);
        add_bin(units, stratum, set++);
      }
    }
  }

  Factor sets;

 private:
  const Design& of_units_;
  Bins& bins_;
};

}  // namespace

std::optional<BinSizes> BinSizes::of(const Design& design, Index option, Index permutations) {
  if (permutations == 0) return {};
  const auto of_size = [&](Index size) {
    return cut_blocks(design, size, [size](const Design::Block& /*block*/) { return size; });
  };
  if (option > 0) {
    BinSizes sizes = of_size(std::max<Index>(1, design.units() / option));
    sizes.has_empty_bins = design.blocks().size() == 1;
    return sizes;
  }
  if (design.has_subjects() && design.units() <= most_unbinned_units) return of_size(1);
  const Index most_rows =
      permutations < permutations_of_long_tests ? most_unbinned_rows : most_unbinned_rows_of_long_tests;
  if (option == 0 || (!design.has_subjects() && design.rows() <= most_rows)) return {};
  return automatic_sizes(design);
}

Index BinSizes::permuted() const {
  Index count = bins_of_pairs;
  for (const Cut& cut : cuts) count += cut.counts[0] + cut.counts[1];
  return count;
}

Bins::Bins(const Design& of_units, const BinSizes& sizes, std::uint64_t seed) {
  std::map<Index, std::vector<Index>> pairs = pairs_by_stratum(of_units);
  for (auto& [stratum, in_x] : pairs) Stream(seed, "bins of pairs", stratum).shuffle(std::span(in_x));
  Dealer dealer(of_units, *this);
  dealer.add_side(0, sizes, pairs, Stream(seed, "bins", 0));
  const Index in_x = count();
  dealer.add_side(1, sizes, pairs, Stream(seed, "bins", 1));
  design = Design(in_x, count() - in_x, dealer.sets);
  const bool are_units = of_units.has_subjects() && sizes.pairs_in_bin == 1;
  permuted = are_units ? 0 : sizes.permuted();

  partners.assign(count(), -1);
  for (Index unit = 0; unit < of_units.units(); ++unit) {
    if (const Index partner = of_units.partner_of(unit); partner >= 0)
      partners[of_unit[unit]] = of_unit[partner];
  }
  starts.resize(count() + 1);
  for (Index row = 0; row < of_units.rows(); ++row) ++starts[of_unit[of_units.unit_of(row)] + 1];
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  std::vector<Index> next = starts;
  std::vector<Index> rows(of_units.rows());
  for (Index row = 0; row < of_units.rows(); ++row) rows[next[of_unit[of_units.unit_of(row)]]++] = row;
  order = rows;
}

std::vector<Index> Bins::places_of(const Design& of_units, std::span<const Index> rows) const {
  std::vector<Index> places;
  for (const Index row : rows) {
    const Index bin = of_unit[of_units.unit_of(row)];
    places.push_back(std::lower_bound(order.begin() + starts[bin], order.begin() + starts[bin + 1], row) -
                     order.begin());
  }
  return places;
}

}  // namespace mmdkit::twosample
