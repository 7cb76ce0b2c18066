#include "engine/library/downloads/repository.h"

#include <algorithm>
#include <charconv>

#include "engine/core/text.h"
#include "engine/graph/json_fields.h"
#include "engine/library/downloads/checksum.h"
#include "engine/library/downloads/pause.h"

namespace gesso {
namespace {

constexpr int mostRedirects = 10;

constexpr long partialContent = 206;
constexpr long unauthorised = 401;
constexpr long forbidden = 403;
constexpr long notFound = 404;
constexpr long requestTimeout = 408;
constexpr long rangeNotSatisfiable = 416;
constexpr long tooManyRequests = 429;
constexpr long firstServerError = 500;

struct LongerThanExpected : std::exception {};

std::optional<std::uint64_t> leadingNumber(std::string_view text) {
  std::uint64_t number = 0;
  if (std::from_chars(text.data(), text.data() + text.size(), number).ec != std::errc()) return {};
  return number;
}

bool serverIsBusy(const HttpResponse& response) {
  return response.status == requestTimeout || response.status == tooManyRequests ||
         response.status >= firstServerError;
}

// A busy hub gets as many tries as huggingface_hub gives it.
bool isLastTry(int tries, const HttpResponse& response) {
  return tries >= (serverIsBusy(response) ? 6 : 5);
}

// The hub's limit reads `"resolvers";r=0;t=55`: no requests remain for the next 55 seconds.
std::optional<std::uint64_t> secondsAskedFor(const HttpResponse& response) {
  const std::string limit = replaceAll(response.header("ratelimit"), " ", "");
  constexpr std::string_view spent = ";r=0;t=";
  if (const std::size_t at = limit.find(spent);
      response.status == tooManyRequests && at != std::string::npos) {
    // The hub rounds down, so one more is needed.
    if (const auto seconds = leadingNumber(std::string_view(limit).substr(at + spent.size())))
      return std::max(*seconds, *seconds + 1);
  }
  return leadingNumber(response.header("retry-after"));
}

}  // namespace

Repository::Repository(HubSettings settings, const CatalogueModel& model,
                       const std::stop_token& stop, WaitListener onWait)
    : settings_(std::move(settings)),
      model_(model),
      stop_(stop),
      onWait_(std::move(onWait)),
      origin_(originOf(settings_.endpoint)),
      session_(settings_.stallLimit, stop) {
  if (origin_.empty()) throw badInput("HF_ENDPOINT is not a web address. Correct or unset it.");
}

RemoteFile Repository::describe(const std::string& source) {
  RemoteFile file;
  // The hub describes a large file as it redirects to its storage, whose ETag is something else.
  const auto readHop = [&](const HttpResponse& hop, bool fromHub) {
    if (file.checksum.empty()) file.checksum = checksumIn(hop.header("x-linked-etag"));
    file.bytes = leadingNumber(hop.header("x-linked-size"));
    if (hop.status / 100 == 2) {
      if (!file.bytes) file.bytes = leadingNumber(hop.header("content-length"));
      if (file.checksum.empty() && (fromHub || hop.headers.contains("x-repo-commit"))) {
        file.checksum = checksumIn(hop.header("etag"));
      }
    }
    return file.checksum.empty() || !file.bytes;
  };
  for (int tries = 1;; ++tries) {
    const HttpResponse response = request(source, {}, readHop);
    if (!response.redirect.empty()) return file;
    const bool mayPass = serverIsBusy(response) || response.fault == HttpFault::Interrupted;
    if (!mayPass || isLastTry(tries, response)) {
      requireFile(source, response);
      return file;
    }
    waitToRetry(source, tries, response);
  }
}

std::string Repository::licence() {
  constexpr std::size_t longestAnswer = 8 << 20;
  constexpr std::size_t longestName = 100;
  std::string answer;
  const auto receive = [&](const HttpResponse& /*response*/, std::string_view data) {
    answer += data;
    if (answer.size() > longestAnswer) throw LongerThanExpected();
  };
  try {
    request("the model card",
            {.url = settings_.endpoint + "/api/models/" + encodeUrlPath(model_.repository),
             .sink = receive});
  } catch (const LongerThanExpected&) {
    return "";
  } catch (const HubUnavailable&) {
    return "";
  }
  const Json json = Json::parse(answer, nullptr, /*allow_exceptions=*/false);
  const Json& card = objectOf(json, "cardData");
  // A licence that is not on the hub's list is "other", and has a name of its own.
  std::string name = textOf(memberOf(card, "license_name"));
  if (name.empty()) name = textOf(memberOf(card, "license"));
  if (name.empty()) name = textOf(itemOf(memberOf(card, "license"), 0));
  return name == "other" || name.size() > longestName ? "" : name;
}

std::string Repository::read(const std::string& source, std::uint64_t offset, std::uint64_t count) {
  std::string bytes;
  const auto receive = [&](const HttpResponse& response, std::string_view data) {
    requireFile(source, response);
    if (response.status != partialContent && offset > 0) {
      throw failure(source,
                    "it sends only whole files, and this takes parts of one. Use another "
                    "HF_ENDPOINT, or download the model.");
    }
    bytes += data;
    if (bytes.size() > count) throw LongerThanExpected();
  };
  std::string& address = storageAddresses_[source];
  const auto noteHop = [&](const HttpResponse& hop, bool /*fromHub*/) {
    if (!hop.redirect.empty()) address = hop.redirect;
    return true;
  };
  for (int tries = 1;; ++tries) {
    bytes.clear();
    const bool isDirect = !address.empty();
    HttpResponse response;
    try {
      response =
          request(source, {.url = address, .fromByte = offset, .byteCount = count, .sink = receive},
                  noteHop);
    } catch (const LongerThanExpected&) {
      bytes.resize(count);
    }
    if (bytes.size() == count) return bytes;
    address.clear();
    if (isDirect) continue;  // That address may have expired.
    const bool mayPass = serverIsBusy(response) || response.fault == HttpFault::Interrupted;
    if (!mayPass || isLastTry(tries, response)) {
      requireFile(source, response);
      throw failure(source, "it sent less of the file than it said there is. Try again.");
    }
    waitToRetry(source, tries, response);
  }
}

void Repository::fetch(const std::string& source, std::optional<std::uint64_t> bytes,
                       PartialFile& part, const std::function<void()>& onData) {
  bool begun = false;
  const auto receive = [&](const HttpResponse& response, std::string_view data) {
    if (!std::exchange(begun, true)) {
      requireFile(source, response);
      // A server that ignores Range sends it all. One that sends other bytes fails the checksum.
      if (response.status != partialContent) part.clear();
    }
    part.append(data);
    if (bytes && part.bytes() > *bytes) throw LongerThanExpected();
    onData();
  };
  std::uint64_t furthest = part.bytes();
  for (int tries = 0; !bytes || part.bytes() < *bytes;) {
    begun = false;
    HttpResponse response;
    try {
      // Always from the hub: the address that it redirects to expires.
      response = request(source, {.fromByte = part.bytes(), .sink = receive});
    } catch (const LongerThanExpected&) {
      return;
    }
    const bool badRange = response.status == rangeNotSatisfiable;
    if (badRange) part.clear();
    tries = part.bytes() > furthest ? 0 : tries + 1;
    furthest = std::max(furthest, part.bytes());
    const bool dropped =
        response.fault != HttpFault::None && response.fault != HttpFault::Certificate;
    if (!(badRange || dropped || serverIsBusy(response)) || isLastTry(tries, response)) {
      requireFile(source, response);
      return;
    }
    waitToRetry(source, tries, response);
  }
}

void Repository::waitToRetry(const std::string& source, int tries,
                             const HttpResponse& response) const {
  constexpr std::uint64_t longestSeconds = 3600;
  const std::optional<std::uint64_t> asked = secondsAskedFor(response);
  if (!asked) return pauseFor(std::chrono::milliseconds(tries == 0 ? 0 : 250 << tries), stop_);
  if (*asked > longestSeconds) {
    throw failure(source, formatted("it asks for a wait of {} minutes (HTTP {}). Try again then, "
                                    "which resumes, or set HF_TOKEN for a higher limit.",
                                    *asked / 60, response.status));
  }
  const std::chrono::seconds wait(*asked);
  if (*asked > 0) onWait_(wait);
  pauseFor(wait, stop_);
}

HttpResponse Repository::request(const std::string& source, HttpRequest request,
                                 const HopVisitor& goOn) {
  if (settings_.offline) {
    throw failure(source,
                  "HF_HUB_OFFLINE is set, and the file is not in the hub's cache. Unset it.");
  }
  if (request.url.empty()) {
    request.url =
        formatted("{}/{}/resolve/{}/{}", settings_.endpoint, encodeUrlPath(model_.repository),
                  replaceAll(encodeUrlPath(model_.revision), "/", "%2F"), encodeUrlPath(source));
  }
  for (int hop = 0; hop <= mostRedirects; ++hop) {
    const bool toHub = originOf(request.url) == origin_;
    request.bearerToken = toHub ? settings_.token : "";
    HttpResponse response = session_.send(request);
    const bool wanted = !goOn || goOn(response, toHub);
    if (!wanted || response.redirect.empty()) return response;
    if (origin_.starts_with("https:") && !originOf(response.redirect).starts_with("https:")) {
      throw failure(source, "it redirects to an unencrypted address. Use another HF_ENDPOINT.");
    }
    request.url = response.redirect;
  }
  throw failure(source, "it redirects without end. Check HF_ENDPOINT and any proxy.");
}

void Repository::requireFile(const std::string& source, const HttpResponse& response) const {
  if (response.fault != HttpFault::None || response.status / 100 != 2) {
    throw failure(source, explain(response));
  }
  if (lowerAscii(response.header("content-type")).starts_with("text/html")) {
    throw failure(source,
                  "it sent an HTML page instead of the file. Sign in to the network if it asks for "
                  "that, and check HF_ENDPOINT and any proxy.");
  }
}

std::string Repository::explain(const HttpResponse& response) const {
  if (response.fault == HttpFault::Certificate) {
    return formatted(
        "its certificate cannot be verified ({}). If a proxy signs your traffic, set SSL_CERT_FILE "
        "to a bundle with its authority.",
        response.faultText);
  }
  if (response.fault != HttpFault::None) {
    return formatted(
        "the connection failed ({}). Check the network and try again, which resumes, or set "
        "HF_ENDPOINT to a mirror.",
        response.faultText);
  }
  const std::string page = origin_ + "/" + model_.repository;
  const char* tokenRemedy = settings_.token.empty()
                                ? "set HF_TOKEN to an access token of yours"
                                : "check that HF_TOKEN is valid and may read it";
  if (response.header("x-error-code") == "GatedRepo") {
    return formatted("the model is gated. Accept its terms at {}, and {}.", page, tokenRemedy);
  }
  if (response.status == unauthorised || response.status == forbidden) {
    return formatted(
        "access was refused (HTTP {}). Check that {} opens from this network; if it needs an "
        "account, {}.",
        response.status, page, tokenRemedy);
  }
  if (response.status == notFound) {
    return formatted(
        "it has no such file at revision {} (HTTP 404). Check HF_ENDPOINT, or get the model from "
        "{} by hand.",
        model_.revision, page);
  }
  return formatted("it answered HTTP {}. Try again later, or set HF_ENDPOINT to a mirror.",
                   response.status);
}

HubUnavailable Repository::failure(const std::string& source, const std::string& reason) const {
  return HubUnavailable(
      formatted("Cannot download {} of {} from {}: {}", source, model_.label(), origin_, reason));
}

}  // namespace gesso
