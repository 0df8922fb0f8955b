#include "analyses/kmm/solver.hpp"

#include <fmt/core.h>

#include <cmath>
#include <utility>

#include "analyses/kmm/metric_projection.hpp"
#include "engine/landmarks/inverse_factor.hpp"
#include "kernel/algebra/dense.hpp"
#include "parallel/rounds.hpp"

namespace mmdkit::weighting {
namespace {

/// Gradient steps go on while they promise to finish within this many more.
constexpr double most_steps_ahead = 8.0;
/// The start of a gradient step is sought among so many earlier ones.
constexpr Index kept_starts = 5;
/// Working sets go on while this many of them in a row halve the gap.
constexpr Index working_set_trial = 4;

/// All that a checkpoint needs.
struct State {
  Iterate now;
  /// Where the last few gradient steps started, since the last restart.
  std::vector<Iterate> starts;
  std::vector<double> gaps;
  double multiplier = 0.0;
  /// The curvature allowed for what the features miss of K.
  double missed = 0.0;
  bool on_working_sets = false;
  /// The iteration at which the present kind of step began.
  Index since = 0;
  /// The number of gradient steps to take before working sets are tried. It doubles each time they fail.
  Index gradient_steps_first = 3;

  auto fields() {
    return MMDKIT_NAMED(now, starts, gaps, multiplier, missed, on_working_sets, since, gradient_steps_first);
  }
};

class Solver {
 public:
  Solver(const Context& context, const QuadraticProgram& program, const SolverRules& rules)
      : context_(context), log_(*context.log), program_(program), set_(program.set), rules_(rules) {
    // Passes show their own progress, and must not crowd out the lines with the gap.
    context_.log = std::make_shared<Log>(log_.for_part());
  }

  Solution run(double start) {
    if (auto saved = context_.recall<State>(rules_.name)) {
      state_ = std::move(*saved);
    } else {
      state_.now = iterate_at(RowVector(set_.size(), start),
                              add_scaled(RowVector(set_.size()), start, program_.row_sums.values));
      record_gap();
    }
    if (!finished()) measure_features();
    while (!finished()) {
      state_.on_working_sets ? step_on_working_set() : step_along_gradient();
      // The solver ends only on an exact gradient, and goes on from it if the rough one has misled it.
      if (program_.matrix.is_rough_for_moves() &&
          (gap().bound <= rules_.enough_gap || iterations() + 1 == rules_.max_iterations)) {
        state_.now =
            iterate_at(state_.now.point,
                       program_.matrix.times(context_, state_.now.point, product_name() + "/exact").values);
        state_.starts.clear();
      }
      context_.journal.forget(product_name());
      context_.journal.within(product_name() + "/").forget_all();
      record_gap();
      choose_kind_of_step();
      end_stage(context_, rules_.name, [this] { return to_bytes(state_); });
      log_.progress(fmt::format("iteration {}: the duality gap is {:.3g} times the one to reach",
                                iterations(), gap_ratio()));
    }
    return {state_.now, state_.multiplier, state_.gaps, state_.gaps.back() <= rules_.enough_gap};
  }

 private:
  [[nodiscard]] Index iterations() const { return std::ssize(state_.gaps) - 1; }
  [[nodiscard]] double gap_ratio() const { return state_.gaps.back() / rules_.enough_gap; }
  [[nodiscard]] bool finished() const {
    return state_.gaps.back() <= rules_.enough_gap || iterations() >= rules_.max_iterations;
  }
  [[nodiscard]] FeasibleSet::Gap gap() const {
    return set_.gap(state_.now.point, state_.now.gradient, program_.ridge);
  }
  void record_gap() {
    const FeasibleSet::Gap found = gap();
    state_.gaps.push_back(found.bound);
    state_.multiplier = found.multiplier;
  }
  [[nodiscard]] std::string product_name() const { return fmt::format("{}/{}", rules_.name, iterations()); }

  /// The iterate at a point, by the product with the move from the present one.
  Iterate moved_to(RowVector point) {
    const RowVector move = add_scaled(point, -1.0, state_.now.point);
    const RowVector product = program_.matrix.times_move(context_, move, product_name());
    return {std::move(point),
            add_scaled(state_.now.gradient, 1.0, add_scaled(product, program_.ridge, move))};
  }

  [[nodiscard]] Iterate iterate_at(RowVector point, const RowVector& product) const {
    RowVector gradient = add_scaled(add_scaled(product, -1.0, program_.linear), program_.ridge, point);
    return {std::move(point), std::move(gradient)};
  }

  /// Sets the first damping. What the features miss of K has a known trace, and that trace over the number of
  /// features is a fair guess of its largest eigenvalue. Both traces are taken about the mean, as the fixed
  /// sum suggests.
  void measure_features() {
    const auto rows = static_cast<double>(set_.size());
    const auto sum = program_.features.weighted_sum(context_, RowVector(set_.size(), 1.0));
    const double kernel_trace = program_.row_sums.trace - total(program_.row_sums.values) / rows;
    const double feature_trace = sum.squared_length - dot(sum.features, sum.features) / rows;
    least_damping_ =
        1e-10 * std::abs(kernel_trace) + 1e-12 * sum.squared_length + std::numeric_limits<double>::min();
    if (iterations() > 0) return;
    // With next to no damping the first projection, which frees or binds most rows, would be slow to find.
    state_.missed = std::max((kernel_trace - feature_trace) / static_cast<double>(program_.features.width()),
                             1e4 * least_damping_ - program_.ridge);
  }

  /// The slope gradient.move, without the rounding error of a sum that is meant to stay fixed.
  [[nodiscard]] double slope(const RowVector& gradient, const RowVector& move) const {
    const bool fixed = set_.least_sum == set_.most_sum || std::abs(total(move)) <= 1e-12 * set_.most_sum;
    return dot(add_scaled(gradient, fixed ? state_.multiplier : 0.0, RowVector(move.size(), 1.0)), move);
  }

  /// Where the next step starts: the lowest point among the combinations of the present iterate with the last
  /// few starts, if the weights at their bounds are left out of the slope. Gradients are linear in the point,
  /// so it costs no product. Once the bounds have settled, this is the method of conjugate gradients.
  Iterate look_ahead() {
    const Iterate& now = state_.now;
    const Index count = std::ssize(state_.starts);
    Matrix curvature = zero_matrix(count, count);
    std::vector<double> descents(count);
    for (Index a = 0; a < count; ++a) {
      const RowVector move = add_scaled(state_.starts[a].point, -1.0, now.point);
      for (Index i = 0; i < set_.size(); ++i)
        descents[a] -= set_.is_free(i, now.point[i]) ? move[i] * (now.gradient[i] + state_.multiplier) : 0.0;
      for (Index b = a; b < count; ++b)
        curvature(a, b) = dot(move, add_scaled(state_.starts[b].gradient, -1.0, now.gradient));
    }
    Iterate ahead = now;
    const std::vector<double> factors =
        count > 0 ? InverseFactor(curvature.view()).solve(descents) : descents;
    for (Index a = 0; a < count; ++a) {
      const Iterate& start = state_.starts[a];
      ahead = {add_scaled(ahead.point, factors[a], add_scaled(start.point, -1.0, now.point)),
               add_scaled(ahead.gradient, factors[a], add_scaled(start.gradient, -1.0, now.gradient))};
    }
    if (count == kept_starts) state_.starts.erase(state_.starts.begin());
    return state_.starts.emplace_back(std::move(ahead));
  }

  [[nodiscard]] double damping() const { return std::max(program_.ridge + state_.missed, least_damping_); }

  /// Makes the damping follow the curvature that the last step met: up at once, and down gently unless the
  /// curvature was far lower.
  void adapt_damping(const Iterate& from, const Iterate& to, const MetricStep& step) {
    const RowVector move = add_scaled(to.point, -1.0, from.point);
    const double length = dot(move, move);
    const double curvature = dot(move, add_scaled(to.gradient, -1.0, from.gradient));
    const double met = length > 0.0 ? (curvature - step.feature_curvature) / length - program_.ridge : 0.0;
    const double lowered = state_.missed * (met < 0.01 * state_.missed ? 0.1 : 0.7);
    state_.missed = step.solved ? std::max(met, lowered) : 10.0 * damping();
  }

  void step_along_gradient() {
    const Iterate ahead = look_ahead();
    const MetricStep step = project_in_metric(context_, program_.features, set_, ahead.point, ahead.gradient,
                                              damping(), program_.ridge > 0.0);
    Iterate next =
        program_.matrix.is_rough_for_moves()
            ? moved_to(step.point)
            : iterate_at(step.point, program_.matrix.times(context_, step.point, product_name()).values);
    adapt_damping(ahead, next, step);

    const RowVector move = add_scaled(next.point, -1.0, state_.now.point);
    const double first_slope = slope(state_.now.gradient, move);
    const double last_slope = slope(next.gradient, move);
    if (first_slope + last_slope > 0.0) {
      // The objective rose: stop at its lowest point on the way, and restart from there.
      const double fraction = first_slope < 0.0 ? first_slope / (first_slope - last_slope) : 0.0;
      next = {blend(state_.now.point, next.point, fraction),
              blend(state_.now.gradient, next.gradient, fraction)};
      state_.starts.clear();
    }
    state_.now = std::move(next);
  }

  void step_on_working_set() {
    // With a ridge, the gap is quadratic in the violations.
    const double needed = program_.ridge > 0.0 ? 1.0 / std::sqrt(gap_ratio()) : 1.0 / gap_ratio();
    state_.now = moved_to(improve_working_set(context_, program_.matrix, program_.ridge, set_, state_.now,
                                              std::max(0.25 * needed, 0.02)));
    state_.starts.clear();
  }

  /// The factor by which the last few iterations cut the gap.
  [[nodiscard]] double recent_gain(Index count) const {
    return state_.gaps[iterations() - count] / state_.gaps.back();
  }

  void choose_kind_of_step() {
    const Index taken = iterations() - state_.since;
    if (state_.on_working_sets) {
      if (taken <= working_set_trial || recent_gain(working_set_trial) >= 2.0) return;
      state_.gradient_steps_first *= 2;
    } else {
      if (!program_.matrix.has_submatrices() || taken < state_.gradient_steps_first) return;
      Index free = 0;
      for (Index i = 0; i < set_.size(); ++i) free += set_.is_free(i, state_.now.point[i]) ? 1 : 0;
      if (free > 2 * working_set_rows || std::pow(recent_gain(2), most_steps_ahead / 2.0) >= gap_ratio())
        return;
    }
    state_.on_working_sets = !state_.on_working_sets;
    state_.since = iterations();
  }

  Context context_;
  Log& log_;
  const QuadraticProgram& program_;
  const FeasibleSet& set_;
  const SolverRules& rules_;
  State state_;
  double least_damping_ = 0.0;
};

}  // namespace

Solution minimise(const Context& context, const QuadraticProgram& program, double start,
                  const SolverRules& rules) {
  return Solver(context, program, rules).run(start);
}

Index metric_landmarks(Index rows, Index features) {
  // A projection costs rows x landmarks^2 and a product rows^2, so this keeps the two in balance. Many wide
  // rows have dearer products, and a kernel of a higher rank.
  const double factor = rows >= 4096 && features >= 64 ? 3.2 : 1.6;
  const auto balanced = static_cast<Index>(factor * std::sqrt(static_cast<double>(rows)));
  return std::clamp<Index>(round_up(balanced, dense_step), 96, 576);
}

Index solver_bytes(const Context& context, Index rows, Index landmarks, bool working_sets) {
  constexpr Index row_vectors = 26 + 2 * kept_starts;
  const Index projection =
      FeatureBlocks::moments_bytes(context, round_up(std::min(landmarks, rows), dense_step));
  return row_vectors * rows * Index{sizeof(double)} +
         std::max(projection, working_sets ? working_set_bytes(rows) : 0);
}

}  // namespace mmdkit::weighting
