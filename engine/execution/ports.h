#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "engine/execution/data.h"
#include "engine/graph/node_spec.h"

// Typed declarations of a node's inputs and outputs. Each converts to the plain data of a NodeSpec.
namespace gesso {

struct Seed;
struct Text;
struct Choice;
struct ModelName;
struct ImageName;

struct Range {
  double minimum = 0;
  double maximum = 0;
};

// An input that takes a link.
template <typename T>
struct Input {
  const char* name;
  const char* tooltip;

  operator InputSpec() const { return {.name = name, .type = socketType<T>, .tooltip = tooltip}; }
};

template <typename T>
  requires std::same_as<T, int> || std::same_as<T, double>
struct Input<T> {
  const char* name;
  const char* tooltip;
  T initial;
  Range range;
  T step = 1;
  const char* unit = "";

  operator InputSpec() const {
    constexpr bool whole = std::same_as<T, int>;
    return {.name = name,
            .kind = whole ? InputKind::Integer : InputKind::Real,
            .type = whole ? "INT" : "FLOAT",
            .tooltip = tooltip,
            .initial = initial,
            .minimum = range.minimum,
            .maximum = range.maximum,
            .step = static_cast<double>(step),
            .unit = unit};
  }
};

template <>
struct Input<Seed> {
  const char* name;
  const char* tooltip;

  operator InputSpec() const {
    return {.name = name, .kind = InputKind::Seed, .type = "INT", .tooltip = tooltip, .initial = 0};
  }
};

template <>
struct Input<Text> {
  const char* name;
  const char* tooltip;
  const char* initial = "";
  bool multiline = false;
  bool outputName = false;

  operator InputSpec() const {
    return {.name = name,
            .kind = InputKind::Text,
            .type = "STRING",
            .tooltip = tooltip,
            .initial = initial,
            .multiline = multiline,
            .outputName = outputName};
  }
};

template <>
struct Input<Choice> {
  const char* name;
  const char* tooltip;
  std::vector<std::string> (*choices)();  // The first is the default.

  operator InputSpec() const {
    return {.name = name,
            .kind = InputKind::Choice,
            .type = "COMBO",
            .tooltip = tooltip,
            .initial = choices().front(),
            .choices = choices()};
  }
};

template <>
struct Input<ModelName> {
  const char* name;
  const char* tooltip;
  const char* folder;

  operator InputSpec() const {
    return {.name = name,
            .kind = InputKind::ModelName,
            .type = "COMBO",
            .tooltip = tooltip,
            .initial = "",
            .modelFolder = folder};
  }
};

template <>
struct Input<ImageName> {
  const char* name;
  const char* tooltip;

  operator InputSpec() const {
    return {.name = name,
            .kind = InputKind::ImageName,
            .type = "COMBO",
            .tooltip = tooltip,
            .initial = ""};
  }
};

template <typename T>
struct Output {
  const char* name;
  const char* tooltip;

  operator OutputSpec() const { return {name, socketType<T>, tooltip}; }
};

}  // namespace gesso
