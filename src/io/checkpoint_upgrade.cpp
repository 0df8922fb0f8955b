// Every migration of a checkpoint. Versions 1 to 3 stored the members of a struct by position, so their
// layouts are spelled out here, and each member is given the name that it has today. A member that a version
// did not store is left out, and the analysis then computes that result again.

#include <fmt/core.h>
#include <fnmatch.h>

#include <cmath>
#include <map>
#include <set>
#include <sstream>
#include <utility>

#include "base/exact_sum.hpp"
#include "io/checkpoint.hpp"

namespace mmdkit {
namespace {

/// Reads a value in its old encoding, and writes it in the present one.
using Convert = std::function<void(ByteReader&, ByteWriter&)>;

template <typename T>
T take(ByteReader& old) {
  T value{};
  old(value);
  return value;
}

void append(ByteWriter& now, const Bytes& encoded) {
  now.bytes().insert(now.bytes().end(), encoded.begin(), encoded.end());
}

template <typename T>
void same(ByteReader& old, ByteWriter& now) {
  now(take<T>(old));
}

template <typename T>
Convert always(T value) {
  return [value](ByteReader& /*old*/, ByteWriter& now) { now(value); };
}

/// NaN stood for a figure that is not defined.
void optional_number(ByteReader& old, ByteWriter& now) {
  const auto number = take<double>(old);
  now(std::isnan(number) ? std::nullopt : std::optional(number));
}

/// A flag of version 3 marked the results that it had taken over from earlier versions, without their sizes.
void lacks_sizes(ByteReader& old, ByteWriter& /*now*/) {
  if (take<bool>(old)) throw MissingMember("share");
}

/// Members in their old order. Each entry has the names, with spaces between, of one or more of one type. A
/// member named - is dropped.
Convert record(std::vector<std::pair<std::string, Convert>> entries) {
  return [entries = std::move(entries)](ByteReader& old, ByteWriter& now) {
    ByteWriter members;
    ByteWriter dropped;
    Index count = 0;
    for (const auto& [names, convert] : entries) {
      std::istringstream words(names);
      for (std::string name; words >> name; count += name == "-" ? 0 : 1) {
        ByteWriter& out = name == "-" ? dropped : members;
        const Index start = out.begin_member(name);
        convert(old, out);
        out.end_member(start);
      }
    }
    now(count);
    append(now, members.bytes());
  };
}

/// A vector, whose Count is an Index, or an optional, whose Count is a bool.
template <typename Count = Index>
Convert many(const Convert& item) {
  return [item](ByteReader& old, ByteWriter& now) {
    const auto count = take<Count>(old);
    now(count);
    for (Index i = 0; i < count; ++i) item(old, now);
  };
}

/// A stage of tasks is the results of one round after another, each with its task's number.
Convert task_results(const Convert& result) {
  const Convert round = many([result](ByteReader& old, ByteWriter& now) {
    same<Index>(old, now);
    const auto bytes = take<Bytes>(old);
    ByteReader one(bytes);
    ByteWriter converted;
    try {
      result(one, converted);
    } catch (const MissingMember&) {
      converted.bytes() = to_bytes(Index{0});
    }
    now(converted.bytes());
  });
  return [round](ByteReader& old, ByteWriter& now) {
    while (!old.rest().empty()) round(old, now);
  };
}

/// The names of the lists of a pass: those that each tile row has, and the totals. Neighbouring totals of one
/// name are one sum.
struct SumNames {
  std::vector<std::string> rows;
  std::vector<std::string> totals;
};

/// A pass was the next offsets, the totals, and then the lists of row sums of one tile row after another.
Convert pass(const std::function<SumNames(Index row_sums, Index totals)>& names_for) {
  return [names_for](ByteReader& old, ByteWriter& now) {
    const auto offsets = take<std::vector<Index>>(old);
    const auto totals = take<std::vector<ExactSums>>(old);
    std::vector<ExactSums> lists;
    while (!old.rest().empty()) lists.push_back(take<ExactSums>(old));
    const Index per_row = std::ssize(lists) / std::max<Index>(1, std::ssize(offsets));
    const SumNames names = names_for(per_row, std::ssize(totals));
    if (std::ssize(names.rows) != per_row || names.totals.size() > totals.size())
      throw std::length_error("a pass has other sums than its key says");

    std::map<std::string, ByteWriter> sums;
    for (std::size_t i = 0; i < names.totals.size(); ++i) sums[names.totals[i]](totals[i]);
    for (std::size_t i = 0; i < lists.size() && per_row > 0; ++i)
      sums[names.rows[i % per_row]](std::exchange(lists[i], ExactSums()));
    now(1 + std::ssize(sums));
    now.member("next offsets", offsets);
    for (auto& [name, sum] : sums) {
      const Index start = now.begin_member(name);
      append(now, sum.take());
      now.end_member(start);
    }
  };
}

/// The names of some sums of each of so many kernels.
void add_names(std::vector<std::string>& list, Index kernels, std::initializer_list<const char*> names) {
  for (Index kernel = 0; kernel < kernels; ++kernel) {
    for (const char* name : names) list.push_back(fmt::format("{} {}", name, kernel));
  }
}

Convert pass(const SumNames& names) {
  return pass([names](Index /*row_sums*/, Index /*totals*/) { return names; });
}

/// Before version 3 it had further totals, and no sums over subgroups.
Convert two_sample_pass(Index version) {
  return pass([version](Index row_sums, Index totals) {
    const Index kernels = version < 3 ? row_sums / 5 : totals;
    SumNames names;
    add_names(names.rows, kernels, {"with_x", "with_y", "with_self", "for_labelings", "with_fractions"});
    if (row_sums > 5 * kernels)
      add_names(names.rows, kernels, {"own_subgroup", "other_subgroup", "with_partner"});
    add_names(names.totals, kernels, {"forms"});
    return names;
  });
}

SumNames sums_of_bins(Index /*row_sums*/, Index kernels) {
  SumNames names;
  add_names(names.rows, kernels, {"with_x", "with_y", "with_self"});
  add_names(names.totals, kernels, {"bin pairs"});
  return names;
}

SumNames sums_of_classes(Index row_sums, Index /*totals*/) {
  SumNames names;
  for (Index i = 0; i < row_sums; ++i) names.rows.push_back(fmt::format("partition {} 0", i));
  return names;
}

/// How the stages whose keys match a shell pattern are converted. Without `convert` they are given up.
struct Rule {
  /// Empty for all.
  std::string_view command;
  const char* keys;
  Convert convert;
};

/// The first rule that matches counts. Stages that none matches hold no struct, and stay as they are.
/// `design` has those of --strata, --subject and --margin that the run was given.
std::vector<Rule> rules_for(Index version, const std::set<std::string>& design) {
  const Convert number = same<double>;
  const Convert count = same<Index>;
  const Convert flag = same<bool>;
  const Convert kind = same<std::int32_t>;
  const Convert text = same<std::string>;
  const Convert texts = same<std::vector<std::string>>;
  const Convert numbers = same<std::vector<double>>;
  const Convert none = always(std::optional<double>());
  const Convert zero = always(Index{0});
  const Convert lacking = [](ByteReader&, ByteWriter&) { throw MissingMember("share"); };
  // The statistic under strata and subjects was another, and a margin knew no separability. So those outcomes
  // lack a member, and are not used.
  const char* views = design.empty() ? "views" : "-";

  // It kept only the total of both groups' units.
  const Convert comparison =
      record({{"- - - -", count},
              {"obstacle", text},
              {"doubts", texts},
              {"mmd2 mmd2_biased", number},
              {"variance", optional_number},
              {"statistic", number},
              {"permutations", count},
              {"exact", flag},
              {"smallest_p_value p_value -", optional_number},
              {"best.kind", kind},
              {"best.bandwidth", number},
              {"best.degree", kind},
              {"best.offset", number},
              {"best.for_contrasts", flag},
              {"null_statistics", numbers},
              {"difference share", optional_number},
              {"-", lacks_sizes},
              {"share_upper", optional_number},
              {"m_units", count},
              {"equivalence", many<bool>(record({{"margin lower upper", number},
                                                 {"times_needed", same<std::optional<double>>},
                                                 {"too_narrow", flag},
                                                 {"separable", always(false)}}))},
              {"n_units unmatched_rows bins", zero},
              {views, zero},
              {"kernel.bandwidth z separability", none}});
  const Convert screen_test =
      record({{"obstacle", text},
              {"doubts", texts},
              {"unmatched_rows", count},
              {"kernel.bandwidth", optional_number},
              {"mmd2 mmd2_biased", number},
              {"difference share", optional_number},
              {"statistic", number},
              {"z", optional_number},
              {"permutations", count},
              {"exact", flag},
              {"p_value smallest_p_value -", optional_number},
              // A screen reports none of these.
              {"m_units n_units null_statistics best.bandwidth best.offset bins", zero},
              {views, zero},
              {"variance share_upper equivalence separability", none},
              {"best.kind best.degree", always(std::int32_t{0})},
              {"best.for_contrasts", always(false)}});
  const Convert tally = record({{"observed tolerance", number},
                                {"most_draws", count},
                                {"-", flag},
                                {"enough", always(Index{20})},
                                {"taken reached stopped_at", count},
                                {"first sum squares", number}});
  const Convert test_state = record({{"outcome", screen_test}, {"tally", tally}, {"views", none}});
  const Convert features =
      record({{"effects",
               many(record({{"feature", count},
                            {"bandwidth mmd2 statistic mean_difference p_value - difference share", number},
                            {"-", lacks_sizes}}))},
              {"z", record({{"least largest", numbers}})}});
  const Convert feature_sum = record({{"features", numbers}, {"squares", number}});
  const Convert solver = record({{"now -", record({{"point gradient", numbers}})},
                                 {"starts", always(std::vector<double>())},
                                 {"gaps", numbers},
                                 {"multiplier - missed", number},
                                 {"on_working_sets", flag},
                                 {"since gradient_steps_first", count}});
  const Convert product = pass({{"product 0"}, {"trace 0"}});
  // The classifier's solutions and the figures drawn from them have keys of one form.
  const Convert solver_or_figures = [=](ByteReader& old, ByteWriter& now) {
    ByteReader ahead = old;
    take<std::vector<double>>(ahead);
    (ahead.rest().empty() ? numbers : solver)(old, now);
  };

  std::vector<Rule> rules{
      {"", "fingerprint/*", many(record({{"path owner text", text}}))},
      {"drift", "*"},
      {"match", "conversions"},
      {"match", "pair tests"},
      {"match", "sums/*"},
      {"kmm", "*/change/*"},
      // The product of an unfinished iteration is with a step that the solver no longer takes.
      {"kmm", "*/[0-9]*"},
      {"kmm", "*/pairs", product},
      {"kmm", "*/degree *", numbers},
      {"kmm", "*/row sums", product},
      {"kmm", "*/target", product},
      {"kmm", "*/further rows", product},
      {"kmm", "* margins", product},
      {"kmm", "*/trial/*", solver},
      {"kmm", "*/*", solver_or_figures},
      {"", "*sums/*/by cell"},
      {"", "*sums/*", two_sample_pass(version)},
      {"", "*bins/[0-9]*", pass(sums_of_bins)},
      {"", "*landmarks/*/*/*", record({{"done", same<std::vector<char>>}, {"totals", same<ExactSums>}})},
      {"", "*landmarks/*", record({{"all observed_x", feature_sum}, {"statistics", numbers}})},
      {"", "*gamma", pass({{}, {"squares 0"}})},
      {"compare", "comparisons", task_results(version < 3 ? lacking : comparison)},
      {"compare", "comparisons with the reference"},
      {"screen", "*draws from */groups*", task_results(test_state)},
      {"screen", "*draws from */*", task_results(numbers)},
      {"screen", "*draws from *", many(test_state)},
      {"screen", "*/groups", task_results(screen_test)},
      {"screen", "*/sets", task_results(screen_test)},
      {"screen", "tests", task_results(screen_test)},
      {"screen", "*random sets*"},
      {"explain", "witness"},
      {"explain", "selection/*", pass({{}, {"scores 0"}})},
      {"explain", "*features", task_results(version < 2 ? lacking : features)},
      {"associate", "class sums", pass(sums_of_classes)},
      {"associate", "batch/*", pass([](Index, Index sets) {
         return SumNames{{}, std::vector<std::string>(sets, "forms 0")};
       })},
      {"associate", "projections", many(record({{"ss", number}, {"df", count}}))},
      {"associate", "spread */*"},
      {"fit", "bootstrap draws",
       task_results(record({{"parameters", numbers}, {"mmd2 mmd2_biased", number}, {"converged", flag}}))},
      {"match", "pairs of groups", task_results(record({{"cost bandwidth", number}}))}};
  // Version 1 knew no conversions, and so its tests may be of other pairs than are chosen now.
  if (version < 2) rules.insert(rules.begin(), {"match", "pair tests*"});
  if (design.contains("--subject"))
    rules.insert(rules.begin(), {{"", "*sums/*"}, {"explain", "*features"}, {"study", "tests"}});
  return rules;
}

bool matches(const char* pattern, const std::string& key) { return fnmatch(pattern, key.c_str(), 0) == 0; }

/// The key that a stage has now, or none if it is given up.
std::optional<std::string> present_key(const Stages& stages, std::string_view command, std::string key) {
  if (constexpr std::string_view prefix = "with conversions/"; key.starts_with(prefix))
    return key.substr(prefix.size());
  if (command != "screen" || !(matches("tests/*/*/sums/*", key) || matches("*/sets/*/*/sums/*", key)))
    return key;
  // A test took passes under ever more permutations, whose number was in the key. Only its first is still
  // made.
  const std::size_t end = key.rfind("/sums/");
  const std::size_t start = key.rfind('/', end - 1);
  const std::string first_pass = key.substr(0, start) + "/127" + key.substr(end);
  if (key != first_pass && stages.contains(first_pass)) return {};
  return key.erase(start, end - start);
}

}  // namespace

Stages upgrade_stages(Stages stages, Index version, const Log& log) {
  if (stages.empty()) return stages;
  // The options are a list of records of three texts, and the command is the last text of the first.
  const auto options = from_bytes<std::vector<std::array<std::string, 3>>>(stages["fingerprint/options"]);
  const std::string command = options.at(0).back();
  std::set<std::string> design;
  for (const auto& [path, owner, text] : options) {
    if (path.starts_with("--strata") || path == "--subject" || path == "--margin") design.insert(path);
  }
  const std::vector<Rule> rules = rules_for(version, design);

  Stages upgraded;
  for (auto& [key, state] : stages) {
    const std::optional<std::string> name = present_key(stages, command, key);
    const auto rule = std::ranges::find_if(rules, [&](const Rule& one) {
      return name && (one.command.empty() || one.command == command) && matches(one.keys, *name);
    });
    if (!name || (rule != rules.end() && !rule->convert)) {
      log.note(
          fmt::format("the checkpoint's stage \"{}\" has another method now, and is computed again", key));
      continue;
    }
    if (rule != rules.end()) {
      ByteReader old(state);
      ByteWriter now;
      rule->convert(old, now);
      if (!old.rest().empty()) throw std::length_error("a stage is longer than its contents");
      state = now.take();
    }
    upgraded[*name] = std::move(state);
  }
  return upgraded;
}

}  // namespace mmdkit
