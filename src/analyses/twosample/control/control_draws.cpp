#include "analyses/twosample/control/control_draws.hpp"

#include "base/random.hpp"
#include "kernel/sums/evaluate.hpp"
#include "kernel/sums/labelled_sums.hpp"
#include "parallel/tasks.hpp"
#include "parallel/threads.hpp"

namespace mmdkit::twosample {
namespace {

/// The distribution function of the own rows among m that are drawn from m own rows and n controls. It starts
/// at the fewest possible, and leaves out its last value, which is 1.
std::vector<double> hypergeometric_chances(Index m, Index n) {
  const Index fewest = std::max<Index>(0, m - n);
  const auto rise_after = [&](Index k) {
    return static_cast<double>((m - k) * (m - k)) / static_cast<double>((k + 1) * (n - m + k + 1));
  };
  // Outwards from the mode, so that nothing overflows.
  const Index mode = std::clamp((m + 1) * (m + 1) / (m + n + 2), fewest, m);
  std::vector<double> chances(m - fewest + 1, 1.0);
  for (Index k = mode; k < m; ++k) chances[k + 1 - fewest] = chances[k - fewest] * rise_after(k);
  for (Index k = mode; k > fewest; --k) chances[k - 1 - fewest] = chances[k - fewest] / rise_after(k - 1);
  std::partial_sum(chances.begin(), chances.end(), chances.begin());
  const double whole = chances.back();
  chances.erase(std::ranges::find(chances, whole), chances.end());
  for (double& chance : chances) chance /= whole;
  return chances;
}

std::vector<Index> starts_of_strata(std::span<const GroupShape* const> shapes) {
  std::vector<Index> starts(1);
  for (const GroupShape* shape : shapes) {
    for (const GroupShape::Part& part : shape->parts) {
      starts.resize(std::max(std::ssize(starts), part.stratum + 2));
      starts[part.stratum + 1] = std::max(starts[part.stratum + 1], part.rows - part.fewest_own);
    }
  }
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  return starts;
}

}  // namespace

GroupShape::GroupShape(std::span<const Index> strata, bool is_decoy, const SharedControl& control) {
  for (const Index stratum : strata) {
    if (parts.empty() || parts.back().stratum != stratum) parts.push_back({stratum});
    ++parts.back().rows;
  }
  if (is_decoy) return;
  for (Part& part : parts) {
    const Index controls =
        part.stratum < std::ssize(control.members()) ? std::ssize(control.members()[part.stratum]) : 0;
    part.fewest_own = std::max<Index>(0, part.rows - controls);
    part.chances = hypergeometric_chances(part.rows, controls);
  }
}

/// The forms of one draw. A shape marks the first c_s controls of each stratum s in the draw's order, so its
/// form is a sum of prefix sums of that order's kernel matrix, with only i < j counted:
///
///     2 sum_{s <= t} P_st(c_s, c_t),  where  P_st(a, b) = sum_{i < a in s} sum_{j < b in t} K_ij.
///
/// The rows are added one by one to running column sums, and P_st(a, .) is read off when row a is reached.
class ControlDraws::FormWork {
 public:
  FormWork(const ControlDraws& draws, std::span<const GroupShape* const> shapes)
      : draws_(draws),
        shapes_(shapes),
        length_(draws.starts_.back()),
        block_(draws.control_.metric(), length_),
        tiles_(draws.control_.kernel()),
        strip_(PackedBlock::side, round_up(length_, value_columns_step)),
        queries_at_(length_),
        column_sums_(strip_.columns()),
        prefix_sums_(length_) {}

  /// Adds each shape's form to forms[shape * draws_per_task].
  void add_forms(Index draw, double* forms) {
    list_last_controls(draw);
    const std::int32_t* const order = draws_.orders_.data() + (draw - draws_.draws_.begin) * length_;
    block_.pack(length_, [&](Index i) { return draws_.control_.row(order[i]); });
    Index stratum = -1;
    for (Index tile = 0; tile < block_.tiles(); ++tile) {
      const Range rows = block_.rows_of(tile);
      for (Index j = tile; j < block_.tiles(); ++j)
        tiles_.values(block_, tile, block_, j, strip_.view().block({0, rows.size()}, block_.rows_of(j)),
                      /*is_upper=*/true);
      for (Index i = rows.begin; i < rows.end; ++i) {
        for (; i == draws_.starts_[stratum + 1]; ++stratum) std::ranges::fill(column_sums_, 0.0);
        // Whole vectors are quicker, and the values up to the diagonal are 0.
        const Index first = i - i % value_columns_step;
        add_multiple(1.0, strip_.row(i - rows.begin).subspan(first), std::span(column_sums_).subspan(first));
        if (!queries_at_[i].empty()) answer_queries(i, stratum, forms);
      }
    }
  }

 private:
  /// A shape, and a run of `lasts_`: its last marked control in one stratum, and in each later one.
  struct PrefixQuery {
    Index shape = 0;
    Range lasts;
  };

  void list_last_controls(Index draw) {
    lasts_.clear();
    for (Index shape = 0; shape < std::ssize(shapes_); ++shape) {
      const Index first = std::ssize(lasts_);
      for (const GroupShape::Part& part : shapes_[shape]->parts) {
        if (const Index count = std::ssize(draws_.marked_controls(draw, part)); count > 0)
          lasts_.push_back(draws_.starts_[part.stratum] + count - 1);
      }
      for (Index at = first; at < std::ssize(lasts_); ++at)
        queries_at_[lasts_[at]].push_back({shape, {at, std::ssize(lasts_)}});
    }
  }

  void answer_queries(Index row, Index stratum, double* forms) {
    const std::vector<Index>& starts = draws_.starts_;
    for (Index later = stratum; later + 1 < std::ssize(starts); ++later) {
      std::partial_sum(column_sums_.begin() + starts[later], column_sums_.begin() + starts[later + 1],
                       prefix_sums_.begin() + starts[later]);
    }
    for (const PrefixQuery& query : queries_at_[row]) {
      double sum = 0.0;
      for (Index at = query.lasts.begin; at < query.lasts.end; ++at) sum += prefix_sums_[lasts_[at]];
      forms[query.shape * draws_per_task] += 2.0 * sum;
    }
    queries_at_[row].clear();
  }

  const ControlDraws& draws_;
  std::span<const GroupShape* const> shapes_;
  Index length_;
  PackedBlock block_;
  KernelTiles tiles_;
  Matrix strip_;
  std::vector<Index> lasts_;
  std::vector<std::vector<PrefixQuery>> queries_at_;
  /// Each column's sum over the rows so far of the present stratum, and the prefix sums of those within each
  /// stratum.
  std::vector<double> column_sums_;
  std::vector<double> prefix_sums_;
};

Index ControlDraws::order_length(std::span<const GroupShape* const> shapes) {
  return starts_of_strata(shapes).back();
}

ControlDraws::ControlDraws(const Context& context, const SharedControl& control,
                           std::span<const GroupShape* const> shapes, Range draws, std::uint64_t seed,
                           bool sums_features)
    : control_(control), draws_(draws), starts_(starts_of_strata(shapes)) {
  if (sums_features && !draws.empty()) space_feature_sums(shapes);
  const Index length = starts_.back();
  held_bytes_ = draws.size() * (4 * length + (std::ssize(starts_) + std::ssize(shapes)) * 8 +
                                (std::ssize(starts_) - 1) * steps_ * std::ssize(control.row(0)) * 8);
  const Index thread_bytes = control.group_bytes(length) + PackedBlock::side * length * 8 +
                             32 * std::ssize(shapes) * std::ssize(starts_);
  Context rest = context.holding(held_bytes_);
  rest.require(thread_bytes, "use fewer rows or features");
  rest.threads = static_cast<int>(std::min<Index>(rest.threads, rest.memory_bytes / thread_bytes));
  context.comm.all_or_none([&] { draw_orders(rest.threads, seed); });
  const auto sum_forms = [&](Index task, const Context& /*alone*/) {
    std::vector<double> forms(shapes.size() * draws_per_task);
    FormWork work(*this, shapes);
    const Range own = draws_of(task);
    for (Index draw = own.begin; draw < own.end; ++draw) work.add_forms(draw, &forms[draw - own.begin]);
    return forms;
  };
  forms_ = distribute_tasks<std::vector<double>>(
      rest, {.key = "blocks of draws", .count = divide_up(draws.size(), draws_per_task), .are_alike = true},
      sum_forms);
}

void ControlDraws::draw_orders(int threads, std::uint64_t seed) {
  const Index strata = std::ssize(starts_) - 1;
  orders_ = Buffer<std::int32_t>(draws_.size() * starts_.back());
  chances_ = Matrix(draws_.size(), strata);
  feature_sums_ = Matrix(draws_.size() * strata * steps_, std::ssize(control_.row(0)));
  std::vector<std::vector<std::vector<Index>>> members(threads, control_.members());
  parallel_for(threads, draws_.size(), [&](Index at, int thread) {
    std::vector<Index> places;
    for (Index stratum = 0; stratum < strata; ++stratum) {
      Stream random(seed, "order of controls", draws_.begin + at, stratum);
      chances_(at, stratum) = random.uniform();
      const Index count = starts_[stratum + 1] - starts_[stratum];
      if (count == 0) continue;
      // The start of a shuffle, which is then undone.
      std::vector<Index>& controls = members[thread][stratum];
      places.resize(count);
      for (Index i = 0; i < count; ++i) {
        places[i] = i + random.below(std::ssize(controls) - i);
        std::swap(controls[i], controls[places[i]]);
        orders_[at * starts_.back() + starts_[stratum] + i] = static_cast<std::int32_t>(controls[i]);
      }
      for (Index i = count - 1; i >= 0; --i) std::swap(controls[i], controls[places[i]]);
      sum_features(at, stratum);
    }
  });
}

void ControlDraws::space_feature_sums(std::span<const GroupShape* const> shapes) {
  constexpr Index shortest_step = 4;
  constexpr Index longest_step = 64;
  const Index strata = std::ssize(starts_) - 1;
  Index rows = 0;
  for (const GroupShape* shape : shapes) {
    for (const GroupShape::Part& part : shape->parts) rows += part.rows;
  }
  // The steps cover what most groups mark in a stratum, even if a few mark far more.
  const Index reach = std::min(2 * rows / std::ssize(shapes), starts_.back()) / strata;
  const Index most_steps = most_feature_sums / (draws_.size() * strata * std::ssize(control_.row(0)));
  step_rows_ = std::clamp(divide_up(reach, most_steps + 1), shortest_step, longest_step);
  steps_ = std::min(most_steps, reach / step_rows_);
}

void ControlDraws::sum_features(Index at, Index stratum) {
  const std::int32_t* order = &orders_[at * starts_.back() + starts_[stratum]];
  std::vector<const double*> rows;
  for (Index step = 1; step <= std::min(steps_, (starts_[stratum + 1] - starts_[stratum]) / step_rows_);
       ++step) {
    for (Index i = 0; i < step_rows_; ++i) rows.push_back(control_.row(*order++).data());
    const std::span<double> sums = feature_sums_.row(row_of_sum(at, stratum, step));
    sum_listed_rows(rows, sums);
    rows = {sums.data()};
  }
}

void ControlDraws::list_marked_rows(Index draw, const GroupShape::Part& part,
                                    std::vector<const double*>& rows) const {
  const std::span<const std::int32_t> marked = marked_controls(draw, part);
  const Index steps = std::min(steps_, std::ssize(marked) / step_rows_);
  if (steps > 0)
    rows.push_back(feature_sums_.row(row_of_sum(draw - draws_.begin, part.stratum, steps)).data());
  for (const Index control : marked.subspan(steps * step_rows_)) rows.push_back(control_.row(control).data());
}

}  // namespace mmdkit::twosample
