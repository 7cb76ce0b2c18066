#pragma once

#include <optional>
#include <string>

#include "engine/os/files.h"

// What the system's files say of NVIDIA's driver, which a build without CUDA can ask too.
namespace gesso {

bool hasNvidiaDriver(const Path& root = "/");
// Stricter: a container may see the driver's version and yet have no access to it.
bool canReachNvidiaDriver();
// Whether there is a GPU's device file: NVIDIA's, or the one through which WSL reaches Windows'
// driver.
bool hasGpuDeviceFile();
bool hasWslGpuDeviceFile();

// Such as "NVIDIA GeForce RTX 3060", of the first card on the bus. Empty under WSL.
std::string nvidiaCardName(const Path& root = "/");

// Such as "550.54.14". Empty if the kernel has no such module.
std::string nvidiaDriverVersion(const Path& root = "/");

// With the remedy, if there is an NVIDIA card whose driver is missing or too old.
std::optional<std::string> nvidiaDriverFault(const Path& root = "/");

}  // namespace gesso
