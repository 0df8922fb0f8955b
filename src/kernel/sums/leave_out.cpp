#include "kernel/sums/leave_out.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernel/sums/leave_out.cpp"
#include <hwy/foreach_target.h>
#include <stdexcept>

#include "kernel/formulas_inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace mmdkit::HWY_NAMESPACE {
namespace {

struct LeaveOutLoop {
  const Tile& squared;
  const double* coefficients;
  const double* a;
  const double* b;
  std::span<double> sums;

  template <typename Formula>
  HWY_NOINLINE void operator()(const Formula formula) const {
    const Tag<double> tag;
    const Index side = squared.side;
    const double* const distances = squared.view<double>().data;
    for (Index feature = 0; feature < std::ssize(sums); ++feature) {
      const double* const of_rows = a + feature * side;
      Vector<double> sum = hn::Zero(tag);
      for (Index i = 0; i < squared.rows; i += batch) {
        for (Index j = squared.diagonal ? i - i % lanes<double> : 0; j < squared.columns;
             j += lanes<double>) {
          const Vector<double> of_columns = hn::LoadU(tag, b + feature * side + j);
          Batch<double> values;
          MMDKIT_UNROLL for (Index r = 0; r < batch; ++r) {
            const Vector<double> gap = hn::Sub(hn::Set(tag, of_rows[i + r]), of_columns);
            values[r] = hn::Max(hn::NegMulAdd(gap, gap, hn::Load(tag, distances + (i + r) * side + j)),
                                hn::Zero(tag));
          }
          formula(values);
          Vector<double> part = hn::Zero(tag);
          MMDKIT_UNROLL for (Index r = 0; r < batch; ++r) {
            part = hn::MulAdd(values[r], hn::Load(tag, coefficients + (i + r) * side + j), part);
          }
          sum = hn::Add(sum, part);
        }
      }
      sums[feature] = hn::GetLane(hn::SumOfLanes(tag, sum));
    }
  }
};

}  // namespace

void leave_out(const Kernel& kernel, const Tile& squared, const double* coefficients, const double* a,
               const double* b, std::span<double> sums) {
  with_formula<double>(kernel, LeaveOutLoop{squared, coefficients, a, b, sums});
}

}  // namespace mmdkit::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace mmdkit {

HWY_EXPORT(leave_out);

void sum_without_each_feature(const Kernel& kernel, const Tile& squared, const double* coefficients,
                              const double* a, const double* b, std::span<double> sums) {
  if (kernel.geometry() != Geometry::squared_distance)
    throw std::logic_error("only squared distances can leave a feature out");
  HWY_DYNAMIC_DISPATCH(leave_out)(kernel, squared, coefficients, a, b, sums);
}

}  // namespace mmdkit
#endif
