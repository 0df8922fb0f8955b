#pragma once

#include <span>
#include <string>
#include <string_view>

// What the name of a column says about its role.

namespace mmdkit {

enum class NameHint {
  none,
  counter,   ///< "index", "Unnamed: 0"
  key,       ///< "order_id", "StoreID"
  specimen,  ///< "id", "sample", "litter": rows that share one are replicates.
  subject,   ///< "donor", "Patient ID", "user_id"
  batch,     ///< "batch", "site", "Metadata_Plate"
  label,     ///< "class", "target"
  metadata,  ///< "replicate", "Metadata_dose"
};

NameHint hint_of(std::string_view name);

/// True for a name whose last word is "id" or the like, as in "OrderID" and not in "paid".
bool ends_with_id(std::string_view name);
/// True for a column that could become the subjects or the strata.
bool is_named_like_design(std::string_view name);

inline bool is_named_like_subject(std::string_view name) { return hint_of(name) == NameHint::subject; }
inline bool is_named_like_block(std::string_view name) { return hint_of(name) == NameHint::batch; }

/// -1 for a level such as "control", "train" or 0, which is weighted to resemble the other; 1 for a level
/// such as "treated", "test" or 1; and 0 if its name does not tell.
int weighting_side(std::string_view level);

/// Whether all names are one stem and a number, such as x1 and x2. So are features without names.
bool have_one_stem(std::span<const std::string> features);
/// Whether the names are those of genes, probes, pixels or the axes of an embedding.
bool are_named_like_profile(std::span<const std::string> features);

}  // namespace mmdkit
