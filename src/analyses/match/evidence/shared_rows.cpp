#include "analyses/match/evidence/shared_rows.hpp"

#include <cmath>

#include "base/bytes.hpp"
#include "base/random.hpp"
#include "data/cohort/naming.hpp"
#include "data/cohort/roles/name_hints.hpp"
#include "data/sources/cell_format.hpp"

namespace mmdkit::matching {
namespace {

constexpr std::size_t most_key_columns = 3;

/// The hash of each id that occurs once, with its row, ascending. The hashes put the ids in random order.
using Keys = std::vector<std::pair<std::uint64_t, Index>>;

Keys keys_of(Index rows, const std::function<std::string(Index)>& id) {
  Keys all;
  for (Index row = 0; row < rows; ++row) {
    if (const std::string cell = id(row); !cell.empty())
      all.emplace_back(checksum(std::as_bytes(std::span(cell))), row);
  }
  std::ranges::sort(all);
  Keys once;
  for (std::size_t i = 0; i < all.size(); ++i) {
    if ((i == 0 || all[i - 1].first != all[i].first) &&
        (i + 1 == all.size() || all[i + 1].first != all[i].first))
      once.push_back(all[i]);
  }
  return once;
}

/// The column that --id names, or else the first few that could hold ids.
std::vector<Keys> key_columns(const ColumnTable& table) {
  if (table.ids) return {keys_of(table.rows, [&](Index row) { return table.ids->spelling(row); })};
  std::vector<Keys> found;
  for (const Column& column : table.columns) {
    if (found.size() == most_key_columns) break;
    if (column.type == AttributeType::text) {
      found.push_back(keys_of(table.rows, [&](Index row) {
        return column.codes[row] < 0 ? "" : column.levels[column.codes[row]];
      }));
    } else if (column.type == AttributeType::number &&
               (ends_with_id(column.name) || is_named_like_id(column.name))) {
      found.push_back(keys_of(table.rows, [&](Index row) { return number_cell(column.numbers[row]); }));
    }
  }
  return found;
}

using RowLists = std::array<std::vector<Index>, 2>;

RowLists rows_of_equal_keys(const Keys& a, const Keys& b) {
  RowLists rows;
  for (std::size_t i = 0, j = 0; i < a.size() && j < b.size();) {
    const std::uint64_t key = std::min(a[i].first, b[j].first);
    if (a[i].first == b[j].first) {
      rows[0].push_back(a[i].second);
      rows[1].push_back(b[j].second);
    }
    i += a[i].first == key ? 1 : 0;
    j += b[j].first == key ? 1 : 0;
  }
  return rows;
}

}  // namespace

EvidenceRows EvidenceRows::draw(const ColumnTable& a, const ColumnTable& b, std::uint64_t seed) {
  RowLists rows;
  const std::vector<Keys> keys_b = key_columns(b);
  for (const Keys& x : key_columns(a)) {
    for (const Keys& y : keys_b) {
      if (RowLists equal = rows_of_equal_keys(x, y); equal[0].size() > rows[0].size())
        rows = std::move(equal);
    }
  }
  EvidenceRows sample{.shared = std::min(std::ssize(rows[0]), most_rows)};
  for (const int side : {0, 1}) {
    const ColumnTable& table = side == 0 ? a : b;
    rows[side].resize(sample.shared);
    std::vector<bool> is_taken(table.rows);
    for (const Index row : rows[side]) is_taken[row] = true;
    const Index more = table.rows <= most_rows ? most_rows : most_rows - sample.shared;
    for (const Index row : Stream(seed, "evidence rows", side).choose(table.rows, more)) {
      if (!is_taken[row]) rows[side].push_back(row);
    }
    sample.tables[side] = take_rows(table, rows[side]);
  }
  return sample;
}

}  // namespace mmdkit::matching
