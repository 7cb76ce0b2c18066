#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>

#include "engine/library/downloads/download.h"
#include "engine/library/downloads/http.h"
#include "engine/library/downloads/hub_settings.h"
#include "engine/library/downloads/partial_file.h"

namespace gesso {

struct RemoteFile {
  std::string checksum;  // Empty if the hub gave none.
  std::optional<std::uint64_t> bytes;
};

// A model's repository on the hub. Its calls throw HubUnavailable when the hub fails or refuses.
class Repository {
 public:
  using WaitListener = std::function<void(std::chrono::seconds)>;

  // `onWait` hears of each wait that the hub asks for.
  Repository(HubSettings settings, const CatalogueModel& model, const std::stop_token& stop,
             WaitListener onWait);

  RemoteFile describe(const std::string& source);

  // As its model card names it. Empty if the card names none, or the hub does not give the card.
  std::string licence();

  // Exactly these bytes of `source`.
  std::string read(const std::string& source, std::uint64_t offset, std::uint64_t count);

  // Adds the rest of `source` to `part`, resuming when the connection drops. It stops early if
  // there is more than `bytes`.
  void fetch(const std::string& source, std::optional<std::uint64_t> bytes, PartialFile& part,
             const std::function<void()>& onData);

 private:
  using HopVisitor = std::function<bool(const HttpResponse&, bool fromHub)>;

  // Starts at the hub's address for `source`, unless the request has its own. Follows redirects for
  // as long as `goOn` agrees.
  HttpResponse request(const std::string& source, HttpRequest request, const HopVisitor& goOn = {});
  void waitToRetry(const std::string& source, int tries, const HttpResponse& response) const;
  void requireFile(const std::string& source, const HttpResponse& response) const;
  std::string explain(const HttpResponse& response) const;
  HubUnavailable failure(const std::string& source, const std::string& reason) const;

  HubSettings settings_;
  const CatalogueModel& model_;
  std::stop_token stop_;
  WaitListener onWait_;
  std::string origin_;
  HttpSession session_;
  // Where the hub last sent read(), so that it is not asked again for each range.
  std::map<std::string, std::string> storageAddresses_;
};

}  // namespace gesso
