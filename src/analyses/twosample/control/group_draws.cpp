#include "analyses/twosample/control/group_draws.hpp"

#include <cmath>

#include "base/exact_sum.hpp"
#include "base/random.hpp"
#include "kernel/sums/evaluate.hpp"

namespace mmdkit::twosample {
namespace {

/// Blocks of draws start small, since most groups need few, and grow while their marks fit in the cache.
constexpr Index least_block = 128;
constexpr Index most_marks_in_block = Index{1} << 18;

/// The forms are plain sums of thousands of values, which round more than the engine's exact ones.
constexpr double tolerance_factor = 16.0;

double sum_at(const double* values, std::span<const std::int32_t> places) {
  std::array<double, 4> sums{};
  std::size_t i = 0;
  for (; i + 4 <= places.size(); i += 4) {
#pragma GCC unroll 4
    for (std::size_t lane = 0; lane < 4; ++lane) sums[lane] += values[places[i + lane]];
  }
  for (; i < places.size(); ++i) sums[0] += values[places[i]];
  return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

Index row_stride(Index m, Index controls) {
  return round_up(m, value_columns_step) + round_up(controls, value_columns_step);
}

/// In each row, the controls start on a cache line.
MutableMatrixView rows_that_fit(std::span<double> room, Index m, Index controls) {
  if (room.empty()) return {};
  const bool is_whole = GroupDraws::room_values(m, m, controls) <= std::ssize(room);
  return {&room[round_up(m, value_columns_step) - m], is_whole ? m : PackedBlock::side, m + controls,
          row_stride(m, controls)};
}

}  // namespace

Index GroupDraws::room_values(Index rows, Index m, Index controls) {
  return round_up(rows, value_rows_step) * row_stride(m, controls);
}

GroupDraws::GroupDraws(const SharedControl& control, const SharedControl::Group& group, MatrixView own,
                       const Views& views, std::span<double> room)
    : control_(control),
      group_(group),
      m_(group.design.m()),
      kernel_(rows_that_fit(room, m_, control.rows())),
      sums_(control.sums(group, kernel_.rows == m_ ? kernel_ : MutableMatrixView())),
      contrast_(Contrast::unbiased, group.design, control.kernel(), sums_),
      per_pooled_(by_pooled_row(contrast_.per_row)),
      draws_of_row_(m_) {
  for (Index row = 0; row < m_; ++row)
    observed_.push_back(
        static_cast<std::int32_t>(group.among_controls.empty() ? row - m_ : group.among_controls[row]));
  if (views.has(ViewKind::spread)) set_remoteness();
  if (views.has(ViewKind::features)) features_.emplace(control, group, own);
}

std::vector<double> GroupDraws::by_pooled_row(std::vector<double> values) const {
  if (group_.among_controls.empty()) return values;
  std::vector<double> pooled(values.begin(), values.begin() + m_);
  for (Index next = 0, in_x = 0, in_y = m_; next < control_.rows(); ++next) {
    const bool is_own = in_x < m_ && group_.among_controls[in_x] == next;
    pooled.push_back(values[is_own ? in_x++ : in_y++]);
  }
  return pooled;
}

void GroupDraws::set_remoteness() {
  const Design& design = group_.design;
  std::vector<double> sizes(design.stratum_count());
  std::vector<double> totals(design.stratum_count());
  for (Index row = 0; row < design.rows(); ++row) {
    ++sizes[design.stratum_of(row)];
    totals[design.stratum_of(row)] += sums_.in_stratum[row];
  }
  std::vector<double> values(design.rows());
  for (Index row = 0; row < design.rows(); ++row) {
    const double size = sizes[design.stratum_of(row)];
    values[row] = (totals[design.stratum_of(row)] / size - sums_.in_stratum[row]) / size;
    if (row < m_)
      spread_tolerance_ += tolerance_factor * relative_rounding * std::abs(sums_.in_stratum[row]) / size;
  }
  remoteness_ = by_pooled_row(std::move(values));
}

std::vector<NullDraws> GroupDraws::observed() {
  const double form = total(std::span(sums_.with_x).first(m_));
  const double marked_sum = total(std::span(per_pooled_).first(m_));
  std::vector<NullDraws> all{
      {{contrast_(form, marked_sum)}, tolerance_factor * contrast_.tolerance(form, marked_sum)}};
  if (!remoteness_.empty())
    all.push_back({{std::abs(sum_at(&remoteness_[m_], observed_))}, spread_tolerance_});
  if (features_)
    all.push_back({{std::abs(features_->largest(observed_, feature_rows_).sum)}, features_->tolerance()});
  return all;
}

std::vector<ViewResult> GroupDraws::view_results() {
  const std::optional<double> bandwidth = control_.kernel().describe().bandwidth;
  std::vector<ViewResult> results{{ViewKind::kernel, bandwidth}};
  if (!remoteness_.empty())
    results.push_back({.view = ViewKind::spread,
                       .bandwidth = bandwidth,
                       .larger_in_x = sum_at(&remoteness_[m_], observed_) > 0.0});
  if (features_) {
    const auto [feature, sum] = features_->largest(observed_, feature_rows_);
    results.push_back({.view = ViewKind::features, .feature = feature, .larger_in_x = sum > 0.0});
  }
  return results;
}

Range GroupDraws::block_after(const Turn& turn, Index taken) const {
  const Index size = std::max(least_block, std::min(2 * (taken - turn.pilot), most_marks_in_block / m_));
  return {taken, std::min(taken + size, turn.draws.draws().end)};
}

void GroupDraws::score(const Turn& turn, Range block, std::span<NullDraws> statistics) {
  mark(turn, block);
  std::vector<double> forms(block.size());
  for (Index i = 0; i < block.size(); ++i)
    forms[i] = turn.draws.form(turn.draw_at(block.begin + i), turn.shape_number);
  if (group_.among_controls.empty()) add_own_pairs(forms);
  for (Index i = 0; i < block.size(); ++i) {
    statistics.front().statistics.push_back(contrast_(forms[i], sum_at(&per_pooled_[m_], marked(i))));
    if (!remoteness_.empty())
      statistics[1].statistics.push_back(std::abs(sum_at(&remoteness_[m_], marked(i))));
  }
  for (Index i = 0; features_ && i < block.size(); ++i) {
    for (const GroupShape::Part& part : turn.shape.parts)
      turn.draws.list_marked_rows(turn.draw_at(block.begin + i), part, feature_rows_);
    const double sum = features_->largest(marked(i).first(own_marked_[i]), feature_rows_).sum;
    statistics.back().statistics.push_back(std::abs(sum));
  }
}

void GroupDraws::mark(const Turn& turn, Range block) {
  std::vector<Index> own = indices({0, m_});
  std::ranges::stable_sort(own, {}, [&](Index row) { return group_.design.stratum_of(row); });
  Stream random(turn.seed, "rows of a group", block.begin, turn.start);
  marked_.resize(block.size() * m_);
  own_marked_.resize(block.size());
  for (std::vector<Index>& list : draws_of_row_) list.clear();
  for (Index at = 0; at < block.size(); ++at) {
    std::int32_t* const first = &marked_[at * m_];
    std::int32_t* own_end = first;
    std::int32_t* controls_begin = first + m_;
    Index* rows = own.data();
    const Index number = turn.draw_at(block.begin + at);
    for (const GroupShape::Part& part : turn.shape.parts) {
      const std::span<const std::int32_t> controls = turn.draws.marked_controls(number, part);
      controls_begin -= controls.size();
      std::copy_n(controls.data(), controls.size(), controls_begin);
      // The start of a shuffle is a uniform choice, in whatever order the last one left the rows.
      for (Index i = 0; i < part.rows - std::ssize(controls); ++i) {
        std::swap(rows[i], rows[i + random.below(part.rows - i)]);
        *own_end++ = static_cast<std::int32_t>(rows[i] - m_);
        draws_of_row_[rows[i]].push_back(at);
      }
      rows += part.rows;
    }
    own_marked_[at] = own_end - first;
  }
}

void GroupDraws::add_own_pairs(std::span<double> forms) {
  const bool is_whole = kernel_.rows == m_;
  for (Index row = 0; row < m_; ++row) {
    if (!is_whole && row % PackedBlock::side == 0)
      control_.kernel_rows(group_.own, row / PackedBlock::side, kernel_);
    // All the draws of one row in turn, while it is in the cache.
    const double* const values = &kernel_(is_whole ? row : row % PackedBlock::side, m_);
    for (const Index draw : draws_of_row_[row]) forms[draw] += 2.0 * sum_at(values, marked(draw));
  }
}

}  // namespace mmdkit::twosample
