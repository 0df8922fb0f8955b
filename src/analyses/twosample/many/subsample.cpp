#include "analyses/twosample/many/subsample.hpp"

#include <unordered_map>

#include "base/error.hpp"
#include "base/random.hpp"
#include "base/text.hpp"

namespace mmdkit::twosample {
namespace {

/// The size of a sample in the microarray tables of Gretton et al. (2012).
constexpr Index usual_size = 25;

/// A random order of 0, ..., count - 1 that costs only as much as is taken from it.
class LazyShuffle {
 public:
  LazyShuffle(Index count, const Stream& random) : count_(count), random_(random) {}

  Index next() {
    const Index place = taken_ + random_.below(count_ - taken_);
    const Index item = at(place);
    moved_[place] = at(taken_++);
    return item;
  }

 private:
  [[nodiscard]] Index at(Index place) const {
    const auto found = moved_.find(place);
    return found == moved_.end() ? place : found->second;
  }

  Index count_;
  Index taken_ = 0;
  Stream random_;
  std::unordered_map<Index, Index> moved_;
};

}  // namespace

Subsampler::Subsampler(const TwoSamples& samples, const Design& design, std::optional<Index> size,
                       std::uint64_t seed)
    : individuals_(design.has_subjects() ? std::ssize(samples.subjects.levels) : design.rows()),
      rows_of_unit_(design.units()),
      seed_(seed) {
  for (Index row = 0; row < design.rows(); ++row) {
    individuals_[design.has_subjects() ? samples.subjects.codes[row] : row].units[row < design.m() ? 0 : 1] =
        design.unit_of(row);
    rows_of_unit_[design.unit_of(row)].push_back(row);
  }
  std::erase_if(individuals_, [](const Individual& one) { return std::ranges::max(one.units) < 0; });
  const std::array sizes{design.m_units(), design.n_units()};
  // Subsamples of nearly a whole group are all alike, and would repeat one verdict on the pilot itself.
  const Index most = std::min(9 * std::ranges::min(sizes) / 10, std::ssize(individuals_) / 2);
  size_ = size.value_or(std::max<Index>(2, std::min({usual_size, most, std::ranges::max(sizes) / 2})));
  if (size_ > most) {
    const std::string_view noun = design.has_subjects() ? "subject" : "row";
    throw usage_error(
        "--size is {}, but \"{}\" has {} and \"{}\" has {}, which can speak for at most {} a side, since "
        "larger "
        "subsamples would be nearly all alike; give a smaller --size, or use a larger pilot",
        size_, samples.x_name, count_of(sizes[0], noun), samples.y_name, with_commas(sizes[1]),
        with_commas(most));
  }
  for (const Index group : {0, 1}) {
    if (sizes[group] >= 2 * size_) same_sources_.push_back(group);
  }
}

Index Subsampler::most_rows() const {
  std::vector<Index> counts;
  for (const std::vector<Index>& rows : rows_of_unit_) counts.push_back(std::ssize(rows));
  std::nth_element(counts.begin(), counts.begin() + 2 * size_ - 1, counts.end(), std::greater());
  return std::accumulate(counts.begin(), counts.begin() + 2 * size_, Index{0});
}

Subsampler::Units Subsampler::draw_units(Index repetition, bool same) const {
  Stream random(seed_, same ? "subsample of one source" : "subsample of each group", repetition);
  LazyShuffle order(std::ssize(individuals_), Stream(random.bits(), "order"));
  Units chosen;
  const auto has_room = [&](Index side) { return std::ssize(chosen[side]) < size_; };
  while (has_room(0) || has_room(1)) {
    const std::array<Index, 2>& units = individuals_[order.next()].units;
    if (same) {
      Index source =
          same_sources_.empty() ? random.below(2) : same_sources_[repetition % std::ssize(same_sources_)];
      if (same_sources_.empty() && units[source] < 0) source = 1 - source;
      if (units[source] >= 0) chosen[has_room(0) ? 0 : 1].push_back(units[source]);
      continue;
    }
    for (const Index side : {0, 1}) {
      if (units[side] >= 0 && has_room(side)) chosen[side].push_back(units[side]);
    }
  }
  return chosen;
}

Subsample Subsampler::draw(Index repetition, bool same) const {
  Subsample drawn{{}, Stream(seed_, "seed of a subsample", repetition, same ? 1 : 0).bits()};
  for (const std::vector<Index>& side : draw_units(repetition, same)) {
    drawn.m = std::ssize(drawn.rows);
    for (const Index unit : side)
      drawn.rows.insert(drawn.rows.end(), rows_of_unit_[unit].begin(), rows_of_unit_[unit].end());
  }
  return drawn;
}

}  // namespace mmdkit::twosample
