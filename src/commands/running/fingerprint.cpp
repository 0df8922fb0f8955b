#include "commands/running/fingerprint.hpp"

#include <functional>
#include <map>
#include <set>

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/unicode.hpp"

namespace mmdkit {
namespace {

constexpr const char* absent = "not set";

struct Leaf {
  /// Like "[0].checksum".
  std::string path;
  /// The first text of the outermost listed record that holds the leaf: for an input, its name.
  std::string owner;
  std::string text;

  /// The option, or the input, that it is part of.
  [[nodiscard]] std::string root() const { return path.substr(0, path.find_first_of("[.", 1)); }

  auto fields() { return std::tie(path, owner, text); }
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
    if (!old || utf8_words(old.mapped()->text) != utf8_words(leaf.text))
      throw changed(leaf, old ? old.mapped()->text : absent, leaf.text);
  }
  if (!unseen.empty()) throw changed(*unseen.begin()->second, unseen.begin()->second->text, absent);
}

std::set<std::string> set_of(const Leaves& leaves, const std::function<std::string(const Leaf&)>& part) {
  std::set<std::string> all;
  for (const Leaf& leaf : leaves) all.insert(part(leaf));
  return all;
}

}  // namespace

Bytes inputs_fingerprint(const Value& inputs) { return fingerprint(inputs); }

Bytes options_fingerprint(const Value& command, const Record& options) {
  Record named{{"the command", command}};
  for (const auto& [key, value] : options.entries()) named.set("--" + key, value);
  return fingerprint(named);
}

void require_same_options(const Bytes& stored, const Bytes& now, const Bytes& defaults) {
  auto before = from_bytes<Leaves>(stored);
  const std::set<std::string> known = set_of(before, &Leaf::root);
  for (const Leaf& leaf : from_bytes<Leaves>(defaults)) {
    if (!known.contains(leaf.root())) before.push_back(leaf);
  }
  auto after = from_bytes<Leaves>(now);
  // It decides the exit status alone.
  for (Leaves* leaves : {&before, &after})
    std::erase_if(*leaves, [](const Leaf& leaf) { return leaf.path == "--fail_on_difference"; });
  require_same(before, after, [](const Leaf& leaf) { return replaced(leaf.root(), '_', '-'); });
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
  // Data in memory and a file of them share neither name nor format.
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
