#pragma once

#include "data/cohort/roles/choices.hpp"
#include "mmdkit/error.hpp"

namespace mmdkit {

class OptionSet;
struct Document;

/// Whoever names a part of the formula is matching a paper or another tool, so that no transform is chosen.
void spare_named_formulas(OptionSet& options);

/// A line on the roles and one on the transform, where any was chosen, each with the options that overrule
/// it.
std::vector<std::string> choice_lines(const Choices& choices);

/// Adds those lines, the caveats, the key `roles` and a sentence of the methods.
void add_choices(Document& document, const Choices& choices);

/// An analysis may refuse a design that nobody asked for, so its message then says where that came from.
Error with_chosen_design(const Error& error, const Choices& choices);

}  // namespace mmdkit
