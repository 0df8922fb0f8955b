#include "report/json.hpp"

#include <nlohmann/json.hpp>

namespace mmdkit {
namespace {

using Json = nlohmann::ordered_json;

struct Converter {
  Json operator()(std::monostate /*null*/) const { return nullptr; }
  Json operator()(const Value::List& list) const {
    Json array = Json::array();
    for (const Value& item : list) array.push_back(std::visit(*this, item.content()));
    return array;
  }
  Json operator()(const Record& record) const {
    Json object = Json::object();
    for (const auto& [key, item] : record.entries()) object[key] = std::visit(*this, item.content());
    return object;
  }
  template <typename Scalar>
  Json operator()(const Scalar& scalar) const {
    return scalar;
  }
};

}  // namespace

std::string to_json(const Value& value) {
  return std::visit(Converter(), value.content()).dump(2, ' ', false, Json::error_handler_t::replace);
}

}  // namespace mmdkit
