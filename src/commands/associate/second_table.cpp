#include "commands/associate/second_table.hpp"

#include <filesystem>
#include <map>

#include "base/error.hpp"
#include "base/text.hpp"
#include "commands/common/choices.hpp"
#include "commands/common/options.hpp"
#include "data/cohort/assembly/features.hpp"
#include "data/cohort/assembly/ids.hpp"
#include "data/cohort/naming.hpp"
#include "engine/tiles/pair_table.hpp"
#include "io/load/load_cohort.hpp"

namespace mmdkit::associate {
namespace {

constexpr std::array second_options{"id",       "samples-in", "ignore",    "categorical",  "type",
                                    "features", "missing",    "transform", "top-variance", "pca",
                                    "kernel",   "distance",   "bandwidth"};

/// A message about the second table, with that table's options in place of the first one's.
std::string with_own_options(std::string message) {
  for (const char* name : second_options) {
    const std::string word = fmt::format("--{}", name);
    for (std::size_t at = message.find(word); at != std::string::npos; at = message.find(word, at + 2))
      message.insert(at + 2, "with-");
  }
  return message;
}

void for_second_table(const std::function<void()>& work) {
  try {
    work();
  } catch (const Error& error) {
    throw Error(error.status(), with_own_options(error.what()));
  }
}

/// The context for reading a table again. The first reading has given the warnings.
Context without_warnings(Context context) {
  context.log = std::make_shared<Log>(context.log->for_part());
  return context;
}

/// A pipe cannot be read again, so this refuses a column that looks like the tables' key by its name alone:
/// the ids of one that are a feature of the other, or a leading feature that is all they have in common.
void refuse_possible_key(std::array<const Cohort*, 2> tables, std::array<const CohortRequest*, 2> requests) {
  for (const int side : {0, 1}) {
    const std::vector<std::string>& own = tables[side]->features;
    const std::vector<std::string>& other = tables[1 - side]->features;
    const auto is_shared = [](Index place) { return place >= 0; };
    std::string name = requests[side]->read.id;
    if (name.empty() && own.size() > 1 && std::ranges::count_if(pair_names(own, other), is_shared) == 1)
      name = own.front();
    if (name.empty() || find_name(other, name).empty()) continue;
    throw input_error(
        "both tables have a column \"{0}\", which may say which rows belong together; if so give --id {0} "
        "and "
        "--with-id {0}, and otherwise save the tables as files, which can be read twice to find out",
        name);
  }
}

/// Collective. The name of a column that both tables have, and that is their key although one of them has no
/// ids: the one that --id or --with-id names, or a leading column of numbers. It is empty if there is none.
std::string shared_key(const Context& context, std::array<const Cohort*, 2> tables,
                       std::array<const CohortRequest*, 2> requests) {
  const auto input_of = [&](int side) { return tables[side]->inputs.as<Value::List>().front(); };
  const auto has_ids = [&](int side) {
    return tables[side]->names_samples() && input_of(side)["numbered"].is_null();
  };
  const auto format_of = [&](int side) { return input_of(side)["format"].as<std::string>(); };
  const auto is_piped = [&](int side) {
    std::error_code ignored;
    return format_of(side) == "csv" &&
           !std::filesystem::is_regular_file(requests[side]->inputs.front(), ignored);
  };
  const auto is_readable = [&](int side) {
    return input_of(side)["samples_in"].as<std::string>() == "rows" && !is_piped(side) &&
           (format_of(side) == "memory" || format_of(side) == "csv");
  };
  bool may_have_key = false;
  context.comm.on_root([&] {
    if (has_ids(0) && has_ids(1)) return;
    may_have_key = is_readable(0) && is_readable(1);
    if (is_piped(0) || is_piped(1)) refuse_possible_key(tables, requests);
  });
  context.comm.broadcast(may_have_key);
  if (!may_have_key) return "";

  std::vector<Dataset> inputs;
  for (const CohortRequest* request : requests) {
    CohortRequest plain{.inputs = request->inputs, .read = request->read};
    plain.read.samples_in = SamplesIn::rows;
    inputs.push_back(std::move(read_cohort_parts(without_warnings(context), plain).inputs.front()));
  }
  const auto cells = [&](const Dataset& input, const std::string& name) -> std::vector<std::string> {
    if (name_key(input.names_column) == name_key(name)) return input.samples;
    if (const CellColumn* column = find_column(input, name)) return column->spellings();
    const std::vector<Index> found = find_name(input.features, name);
    if (found.empty() || !input.is_table) return {};
    return feature_as_column(context.comm, input, found.front()).spellings();
  };
  for (const int side : {0, 1}) {
    const std::string& id = requests[side]->read.id;
    if (!id.empty()) return cells(inputs[1 - side], id).empty() ? "" : id;
  }
  for (const Dataset& input : inputs) {
    if (input.features.empty() || input.features.front().empty()) continue;
    const std::string& name = input.features.front();
    const std::array keys{cells(inputs[0], name), cells(inputs[1], name)};
    if (!keys[0].empty() && !keys[1].empty() && are_shared_keys(keys[0], keys[1])) return name;
  }
  return "";
}

/// The ids by which the two tables are joined, for all rows of their inputs. Both are empty if the rows go by
/// position.
using JoiningIds = std::array<std::vector<std::string>, 2>;

JoiningIds joining_ids(const Invocation& invocation, std::array<const Cohort*, 2> tables,
                       std::array<const CohortRequest*, 2> requests) {
  std::vector<TableIds> sides;
  bool has_data = false;
  const TableIds no_other("", {}, "");
  for (const int side : {0, 1}) {
    const std::string& name = requests[side]->inputs.front();
    const ReadOptions& read = requests[side]->read;
    const auto data = invocation.in_memory.find(name);
    const bool is_data = data != invocation.in_memory.end() && read.samples_in != SamplesIn::columns;
    TableIds& ids = sides.emplace_back(name, tables[side]->first_input_samples, read.id);
    if (is_data && read.id.empty()) ids.lists.clear();
    if (is_data) ids.add_data(*data->second, &no_other);
    has_data = has_data || data != invocation.in_memory.end();
  }
  if (!has_data && tables[0]->names_samples() && tables[1]->names_samples())
    return {tables[0]->first_input_samples, tables[1]->first_input_samples};
  const std::vector<std::optional<IdPair>> pairs = choose_ids(std::span(sides).first(1), sides[1]);
  if (const std::optional<IdPair> pair = pairs.empty() ? std::nullopt : pairs.front())
    return {pair->own->ids, pair->other->ids};
  if (matching_ids(sides[0], sides[1])) return {};
  for (const std::string& name : requests[0]->sheets) {
    if (!invocation.in_memory.contains(name)) continue;
    TableIds sheet(name, {}, "");
    sheet.add_data(*invocation.in_memory.at(name));
    if (!matching_ids(sides[0], sheet)) require_same_order(sides[0].name, sheet, sides[1]);
  }
  if (tables[0]->names_samples() != tables[1]->names_samples()) {
    invocation.context.log->warn(fmt::format("{} has no ids, so the two tables are joined by position",
                                             sides[tables[0]->names_samples() ? 1 : 0].name));
  }
  return {};
}

/// What a cohort's rows are joined by: their ids, or their positions in the input.
std::vector<std::string> keys_of(const Cohort& cohort, std::span<const std::string> ids) {
  std::vector<std::string> keys;
  for (const Index row : cohort.input_rows) keys.push_back(name_at(ids, row));
  return keys;
}

/// For each key, its position among the others, or -1. Letter case counts only where it tells two apart.
std::vector<Index> places_among(std::span<const std::string> keys, std::span<const std::string> others) {
  const NameIndex exact(others);
  const NameIndex own(keys);
  NameIndex in_lower_case;
  for (Index i = 0; i < std::ssize(others); ++i) {
    if (own.find(others[i]) == NameIndex::absent) in_lower_case.add(lower_case(others[i]), i);
  }
  std::vector<Index> places;
  std::vector<bool> taken(others.size());
  for (const std::string& key : keys) {
    Index place = exact.find(key);
    if (place < 0) place = in_lower_case.find(lower_case(key));
    places.push_back(place < 0 || taken[place] ? -1 : place);
    if (place >= 0) taken[place] = true;
  }
  return places;
}

/// For each row of the first table, its row of the second, or -1. `names` are those of the two inputs.
std::vector<Index> joined_rows(const Cohort& first, const Cohort& second, const JoiningIds& ids,
                               const std::array<std::string, 2>& names) {
  const bool by_id = !ids[0].empty();
  if (!by_id && first.input_sizes != second.input_sizes) {
    throw input_error(
        "{} has {} and {} has {}, and without ids in both they are joined by position; name the ids with "
        "--id "
        "and --with-id, or check --with-samples-in",
        names[0], count_of(first.input_sizes.front(), "sample"), names[1],
        with_commas(second.input_sizes.front()));
  }
  const std::array keys{keys_of(first, ids[0]), keys_of(second, ids[1])};
  if (keys[0] == keys[1]) return indices({0, first.rows()});
  for (const int side : {0, 1}) {
    if (const std::vector<std::string> repeated = repeated_names(keys[side]); !repeated.empty()) {
      throw input_error(
          "{}: the tables are joined by id, but {} stands for several samples; give each its own",
          names[side], quoted_list(repeated, 1));
    }
  }
  std::vector<Index> places = places_among(keys[0], keys[1]);
  std::map<std::string, std::string> spare;
  std::vector<std::string> unused = keys[1];
  for (const Index place : places) {
    if (place >= 0) unused[place].clear();
  }
  for (const std::string& key : unused) {
    if (by_id && !key.empty()) spare.emplace(damaged_form(key), key);
  }
  for (Index row = 0; row < first.rows(); ++row) {
    const auto near = places[row] < 0 ? spare.find(damaged_form(keys[0][row])) : spare.end();
    if (near == spare.end()) continue;
    throw input_error(
        "{}: sample ids nearly match those of {}, but not exactly, such as \"{}\" and \"{}\"; R and "
        "spreadsheets "
        "change ids in this way, so make them the same in both files",
        names[1], names[0], near->second, keys[0][row]);
  }
  if (std::ranges::max(places) >= 0) return places;
  throw input_error(
      "{} and {} have no sample in common: the ids are {} and {}; check --id, --with-id and "
      "--with-samples-in",
      names[0], names[1], quoted_list(keys[0], 3), quoted_list(keys[1], 3));
}

void load_again(const Context& context, const CohortRequest& request, Cohort& cohort) {
  cohort = {};
  if (request.choices != nullptr) *request.choices = {};
  cohort = load_cohort(without_warnings(context), request);
}

/// Collective. Loads a cohort again with only some of its rows, unless those are all. Returns the others'
/// names.
std::vector<std::string> keep_only(const Context& context, CohortRequest request, std::span<const Index> rows,
                                   Cohort& cohort) {
  if (std::ssize(rows) == cohort.rows()) return {};
  const std::string column = "in both tables";
  DataColumn::Texts marks(cohort.input_sizes.front(), "no");
  for (const Index row : rows) marks[cohort.input_rows[row]] = "yes";
  std::vector<std::string> others;
  for (Index row = 0; row < cohort.rows(); ++row) {
    if (marks[cohort.input_rows[row]] == "no") others.push_back(cohort.sample_name(row));
  }
  const Data sheet{.columns = {{column, std::move(marks)}}};
  request.read.in_memory[column] = &sheet;
  request.sheets.push_back(column);
  request.where.push_back(column + "=yes");
  load_again(context, request, cohort);
  return others;
}

}  // namespace

void SecondTable::declare(OptionSet& options) {
  declare_ungrouped_options(options_, request_);
  declare_kernel_options(options_, kernel_);
  options.section("A second table");
  options.value("with-data", "FILE", file_, "test whether this table of the same samples goes with the first")
      .takes_data = true;
  for (const char* name : second_options) {
    Option& own = options_.at(name);
    Option renamed = own;
    renamed.name = "with-" + own.name;
    renamed.help = fmt::format("as --{}, for the second table", name);
    renamed.read = [&own](std::span<const std::string> texts) {
      own.given = true;
      for_second_table([&] { own.read(texts); });
    };
    if (own.name == "kernel") {
      renamed.help += " (default: that of the first)";
      renamed.current = [&own] { return own.given ? own.current() : Value(); };
    }
    options.add(std::move(renamed));
  }
}

void SecondTable::require_wanted_if_described() const {
  for (const char* name : second_options) {
    if (!is_wanted() && options_.given(name))
      throw usage_error("--with-{} is for a second table; name that with --with-data", name);
  }
}

std::vector<std::string> SecondTable::chosen_lines() const {
  std::vector<std::string> lines = choice_lines(choices_);
  for (std::string& line : lines) line = "Second table. " + with_own_options(std::move(line));
  return lines;
}

void SecondTable::load(const Invocation& invocation, CohortRequest request, const KernelOptions& first_kernel,
                       Cohort& first) {
  if (!options_.given("kernel") && first_kernel.kind != KernelKind::precomputed) {
    // Classical scaling makes a linear kernel of any distance.
    const bool needs_distance =
        first_kernel.kind == KernelKind::linear && kernel_.distance != Distance::euclidean;
    kernel_.kind = needs_distance ? KernelKind::squared : first_kernel.kind;
    options_.at("kernel").given = invocation.options.given("kernel");
  }
  kernel_.degree = first_kernel.degree;
  kernel_.offset = first_kernel.offset;
  kernel_.gamma = first_kernel.gamma;
  request_.compare_by(kernel_);
  request_.read.missing_words = request.read.missing_words;
  request_.read.as_is = request.read.as_is;
  spare_named_formulas(options_);
  request_.read.encoding = request.read.encoding;
  // The first table's ids tell which way round the second is.
  if (!first.samples.empty()) request_.read.sheet_ids = {std::make_shared<CellColumn>("", first.samples)};
  const Invocation own{invocation.context.holding(first.values->held_bytes()),
                       options_,
                       {file_},
                       invocation.in_memory,
                       invocation.seed};
  request_ = own.completed(request_);
  request_.choices = &choices_;
  for_second_table([&] {
    validate(kernel_);
    cohort_ = load_cohort(own.context, request_);
  });

  const Context beside_second = invocation.context.holding(cohort_.values->held_bytes());
  const std::string key = shared_key(own.context.holding(cohort_.values->held_bytes()), {&first, &cohort_},
                                     {&request, &request_});
  if (!key.empty() && request.read.id.empty()) {
    request.read.id = key;
    load_again(beside_second, request, first);
  }
  if (!key.empty() && request_.read.id.empty()) {
    request_.read.id = key;
    load_again(own.context, request_, cohort_);
  }

  const std::array names{request.inputs.front(), file_};
  Log& log = *invocation.context.log;
  const JoiningIds ids = joining_ids(invocation, {&first, &cohort_}, {&request, &request_});
  const std::vector<Index> places = joined_rows(first, cohort_, ids, names);
  std::vector<Index> common = indices({0, first.rows()});
  std::erase_if(common, [&](Index row) { return places[row] < 0; });
  keep_only(own.context, request_, items_at(places, common), cohort_);
  const std::vector<std::string> lost = keep_only(beside_second, request, common, first);
  if (!lost.empty())
    log.warn(fmt::format("{}: left out {} that {} lacks: {}", names[0], count_of(std::ssize(lost), "sample"),
                         file_, quoted_list(lost)));
  const std::vector<Index> order = joined_rows(first, cohort_, ids, names);
  if (std::ssize(order) != cohort_.rows() || std::ranges::min(order) < 0)
    throw input_error("{} and {} lose further samples once they are joined; give both the same ones",
                      names[0], names[1]);
  cohort_.values = select_samples(cohort_.values, order, contrast_kernel(kernel_).geometry());
}

}  // namespace mmdkit::associate
