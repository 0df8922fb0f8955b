#include <Eigen/Core>
#include <iostream>
#include <mmdkit/mmdkit.hpp>

int main() {
  const Eigen::MatrixXd x = Eigen::MatrixXd::Random(300, 3) * Eigen::Vector3d(1, 2, 4).asDiagonal();
  const Eigen::MatrixXd y = x.topRows(200).array() + 0.4;
  std::cout << "test: p = " << mmdkit::test(x, y).p_value.value_or(1.0) << '\n'
            << "sweep: p = " << mmdkit::sweep(x, y).p_value.value_or(1.0) << '\n'
            << "match: column 0 is column " << mmdkit::match(x, x.rowwise().reverse()).matches[0].b << '\n'
            << "kmm: effective sample size " << mmdkit::kmm(x, y).effective_sample_size << '\n';
}
