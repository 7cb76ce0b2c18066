#pragma once

#include <memory>
#include <string_view>

#include "engine/memory/backend.h"
#include "engine/protocol/messages.h"

namespace gesso {

struct OpenedDevice {
  std::unique_ptr<Backend> backend;
  EngineReady description;
};

// `name` is auto, cpu, cuda, cuda:N or sim. Throws an Error if there is no such device.
OpenedDevice openDevice(std::string_view name, int threads = 0);

}  // namespace gesso
