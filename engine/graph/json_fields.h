#pragma once

#include <string>
#include <string_view>

#include "engine/core/json.h"
#include "engine/graph/graph.h"

// JSON that other programs wrote, in which anything may be missing or of another type. None of
// these throws.
namespace gesso {

Value valueFromJson(const Json& json);
Json valueToJson(const Value& value);

// Null if there is none.
const Json& memberOf(const Json& object, std::string_view key);
const Json& itemOf(const Json& list, std::size_t index);
// Empty if the member is not one.
const Json& listOf(const Json& object, std::string_view key);
const Json& objectOf(const Json& object, std::string_view key);

// A text, or a whole number's digits, also if it is written as 3.0. Else empty.
std::string textOf(const Json& json);
// A number from 0, which may be written as text. Else -1.
int indexOf(const Json& json);

// The object that `fields` holds under `key`, or an empty one.
Json keptObject(const UnknownFields& fields, const std::string& key);
// An empty object is not kept.
void keepObject(UnknownFields& fields, const std::string& key, const Json& object);

}  // namespace gesso
