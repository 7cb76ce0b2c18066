#include "app/server/python_values.h"

#include <cmath>

#include "engine/core/text.h"
#include "engine/graph/input_forms.h"
#include "engine/interop/comfy/comfy_widgets.h"

namespace gesso::server {
namespace {

std::string reprOf(const Json& value) {
  if (value.is_null()) return "None";
  if (value.is_boolean()) return value == true ? "True" : "False";
  if (value.is_string()) return "'" + value.get<std::string>() + "'";
  if (value.is_number()) return value.dump();
  std::vector<std::string> parts;
  for (const auto& [key, member] : value.items())
    parts.push_back((value.is_object() ? "'" + key + "': " : "") + reprOf(member));
  return value.is_object() ? "{" + join(parts, ", ") + "}" : "[" + join(parts, ", ") + "]";
}

Json numberFrom(const Json& value, bool isWhole) {
  if (value.is_boolean()) return value == true ? 1 : 0;
  if (value.is_string()) {
    const Json number = Json::parse(value.get<std::string>(), nullptr, /*allow_exceptions=*/false);
    return number.is_number_integer() || (number.is_number() && !isWhole) ? number : value;
  }
  if (!isWhole || !value.is_number_float()) return value;
  const double whole = std::trunc(value.get<double>());
  if (whole >= 0 && whole < 0x1p64) return static_cast<std::uint64_t>(whole);
  return whole < 0 && whole > -0x1p63 ? Json(static_cast<std::int64_t>(whole)) : value;
}

Json convertedFor(const InputSpec& input, const Json& given) {
  if (given.is_array() || holdsJson(input)) return given;  // A list is a link.
  const Json& value = given.contains("__value__") ? given["__value__"] : given;
  switch (input.kind) {
    case InputKind::Integer:
    case InputKind::Seed:
    case InputKind::Real:
      return value.is_array() ? given : numberFrom(value, input.kind != InputKind::Real);
    case InputKind::Boolean:
      return isTruthy(value);
    case InputKind::Text:
      return value.is_string() ? value : Json(reprOf(value));
    default:
      return given;
  }
}

}  // namespace

bool isTruthy(const Json& value) {
  if (value.is_boolean()) return value.get<bool>();
  if (value.is_number()) return value != 0;
  return value.is_string() ? !value.get_ref<const std::string&>().empty() : !value.empty();
}

void convertValues(Json& prompt, const NodeCatalogue& catalogue) {
  for (Json& node : prompt) {
    if (!node.contains("inputs") || !node.contains("class_type") || !node["class_type"].is_string())
      continue;
    const NodeSpec* spec = catalogue.find(currentTypeName(node["class_type"].get<std::string>()));
    if (spec == nullptr) continue;
    Json& values = node["inputs"];
    for (const InputSpec& input : spec->inputs) {
      if (values.contains(input.name)) values[input.name] = convertedFor(input, values[input.name]);
    }
  }
}

}  // namespace gesso::server
