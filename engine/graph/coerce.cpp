#include "engine/graph/coerce.h"

#include <charconv>
#include <cmath>
#include <limits>
#include <optional>

#include "engine/core/error.h"
#include "engine/core/text.h"
#include "engine/graph/input_forms.h"
#include "engine/graph/json_fields.h"
#include "engine/graph/socket_types.h"
#include "engine/os/files.h"

namespace gesso {
namespace {

template <typename Number>
std::optional<Number> parseAs(std::string_view text) {
  Number number{};
  const auto [end, failure] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (failure != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return number;
}

std::optional<Value> parseNumber(std::string_view text, bool wholeWanted) {
  text = trimmed(text);
  if (text.starts_with('+')) text.remove_prefix(1);
  if (const auto whole = parseAs<std::int64_t>(text)) return *whole;
  if (const auto large = parseAs<std::uint64_t>(text)) return *large;
  // "1,000" and "1.000" steps mean a thousand to many people, so neither may be read as 1.
  const std::size_t separator = text.find_first_of(",.");
  if (wholeWanted && separator != std::string_view::npos && text.size() - separator == 4) {
    return std::nullopt;
  }
  if (const auto real = parseAs<double>(replaceAll(std::string(text), ",", "."))) return *real;
  return std::nullopt;
}

std::optional<Value> numberOf(const Value& value, bool wholeWanted) {
  if (const auto* text = value.getIf<std::string>()) return parseNumber(*text, wholeWanted);
  if (value.getIf<RawJson>() != nullptr || value.getIf<bool>() != nullptr) return std::nullopt;
  return value;
}

std::optional<Value> wholeNumberOf(const Value& value) {
  auto number = numberOf(value, true);
  const double* real = number ? number->getIf<double>() : nullptr;
  if (real == nullptr) return number;
  constexpr double lastExactWhole = 0x1p53;
  if (*real != std::floor(*real) || std::abs(*real) >= lastExactWhole) return std::nullopt;
  return static_cast<std::int64_t>(*real);
}

std::string shown(const Value& value) {
  if (const auto* text = value.getIf<std::string>()) {
    return parseNumber(*text, false) ? std::string(trimmed(*text)).substr(0, 60) : inQuotes(*text);
  }
  return value.getIf<RawJson>() != nullptr ? inQuotes(value.toString()) : value.toString();
}

Value coerceRanged(const InputSpec& input, const Value& value) {
  const bool whole = input.kind == InputKind::Integer;
  const auto number = whole ? wholeNumberOf(value) : numberOf(value, false);
  if (!number) {
    throw badInput("{} is not a {}number. Use one from {} to {}.", shown(value),
                   whole ? "whole " : "", input.minimum, input.maximum);
  }
  const double real = number->asReal();
  if (std::isnan(real) || real < input.minimum || real > input.maximum) {
    throw badInput("{} is out of range. Use a value from {} to {}.", shown(value), input.minimum,
                   input.maximum);
  }
  return whole ? *number : Value(real);
}

Value coerceSeed(const Value& value) {
  const auto number = wholeNumberOf(value);
  if (!number || number->asReal() < 0) {
    throw badInput("{} is not a seed. Use a whole number from 0 to {}.", shown(value),
                   std::numeric_limits<std::uint64_t>::max());
  }
  return *number;
}

Value coerceBoolean(const Value& value) {
  const std::string word = lowerAscii(trimmed(value.toString()));
  if (word == "true" || word == "1" || word == "yes" || word == "on") return true;
  if (word == "false" || word == "0" || word == "no" || word == "off") return false;
  throw badInput("{} is neither true nor false. Use one of those.", shown(value));
}

Value coerceChoice(const InputSpec& input, const Value& value) {
  const std::string word = lowerAscii(trimmed(value.toString()));
  for (const std::string& choice : input.choices) {
    if (lowerAscii(choice) == word) return choice;
  }
  throw badInput("{} is not available. Choose one of: {}.", shown(value),
                 join(input.choices, ", "));
}

// ComfyUI's editor adds the folder to the name, as in "clipspace/mask.png [input]".
Value coerceImageName(std::string name) {
  constexpr std::string_view inputMark = " [input]";
  if (name.ends_with(inputMark)) name.resize(name.size() - inputMark.size());
  if (name.empty()) throw badInput("No image is chosen. Choose one from the inputs folder.");
  if (name.ends_with(" [output]") || name.ends_with(" [temp]") || !confinedPath(name)) {
    throw badInput(
        "{} is outside the inputs folder. Copy the image there and give its name; --inputs DIR "
        "moves the inputs folder.",
        inQuotes(name));
  }
  return name;
}

Value coerceJson(const InputSpec& input, const Value& value) {
  const std::string text = value.toString();
  if (text.size() > longestTextBytes) {
    throw badInput("The JSON is {} bytes long, and the limit is {}. Shorten it.", text.size(),
                   longestTextBytes);
  }
  if (trimmed(text).empty() || value == Value()) return input.initial;
  const Json json = parseJson(text, "The value");
  if (!json.is_structured()) {
    throw badInput("{} is neither a list nor an object. Write JSON, such as {}.", shown(value),
                   input.initial.toString());
  }
  return valueFromJson(json);
}

Value coerceText(const InputSpec& input, const Value& value) {
  if (holdsJson(input)) return coerceJson(input, value);
  if (mayNameNoFile(input) && trimmed(value.toString()).empty()) return "";
  if (value.getIf<RawJson>() != nullptr) {
    throw badInput("{} is not text. Give the value in quotes.", shown(value));
  }
  std::string text = value.toString();
  if (text.size() > longestTextBytes) {
    throw badInput("The text is {} bytes long, and the limit is {}. Shorten it.", text.size(),
                   longestTextBytes);
  }
  if (!isValidUtf8(text)) throw badInput("The text is not UTF-8. Convert it and try again.");
  if (input.kind == InputKind::ImageName) return coerceImageName(std::move(text));
  if (input.kind == InputKind::ModelName && text.empty()) {
    throw badInput("No model is chosen. Choose one from the {} folder.", input.modelFolder);
  }
  if (input.kind == InputKind::ModelName && !confinedPath(text)) {
    throw badInput(
        "{} is outside the models folders. Name a model under a {} folder; --models DIR adds a "
        "models folder.",
        inQuotes(text), input.modelFolder);
  }
  if (input.outputName && !text.empty() && !confinedPath(text)) {
    throw badInput(
        "{} is outside the output folder. Use a name such as \"portraits/fox\"; --out DIR moves "
        "the output folder.",
        inQuotes(text));
  }
  return text;
}

// A socket for numbers, texts or anything takes a value too, as from a primitive.
Value coerceForSocket(const InputSpec& input, const Value& value) {
  if (typeFits(typeOfValue(value), input.type)) return value;
  if (const auto* text = value.getIf<std::string>()) {
    const std::string word = lowerAscii(trimmed(*text));
    const auto typed =
        word == "true" || word == "false" ? Value(word == "true") : parseNumber(word, false);
    if (typed && typeFits(typeOfValue(*typed), input.type)) return *typed;
  }
  const std::string wanted = describeType(input.type);
  if (typeFits("INT", input.type) || typeFits("STRING", input.type)) {
    throw badInput("This input takes {}, but {} is {}. Connect a {} output instead.", wanted,
                   shown(value), typeOfValue(value), wanted);
  }
  throw badInput("This input takes a link, not a value. Connect an output of type {}.", wanted);
}

}  // namespace

Value coerce(const InputSpec& input, const Value& value) {
  switch (input.kind) {
    case InputKind::Integer:
    case InputKind::Real:
      return coerceRanged(input, value);
    case InputKind::Seed:
      return coerceSeed(value);
    case InputKind::Boolean:
      return coerceBoolean(value);
    case InputKind::Choice:
      return coerceChoice(input, value);
    case InputKind::Text:
    case InputKind::ModelName:
    case InputKind::ImageName:
      return coerceText(input, value);
    case InputKind::Socket:
      break;
  }
  return coerceForSocket(input, value);
}

}  // namespace gesso
