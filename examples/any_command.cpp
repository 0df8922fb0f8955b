#include <iostream>
#include <mmdkit/run.hpp>

int main() {
  std::vector<double> doses;
  std::vector<std::string> sites;
  for (int i = 0; i < 90; ++i) {
    doses.push_back(i % 3 == 2 ? i + 75 : i);
    sites.emplace_back(1, "ABC"[i % 3]);
  }
  const mmdkit::Data trial{.columns = {{"dose", doses}, {"site", sites}}};
  const mmdkit::Report report =
      mmdkit::run("compare", {{"by", "site"}, {"permutations", 9999}}, {{"trial", trial}});
  std::cout << report.summary << "overall p = " << report["p_value"].number() << '\n';
}
