#include "analyses/match/evidence/label_batch.hpp"

#include <utility>

namespace mmdkit::matching {
namespace {

/// The words of so many labelings fill a cache line.
constexpr Index labelings_at_once = 16;

void store(std::span<LabelBits> labelings, View<std::uint32_t> batch, Index first_column) {
  for (Index word = 0; word < batch.rows; ++word) {
    std::uint32_t* out = &batch(word, first_column);
    for (LabelBits& labels : labelings)
      *out++ = static_cast<std::uint32_t>(labels.words()[word / 2] >> (word % 2 * rows_per_pick_word));
  }
}

}  // namespace

PickedRows LabelBatch::fill(const Design& design, const Labelings& labelings, Range numbers,
                            LabelBits observed, LocalWork& work) {
  const Index words = divide_up(design.rows(), rows_per_pick_word);
  const Index columns = 1 + numbers.size();
  const std::array wanted{design.m(), design.rows(), numbers.begin, numbers.end};
  const bool is_held = std::exchange(held_, wanted) == wanted && !labelings.exact;
  if (!is_held) {
    if (words * columns > static_cast<Index>(words_.capacity())) words_ = std::vector<std::uint32_t>();
    words_.assign(words * columns, ~std::uint32_t{0});
  }
  const View<std::uint32_t> batch{words_.data(), words, columns, columns};
  for (Index first = numbers.begin; !is_held && first < numbers.end; first += labelings_at_once) {
    work.update();
    std::vector<LabelBits> drawn;
    for (Index number = first; number < std::min(first + labelings_at_once, numbers.end); ++number) {
      drawn.push_back(labelings.draw(number));
      // An enumeration has each labeling once, so the observed one trades places with number 0.
      if (labelings.exact && drawn.back() == observed) drawn.back() = labelings.draw(0);
    }
    store(drawn, batch, 1 + first - numbers.begin);
  }
  if (numbers.begin == 0) store({&observed, 1}, batch, 1);
  return batch;
}

LabelBatch SpareBatches::take() {
  const std::lock_guard lock(lock_);
  if (batches_.empty()) return {};
  LabelBatch batch = std::move(batches_.back());
  batches_.pop_back();
  return batch;
}

void SpareBatches::leave(LabelBatch batch) {
  const std::lock_guard lock(lock_);
  batches_.push_back(std::move(batch));
}

}  // namespace mmdkit::matching
