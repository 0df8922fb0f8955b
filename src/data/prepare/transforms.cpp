#include "data/prepare/transforms.hpp"

#include <array>
#include <bit>
#include <cmath>

#include "base/exact_sum.hpp"
#include "base/random.hpp"
#include "data/sources/sparse_rows.hpp"
#include "data/sources/views.hpp"
#include "parallel/threads.hpp"

namespace mmdkit {
namespace {

/// Applies function(value, column) to every entry.
template <typename Function>
SourceMap each_value(const Context& context, Function function) {
  const EntryMap map = [function = std::move(function)](std::span<double> entries, Index first) {
    for (Index j = 0; j < std::ssize(entries); ++j) entries[j] = function(entries[j], first + j);
  };
  return [threads = context.threads, map](const SourcePointer& source) {
    return map_entries(source, threads, map);
  };
}

/// Applies function(value) to every entry. If that keeps 0 at 0, a sparse source stays sparse.
template <typename Function>
SourceMap each_value_alike(const Context& context, Function function) {
  const SourceMap dense = each_value(context, [function](double value, Index) { return function(value); });
  return [threads = context.threads, dense, function](const SourcePointer& source) {
    if (!is_sparse(*source) || function(0.0) != 0.0) return dense(source);
    return map_stored_entries(source, threads, [function](std::span<double> entries) {
      // A row of counts, even of scaled ones, has few distinct values, so the last results are looked up
      // first.
      std::array<std::pair<double, double>, 32> known{};
      for (double& value : entries) {
        auto& [argument, result] = known[std::bit_cast<std::uint64_t>(value) * 0x9E3779B97F4A7C15 >> 59];
        if (value != argument || value == 0.0) result = function(argument = value);
        value = result;
      }
    });
  };
}

SourceMap each_row(const Context& context, const RowMap& map) {
  return
      [threads = context.threads, room_bytes = context.memory_bytes / 4, map](const SourcePointer& source) {
        // Each thread holds a row, and may sort it with the numbers of its columns.
        const Index fitting = room_bytes / (3 * source->columns() * Index{sizeof(double)});
        return map_rows(source, static_cast<int>(std::clamp<Index>(fitting, 1, threads)), map);
      };
}

std::vector<double> column_means(const Context& context, const RowSource& source) {
  const std::array all{Range{0, source.rows()}};
  return measure_moments(context, source, all).pooled.means;
}

/// Replaces each value by score(first, last): the places, from 0, that it and its ties take in the sorted
/// row.
template <typename Score>
void score_by_rank(std::span<double> row, Score score) {
  struct Entry {
    double value;
    Index column;
  };
  std::vector<Entry> sorted;
  sorted.reserve(row.size());
  for (Index j = 0; j < std::ssize(row); ++j) sorted.push_back({row[j], j});
  std::ranges::sort(sorted, {}, &Entry::value);
  for (Index first = 0, last = 0; first < std::ssize(sorted); first = ++last) {
    while (last + 1 < std::ssize(sorted) && sorted[last + 1].value == sorted[first].value) ++last;
    for (Index k = first; k <= last; ++k) row[sorted[k].column] = score(first, last);
  }
}

void to_ranks(std::span<double> row) {
  score_by_rank(row, [](Index first, Index last) { return static_cast<double>(first + last) / 2.0 + 1.0; });
}

/// A value without a logarithm spoils its own cell alone, so that the refusal can name it.
void to_centred_log_ratios(std::span<double> row) {
  double sum = 0.0;
  for (double& value : row) {
    value = std::log(value);
    if (std::isfinite(value)) sum += value;
  }
  for (double& value : row) value -= sum / static_cast<double>(row.size());
}

void scale_to_total(std::span<double> counts, double new_total) {
  double sum = 0.0;
  for (const double count : counts) sum += std::max(count, 0.0);
  for (double& count : counts) count = count < 0.0 ? not_a_number : count / sum * new_total;
}

void to_roots_of_proportions(std::span<double> counts) {
  scale_to_total(counts, 1.0);
  for (double& proportion : counts) proportion = std::sqrt(proportion);
}

SourceMap scale_counts(const Context& context, double new_total) {
  return [threads = context.threads, new_total](const SourcePointer& source) {
    return map_stored_entries(source, threads,
                              [new_total](std::span<double> counts) { scale_to_total(counts, new_total); });
  };
}

/// A draw from the binomial distribution. Each read compares a uniform number with the chance, one binary
/// digit at a time, and each digit settles about half of those that are left.
double kept_reads(Stream& random, double reads, double chance) {
  constexpr double most_exact = 1e5;
  if (reads > most_exact)
    return std::clamp(
        std::round(reads * chance + random.normal() * std::sqrt(reads * chance * (1.0 - chance))), 0.0,
        reads);
  Index kept = 0;
  for (auto open = static_cast<Index>(reads); open > 0 && chance > 0.0;) {
    Index ones = 0;
    for (Index left = open; left > 0; left -= 64)
      ones += std::popcount(random.bits() >> std::max<Index>(0, 64 - left));
    chance *= 2.0;
    if (chance >= 1.0) {
      chance -= 1.0;
      kept += open - ones;
      open = ones;
    } else {
      open -= ones;
    }
  }
  return static_cast<double>(kept);
}

/// Adding 2^52 rounds a fraction away, without the call that std::floor takes.
bool is_count(double value) { return value == (std::abs(value) + 0x1p52) - 0x1p52; }

void thin_row(std::span<double> counts, double depth, Stream random) {
  for (double& count : counts) count = is_count(count) && std::isfinite(count) ? count : not_a_number;
  const double chance = depth / total(counts);
  if (!(chance < 1.0)) return;
  // A row that loses all its reads has no proportions, and is drawn again.
  const std::vector<double> reads(counts.begin(), counts.end());
  do {
    std::ranges::transform(reads, counts.begin(),
                           [&](double count) { return kept_reads(random, count, chance); });
  } while (total(counts) == 0.0);
}

SourceMap thin_counts(const Context& context, const RowSource& source, std::uint64_t seed) {
  std::vector<double> totals = count_totals(context, source);
  std::erase_if(totals, [](double sum) { return !(sum > 0.0); });
  std::ranges::sort(totals);
  const double depth = totals.empty() ? 1.0 : totals[(totals.size() - 1) / 50];
  return [threads = context.threads, depth, seed](const SourcePointer& counts) {
    return make_sparse_source(counts->shape(), [=](RowList rows, SparseRows& out) {
      const Index first = out.rows();
      append_rows(*counts, rows, out);
      parallel_for(threads, std::ssize(rows), [&](Index i, int /*thread*/) {
        thin_row(out.values_of(first + i), depth, Stream(seed, "thin", rows[i]));
      });
    });
  };
}

/// The mean square of whole numbers equals their mean only if all are 0 or 1. Such features get the moments
/// with which standardising leaves them as they are.
Moments sparing_indicators(Moments moments) {
  const auto rows = static_cast<double>(moments.rows);
  for (std::size_t j = 0; j < moments.means.size(); ++j) {
    const double mean = moments.means[j];
    const double variance = moments.variances[j] * (rows - 1.0) / rows;
    if (variance == 0.0 || std::abs(variance - mean * (1.0 - mean)) > 1e-7 * variance) continue;
    moments.means[j] = 0.0;
    moments.variances[j] = 1.0;
  }
  return moments;
}

SourceMap normalise_quantiles(const Context& context, const SourcePointer& source) {
  const SourcePointer sorted =
      map_rows(source, context.threads, [](std::span<double> row) { std::ranges::sort(row); });
  return each_row(context, [reference = column_means(context, *sorted)](std::span<double> row) {
    score_by_rank(row, [&](Index first, Index last) {
      return (reference[(first + last) / 2] + reference[(first + last + 1) / 2]) / 2.0;
    });
  });
}

SourceMap standardise(const Context& context, const Moments& moments) {
  std::vector<double> deviations;
  for (const double variance : moments.variances) deviations.push_back(std::sqrt(variance));
  return each_value(context, [means = moments.means, deviations](double value, Index j) {
    return deviations[j] > 0.0 ? (value - means[j]) / deviations[j] : 0.0;
  });
}

/// The squares of tiny values are lost, so that their feature would pass for a constant one. A power of two
/// brings them back, and changes no digit.
SourceMap standardise_any_size(const Context& context, const SourcePointer& source, const Moments& moments) {
  std::vector<double> factors;
  bool any_lost = false;
  for (std::size_t j = 0; j < moments.means.size(); ++j) {
    const bool is_tiny = moments.variances[j] < 1e-280 && std::abs(moments.means[j]) < 1e-120;
    factors.push_back(is_tiny ? 0x1p600 : 1.0);
    any_lost = any_lost || (is_tiny && (moments.means[j] != 0.0 || moments.variances[j] != 0.0));
  }
  // Beside ordinary features, those with the mean 0 are taken for empty, which saves sparse data a pass.
  if (!any_lost && std::ranges::count(factors, 1.0) > 0) return standardise(context, moments);
  const SourceMap magnify =
      each_value(context, [factors](double value, Index j) { return value * factors[j]; });
  const std::array all{Range{0, source->rows()}};
  const SourceMap rest = standardise(context, measure_moments(context, *magnify(source), all).pooled);
  return [magnify, rest](const SourcePointer& rows) { return rest(magnify(rows)); };
}

}  // namespace

SourceMap fit_transform(const Context& context, const SourcePointer& source, Transform transform,
                        const Moments& moments, std::uint64_t seed) {
  switch (transform) {
    case Transform::log2:
      return each_value_alike(context, [](double value) { return std::log2(value); });
    case Transform::log1p:
      return each_value_alike(context, [](double value) { return std::log1p(value); });
    case Transform::cpm:
      return scale_counts(context, 1e6);
    case Transform::cp10k:
      return scale_counts(context, 1e4);
    case Transform::proportions:
      return scale_counts(context, 1.0);
    case Transform::clr:
      return each_row(context, to_centred_log_ratios);
    case Transform::rank:
      return each_row(context, to_ranks);
    case Transform::quantile:
      return normalise_quantiles(context, source);
    case Transform::thin:
      return thin_counts(context, *source, seed);
    case Transform::hellinger:
      return [threads = context.threads](const SourcePointer& counts) {
        return map_stored_entries(counts, threads, to_roots_of_proportions);
      };
    case Transform::zscore_numbers:
      return standardise_any_size(context, source, sparing_indicators(moments));
    case Transform::zscore:
      break;
  }
  return standardise_any_size(context, source, moments);
}

std::vector<double> count_totals(const Context& context, const RowSource& source) {
  std::vector<double> totals;
  visit_rows(context, source, [&](const StoredRow& row) {
    double sum = 0.0;
    bool are_counts = true;
    for (const double value : row.values) {
      if (std::isnan(value)) continue;
      sum += value;
      are_counts = are_counts && is_count(value);
    }
    totals.push_back(are_counts && std::isfinite(sum) ? sum : not_a_number);
  });
  return context.comm.concatenate(std::move(totals));
}

SourceMap raise_to_floor(const Context& context, double floor) {
  return each_value_alike(context, [floor](double value) { return std::max(value, floor); });
}

SourcePointer fill_with_means(const Context& context, const SourcePointer& source,
                              const std::vector<double>& largest, const std::vector<Index>& missing) {
  // Measured from a value of the column, the mean of a constant column is that constant exactly.
  const SourcePointer deviations = each_value(
      context, [&](double value, Index j) { return std::isnan(value) ? 0.0 : value - largest[j]; })(source);
  std::vector<double> means = column_means(context, *deviations);
  const Index rows = source->rows();
  for (std::size_t j = 0; j < means.size(); ++j) {
    means[j] = largest[j] + means[j] * static_cast<double>(rows) / static_cast<double>(rows - missing[j]);
  }
  return each_value(context,
                    [means](double value, Index j) { return std::isnan(value) ? means[j] : value; })(source);
}

SourcePointer fill_with_zeros(const Context& context, const SourcePointer& source) {
  return each_value_alike(context, [](double value) { return std::isnan(value) ? 0.0 : value; })(source);
}

SourcePointer mark_missing(const Context& context, SourcePointer source, std::vector<double> codes) {
  if (codes.empty()) return source;
  return each_value_alike(context, [codes = std::move(codes)](double value) {
    return std::ranges::count(codes, value) > 0 ? not_a_number : value;
  })(source);
}

}  // namespace mmdkit
