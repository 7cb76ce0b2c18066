#include "engine/graph/json_fields.h"

#include <charconv>
#include <cmath>

namespace gesso {
namespace {

const Json& nothing() {
  static const Json null;
  return null;
}

}  // namespace

Value valueFromJson(const Json& json) {
  if (json.is_boolean()) return json.get<bool>();
  if (json.is_number_unsigned()) return json.get<std::uint64_t>();
  if (json.is_number_integer()) return json.get<std::int64_t>();
  if (json.is_number_float()) return json.get<double>();
  if (json.is_string()) return json.get<std::string>();
  return RawJson{json.dump()};
}

Json valueToJson(const Value& value) {
  return std::visit(
      []<typename T>(const T& held) -> Json {
        if constexpr (std::same_as<T, RawJson>) {
          return Json::parse(held.text);
        } else {
          return held;
        }
      },
      value.data());
}

const Json& memberOf(const Json& object, std::string_view key) {
  const auto found = object.find(key);
  return found != object.end() ? *found : nothing();
}

const Json& itemOf(const Json& list, std::size_t index) {
  return list.is_array() && index < list.size() ? list[index] : nothing();
}

const Json& listOf(const Json& object, std::string_view key) {
  static const Json empty = Json::array();
  const Json& member = memberOf(object, key);
  return member.is_array() ? member : empty;
}

const Json& objectOf(const Json& object, std::string_view key) {
  static const Json empty = Json::object();
  const Json& member = memberOf(object, key);
  return member.is_object() ? member : empty;
}

std::string textOf(const Json& json) {
  if (json.is_string()) return json.get<std::string>();
  if (json.is_number_float()) {
    const double number = json.get<double>();
    if (number == std::floor(number) && std::abs(number) < 0x1p53)
      return std::to_string(std::llround(number));
  }
  return json.is_number_integer() ? json.dump() : "";
}

int indexOf(const Json& json) {
  const std::string digits = textOf(json);
  int index = -1;
  const char* end = digits.data() + digits.size();
  return std::from_chars(digits.data(), end, index).ptr != end || index < 0 ? -1 : index;
}

Json keptObject(const UnknownFields& fields, const std::string& key) {
  const auto found = fields.find(key);
  if (found == fields.end()) return Json::object();
  Json kept = Json::parse(found->second.text, nullptr, /*allow_exceptions=*/false);
  return kept.is_object() ? std::move(kept) : Json::object();
}

void keepObject(UnknownFields& fields, const std::string& key, const Json& object) {
  if (object.empty()) {
    fields.erase(key);
  } else {
    fields[key] = {compactJson(object)};
  }
}

}  // namespace gesso
