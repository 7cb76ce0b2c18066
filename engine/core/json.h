#pragma once

#include <nlohmann/json.hpp>
#include <string>
#include <string_view>

namespace gesso {

using Json = nlohmann::json;
// For files that people read: keeps keys in the order written. Look-ups in it are linear.
using OrderedJson = nlohmann::ordered_json;

// Parses JSON in any encoding that decodeText knows. Python's bare NaN and Infinity read as null.
// Throws an Error that names `source` and the line.
Json parseJson(std::string_view bytes, std::string_view source);

// One line of JSON. Bytes that are not UTF-8, as a file name may hold, are replaced.
std::string compactJson(const Json& json);

}  // namespace gesso
