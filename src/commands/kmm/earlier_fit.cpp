#include "commands/kmm/earlier_fit.hpp"

#include <cmath>

#include "base/error.hpp"
#include "base/text.hpp"
#include "commands/running/fingerprint.hpp"
#include "render/text_formats.hpp"

namespace mmdkit::weighting {
namespace {

void require_same_problem(const std::string& file, const Value& stored, const Cohort& cohort,
                          const Record& options) {
  Record asked = stored["options"].as<Record>();
  asked.set_all(stored["run"]["asked"].as<Record>());
  for (const auto& [key, value] : asked.entries()) {
    if (key == "at" || key == "fitted" || key == "tolerance" ||
        inputs_fingerprint(value) == inputs_fingerprint(options[key]))
      continue;
    throw usage_error("{}: that run had another --{} than this one; give the options that it had", file,
                      replaced(key, '_', '-'));
  }
  const auto& before = stored["inputs"].as<Value::List>();
  const auto& now = cohort.inputs.as<Value::List>();
  for (std::size_t i = 0; i < cohort.input_sizes.size(); ++i) {
    const auto sum = [i](const Value::List& inputs) { return inputs[i]["checksum"].as<std::string>(); };
    if (i >= before.size() || sum(before) != sum(now)) {
      throw input_error("{}: that run had other samples than this one; give the same, or fit again", file);
    }
  }
}

}  // namespace

KmmResult read_earlier_fit(const Context& context, const std::string& file, const Cohort& cohort,
                           const Record& options) {
  KmmResult fit;
  context.comm.on_root([&] {
    const Value stored = read_json(file);
    const auto& weights = stored["weights"].as<Value::List>();
    fit.ridge = stored["ridge"].number();
    fit.multiplier = stored["multiplier"].number();
    if (!(fit.ridge > 0.0) || std::isnan(fit.multiplier))
      throw input_error("{}: it holds no fit with a ridge; give the result.json that kmm wrote", file);
    require_same_problem(file, stored, cohort, options);
    for (Index row = 0; row < cohort.group_rows(0).end; ++row) {
      const Index place = cohort.input_rows[row];
      fit.weights.push_back(place < std::ssize(weights) ? weights[place].number() : not_a_number);
      if (std::isnan(fit.weights.back())) throw input_error("{}: it lacks some weights; fit again", file);
    }
  });
  context.comm.broadcast(fit.weights);
  context.comm.broadcast(fit.ridge);
  context.comm.broadcast(fit.multiplier);
  return fit;
}

}  // namespace mmdkit::weighting
