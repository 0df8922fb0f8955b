#include "render/text_formats.hpp"

#include <nlohmann/json.hpp>

#include "base/index.hpp"
#include "base/unicode.hpp"

namespace mmdkit {
namespace {

using Json = nlohmann::ordered_json;

struct Converter {
  Json operator()(std::monostate /*null*/) const { return nullptr; }
  Json operator()(const std::string& text) const { return utf8_words(text); }

  Json operator()(const Value::List& list) const {
    Json array = Json::array();
    for (const Value& item : list) array.push_back(std::visit(*this, item.content()));
    return array;
  }
  Json operator()(const Record& record) const {
    Json object = Json::object();
    for (const auto& [key, item] : record.entries())
      object[utf8_words(key)] = std::visit(*this, item.content());
    return object;
  }
  template <typename Scalar>
  Json operator()(const Scalar& scalar) const {
    return scalar;
  }
};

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

std::string to_json(const Value& value) { return std::visit(Converter(), value.content()).dump(2); }

Value from_json(const std::string& text) { return value_of(Json::parse(text, nullptr, false)); }

}  // namespace mmdkit
