#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <stop_token>
#include <string>
#include <string_view>

namespace gesso {

enum class HttpFault : std::uint8_t { None, NoConnection, Certificate, Stalled, Interrupted };

struct HttpResponse {
  long status = 0;
  std::map<std::string, std::string> headers;  // By lower-case name.
  std::string redirect;                        // The absolute address, if it is one.
  HttpFault fault = HttpFault::None;
  std::string faultText;

  std::string header(const std::string& name) const;
};

// Takes each piece of a successful response's body. It may throw to end the transfer.
using BodySink = std::function<void(const HttpResponse&, std::string_view)>;

struct HttpRequest {
  std::string url;
  std::string bearerToken;
  std::uint64_t fromByte = 0;
  std::uint64_t byteCount = 0;  // 0: to the end.
  BodySink sink;                // Without one, the request is a HEAD.
};

// Makes one request at a time, keeping connections open. It follows no redirect, so the caller
// decides who sees the token.
class HttpSession {
 public:
  HttpSession(std::chrono::seconds stallLimit, std::stop_token stop);

  // Throws Cancelled as soon as a stop is requested.
  HttpResponse send(const HttpRequest& request);

 private:
  std::chrono::seconds stallLimit_;
  std::stop_token stop_;
  std::shared_ptr<void> connections_;  // libcurl's multi handle.
};

// "https://host:port", without credentials or a default port. Empty if `url` is malformed.
std::string originOf(const std::string& url);

// Percent-encodes all but unreserved characters and slashes.
std::string encodeUrlPath(std::string_view path);

}  // namespace gesso
