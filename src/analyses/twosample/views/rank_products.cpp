#include "analyses/twosample/views/rank_products.hpp"

#include <cmath>
#include <map>

#include "base/random.hpp"
#include "data/sources/scan.hpp"
#include "kernel/sums/labelled_sums.hpp"

namespace mmdkit::twosample {
namespace {

constexpr Index ranked_rows = 1024;
constexpr Index rank_classes = 256;
constexpr Index least_rows_for_a_centre = 8;

/// Gives each value of one feature about the rank that it would have in a sample, less the middle one.
class Ranker {
 public:
  explicit Ranker(std::vector<double> sample) {
    std::ranges::sort(sample);
    const Index count = std::ssize(sample);
    for (Index number = 0; number < rank_classes; ++number) {
      const Index place = divide_up((number + 1) * count, rank_classes) - 1;
      edges_[number] = number + 1 < rank_classes ? sample[place] : HUGE_VAL;
    }
    // A class has the mean rank of the sample's values in it, so ties share theirs.
    Index below = 0;
    for (Index number = 0; number < rank_classes; ++number) {
      const Index end =
          std::upper_bound(sample.begin() + below, sample.end(), edges_[number]) - sample.begin();
      ranks_[number] = 0.5 * static_cast<double>(below + end - count);
      below = end;
    }
  }

  /// A search without branches, since the values come in no order.
  double operator()(double value) const {
    Index number = 0;
#pragma GCC unroll 8
    for (Index step = rank_classes / 2; step > 0; step /= 2)
      number += step * static_cast<Index>(edges_[number + step - 1] < value);
    return ranks_[number];
  }

 private:
  /// The largest value of each class.
  std::array<double, rank_classes> edges_{};
  std::array<double, rank_classes> ranks_{};
};

struct RankProducts {
  void operator()(RowList listed, Range columns, MutableMatrixView out) const {
    const Index features = rows->columns();
    const std::array<Index, 2> first = features_of_product(columns.begin, features);
    Matrix values(std::min(std::ssize(listed), ranked_rows), features);
    for (const Range run : runs_of({0, std::ssize(listed)}, values.rows())) {
      rows->read(listed.subspan(run.begin, run.size()), {0, features},
                 values.view().row_block({0, run.size()}));
      for (Index i = 0; i < run.size(); ++i) {
        const std::span<double> ranks = values.row(i);
        for (Index j = 0; j < features; ++j) ranks[j] = rankers[j](ranks[j]);
        if (const auto centre = centres.find(design.stratum_of(listed[run.begin + i]));
            centre != centres.end())
          add_multiple(-1.0, centre->second, ranks);
        std::span<double> rest = out.row(run.begin + i);
        std::ranges::fill(rest, 0.0);
        for (auto [a, b] = first; !rest.empty(); b = ++a) {
          const Index count = std::min(features - b, std::ssize(rest));
          add_multiple(ranks[a], ranks.subspan(b, count), rest);
          rest = rest.subspan(count);
        }
      }
    }
  }

  SourcePointer rows;
  const Design& design;
  std::vector<Ranker> rankers;
  /// The mean ranks of the strata that have their own.
  std::map<Index, std::vector<double>> centres;
};

}  // namespace

SourcePointer rank_products(const Context& context, const SourcePointer& rows, const Design& design,
                            std::uint64_t seed) {
  const Index features = rows->columns();
  const std::vector<Index> chosen = Stream(seed, "ranks").choose(rows->rows(), ranked_rows);
  const Matrix sample = copy_rows(context, *rows, chosen);
  RankProducts products{rows, design};
  products.rankers.reserve(features);
  for (Index j = 0; j < features; ++j) {
    std::vector<double> column(sample.rows());
    for (Index i = 0; i < sample.rows(); ++i) column[i] = sample(i, j);
    products.rankers.emplace_back(std::move(column));
  }

  std::map<Index, std::vector<Index>> by_stratum;
  if (design.has_strata()) {
    for (Index i = 0; i < sample.rows(); ++i) by_stratum[design.stratum_of(chosen[i])].push_back(i);
  }
  for (const auto& [stratum, members] : by_stratum) {
    if (std::ssize(members) < least_rows_for_a_centre) continue;
    std::vector<double>& centre = products.centres[stratum] = std::vector<double>(features);
    for (const Index i : members) {
      for (Index j = 0; j < features; ++j)
        centre[j] += products.rankers[j](sample(i, j)) / static_cast<double>(members.size());
    }
  }
  return make_source({rows->rows(), features * (features + 1) / 2, 0, rows->root_only()},
                     std::move(products));
}

std::array<Index, 2> features_of_product(Index column, Index features) {
  Index a = 0;
  for (; column >= features - a; ++a) column -= features - a;
  return {a, a + column};
}

Index rank_products_bytes(Index rows, Index features) {
  return features * (Index{sizeof(Ranker)} + 2 * std::min(rows, ranked_rows) * Index{sizeof(double)});
}

}  // namespace mmdkit::twosample
