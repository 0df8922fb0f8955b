#pragma once

#include "data/cohort/assembly/sheet.hpp"
#include "data/sources/read_options.hpp"
#include "mmdkit/data.hpp"
#include "parallel/context.hpp"

namespace mmdkit {

// The caller's data, in the forms that the readers of files give. `name` is a key of ReadOptions::in_memory.
// Data that are malformed give an input error.

/// Collective. Ranks that work on different values would give a wrong answer without noticing, or wait for
/// ever.
void require_same_on_all_ranks(const Communicator& comm, const ReadOptions& options);

/// Collective. Does what read_dataset does. The values stay where they are, and any thread may read them.
Dataset read_in_memory(const Context& context, const std::string& name, const ReadOptions& options);

Sheet sheet_in_memory(const std::string& name, const ReadOptions& options);
std::vector<std::string> list_in_memory(const std::string& name, const ReadOptions& options);

/// Throws unless there are `wanted` names in UTF-8, or none. `what` is like "x.features", and `noun` like
/// "column".
void require_all_or_no_names(const std::string& what, std::span<const std::string> names, Index wanted,
                             std::string_view noun);

}  // namespace mmdkit
