#include "engine/os/gpu_driver.h"

#include <charconv>
#include <fstream>
#include <set>

namespace gesso {
namespace {

constexpr int oldestDriver = 525;  // The first for CUDA 12.

std::string firstWordOf(const Path& file) {
  std::string word;
  std::ifstream(file) >> word;
  return word;
}

bool isPresent(const Path& path) {
  std::error_code unreadable;
  return std::filesystem::exists(path, unreadable);
}

// WSL puts the Windows driver at the second path.
bool canReachDriverUnder(const Path& root) {
  return isPresent(root / "dev/nvidiactl") || isPresent(root / "usr/lib/wsl/lib/libcuda.so.1");
}

}  // namespace

bool hasNvidiaDriver(const Path& root) {
  return isPresent(root / "proc/driver/nvidia/version") || canReachDriverUnder(root);
}

bool canReachNvidiaDriver() { return canReachDriverUnder("/"); }

bool hasGpuDeviceFile() { return isPresent("/dev/nvidiactl") || hasWslGpuDeviceFile(); }

bool hasWslGpuDeviceFile() { return isPresent("/dev/dxg"); }

std::string nvidiaCardName(const Path& root) {
  std::error_code missing;
  const std::set<Path> cards(
      std::filesystem::directory_iterator(root / "proc/driver/nvidia/gpus", missing), {});
  if (cards.empty()) return "";
  std::string label;
  std::string name;
  std::ifstream information(*cards.begin() / "information");
  std::getline(information >> label >> std::ws, name);
  return label == "Model:" ? name : "";
}

std::string nvidiaDriverVersion(const Path& root) {
  return firstWordOf(root / "sys/module/nvidia/version");
}

std::optional<std::string> nvidiaDriverFault(const Path& root) {
  const std::string version = nvidiaDriverVersion(root);
  int major = oldestDriver;
  std::from_chars(version.data(), version.data() + version.size(), major);
  if (major < oldestDriver)
    return formatted(
        "The NVIDIA driver is version {}, and CUDA 12 needs {} or newer. Update it, and restart.",
        version, oldestDriver);
  if (hasNvidiaDriver(root)) return std::nullopt;
  std::error_code absent;
  for (const auto& device :
       std::filesystem::directory_iterator(root / "sys/bus/pci/devices", absent)) {
    const bool isCard = firstWordOf(device.path() / "vendor") == "0x10de" &&
                        firstWordOf(device.path() / "class").starts_with("0x03");
    if (!isCard) continue;
    const Path driver = std::filesystem::read_symlink(device.path() / "driver", absent).filename();
    if (driver == "nvidia")
      return "This container cannot reach the NVIDIA card. Start it with the GPU, as `docker run "
             "--gpus all` does.";
    return formatted(
        "There is an NVIDIA card with {}. Install NVIDIA's, version {} or newer, and restart. "
        "Secure Boot may need it signed.",
        driver.empty() ? "no driver"
                       : formatted("the {} driver, which has no CUDA", driver.string()),
        oldestDriver);
  }
  return std::nullopt;
}

}  // namespace gesso
