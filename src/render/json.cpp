#include "render/text_formats.hpp"

#include <fmt/format.h>

#include <fstream>
#include <nlohmann/json.hpp>

#include "base/descriptor.hpp"
#include "base/unicode.hpp"

namespace mmdkit {
namespace {

using Json = nlohmann::ordered_json;

class JsonWriter {
 public:
  explicit JsonWriter(const TextSink& sink) : sink_(sink) {}

  void write(const Value& value) { std::visit(*this, value.content()); }
  void finish() { sink_(text_); }

  void operator()(std::monostate /*null*/) { text_ += "null"; }
  void operator()(bool truth) { text_ += truth ? "true" : "false"; }
  void operator()(std::int64_t count) { fmt::format_to(std::back_inserter(text_), "{}", count); }
  void operator()(double number) {
    const std::size_t start = text_.size();
    fmt::format_to(std::back_inserter(text_), "{}", number);
    if (text_.find_first_of(".e", start) == std::string::npos) text_ += ".0";
  }
  void operator()(const std::string& text) {
    const auto is_plain = [](char letter) {
      return letter >= ' ' && letter <= '~' && letter != '"' && letter != '\\';
    };
    if (std::ranges::all_of(text, is_plain)) {
      text_.append(1, '"').append(text).append(1, '"');
    } else {
      text_ += Json(valid_utf8(text)).dump();
    }
  }
  void operator()(const Value::List& list) {
    nest('[', std::ssize(list), ']', [&](Index i) { write(list[i]); });
  }
  /// The long lists replace the values of their keys.
  void operator()(const Record& record, const std::vector<std::pair<std::string, LongList>>& lists = {}) {
    nest('{', std::ssize(record.entries()), '}', [&](Index k) {
      const Record::Entry& entry = record.entries()[k];
      (*this)(entry.first);
      text_ += ": ";
      const auto found = std::ranges::find(lists, entry.first, &std::pair<std::string, LongList>::first);
      if (found == lists.end()) return write(entry.second);
      nest('[', found->second.size, ']', [&](Index i) { write(found->second.item(i)); });
    });
  }

 private:
  template <typename WriteItem>
  void nest(char opening, Index count, char closing, const WriteItem& write_item) {
    text_ += opening;
    indent_ += 2;
    for (Index i = 0; i < count; ++i) {
      text_.append(i == 0 ? "\n" : ",\n").append(indent_, ' ');
      write_item(i);
      if (text_.size() < text_piece_bytes) continue;
      sink_(text_);
      text_.clear();
    }
    indent_ -= 2;
    if (count > 0) text_.append(1, '\n').append(indent_, ' ');
    text_ += closing;
  }

  const TextSink& sink_;
  std::string text_;
  std::size_t indent_ = 0;
};

void copy_text(const std::string& path, const TextSink& sink) {
  const Descriptor file = Descriptor::open_to_read(path);
  std::string piece;
  for (Index at = 0, size = file.size(); at < size; at += std::ssize(piece)) {
    piece.resize(std::min<Index>(text_piece_bytes, size - at));
    file.read_at(at, std::as_writable_bytes(std::span(piece)));
    sink(piece);
  }
}

Value value_of(const Json& json) {
  if (json.is_object()) {
    Record record;
    for (const auto& [key, item] : json.items()) record.set(key, value_of(item));
    return record;
  }
  if (json.is_array()) {
    Value::List list;
    for (const Json& item : json) list.push_back(value_of(item));
    return list;
  }
  if (json.is_boolean()) return json.get<bool>();
  if (json.is_number_integer()) return json.get<Index>();
  if (json.is_number()) return json.get<double>();
  return json.is_string() ? Value(json.get<std::string>()) : Value();
}

}  // namespace

std::string to_json(const Value& value) {
  std::string text;
  const TextSink append = [&](std::string_view piece) { text += piece; };
  JsonWriter writer(append);
  writer.write(value);
  writer.finish();
  return text;
}

void write_json(const Draft& draft, const TextSink& sink) {
  if (!draft.stored_fields.empty()) return copy_text(draft.stored_fields, sink);
  JsonWriter writer(sink);
  writer(draft.fields, draft.long_lists);
  writer.finish();
  sink("\n");
}

Value from_json(const std::string& text) { return value_of(Json::parse(text, nullptr, false)); }

Value read_json(const std::string& path, const ItemFilter& is_wanted) {
  Descriptor::open_to_read(path);  // This throws the error that names the cause.
  std::ifstream file(path, std::ios::binary);
  std::string key;
  bool in_list = false;
  const auto keeps = [&](int depth, Json::parse_event_t event, const Json& parsed) {
    using Event = Json::parse_event_t;
    if (depth == 1 && event == Event::key) key = parsed.get<std::string>();
    if (depth == 1) in_list = event == Event::array_start;
    const bool ends_item = in_list && depth == 2 && (event == Event::value || event == Event::object_end);
    return !ends_item || !is_wanted || is_wanted(key, value_of(parsed));
  };
  return value_of(Json::parse(file, keeps, /*allow_exceptions=*/false));
}

}  // namespace mmdkit
