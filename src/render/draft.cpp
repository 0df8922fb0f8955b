#include "render/draft.hpp"

#include <utility>

#include "render/text_formats.hpp"

namespace mmdkit {

void Draft::set_list(std::string key, LongList list) {
  fields.set(key, {});
  long_lists.emplace_back(std::move(key), std::move(list));
}

void Draft::complete() {
  if (!stored_fields.empty()) fields = read_json(std::exchange(stored_fields, "")).as<Record>();
  for (const auto& [key, list] : std::exchange(long_lists, {})) fields.set(key, list.completed());
  for (const DataTable& table : std::exchange(long_tables, {})) tables.push_back(table.completed());
}

}  // namespace mmdkit
