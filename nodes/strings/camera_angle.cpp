#include <array>
#include <cmath>
#include <numbers>

#include "engine/core/json.h"
#include "nodes/strings/string_nodes.h"

namespace gesso::nodes {
namespace {

constexpr Input<int> azimuth{
    .name = "horizontal_angle",
    .tooltip = "Around the subject: 0 is its front, and 90 its right side.",
    .initial = 0,
    .range = {0, 360},
    .unit = "°"};
constexpr Input<int> elevation{.name = "vertical_angle",
                               .tooltip = "Above the subject. A negative angle looks up at it.",
                               .initial = 0,
                               .range = {-30, 60},
                               .unit = "°"};
constexpr Input<double> zoom{.name = "zoom",
                             .tooltip = "From 0 for a wide shot to 10 for a close-up.",
                             .initial = 5,
                             .range = {0, 10},
                             .step = 0.1};
constexpr Input<Image> subject{
    .name = "image",
    .tooltip = "Only ComfyUI's editor uses it, in its view of the scene.",
    .optional = true};
constexpr const char* cameraOutput = "camera_info";
constexpr Output<Text> words{.name = "prompt",
                             .tooltip = "The shot, in the words that camera-angle LoRAs know."};

std::string shotOf(int around, int above, double closeness) {
  constexpr std::array sides{"front", "front-right quarter", "right side", "back-right quarter",
                             "back",  "back-left quarter",   "left side",  "front-left quarter"};
  const char* level = above < -15  ? "low-angle"
                      : above < 15 ? "eye-level"
                      : above < 45 ? "elevated"
                                   : "high-angle";
  const char* distance = closeness < 2 ? "wide shot" : closeness < 6 ? "medium shot" : "close-up";
  return formatted("{} view {} shot {}", sides.at((around + 22) / 45 % 8), level, distance);
}

// It looks at the origin, with y up.
Json cameraOf(int around, int above, double closeness) {
  constexpr double radians = std::numbers::pi / 180;
  constexpr double distance = 6;
  const double overGround = distance * std::cos(above * radians);
  return {{"position",
           {{"x", overGround * std::sin(around * radians)},
            {"y", distance * std::sin(above * radians)},
            {"z", overGround * std::cos(around * radians)}}},
          {"target", {{"x", 0.0}, {"y", 0.0}, {"z", 0.0}}},
          {"zoom", 1 + 0.875 * (closeness / 10)},
          {"cameraType", "perspective"},
          {"fov", 35.0}};
}

void execute(RunContext& /*run*/, NodeCall& call) {
  const Json camera = cameraOf(call.get(azimuth), call.get(elevation), call.get(zoom));
  call.store(cameraOutput, {.literal = RawJson{camera.dump()}});
  call.set(words, shotOf(call.get(azimuth), call.get(elevation), call.get(zoom)));
}

}  // namespace

NodeType cameraAngle() {
  const OutputSpec camera{.name = cameraOutput,
                          .type = "LOAD3D_CAMERA",
                          .tooltip = "The camera's place and lens, as JSON."};
  return {{.id = "CameraAngle",
           .title = "Camera Angle",
           .summary = "Describes a view of a subject, for a prompt.",
           .inputs = {azimuth, elevation, zoom, subject},
           .outputs = {camera, words}},
          execute};
}

}  // namespace gesso::nodes
