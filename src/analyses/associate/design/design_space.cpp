#include "analyses/associate/design/design_space.hpp"

#include "base/error.hpp"
#include "base/text.hpp"
#include "parallel/rounds.hpp"

namespace mmdkit::associate {
namespace {

/// The error for a confounded term, which names as few of the others as account for it.
Error confounding_error(const Context& context, const TermModel& model, const DesignSpace& space,
                        Index term) {
  std::vector<Index> others = model.adjustment_of(term);
  for (Index place = std::ssize(others) - 1; place >= 0; --place) {
    std::vector<Index> fewer = others;
    std::erase(fewer, others[place]);
    const Basis given = space.span_of(context, fewer);
    if (space.span_of(context, {&term, 1}, &given).size() == 0) others = fewer;
  }
  std::vector<std::string> names;
  names.reserve(others.size() + 1);
  for (const Index other : others) names.push_back('"' + model.terms[other].name + '"');
  if (model.is_within[term]) {
    names.emplace_back("the subjects");
  } else if (!model.strata_name.empty()) {
    names.push_back(fmt::format("the strata \"{}\"", model.strata_name));
  }
  return input_error(
      "\"{0}\" is wholly confounded with {1}: each sample's \"{0}\" follows from {2}, so no data can tell "
      "their effects apart; leave one of them out, or write a/b if b is nested in a",
      model.terms[term].name, prose_list(names), names.size() == 1 ? "that" : "those");
}

}  // namespace

DesignSpace::DesignSpace(const Context& context, const TermModel& model, const Classes& centring,
                         std::span<const Index> listed)
    : model_(model),
      basis_(centring.items(), std::ssize(listed) + model.width()),
      indicators_(std::ssize(listed)) {
  for (const Index code : listed) {
    std::vector<double> column(centring.items());
    std::ranges::transform(centring.of, column.begin(), [code](Index own) { return own == code; });
    basis_.add(column);
    end_round(context);
  }
  for (const TermColumns& term : model.columns) {
    columns_.emplace_back();
    for (Index k = 0; k < term.count(); ++k) {
      std::vector<double> column = term[k];
      centring.centre(column);
      basis_.add(column);
      columns_.back().push_back(basis_.coordinates(column));
      std::fill_n(columns_.back().back().begin(), indicators_, 0.0);
      end_round(context);
    }
  }
}

Basis DesignSpace::span_of(const Context& context, std::span<const Index> terms, const Basis* given) const {
  Index room = 0;
  for (const Index term : terms) room += std::ssize(columns_[term]);
  Basis found(basis_.size(), room);
  for (const Index term : terms) {
    for (const std::vector<double>& column : columns_[term]) found.add(column, given);
  }
  end_round(context);
  return found;
}

Basis DesignSpace::own(const Context& context, Index term) const {
  const Basis others = adjustment(context, term);
  Basis residual = span_of(context, {&term, 1}, &others);
  if (residual.size() == 0) throw confounding_error(context, model_, *this, term);
  return residual;
}

Basis DesignSpace::alone(const Context& context, Index term) const {
  std::vector<Index> parts = indices({0, std::ssize(model_.terms)});
  std::erase_if(parts, [&](Index other) { return !model_.terms[term].contains(model_.terms[other]); });
  const Basis given = span_of(context, parts);
  return span_of(context, {&term, 1}, &given);
}

ModelSpaces::ModelSpaces(const Context& context, const TermModel& of_model, std::span<const Index> listed)
    : model(of_model) {
  spaces.emplace_back(context, model, model.peers, listed);
  if (model.has_repeated_measures())
    spaces.emplace_back(context, model, model.subjects, std::span<const Index>());

  const Index within = model.has_repeated_measures() ? spaces.back().freedom() : 0;
  const Index left_within = model.units.count() - model.subjects.count() - within;
  const Index left_between =
      model.units.count() - model.peers.count() - spaces.front().freedom() - left_within;
  for (Index term = 0; term < model.tested; ++term) {
    if ((model.is_within[term] ? left_within : left_between) <= 0) {
      throw input_error(
          "the design fits all {} exactly, and leaves no variation to test against; use fewer terms, levels "
          "or "
          "strata, or give --linear",
          model.is_within[term]
              ? "differences within subjects"
              : count_of(model.subjects.count(),
                         model.subjects.count() < model.units.items() ? "subject" : "sample"));
    }
    own.push_back(of(term).own(context, term));
    alone.push_back(of(term).alone(context, term));
  }
}

}  // namespace mmdkit::associate
