#include "engine/ops/fused_checks.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <cmath>
#include <format>
#include <map>
#include <mutex>
#include <optional>

#include "engine/ops/dry_run.h"
#include "engine/ops/fused/launch.h"
#include "engine/ops/runtime.h"

namespace gesso::fused {
namespace {

// Like LibTorch's own kernels, these belong to the process.
struct Registry {
  struct OnDevice {
    Launcher launcher;
    std::map<std::pair<Operator, DType>, bool> verdicts;
  };

  static Registry& instance() {
    static Registry registry;
    return registry;
  }

  std::recursive_mutex mutex;
  std::map<Device::Kind, OnDevice> devices{{Device::Kind::Cpu, {runOnCpu}}};
  std::vector<std::string> warnings;
  std::optional<bool> forcedVerdict;  // During a check.
  std::atomic<bool> isOff = false;
};

std::vector<Tensor> probeAs(bool isFused, Operator which, Device device, DType dtype) {
  struct Forcing {
    explicit Forcing(bool verdict) { Registry::instance().forcedVerdict = verdict; }
    ~Forcing() { Registry::instance().forcedVerdict.reset(); }
  };
  const Forcing forcing(isFused);
  return probe(which, device, dtype);
}

bool agree(const Tensor& fused, const Tensor& plain) {
  // The plain forms round several times on the way.
  const float tolerance = plain.dtype() == DType::Float32   ? 1e-4F
                          : plain.dtype() == DType::Float16 ? 5e-3F
                                                            : 4e-2F;
  const std::vector<float> expected = ops::toFloats(plain);
  float largest = 0;
  for (const float value : expected) largest = std::max(largest, std::abs(value));
  return std::ranges::equal(ops::toFloats(fused), expected, [&](float a, float b) {
    return std::abs(a - b) <= tolerance * largest;
  });
}

// What is wrong with the operator, if anything. Lack of memory throws instead, since pictures must
// not depend on free memory.
std::optional<std::string> faultOf(Operator which, Device device, DType dtype) {
  const DryRun::Pause forReal;
  try {
    const std::vector<Tensor> plain = probeAs(false, which, device, dtype);
    if (std::ranges::equal(probeAs(true, which, device, dtype), plain, agree)) return std::nullopt;
    return "disagrees with the plain operator";
  } catch (const std::exception& failure) {
    if (ops::isOutOfMemory(failure)) throw;
    return std::format("failed ({})", ops::messageOf(failure));
  }
}

}  // namespace

void setLauncher(Device::Kind kind, Launcher launcher) {
  Registry& registry = Registry::instance();
  const std::scoped_lock lock(registry.mutex);
  registry.devices[kind] = {launcher};
}

void turnOff() { Registry::instance().isOff = true; }

bool isTrusted(Operator which, Device device, DType dtype) {
  Registry& registry = Registry::instance();
  if (registry.isOff ||
      (dtype != DType::Float32 && dtype != DType::Float16 && dtype != DType::BFloat16))
    return false;
  const std::scoped_lock lock(registry.mutex);
  if (registry.forcedVerdict) return *registry.forcedVerdict;
  const auto found = registry.devices.find(device.kind);
  // The plan is for another machine's device.
  if (found == registry.devices.end()) return DryRun::isActive();
  auto& [launcher, verdicts] = found->second;
  if (const auto known = verdicts.find({which, dtype}); known != verdicts.end())
    return known->second;
  std::optional<std::string> fault;
  try {
    fault = faultOf(which, device, dtype);
  } catch (const std::exception&) {
    if (!DryRun::isActive()) throw;
    return true;  // The real run checks again, and can recover from a lack of memory.
  }
  if (fault) {
    constexpr std::array names{"group norm",  "GEGLU",          "modulated layer norm",
                               "RMS norm",    "dequantisation", "int8 and 4-bit weights",
                               "writing text"};
    registry.warnings.push_back(std::format(
        "The fused kernel for {} {} on this device, so it is not used. Only speed is lost.",
        names.at(static_cast<std::size_t>(which)), *fault));
  }
  return verdicts[{which, dtype}] = !fault;
}

std::vector<std::string> takeWarnings() {
  Registry& registry = Registry::instance();
  const std::scoped_lock lock(registry.mutex);
  return std::exchange(registry.warnings, {});
}

void launch(Device device, const Launch& launch) {
  Registry& registry = Registry::instance();
  std::unique_lock lock(registry.mutex);
  const Launcher launcher = registry.devices.at(device.kind).launcher;
  lock.unlock();
  launcher(launch);
}

}  // namespace gesso::fused
