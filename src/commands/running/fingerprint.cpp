#include "commands/running/fingerprint.hpp"

#include <cmath>
#include <functional>
#include <map>
#include <set>

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/unicode.hpp"

namespace mmdkit {
namespace {

constexpr const char* absent = "not set";
constexpr const char* command_key = "the command";

/// What a run did before each of these options existed, or while it was unset. A stored run that has no value
/// for an option takes the one here, or else the default. So an option needs a row once its default does
/// anything new, and the row is never changed afterwards.
Record former_values(std::string_view command) {
  Record values{
      {"as_is", true}, {"bins", 0}, {"distance", "euclidean"}, {"min_ess", 0.0}, {"views", "kernel"}};
  if (command == "associate") values.set("null", "permutation");
  if (command == "drift") values.set("min_size", 0.0);
  if (command == "kmm") values.set("penalty", 1.0);
  if (command == "match") values.set("names", "ignore");
  if (command == "screen") values.set("random_sets", 999);
  return values;
}

/// One value of a result's `options` or `inputs`.
struct Leaf {
  /// The place of the value, such as "[0].checksum".
  std::string path;
  /// The first text of the outermost listed record that holds the leaf: for an input, its name.
  std::string owner;
  std::string text;

  /// The option, or the input, that the leaf is part of.
  [[nodiscard]] std::string root() const { return path.substr(0, path.find_first_of("[.", 1)); }

  auto fields() { return MMDKIT_NAMED(path, owner, text); }
};

using Leaves = std::vector<Leaf>;

struct Flattener {
  std::vector<Leaf>& leaves;
  std::string path;
  std::string owner;

  void operator()(std::monostate /*null*/) const {}
  void operator()(const Value::List& list) const {
    for (std::size_t i = 0; i < list.size(); ++i) {
      Flattener item{leaves, fmt::format("{}[{}]", path, i), owner};
      const auto* record = std::get_if<Record>(&list[i].content());
      if (owner.empty() && record != nullptr && !record->entries().empty()) {
        const auto* name = std::get_if<std::string>(&record->entries().front().second.content());
        if (name != nullptr) item.owner = *name;
      }
      std::visit(item, list[i].content());
    }
  }
  void operator()(const Record& record) const {
    for (const auto& [key, item] : record.entries()) {
      std::visit(Flattener{leaves, path.empty() ? key : fmt::format("{}.{}", path, key), owner},
                 item.content());
    }
  }

  template <typename Scalar>
  void operator()(const Scalar& scalar) const {
    leaves.push_back({path, owner, fmt::format("{}", scalar)});
  }
};

Bytes fingerprint(const Value& value) {
  Leaves leaves;
  std::visit(Flattener{leaves}, value.content());
  return to_bytes(leaves);
}

template <typename Describe>
void require_same(const Leaves& before, const Leaves& now, Describe describe) {
  const auto changed = [&](const Leaf& leaf, std::string_view was, std::string_view is) {
    return usage_error(
        "cannot resume: {} was {}, and is now {}; change it back, give --out another folder, or start afresh "
        "with --force in place of --resume",
        describe(leaf), was, is);
  };
  std::map<std::string_view, const Leaf*> unseen;
  for (const Leaf& leaf : before) unseen[leaf.path] = &leaf;
  for (const Leaf& leaf : now) {
    const auto old = unseen.extract(leaf.path);
    // A finished result holds a file's name as UTF-8, whatever its bytes were.
    if (!old || valid_utf8(old.mapped()->text) != valid_utf8(leaf.text))
      throw changed(leaf, old ? old.mapped()->text : absent, leaf.text);
  }
  if (!unseen.empty()) throw changed(*unseen.begin()->second, unseen.begin()->second->text, absent);
}

std::set<std::string> set_of(const Leaves& leaves, const std::function<std::string(const Leaf&)>& part) {
  std::set<std::string> all;
  for (const Leaf& leaf : leaves) all.insert(part(leaf));
  return all;
}

Leaves stored_or_assumed(const Bytes& stored, const Bytes& assumed) {
  auto leaves = from_bytes<Leaves>(stored);
  const std::set<std::string> known = set_of(leaves, &Leaf::root);
  for (const Leaf& leaf : from_bytes<Leaves>(assumed)) {
    if (!known.contains(leaf.root())) leaves.push_back(leaf);
  }
  return leaves;
}

std::vector<std::string> texts_of(const Leaves& leaves, const std::string& root) {
  std::vector<std::string> texts;
  for (const Leaf& leaf : leaves) {
    if (leaf.root() == root) texts.push_back(leaf.text);
  }
  return texts;
}

/// The first decides the exit status alone, and what the second does shows in the inputs' checksums.
bool may_change(std::string_view name) { return name == "--fail-on-difference" || name == "--encoding"; }

/// Whether the present command line decides the option, by its own name or by another.
bool is_decided(const Option& option, const OptionSet& options) {
  return option.given || !option.decides_answer || may_change("--" + option.name) ||
         (option.name == "bandwidth" && options.has("gamma") && options.given("gamma"));
}

}  // namespace

Bytes inputs_fingerprint(const Value& inputs) { return fingerprint(inputs); }

Bytes options_fingerprint(const Value& command, const Record& options) {
  Record named{{command_key, command}};
  for (const auto& [key, value] : options.entries()) named.set("--" + key, value);
  return fingerprint(named);
}

std::vector<std::string> take_stored_options(const Bytes& stored, std::string_view command,
                                             const Record& defaults, OptionSet& options) {
  const Record former = former_values(command);
  Record values;
  for (const auto& [key, value] : defaults.entries())
    values.set(key, former[key].is_null() ? value : former[key]);
  const Bytes assumed = options_fingerprint(command, values);
  const Leaves before = stored_or_assumed(stored, assumed);

  std::vector<std::string> taken;
  const bool is_same_command = texts_of(before, command_key) == std::vector{std::string(command)};
  for (const Option& option : options.all()) {
    const std::string key = replaced(option.name, '-', '_');
    const std::vector<std::string> texts = texts_of(before, "--" + key);
    if (!is_same_command || is_decided(option, options) || texts.empty() || texts == option.texts()) continue;
    // A number may be an earlier default, which a command must not refuse as given in vain.
    options.at(option.name).given = std::isnan(values[key].number());
    option.read(texts);
    taken.push_back(fmt::format("--{} {}", option.name, join(texts, ",")));
  }
  require_same_options(stored, options_fingerprint(command, options.resolved()), assumed);
  return taken;
}

void require_same_options(const Bytes& stored, const Bytes& now, const Bytes& assumed) {
  Leaves before = stored_or_assumed(stored, assumed);
  auto after = from_bytes<Leaves>(now);
  for (Leaves* leaves : {&before, &after})
    std::erase_if(*leaves, [](const Leaf& leaf) { return may_change(replaced(leaf.path, '_', '-')); });
  require_same(before, after, [](const Leaf& leaf) { return replaced(leaf.root(), '_', '-'); });
}

bool hashes_zeros(const Bytes& stored_inputs) {
  return std::ranges::none_of(from_bytes<Leaves>(stored_inputs), [](const Leaf& leaf) {
    return leaf.path.ends_with(".checksum_version") && leaf.text != "1";
  });
}

void require_same_inputs(const Bytes& stored, const Bytes& now) {
  auto before = from_bytes<Leaves>(stored);
  auto after = from_bytes<Leaves>(now);
  const std::set<std::string> inputs = set_of(before, &Leaf::root);
  const std::set<std::string> facts = set_of(before, &Leaf::path);
  std::erase_if(after,
                [&](const Leaf& leaf) { return inputs.contains(leaf.root()) && !facts.contains(leaf.path); });
  // Notes are for people, and a release may word them anew.
  const auto is_note = [](const Leaf& leaf) { return leaf.path.starts_with(leaf.root() + ".notes["); };
  // Data in memory and a file of them have neither name nor format in common.
  std::set<std::string> in_memory;
  for (const Leaves* leaves : {&before, &after}) {
    for (const Leaf& leaf : *leaves) {
      if (leaf.path == leaf.root() + ".format" && leaf.text == "memory") in_memory.insert(leaf.root());
    }
  }
  for (Leaves* leaves : {&before, &after}) {
    std::erase_if(*leaves, [&](const Leaf& leaf) {
      const std::string kept =
          leaf.root() + (facts.contains(leaf.root() + ".data_checksum") ? ".data_checksum" : ".checksum");
      return is_note(leaf) || (in_memory.contains(leaf.root()) && leaf.path != kept);
    });
  }
  require_same(before, after, [](const Leaf& leaf) {
    return fmt::format("the input {} changed: its {}", leaf.owner, leaf.path.substr(leaf.path.find('.') + 1));
  });
}

}  // namespace mmdkit
