#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "io/array/stored_array.hpp"
#include "io/files/input_file.hpp"
#include "parallel/context.hpp"

namespace mmdkit::hdf5 {

class Handle;
struct OpenFile;

/// What a node holds. Booleans and other enumerations are integers.
enum class Content { group, integers, reals, text, records, other };

/// A member of a compound data set, as R stores a data frame and NumPy a structured array.
struct Field {
  std::string name;
  Content content = Content::other;
};

/// What a link that leads nowhere counts as.
enum class BrokenLink { is_absent, is_error };

/// A group or data set of a file that is open for reading. Only the main thread may use it. Whatever is
/// absent or damaged gives an input error that names the node.
class Node {
 public:
  /// Opens a file and calls `use` with its root, under the context's guard. Only arrays may outlive the call.
  /// The context's memory bounds what is read whole, and the caches of what is not. Strings that the
  /// file does not mark as UTF-8 have the given encoding.
  static void with_root(const Context& context, const InputFile& file, const std::string& encoding,
                        const std::function<void(const Node&)>& use);

  /// "/obs/site"
  [[nodiscard]] const std::string& path() const { return path_; }
  /// "site"
  [[nodiscard]] std::string leaf() const { return path_.substr(path_.rfind('/') + 1); }
  /// "cohort.h5ad:/obs/site"
  [[nodiscard]] std::string name() const;
  [[nodiscard]] const Context& context() const;
  [[nodiscard]] Index memory_bytes() const { return context().memory_bytes; }

  /// A path with a leading slash starts from the root.
  [[nodiscard]] std::optional<Node> find(const std::string& path,
                                         BrokenLink broken = BrokenLink::is_absent) const;
  [[nodiscard]] Node at(const std::string& path) const;
  [[nodiscard]] Node parent() const;
  /// Children come in the order of creation if the file keeps it, otherwise by name. Broken links are left
  /// out.
  [[nodiscard]] std::vector<Node> children() const;
  /// The paths of the links that children() leaves out.
  [[nodiscard]] std::vector<std::string> broken_links() const;

  [[nodiscard]] Content content() const;
  [[nodiscard]] bool is_group() const { return content() == Content::group; }
  [[nodiscard]] bool is_numeric() const;
  /// The shape is empty for a group or a scalar.
  [[nodiscard]] std::vector<Index> shape() const;
  /// The length of a data set that has at most one dimension above 1.
  [[nodiscard]] std::optional<Index> length() const;
  [[nodiscard]] std::vector<Field> fields() const;

  [[nodiscard]] bool has_attribute(const std::string& key) const;
  /// An attribute's items as texts() gives them. Empty if there is no such attribute.
  [[nodiscard]] std::vector<std::string> attributes(const std::string& key) const;
  /// An attribute's first item, or empty text.
  [[nodiscard]] std::string attribute(const std::string& key) const;
  /// The nodes that an attribute of references points to, one for each item: of a list, the first.
  [[nodiscard]] std::vector<std::optional<Node>> referenced_by(const std::string& key) const;

  /// The items of a data set, or of one of its fields. Only one with a single dimension can be read in part.
  /// Numbers stay numbers unless a double would round them, and booleans read True and False.
  [[nodiscard]] CellColumn cells(SomeRows part = {}, const std::string& field = "") const;
  /// The items of a MATLAB cell array of character vectors.
  [[nodiscard]] CellColumn matlab_cells() const;
  [[nodiscard]] std::vector<std::string> texts() const { return cells().spellings(); }
  [[nodiscard]] std::vector<Index> integers() const;
  /// A numeric data set, or a numeric field, of one or two dimensions, read on demand. R's NA becomes NaN.
  [[nodiscard]] ArrayPointer array(const std::string& field = "") const;

 private:
  Node(std::shared_ptr<const OpenFile> file, std::string path)
      : file_(std::move(file)), path_(std::move(path)) {}

  /// The names of a group's links.
  [[nodiscard]] std::vector<std::string> leaves() const;
  /// Nodes keep no handle, since a data set's chunk cache is fixed by the first handle that is open.
  [[nodiscard]] Handle open() const;
  /// Opens a data set whose values are about to be read, and checks that they can be.
  [[nodiscard]] Handle open_values() const;
  /// The number of items, after a check that they fit in memory.
  [[nodiscard]] Index count_to_load(Index item_bytes, SomeRows part = {}) const;

  std::shared_ptr<const OpenFile> file_;
  std::string path_;
};

}  // namespace mmdkit::hdf5
