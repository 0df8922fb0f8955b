#include "analyses/match/pairing/constraints.hpp"

#include "analyses/match/pairing/assignment.hpp"
#include "analyses/match/pairing/conversion.hpp"
#include "analyses/twosample/measure_rows.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "data/cohort/naming.hpp"
#include "data/cohort/roles/name_hints.hpp"
#include "data/sources/cell_format.hpp"
#include "inference/p_value.hpp"

namespace mmdkit::matching {
namespace {

/// Names may hold equals signs themselves, so every way to cut A=B in two is tried.
std::pair<Index, Index> positions_of(std::span<const std::string> a, std::span<const std::string> b,
                                     std::string_view option, const NamePair& names) {
  const std::string pair = names.a + "=" + names.b;
  for (std::size_t at = names.a.size(); at != std::string::npos; at = pair.find('=', at + 1)) {
    const std::vector<Index> in_a = find_name(a, pair.substr(0, at));
    const std::vector<Index> in_b = find_name(b, pair.substr(at + 1));
    if (in_a.size() == 1 && in_b.size() == 1) return {in_a.front(), in_b.front()};
  }
  const bool a_is_known = find_name(a, names.a).size() == 1;
  throw usage_error("{} {}: the {} input has no \"{}\"; choose from {}", option, pair,
                    a_is_known ? "second" : "first", a_is_known ? names.b : names.a,
                    quoted_list(a_is_known ? b : a, 30));
}

}  // namespace

std::vector<std::string> names_of(const std::vector<Attribute>& attributes) {
  std::vector<std::string> names;
  names.reserve(attributes.size());
  for (const Attribute& attribute : attributes) names.push_back(attribute.name);
  return names;
}

void validate(const MatchOptions& options) {
  if (options.bandwidth && !(*options.bandwidth >= 1e-300 && *options.bandwidth <= 1e300))
    throw usage_error("--bandwidth is {}; give a positive number, or median", *options.bandwidth);
  if (options.max_cost && !(*options.max_cost >= 0.0))
    throw usage_error("--max-cost is {}; costs lie between 0 and 2, so give 0 or more", *options.max_cost);
  for (const KnownConversion& known : options.known) {
    if (!known.units) continue;
    if (!(known.units->factor != 0.0 && std::isfinite(known.units->factor + known.units->offset)))
      throw usage_error("--pin-units gives \"{}\" the factor {}; give a finite number other than 0",
                        known.column, known.units->factor);
    if (options.rescale || options.bandwidth)
      throw usage_error("--pin-units goes with neither --rescale nor --bandwidth; leave those out");
  }
  twosample::validate_permutation_test(options);
}

Constraints::Constraints(const std::vector<Attribute>& a, const std::vector<Attribute>& b,
                         const MatchOptions& options)
    : namesake_(a.size(), unassigned),
      discount_(a.size()),
      known_(a.size()),
      pin_of_a_(a.size(), unassigned),
      pin_of_b_(b.size(), unassigned),
      forbidden_(a.size() * b.size()) {
  const std::vector<std::string> names_a = names_of(a);
  const std::vector<std::string> names_b = names_of(b);
  if (options.uses_names) namesake_ = pair_names(names_a, names_b);
  are_names_telling_ = !have_one_stem(names_a) && !std::ranges::all_of(names_a, is_integer);
  for (std::size_t i = 0; i < a.size(); ++i) {
    if (namesake_[i] >= 0)
      discount_[i] = is_integer(a[i].name) ? 1e-9 : 3.0 * sampling_noise(a[i], b[namesake_[i]]);
  }
  for (const NamePair& names : options.forbidden) {
    const auto [i, j] = positions_of(names_a, names_b, "--forbid", names);
    forbidden_[i * b.size() + j] = true;
  }
  for (const NamePair& names : options.pins) {
    const auto [i, j] = positions_of(names_a, names_b, "--pin", names);
    if (forbidden_[i * b.size() + j])
      throw usage_error("{}={} is under both --pin and --forbid; keep one of them", names.a, names.b);
    if (!allowed(i, j)) {
      const Index other_a = has_pin_a(i) ? i : pin_of_b_[j];
      throw usage_error(
          "--pin {}={} contradicts --pin {}={}; each name can have one partner, so drop one pin", names.a,
          names.b, a[other_a].name, b[pin_of_a_[other_a]].name);
    }
    if (a[i].count == 0 || b[j].count == 0) {
      throw usage_error("--pin {}={}: \"{}\" has no values to compare; drop the pin", names.a, names.b,
                        a[i].count == 0 ? names.a : names.b);
    }
    pin_of_a_[i] = j;
    pin_of_b_[j] = i;
  }
  for (const KnownConversion& known : options.known) take_known(a, b, known);
}

void Constraints::take_known(const std::vector<Attribute>& a, const std::vector<Attribute>& b,
                             const KnownConversion& known) {
  const char* option = known.units ? "--pin-units" : "--pin-level";
  const std::vector<Index> found = find_name(names_of(a), known.column);
  if (found.size() != 1 || !has_pin_a(found[0])) {
    throw usage_error(
        "{} names \"{}\", which is no pinned column of the first input; name its partner with --pin A=B",
        option, known.column);
  }
  const Index i = found[0];
  if (known.units && std::max(a[i].type, b[pin_of_a_[i]].type) > AttributeType::date)
    throw usage_error("--pin-units names \"{}\", but that pair holds no numbers; use --pin-level",
                      known.column);
  if (known.units) known_[i].units = known.units;
  known_[i].levels.insert(known_[i].levels.end(), known.levels.begin(), known.levels.end());
}

}  // namespace mmdkit::matching
