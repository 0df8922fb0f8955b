#include "analyses/associate/design/classes.hpp"

#include <map>

namespace mmdkit::associate {

Classes::Classes(std::vector<Index> codes) : of(std::move(codes)), sizes(std::ranges::max(of) + 1) {
  for (const Index code : of) ++sizes[code];
}

std::vector<double> Classes::sums(std::span<const double> values) const {
  std::vector<double> sums(count());
  for (Index item = 0; item < items(); ++item) sums[of[item]] += values[item];
  return sums;
}

std::vector<double> Classes::means(std::span<const double> values) const {
  std::vector<double> means = sums(values);
  for (Index code = 0; code < count(); ++code) means[code] /= static_cast<double>(sizes[code]);
  return means;
}

void Classes::centre(std::span<double> values) const {
  const std::vector<double> centres = means(values);
  for (Index item = 0; item < items(); ++item) values[item] -= centres[of[item]];
}

std::vector<Index> Classes::firsts() const {
  std::vector<Index> first(count());
  for (Index item = items() - 1; item >= 0; --item) first[of[item]] = item;
  return first;
}

Classes Classes::split_by(std::span<const double> values) const {
  if (count() == items()) return *this;
  std::map<std::pair<Index, double>, Index> parts;
  for (Index item = 0; item < items(); ++item) parts.try_emplace({of[item], values[item]});
  Index next = 0;
  for (auto& part : parts) part.second = next++;
  std::vector<Index> codes(items());
  for (Index item = 0; item < items(); ++item) codes[item] = parts.at({of[item], values[item]});
  return Classes(std::move(codes));
}

std::vector<Index> Classes::shuffled(Stream random) const {
  std::vector<Index> starts(count());
  std::exclusive_scan(sizes.begin(), sizes.end(), starts.begin(), Index{0});
  std::vector<Index> seen(count());
  std::vector<Index> members(items());
  std::vector<Index> order(items());
  for (Index item = 0; item < items(); ++item) {
    Index* const own_class = &members[starts[of[item]]];
    own_class[seen[of[item]]] = item;
    const Index other = own_class[random.below(++seen[of[item]])];
    order[item] = order[other];
    order[other] = item;
  }
  return order;
}

}  // namespace mmdkit::associate
