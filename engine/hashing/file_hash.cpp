#include "engine/hashing/file_hash.h"

#include <openssl/evp.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <fstream>
#include <memory>
#include <vector>

#include "engine/core/locations.h"

namespace gesso {
namespace {

Path noteOf(const Path& path, FilePart range) {
  const std::string part =
      range == FilePart() ? "" : formatted("+{:x}+{:x}", range.first, range.count);
  return cacheFolder() / "hashes" / (fileStamp(path) + part);
}

}  // namespace

std::string sha256OfFile(const Path& path, const HashProgress& progress, FilePart range) {
  const Descriptor file = openForReading(path);
  const std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)> context(EVP_MD_CTX_new(),
                                                                        EVP_MD_CTX_free);
  if (!context || EVP_DigestInit_ex(context.get(), EVP_sha256(), nullptr) != 1) {
    throw runFailed("OpenSSL offers no SHA-256. Check its configuration.");
  }
  std::vector<char> buffer(std::min<std::uint64_t>(4 << 20, range.count));
  std::uint64_t done = 0;
  while (const ssize_t count = ::pread(file.get(), buffer.data(),
                                       std::min<std::uint64_t>(buffer.size(), range.count - done),
                                       static_cast<off_t>(range.first + done))) {
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) throw runFailed("Cannot read {} to its end. Check the disk.", path.string());
    EVP_DigestUpdate(context.get(), buffer.data(), static_cast<std::size_t>(count));
    done += static_cast<std::uint64_t>(count);
    if (progress) progress(done);
  }
  std::array<unsigned char, 32> digest{};
  EVP_DigestFinal_ex(context.get(), digest.data(), nullptr);
  std::string hex;
  for (const int byte : digest) hex += formatted("{:02x}", byte);
  return hex;
}

std::optional<std::string> knownSha256OfFile(const Path& path, FilePart range) {
  std::string hash;
  if (std::ifstream(noteOf(path, range)) >> hash && hash.size() == 64) return hash;
  return std::nullopt;
}

std::string cachedSha256OfFile(const Path& path, const HashProgress& progress, FilePart range) {
  if (const std::optional<std::string> known = knownSha256OfFile(path, range)) return *known;
  const Path note = noteOf(path, range);  // First, in case the file changes meanwhile.
  std::string hash = sha256OfFile(path, progress, range);
  try {
    writeFileAtomically(note, hash);
  } catch (const Error&) {
    return hash;  // An unwritable cache costs only time.
  }
  return hash;
}

}  // namespace gesso
