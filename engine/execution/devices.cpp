#include "engine/execution/devices.h"

#include <charconv>

#include "engine/core/locations.h"
#include "engine/core/text.h"
#include "engine/cuda/cuda_backend.h"
#include "engine/ops/runtime.h"
#include "engine/sim/sim_backend.h"

namespace gesso {
namespace {

std::optional<int> cudaIndex(std::string_view name) {
  if (name == "cuda") return 0;
  if (!name.starts_with("cuda:")) return std::nullopt;
  int index = 0;
  const auto [end, failure] = std::from_chars(name.data() + 5, name.data() + name.size(), index);
  if (failure != std::errc() || end != name.data() + name.size() || index < 0) return std::nullopt;
  return index;
}

const char* precisionName(DType dtype) {
  if (dtype == DType::Float32) return "fp32";
  return dtype == DType::Float16 ? "fp16" : "bf16";
}

}  // namespace

OpenedDevice openDevice(std::string_view name, int threads) {
  ops::setThreadCount(threads);
  OpenedDevice opened;
  const std::string wanted = lowerAscii(trimmed(name));
  if (const auto index = cudaIndex(wanted)) {
    opened.backend = cuda::openBackend(*index);
  } else if (wanted == "auto" && cuda::driverIsPresent()) {
    try {
      opened.backend = cuda::openBackend(0);
    } catch (const Error& error) {
      opened.description.note = error.what();
    }
  } else if (wanted == "sim") {
    opened.backend =
        sim::openBackend(sim::parseSettings(environmentValue("GESSO_SIM").value_or("")));
  } else if (wanted != "auto" && wanted != "cpu") {
    throw badInput("There is no device {}. Use auto, cpu, cuda, cuda:N or sim.", inQuotes(name));
  }
  if (!opened.backend) opened.backend = openCpuBackend();

  const Compute compute = opened.backend->compute();
  EngineReady& description = opened.description;
  description.device = compute.device.kind == Device::Kind::Cuda
                           ? formatted("cuda:{}", compute.device.index)
                       : compute.device.isHost() ? "cpu"
                                                 : "sim";
  description.deviceName = opened.backend->deviceName();
  description.precision = precisionName(compute.half);
  description.threads = ops::threadCount();
  description.torchVersion = ops::torchVersion();
  description.builtWithCuda = cuda::isBuiltIn();
  return opened;
}

}  // namespace gesso
