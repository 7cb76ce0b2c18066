#pragma once

#include "engine/core/json.h"

namespace gesso::server {

// What `gesso serve` hands to gesso-server, as one argument. The token is not among them, since any
// user can read a program's arguments.
struct Settings {
  std::string address = "127.0.0.1";
  int port = 8188;
  std::vector<std::string> origins;  // Of the web pages that may call it.
  bool sendsPreviews = false;        // Some clients take every picture on the socket for a result.
  std::vector<std::string> modelFolders;
  std::string inputFolder;
  std::string outputFolder;
  std::string device;
  int threads = 0;
  std::string setup = "{}";  // As a worker takes it.
  std::uint64_t vram = 0;
  std::uint64_t ram = 0;
  bool asJson = false;
};

// NOLINTNEXTLINE: the library's macro chooses its own names.
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Settings, address, port, origins, sendsPreviews, modelFolders,
                                   inputFolder, outputFolder, device, threads, setup, vram, ram,
                                   asJson)

}  // namespace gesso::server
