#include "kernel/algebra/pair_steps.hpp"

#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernel/algebra/pair_steps.cpp"
#include <hwy/foreach_target.h>

#include "kernel/vectors_inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace mmdkit::HWY_NAMESPACE {
namespace {

constexpr double blocked = std::numeric_limits<double>::infinity();

/// The largest of the scores so far, and the first place where it stood.
struct ArgMax {
  Vector<double> score;
  Vector<double> place;

  HWY_INLINE explicit ArgMax(Tag<double> tag) : score(hn::Set(tag, -blocked)), place(hn::Zero(tag)) {}
  HWY_INLINE void update(Vector<double> scores, Vector<double> places) {
    place = hn::IfThenElse(hn::Gt(scores, score), places, place);
    score = hn::Max(score, scores);
  }
  [[nodiscard]] HWY_INLINE Index position() const {
    const Tag<double> tag;
    const auto wins = hn::Eq(score, hn::MaxOfLanes(tag, score));
    const Vector<double> last = hn::MaxOfLanes(tag, place);
    return static_cast<Index>(hn::GetLane(hn::MinOfLanes(tag, hn::IfThenElse(wins, place, last))));
  }
};

class PairSolver {
 public:
  explicit PairSolver(const PairProblem& problem)
      : problem_(problem),
        size_(problem.hessian.rows),
        diagonal_(size_),
        rise_barrier_(size_),
        fall_barrier_(size_) {
    for (Index i = 0; i < size_; ++i) {
      diagonal_[i] = problem.hessian(i, i);
      least_curvature_ = std::max(least_curvature_, 1e-14 * std::abs(diagonal_[i] - problem.hessian(0, i)));
      set_value(i, problem.values[i]);
    }
  }

  void run(double reduction, Index max_steps) {
    Index receiver = update_gradient(0, 0, 0.0);
    double enough = 0.0;
    for (Index step = 0; step < max_steps && rise_barrier_[receiver] == 0.0; ++step) {
      double violation = 0.0;
      const Index giver = choose_giver(receiver, violation);
      if (step == 0) enough = reduction * violation;
      if (violation <= enough) return;
      receiver = update_gradient(receiver, giver, transfer(receiver, giver));
    }
  }

 private:
  void set_value(Index i, double value) {
    problem_.values[i] = value;
    rise_barrier_[i] = value < problem_.upper[i] ? 0.0 : blocked;
    fall_barrier_[i] = value > problem_.lower[i] ? 0.0 : blocked;
  }

  /// Moves weight between two variables, and returns the amount. A variable that reaches its bound lands on
  /// it exactly.
  double transfer(Index to, Index from) {
    const double curvature = diagonal_[to] + diagonal_[from] - 2.0 * problem_.hessian(to, from);
    const double to_upper = problem_.upper[to] - problem_.values[to];
    const double to_lower = problem_.values[from] - problem_.lower[from];
    const double amount =
        std::min({(problem_.gradient[from] - problem_.gradient[to]) / std::max(curvature, least_curvature_),
                  to_upper, to_lower});
    set_value(to, amount == to_upper ? problem_.upper[to]
                                     : std::min(problem_.values[to] + amount, problem_.upper[to]));
    set_value(from, amount == to_lower ? problem_.lower[from]
                                       : std::max(problem_.values[from] - amount, problem_.lower[from]));
    return amount;
  }

  /// Updates the gradient after a transfer, and returns the next receiver, which is found in the same sweep.
  Index update_gradient(Index to, Index from, double amount) {
    const Tag<double> tag;
    const double* const to_row = problem_.hessian.row(to).data();
    const double* const from_row = problem_.hessian.row(from).data();
    const double* const barrier = rise_barrier_.data();
    double* const gradient = problem_.gradient.data();
    ArgMax best(tag);
    Vector<double> places = hn::Iota(tag, 0);
    for (Index j = 0, size = size_; j < size; j += lanes<double>) {
      const Vector<double> change = hn::Sub(hn::LoadU(tag, to_row + j), hn::LoadU(tag, from_row + j));
      const Vector<double> slope = hn::MulAdd(hn::Set(tag, amount), change, hn::LoadU(tag, gradient + j));
      hn::StoreU(slope, tag, gradient + j);
      best.update(hn::Neg(hn::Add(slope, hn::Load(tag, barrier + j))), places);
      places = hn::Add(places, hn::Set(tag, lanes<double>));
    }
    return best.position();
  }

  Index choose_giver(Index receiver, double& violation) const {
    const Tag<double> tag;
    const double* const row = problem_.hessian.row(receiver).data();
    const double* const gradient = problem_.gradient.data();
    const Vector<double> least = hn::Set(tag, gradient[receiver]);
    const Vector<double> own = hn::Set(tag, diagonal_[receiver]);
    ArgMax best(tag);
    Vector<double> largest = hn::Zero(tag);
    Vector<double> places = hn::Iota(tag, 0);
    for (Index j = 0; j < size_; j += lanes<double>) {
      const Vector<double> slope = hn::Sub(hn::LoadU(tag, gradient + j), hn::Load(tag, &fall_barrier_[j]));
      const Vector<double> excess = hn::Max(hn::Sub(slope, least), hn::Zero(tag));
      const Vector<double> curvature =
          hn::NegMulAdd(hn::Set(tag, 2), hn::LoadU(tag, row + j), hn::Add(own, hn::Load(tag, &diagonal_[j])));
      best.update(hn::Div(hn::Mul(excess, excess), hn::Max(curvature, hn::Set(tag, least_curvature_))),
                  places);
      largest = hn::Max(largest, excess);
      places = hn::Add(places, hn::Set(tag, lanes<double>));
    }
    const Index giver = best.position();
    // Gains that underflow are all alike, and the first of them need not belong to a giver.
    const bool gains = fall_barrier_[giver] == 0.0 && gradient[giver] > gradient[receiver];
    violation = gains ? hn::GetLane(hn::MaxOfLanes(tag, largest)) : 0.0;
    return giver;
  }

  const PairProblem& problem_;
  Index size_;
  Buffer<double> diagonal_;
  /// A barrier is 0 where a variable can move that way, and infinite where it cannot.
  Buffer<double> rise_barrier_;
  Buffer<double> fall_barrier_;
  double least_curvature_ = std::numeric_limits<double>::min();
};

}  // namespace

void pair_steps(const PairProblem& problem, double reduction, Index max_steps) {
  PairSolver(problem).run(reduction, max_steps);
}

}  // namespace mmdkit::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace mmdkit {

HWY_EXPORT(pair_steps);

void take_pair_steps(const PairProblem& problem, double reduction, Index max_steps) {
  HWY_DYNAMIC_DISPATCH(pair_steps)(problem, reduction, max_steps);
}

}  // namespace mmdkit
#endif
