#include "analyses/match/pairing/conversion.hpp"

#include "base/text.hpp"

namespace mmdkit::matching {

Recoder::Recoder(const std::vector<NamePair>& recoding) {
  for (const NamePair& levels : recoding) name_in_a_.emplace(lower_case(levels.b), lower_case(levels.a));
}

std::string Recoder::operator()(std::string_view level) const {
  const std::string lower = lower_case(level);
  const auto entry = name_in_a_.find(lower);
  return entry == name_in_a_.end() ? lower : entry->second;
}

}  // namespace mmdkit::matching
