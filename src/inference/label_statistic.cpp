#include "inference/label_statistic.hpp"

#include "inference/driver.hpp"

namespace mmdkit {

NullDraws score_labelings(const Context& context, const Design& design, const Labelings& labelings,
                          const LabelStatistic& statistic) {
  const auto score = [&](Index number, std::vector<double>& statistics) {
    const LabelBits labels = labelings.draw(number);
    std::vector<std::uint8_t> in_x(design.rows());
    for (Index row = 0; row < design.rows(); ++row) in_x[row] = labels[design.unit_of(row)] ? 1 : 0;
    statistics.push_back(statistic.score(in_x));
  };
  return draw_null(context, labelings, draw_by_draw({statistic.tolerance}, score)).front();
}

}  // namespace mmdkit
