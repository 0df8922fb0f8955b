// Earlier encodings are spelled out here, in bytes, since the structs that wrote them have moved on.
#include "io/checkpoint.hpp"

namespace mmdkit {
namespace {

/// Copies one task's result, piece by piece.
class Rewriter {
 public:
  explicit Rewriter(const Bytes& old) : reader_(old) {}

  template <typename T>
  T take() {
    T value{};
    reader_(value);
    return value;
  }

  template <typename T>
  void put(const T& value) {
    writer_(value);
  }

  template <typename... T>
  void copy() {
    (put(take<T>()), ...);
  }

  /// `difference`, `share` and `lacks_sizes`.
  void put_unknown_sizes() { writer_(not_a_number, not_a_number, true); }

  Bytes result() { return writer_.take(); }

 private:
  ByteReader reader_;
  ByteWriter writer_;
};

template <std::size_t size>
using Raw = std::array<std::byte, size>;

/// Applies `rewrite` to each result in the state of a stage of tasks.
void rewrite_results(Stages& stages, const std::string& key, void (*rewrite)(Rewriter&)) {
  const auto stage = stages.find(key);
  if (stage == stages.end()) return;
  ByteReader reader(stage->second);
  ByteWriter writer;
  while (!reader.rest().empty()) {
    Index count = 0;
    reader(count);
    for (writer(count); count > 0; --count) {
      Index task = 0;
      Bytes result;
      reader(task, result);
      Rewriter rewriter(result);
      rewrite(rewriter);
      writer(task, rewriter.result());
    }
  }
  stage->second = writer.take();
}

/// Version 1 held a Kernel and an optional number as they lay in memory, with their padding. Its comparisons
/// and features had no sizes.
void upgrade_from_1(Stages& stages) {
  rewrite_results(stages, "comparisons", [](Rewriter& pair) {
    pair.copy<Raw<32>, std::string, std::vector<std::string>, Raw<65>>();
    pair.put(static_cast<std::int32_t>(pair.take<Index>()));  // The kind.
    pair.copy<double>();
    pair.put(static_cast<std::int32_t>(pair.take<Index>()));  // The degree.
    pair.copy<double, bool>();
    pair.take<Raw<7>>();
    pair.copy<std::vector<double>>();
    pair.put_unknown_sizes();
  });
  for (const auto& [key, state] : stages) {
    if (!key.ends_with("features")) continue;
    rewrite_results(stages, key, [](Rewriter& block) {
      const auto count = block.take<Index>();
      block.put(count);
      for (Index feature = 0; feature < count; ++feature) {
        block.copy<Raw<56>>();
        block.put_unknown_sizes();
      }
      block.copy<std::vector<double>, std::vector<double>>();
    });
  }
  rewrite_results(stages, "pair tests", [](Rewriter& test) {
    const auto p_value = test.take<double>();
    test.put(test.take<bool>() ? std::optional(p_value) : std::nullopt);
  });
}

/// The comparisons of version 2 had no bound on their share. A pass with strata or pairs lacks its sums over
/// cells, which it sees for itself.
void upgrade_from_2(Stages& stages) {
  std::erase_if(stages, [](const auto& stage) { return stage.first.starts_with("sizes"); });
  for (const char* key : {"comparisons", "comparisons with the reference"}) {
    rewrite_results(stages, key, [](Rewriter& pair) {
      pair.copy<Raw<32>, std::string, std::vector<std::string>, Raw<65>, Raw<25>, std::vector<double>,
                Raw<16>>();
      pair.put(true);  // `lacks_sizes`, and then `share_upper`, `units` and no `equivalence`.
      pair.put(not_a_number);
      pair.put(Index{0});
      pair.put(false);
    });
  }
}

}  // namespace

void upgrade_stages(Stages& stages, Index version) {
  if (version < 2) upgrade_from_1(stages);
  if (version < 3) upgrade_from_2(stages);
}

}  // namespace mmdkit
