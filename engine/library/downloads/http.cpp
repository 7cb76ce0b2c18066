#include "engine/library/downloads/http.h"

#include <curl/curl.h>

#include <array>
#include <exception>

#include "engine/core/text.h"
#include "engine/os/locations.h"
#include "engine/os/system_info.h"

namespace gesso {
namespace {

using Clock = std::chrono::steady_clock;

// A packaged libcurl carries its own list, which lacks the authorities that an administrator added.
std::optional<std::string> certificateBundle() {
  for (const char* variable : {"SSL_CERT_FILE", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE"}) {
    if (auto path = environmentValue(variable)) return path;
  }
  if (const auto path = systemCertificateBundle()) return path->string();
  return std::nullopt;
}

HttpFault faultOf(CURLcode code) {
  switch (code) {
    case CURLE_OK:
      return HttpFault::None;
    case CURLE_COULDNT_RESOLVE_HOST:
    case CURLE_COULDNT_RESOLVE_PROXY:
    case CURLE_COULDNT_CONNECT:
    case CURLE_URL_MALFORMAT:
    case CURLE_UNSUPPORTED_PROTOCOL:
      return HttpFault::NoConnection;
    case CURLE_PEER_FAILED_VERIFICATION:
    case CURLE_SSL_CACERT_BADFILE:
      return HttpFault::Certificate;
    case CURLE_OPERATION_TIMEDOUT:
      return HttpFault::Stalled;
    default:
      return HttpFault::Interrupted;
  }
}

class Transfer {
 public:
  Transfer(CURLM* connections, const HttpRequest& request)
      : connections_(connections), sink_(request.sink) {
    if (!easy_) throw runFailed("libcurl could not start. Check that memory is free.");
    set(CURLOPT_URL, request.url.c_str());
    set(CURLOPT_PROTOCOLS_STR, "http,https");
    set(CURLOPT_USERAGENT, ("gesso/" + gessoVersion()).c_str());
    set(CURLOPT_NOBODY, sink_ ? 0L : 1L);
    set(CURLOPT_NOSIGNAL, 1L);
    set(CURLOPT_QUICK_EXIT, 1L);  // A cancel does not wait for a slow name look-up.
    set(CURLOPT_BUFFERSIZE, 1L << 20);
    set(CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
    set(CURLOPT_ERRORBUFFER, errorText_.data());
    set(CURLOPT_HEADERFUNCTION, &Transfer::onHeader);
    set(CURLOPT_HEADERDATA, this);
    set(CURLOPT_WRITEFUNCTION, &Transfer::onBody);
    set(CURLOPT_WRITEDATA, this);
    if (const auto bundle = certificateBundle()) set(CURLOPT_CAINFO, bundle->c_str());
    if (const auto folder = environmentValue("SSL_CERT_DIR")) set(CURLOPT_CAPATH, folder->c_str());
    const std::string lastByte =
        request.byteCount > 0 ? std::to_string(request.fromByte + request.byteCount - 1) : "";
    if (request.fromByte > 0 || request.byteCount > 0)
      set(CURLOPT_RANGE, formatted("{}-{}", request.fromByte, lastByte).c_str());
    addHeader("Accept-Encoding: identity");  // Sizes and ranges are those of the file itself.
    if (!request.bearerToken.empty()) addHeader("Authorization: Bearer " + request.bearerToken);
    set(CURLOPT_HTTPHEADER, headers_.get());
    curl_multi_add_handle(connections_, easy_.get());
  }
  Transfer(const Transfer&) = delete;
  Transfer& operator=(const Transfer&) = delete;
  ~Transfer() { curl_multi_remove_handle(connections_, easy_.get()); }

  HttpResponse run(std::chrono::seconds stallLimit, const std::stop_token& stop) {
    const std::stop_callback wake(stop, [this] { curl_multi_wakeup(connections_); });
    while (!stop.stop_requested()) {
      int count = 0;
      const CURLMcode state = curl_multi_perform(connections_, &count);
      if (sinkFailure_) std::rethrow_exception(sinkFailure_);
      if (state != CURLM_OK) return failed(HttpFault::Interrupted, curl_multi_strerror(state));
      if (const CURLMsg* done = curl_multi_info_read(connections_, &count)) {
        return finished(done->data.result);
      }
      if (Clock::now() - lastHeard_ > stallLimit) {
        return failed(HttpFault::Stalled, formatted("nothing came for {} s", stallLimit.count()));
      }
      curl_multi_poll(connections_, nullptr, 0, /*timeout_ms=*/250, nullptr);
    }
    throw Cancelled();
  }

 private:
  template <typename Setting>
  void set(CURLoption option, Setting value) {
    curl_easy_setopt(easy_.get(), option, value);
  }

  void addHeader(const std::string& line) {
    headers_.reset(curl_slist_append(headers_.release(), line.c_str()));
  }

  HttpResponse failed(HttpFault fault, std::string text) {
    response_.fault = fault;
    response_.faultText = std::move(text);
    return response_;
  }

  HttpResponse finished(CURLcode code) {
    if (code != CURLE_OK) {
      return failed(faultOf(code),
                    errorText_[0] != '\0' ? errorText_.data() : curl_easy_strerror(code));
    }
    const char* redirect = nullptr;
    curl_easy_getinfo(easy_.get(), CURLINFO_REDIRECT_URL, &redirect);
    if (redirect != nullptr) response_.redirect = redirect;
    return response_;
  }

  static std::size_t onHeader(char* data, std::size_t /*one*/, std::size_t size, void* self) {
    Transfer& transfer = *static_cast<Transfer*>(self);
    const std::string_view line(data, size);
    if (const std::size_t colon = line.find(':'); colon != std::string_view::npos) {
      transfer.response_.headers[lowerAscii(line.substr(0, colon))] =
          trimmed(line.substr(colon + 1));
    }
    curl_easy_getinfo(transfer.easy_.get(), CURLINFO_RESPONSE_CODE, &transfer.response_.status);
    transfer.lastHeard_ = Clock::now();
    return size;
  }

  static std::size_t onBody(char* data, std::size_t /*one*/, std::size_t size, void* self) {
    Transfer& transfer = *static_cast<Transfer*>(self);
    if (transfer.response_.status / 100 != 2 || !transfer.sink_) return size;
    try {
      transfer.sink_(transfer.response_, {data, size});
    } catch (...) {
      transfer.sinkFailure_ = std::current_exception();  // It must not unwind through C.
      return CURL_WRITEFUNC_ERROR;
    }
    transfer.lastHeard_ = Clock::now();
    return size;
  }

  CURLM* connections_;
  const BodySink& sink_;
  std::array<char, CURL_ERROR_SIZE> errorText_{};
  std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)> headers_{nullptr,
                                                                       curl_slist_free_all};
  std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> easy_{curl_easy_init(), curl_easy_cleanup};
  HttpResponse response_;
  std::exception_ptr sinkFailure_;
  Clock::time_point lastHeard_ = Clock::now();
};

std::string partOf(CURLU* url, CURLUPart part) {
  char* text = nullptr;
  if (curl_url_get(url, part, &text, CURLU_NO_DEFAULT_PORT) != CURLUE_OK) return "";
  std::string result = lowerAscii(text);
  curl_free(text);
  return result;
}

}  // namespace

std::string HttpResponse::header(const std::string& name) const {
  const auto found = headers.find(name);
  return found == headers.end() ? "" : found->second;
}

HttpSession::HttpSession(std::chrono::seconds stallLimit, std::stop_token stop)
    : stallLimit_(stallLimit), stop_(std::move(stop)) {
  static const CURLcode started = curl_global_init(CURL_GLOBAL_DEFAULT);
  if (started == CURLE_OK) connections_.reset(curl_multi_init(), curl_multi_cleanup);
  if (!connections_) throw runFailed("libcurl could not start. Check that memory is free.");
}

HttpResponse HttpSession::send(const HttpRequest& request) {
  return Transfer(connections_.get(), request).run(stallLimit_, stop_);
}

std::string originOf(const std::string& url) {
  const std::unique_ptr<CURLU, decltype(&curl_url_cleanup)> parsed(curl_url(), curl_url_cleanup);
  if (curl_url_set(parsed.get(), CURLUPART_URL, url.c_str(), 0) != CURLUE_OK) return "";
  const std::string port = partOf(parsed.get(), CURLUPART_PORT);
  return partOf(parsed.get(), CURLUPART_SCHEME) + "://" + partOf(parsed.get(), CURLUPART_HOST) +
         (port.empty() ? "" : ":" + port);
}

std::string encodeUrlPath(std::string_view path) {
  const std::string text(path);
  const std::unique_ptr<char, decltype(&curl_free)> encoded(
      curl_easy_escape(nullptr, text.c_str(), static_cast<int>(text.size())), curl_free);
  return replaceAll(encoded.get(), "%2F", "/");
}

}  // namespace gesso
