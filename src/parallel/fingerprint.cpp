#include "parallel/fingerprint.hpp"

#include <cmath>
#include <map>

#include "base/error.hpp"

namespace mmdkit {
namespace {

constexpr const char* absent = "not set";

struct Leaf {
  /// Like "[0].checksum".
  std::string path;
  /// The first text of the outermost listed record that holds the leaf: for an input, its name.
  std::string owner;
  std::string text;

  template <typename Archive>
  void fields(Archive& archive) {
    archive(path, owner, text);
  }
};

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
  /// What is not finite is null in a result, and a whole number there may have been a double.
  void operator()(double number) const {
    if (std::isfinite(number)) leaves.push_back({path, owner, fmt::format("{}", number)});
  }
  template <typename Scalar>
  void operator()(const Scalar& scalar) const {
    leaves.push_back({path, owner, fmt::format("{}", scalar)});
  }
};

struct Change {
  Leaf now;
  std::string before;
};

std::optional<Change> first_change(const std::vector<Leaf>& before, const std::vector<Leaf>& now) {
  std::map<std::string_view, const Leaf*> unseen;
  for (const Leaf& leaf : before) unseen[leaf.path] = &leaf;
  for (const Leaf& leaf : now) {
    const auto old = unseen.extract(leaf.path);
    if (!old || old.mapped()->text != leaf.text) return Change{leaf, old ? old.mapped()->text : absent};
  }
  if (unseen.empty()) return {};
  const Leaf& gone = *unseen.begin()->second;
  return Change{{gone.path, gone.owner, absent}, gone.text};
}

template <typename Describe>
void require_same(const Context& context, const std::string& stage, const Value& value, Describe describe) {
  if (const std::optional<Bytes> before = context.journal->recall(context.comm, stage)) {
    context.comm.on_root([&] {
      using Leaves = std::vector<Leaf>;
      const auto change = first_change(from_bytes<Leaves>(*before), from_bytes<Leaves>(fingerprint(value)));
      if (!change) return;
      throw usage_error(
          "cannot resume: {} was {}, and is now {}; change it back, give --out another folder, or start "
          "afresh with --force in place of --resume",
          describe(change->now), change->before, change->now.text);
    });
  }
  context.journal->keep(context.comm, stage, [&] { return fingerprint(value); });
}

}  // namespace

Bytes fingerprint(const Value& value) {
  std::vector<Leaf> leaves;
  std::visit(Flattener{leaves}, value.content());
  return to_bytes(leaves);
}

void require_same_options(const Context& context, const Record& options) {
  require_same(context, options_stage, options, [](const Leaf& leaf) {
    std::string name = leaf.path.substr(0, leaf.path.find('['));
    std::ranges::replace(name, '_', '-');
    return name;
  });
}

void require_same_inputs(const Context& context, const Value& inputs) {
  require_same(context, inputs_stage, inputs, [](const Leaf& leaf) {
    return fmt::format("the input {} changed: its {}", leaf.owner, leaf.path.substr(leaf.path.find('.') + 1));
  });
}

}  // namespace mmdkit
