#include "tests/engine/library/downloads/fake_hub.h"

#include <httplib.h>

#include <QCryptographicHash>
#include <atomic>

namespace gesso::test {
namespace {

std::string digestOf(const std::string& bytes, QCryptographicHash::Algorithm algorithm) {
  return QCryptographicHash::hash(QByteArrayView(bytes), algorithm).toHex().toStdString();
}

class LoopbackServer {
 public:
  explicit LoopbackServer(const httplib::Server::Handler& handler) {
    server_.Get("/.*", handler);
    port_ = server_.bind_to_any_port("127.0.0.1");
    thread_ = std::thread([this] { server_.listen_after_bind(); });
    server_.wait_until_ready();
  }
  ~LoopbackServer() {
    server_.stop();
    thread_.join();
  }

  std::string address() const { return "http://127.0.0.1:" + std::to_string(port_); }

 private:
  httplib::Server server_;
  int port_ = 0;
  std::thread thread_;
};

}  // namespace

struct FakeHub::Servers {
  explicit Servers(std::map<std::string, std::string> served) : files(std::move(served)) {}

  void record(const httplib::Request& request, bool toStorage) {
    requests.push_back({toStorage, request.method, request.get_header_value("Range"),
                        request.get_header_value("Authorization")});
  }

  void answerAsHub(const httplib::Request& request, httplib::Response& response) {
    const std::scoped_lock lock(mutex);
    record(request, false);
    const std::string resolve = std::string("/") + repository + "/resolve/main/";
    const bool redirected = request.path.starts_with("/blob/");
    const std::string name = redirected ? request.path.substr(6)
                             : request.path.starts_with(resolve)
                                 ? request.path.substr(resolve.size())
                                 : "";
    const bool allowed = behaviour.requiredToken.empty() ||
                         requests.back().authorization == "Bearer " + behaviour.requiredToken;
    if (behaviour.busyAnswers-- > 0) {
      response.status = behaviour.busyStatus;
      if (behaviour.rateLimit.empty()) {
        response.set_header("Retry-After", "0");
      } else {
        response.set_header("RateLimit", behaviour.rateLimit);
      }
    } else if (!name.empty() && name == behaviour.gatedFile) {
      response.status = 401;
      response.set_header("X-Error-Code", "GatedRepo");
    } else if (behaviour.refusal != 0 || !allowed) {
      response.status = allowed ? behaviour.refusal : 401;
      response.set_header("X-Error-Code", behaviour.errorCode);
      response.set_content("<html>No.</html>", "text/html");
    } else if (request.path == std::string("/api/models/") + repository) {
      response.set_content(R"({"cardData": )" + behaviour.card + "}", "application/json");
    } else if (!files.contains(name)) {
      response.status = 404;
    } else if (name.ends_with(".safetensors") || name.ends_with(".gguf")) {
      response.set_header("X-Linked-Etag", '"' + sha256Of(files[name]) + '"');
      response.set_header("X-Linked-Size", std::to_string(files[name].size()));
      response.set_redirect(storage.address() + "/" + name, 302);
    } else if (!redirected) {
      response.set_redirect("/blob/" + name, 307);
    } else {
      if (behaviour.givesChecksums) {
        response.set_header("ETag", "W/\"" + gitBlobSha1Of(files[name]) + '"');
      }
      response.set_content(files[name], "text/plain");
    }
  }

  void answerAsStorage(const httplib::Request& request, httplib::Response& response) {
    const std::scoped_lock lock(mutex);
    record(request, true);
    const std::string body =
        behaviour.substitute.empty() ? files.at(request.path.substr(1)) : behaviour.substitute;
    // httplib serves ranges by itself, so it must not see one that is to be ignored.
    if (behaviour.ignoresRange) const_cast<httplib::Request&>(request).ranges.clear();
    const std::size_t stallAfter = std::exchange(behaviour.stallsAfterBytes, 0);
    const std::size_t limit = stallAfter > 0 ? stallAfter : behaviour.dropsAfterBytes;
    response.set_header("ETag", '"' + std::string(64, 'a') + '"');
    response.set_content_provider(
        body.size(), behaviour.contentType,
        [=, this](std::size_t offset, std::size_t length, httplib::DataSink& sink) {
          const std::size_t count = limit == 0 ? length : std::min(length, limit);
          weightBytesSent += count;
          sink.write(body.data() + offset, count);
          std::unique_lock waiting(mutex);
          if (stallAfter > 0) closed.wait(waiting, [this] { return closing; });
          return count == length;
        });
  }

  std::mutex mutex;
  std::condition_variable closed;
  bool closing = false;
  std::atomic<std::size_t> weightBytesSent = 0;
  std::map<std::string, std::string> files;
  Behaviour behaviour;
  std::vector<Request> requests;
  LoopbackServer storage{[this](const auto& in, auto& out) { answerAsStorage(in, out); }};
  LoopbackServer hub{[this](const auto& in, auto& out) { answerAsHub(in, out); }};
};

FakeHub::FakeHub(std::map<std::string, std::string> files)
    : servers_(std::make_unique<Servers>(std::move(files))) {}

FakeHub::~FakeHub() {
  const std::scoped_lock lock(servers_->mutex);
  servers_->closing = true;
  servers_->closed.notify_all();
}

std::string FakeHub::endpoint() const { return servers_->hub.address(); }

void FakeHub::behave(Behaviour behaviour) {
  const std::scoped_lock lock(servers_->mutex);
  servers_->behaviour = std::move(behaviour);
}

std::vector<FakeHub::Request> FakeHub::requests() const {
  const std::scoped_lock lock(servers_->mutex);
  return servers_->requests;
}

std::vector<std::string> FakeHub::weightRanges() const {
  std::vector<std::string> ranges;
  for (const Request& request : requests()) {
    if (request.toStorage && request.method == "GET") ranges.push_back(request.range);
  }
  return ranges;
}

std::size_t FakeHub::weightBytesSent() const { return servers_->weightBytesSent; }

std::string sha256Of(const std::string& bytes) {
  return digestOf(bytes, QCryptographicHash::Sha256);
}

std::string gitBlobSha1Of(const std::string& bytes) {
  return digestOf("blob " + std::to_string(bytes.size()) + '\0' + bytes, QCryptographicHash::Sha1);
}

void forgetHubEnvironment() {
  for (const char* name : {"HF_ENDPOINT", "HF_TOKEN", "HUGGING_FACE_HUB_TOKEN", "HF_TOKEN_PATH",
                           "HF_HOME", "HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE", "HF_HUB_OFFLINE",
                           "HF_HUB_DOWNLOAD_TIMEOUT", "HF_HUB_DISABLE_IMPLICIT_TOKEN",
                           "GESSO_CATALOGUE", "http_proxy", "all_proxy", "ALL_PROXY"}) {
    ::unsetenv(name);
  }
}

}  // namespace gesso::test
