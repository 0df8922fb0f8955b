#pragma once

#include "data/cohort/cohort.hpp"
#include "data/cohort/naming.hpp"
#include "data/sources/dataset.hpp"

namespace mmdkit {

/// The rows or features of an input that were left out for one reason. Not all need be named.
struct Dropped {
  std::string reason;
  Index count = 0;
  std::vector<std::string> names;
};

/// The reason that results give for rows or features that had missing cells.
inline constexpr const char* missing_cells_reason = "missing cells";

/// What became of an input's rows and features.
struct InputAccount {
  Index samples = 0;
  Index features = 0;
  Index samples_used = 0;
  Index features_used = 0;
  std::uint64_t checksum = 0;
  std::vector<Dropped> dropped_samples;
  std::vector<Dropped> dropped_features;
};

/// A record of the result's `inputs`: how the input was read, and its shape.
Record input_record(const Dataset& dataset, Index samples, Index features);
/// A record of the result's `inputs` that also says what was used of the input.
Record input_record(const Dataset& dataset, const InputAccount& account);

/// A cohort in the making: the rows and features of the inputs that are still in use, where each came from,
/// and an account of the others. Every rank holds the same.
class Pool : public RowFactors {
 public:
  /// A row of one of the inputs.
  struct Origin {
    Index input = 0;
    Index row = 0;
  };

  /// Starts with all rows, one input after the other, and no features.
  explicit Pool(std::vector<Dataset> datasets);

  std::vector<Dataset> inputs;
  ColumnFinder metadata{inputs};
  /// The rows and features in use. Null until set_features.
  SourcePointer values;
  Recipe recipe;
  bool is_gram = false;

  [[nodiscard]] Index rows() const { return std::ssize(rows_); }
  /// The number of an input's rows, in use or not.
  [[nodiscard]] Index input_size(Index input) const { return accounts_[input].samples; }
  [[nodiscard]] Origin origin(Index row) const;
  [[nodiscard]] std::string sample_name(Index row) const;
  [[nodiscard]] const std::vector<std::string>& features() const { return features_; }
  /// Where a value stands in its file, for messages.
  [[nodiscard]] std::string place(Index row, Index feature) const;
  /// "a.csv and b.csv"
  [[nodiscard]] std::string name() const;

  /// Takes the listed columns of each input as the features; they must correspond. The rest are left to the
  /// caller to account for.
  void set_features(std::vector<std::vector<Index>> columns);
  /// Records features of one input that were left out before set_features.
  void note_dropped_features(Index input, std::string_view reason, std::span<const std::string> names);
  /// Keeps the rows or features that are marked. Returns the names of the others, and records them.
  std::vector<std::string> keep_rows(const std::vector<bool>& kept, std::string_view reason);
  std::vector<std::string> keep_features(const std::vector<bool>& kept, std::string_view reason);
  /// Does what keep_rows does, for a caller that has no use for the names.
  void narrow_to(const std::vector<bool>& kept, std::string_view reason);
  /// Adds features that no input holds. No feature can be placed or left out from then on.
  void append_features(const SourcePointer& more, std::span<const std::string> names);
  /// Names the features once `values` have become principal components. No feature can be placed or left out
  /// from then on.
  void name_components(double variance_fraction);
  /// Within a group, the rows keep their order.
  void sort_by_group();
  /// Gives the rows the order of the inputs again, until the next sort_by_group.
  void sort_by_input();

  /// Collective. `checksums` holds that of each input's values; the names and categories in use are added.
  [[nodiscard]] Cohort finish(const Communicator& comm, std::span<const std::uint64_t> checksums,
                              Index checksum_version) &&;

 private:
  void select(const PackedIndices& row_list);
  /// The checksum of the samples' and the features' names.
  [[nodiscard]] std::uint64_t names_checksum(bool with_samples) const;

  /// Where each input starts among all rows, and then their number.
  std::vector<Index> starts_{0};
  PackedIndices rows_;
  std::vector<std::string> features_;
  /// Each input's column of every feature.
  std::vector<std::vector<Index>> columns_;
  std::vector<InputAccount> accounts_;
  /// The value of the key `pca` of each input, which is empty without principal components.
  Record components_;
};

}  // namespace mmdkit
