#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

namespace gesso::test {

// A Hugging Face hub on loopback with one repository, `maker/model`. Like the real one, it
// redirects weights to a second server, and other files to another path of its own.
class FakeHub {
 public:
  static constexpr const char* repository = "maker/model";

  struct Behaviour {
    std::string requiredToken;
    int refusal = 0;  // An HTTP status for every request.
    std::string errorCode;
    int busyAnswers = 0;  // This many requests get `busyStatus`.
    int busyStatus = 503;
    std::string rateLimit;  // Their RateLimit header. Without one, they say to retry at once.
    std::string gatedFile;  // Refused as a gated repository's is.
    bool givesChecksums = true;
    std::string card = R"({"license": "other", "license_name": "toy-terms"})";
    // The rest concern weights.
    bool ignoresRange = false;
    std::size_t dropsAfterBytes = 0;   // In every response.
    std::size_t stallsAfterBytes = 0;  // In the next response.
    std::string substitute;            // Sent in place of the file.
    std::string contentType = "application/octet-stream";
  };

  struct Request {
    bool toStorage = false;
    std::string method;
    std::string range;
    std::string authorization;
  };

  explicit FakeHub(std::map<std::string, std::string> files);
  ~FakeHub();

  std::string endpoint() const;
  void behave(Behaviour behaviour);
  std::vector<Request> requests() const;
  // The Range header of each GET for weights.
  std::vector<std::string> weightRanges() const;
  // How much of them has been sent.
  std::size_t weightBytesSent() const;

 private:
  struct Servers;
  std::unique_ptr<Servers> servers_;
};

std::string sha256Of(const std::string& bytes);
std::string gitBlobSha1Of(const std::string& bytes);

// Removes the user's own hub settings and proxies from this process's environment.
void forgetHubEnvironment();

}  // namespace gesso::test
