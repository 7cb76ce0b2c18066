#include "engine/library/downloads/download.h"

#include <algorithm>
#include <cstring>
#include <fstream>
#include <vector>

#include "engine/core/text.h"
#include "engine/formats/tensors/model_bytes.h"
#include "engine/formats/tensors/tensor_file_header.h"
#include "engine/library/downloads/checksum.h"
#include "engine/library/downloads/download_lock.h"
#include "engine/library/downloads/hub_cache.h"
#include "engine/library/downloads/pause.h"
#include "engine/library/downloads/repository.h"
#include "engine/os/file_range.h"
#include "engine/os/file_system.h"

namespace gesso {
namespace {

namespace fs = std::filesystem;

using ProgressListener = std::function<void(const DownloadProgress&)>;

struct WantedFile {
  std::string source;
  Path target;
  std::string checksum;
  std::optional<std::uint64_t> exactBytes;
  std::uint64_t estimatedBytes = 0;
  std::optional<Path> cached;  // A verified copy in the hub's cache.

  std::uint64_t bytes() const { return exactBytes.value_or(estimatedBytes); }
};

bool isThere(const Path& path) {
  std::error_code unreadable;
  return fs::exists(path, unreadable);
}

std::uint64_t sizeOrZero(const Path& path) {
  std::error_code missing;
  const std::uintmax_t bytes = fs::file_size(path, missing);
  return missing ? 0 : bytes;
}

Path nearestExisting(Path path) {
  while (!isThere(path) && path.has_relative_path()) path = path.parent_path();
  return path;
}

bool startsLikeHtml(const Path& path) {
  std::string word;
  std::ifstream file(path);
  file.width(16);
  file >> word;
  return lowerAscii(word).starts_with("<!doctype") || lowerAscii(word).starts_with("<html");
}

void requireSpace(const std::vector<WantedFile>& missing, const std::string& modelNames) {
  if (missing.empty()) return;
  const Path folder = nearestExisting(missing.front().target);
  std::uint64_t needed = 0;
  for (const WantedFile& file : missing) {
    if (file.cached && areOnSameDisk(*file.cached, folder)) continue;
    const std::uint64_t kept = sizeOrZero(PartialFile::pathFor(file.target));
    needed += file.exactBytes.value_or(0) - std::min(kept, file.exactBytes.value_or(0));
  }
  std::error_code unknown;
  const fs::space_info space = fs::space(folder, unknown);
  // Some network file systems report no size at all.
  if (unknown || space.capacity == 0 || needed <= space.available) return;
  throw runFailed(
      "Cannot download {}: the disk is too full. It needs {} in {}, which has {} free. Free some "
      "space or choose another models folder.",
      modelNames, formatBytes(needed), folder.string(), formatBytes(space.available));
}

class Download {
 public:
  Download(const CatalogueModel& model, const HubSettings& settings,
           const ProgressListener& listener, const std::stop_token& stop)
      : model_(model),
        listener_(listener),
        stop_(stop),
        cache_(settings.cacheFolder, model),
        repository_(settings, model, stop,
                    [this](std::chrono::seconds wait) {
                      if (listener_)
                        listener_({.doneBytes = doneBytes_,
                                   .totalBytes = totalBytes_,
                                   .retrySeconds = static_cast<int>(wait.count())});
                    }),
        totalBytes_(model.bytes()) {}

  void run(const Path& modelsFolder) {
    const DownloadLock lock(modelsFolder / ("." + replaceAll(model_.name, "/", "-") + ".lock"),
                            [this] {
                              if (listener_)
                                listener_({.totalBytes = totalBytes_, .waiting = true});
                              pauseFor(std::chrono::milliseconds(200), stop_);
                            });
    std::vector<WantedFile> missing;
    for (const CatalogueFile& file : model_.files) {
      WantedFile wanted = identify(file, modelsFolder / confinedPath(file.target).value());
      if (model_.bytes() > 0) totalBytes_ -= file.bytes;
      totalBytes_ += wanted.bytes();
      if (isThere(wanted.target)) {
        requireIntact(wanted);
        doneBytes_ += wanted.bytes();
      } else {
        locate(wanted);
        missing.push_back(std::move(wanted));
      }
    }
    requireSpace(missing, model_.name);
    // A folder is listed as a model once it has its index.
    std::ranges::stable_partition(missing, [](const WantedFile& file) {
      return file.target.filename() != "model_index.json";
    });
    for (const WantedFile& file : missing) {
      if ((file.cached && !isAllowed(*file.cached)) || !linkFromCache(file)) transfer(file);
      doneBytes_ += file.bytes();
    }
    if (listener_) listener_({.doneBytes = totalBytes_, .totalBytes = totalBytes_});
  }

  // Adds the files that are not there yet. One in the cache is taken on trust: run() verifies it.
  void survey(const Path& modelsFolder, std::vector<WantedFile>& missing) {
    for (const CatalogueFile& file : model_.files) {
      const Path target = modelsFolder / confinedPath(file.target).value();
      if (isThere(target)) continue;
      WantedFile& wanted = missing.emplace_back(identify(file, target));
      if (!wanted.checksum.empty()) wanted.cached = cache_.find(wanted.source, wanted.checksum);
      if (!wanted.cached) locate(wanted);
    }
  }

 private:
  WantedFile identify(const CatalogueFile& file, const Path& target) {
    WantedFile wanted{.source = file.source, .target = target, .estimatedBytes = file.bytes};
    wanted.checksum = lowerAscii(file.sha256);
    if (!wanted.checksum.empty() && file.bytes > 0) {
      wanted.exactBytes = file.bytes;
      return wanted;
    }
    try {
      const RemoteFile remote = describe(file.source);
      if (wanted.checksum.empty()) wanted.checksum = remote.checksum;
      wanted.exactBytes = remote.bytes;
    } catch (const HubUnavailable&) {
      if (wanted.checksum.empty()) wanted.checksum = cache_.recordedChecksum(file.source);
      if (wanted.checksum.empty() && !isThere(target)) throw;
    }
    return wanted;
  }

  // A hub that failed once is not waited for again with every file.
  RemoteFile describe(const std::string& source) {
    if (hubFailure_) std::rethrow_exception(hubFailure_);
    try {
      return repository_.describe(source);
    } catch (const HubUnavailable&) {
      hubFailure_ = std::current_exception();
      throw;
    }
  }

  void requireIntact(const WantedFile& file) {
    if (file.checksum.empty() || verify(file, file.target)) return;
    throw badInput(
        "{} is already there, but is not the file that {} has: it is damaged or was changed. "
        "Delete or rename it, and get the model again.",
        file.target.string(), model_.repository);
  }

  // Finds the file in the cache, or makes sure that the hub will give it, before any is fetched.
  void locate(WantedFile& file) {
    if (file.checksum.empty()) {
      throw HubUnavailable(formatted(
          "Cannot download {} of {}: the server gives no checksum for it. Check that HF_ENDPOINT "
          "is a Hugging Face hub or a mirror of one.",
          file.source, model_.label()));
    }
    file.cached = cache_.find(file.source, file.checksum);
    if (file.cached && verify(file, *file.cached)) return;
    file.cached.reset();
    if (!isSha256(file.checksum) && !hubFailure_) return;  // The hub has just described it.
    const std::string offered = describe(file.source).checksum;
    if (isSha256(offered) && offered != file.checksum) {
      throw runFailed(
          "Cannot download {} of {}: the hub's file is not the one whose checksum the {}.",
          file.source, model_.label(),
          isLinkedDownload(model_.name) ? "graph gives. Get it by hand if you trust it"
                                        : "catalogue has. Check HF_ENDPOINT, or update Gesso");
    }
  }

  static bool linkFromCache(const WantedFile& file) {
    if (!file.cached) return false;
    std::error_code failure;
    fs::create_directories(file.target.parent_path(), failure);
    fs::create_hard_link(*file.cached, file.target, failure);
    if (failure) return false;
    fs::remove(PartialFile::pathFor(file.target), failure);
    return true;
  }

  void transfer(const WantedFile& file) {
    PartialFile part(file.target);
    const auto onData = [&] { report(file, part.bytes(), /*verifying=*/false); };
    // A partial file may come from an older version, or be damaged by a power cut, so a wrong
    // checksum then gets a second try from the start.
    for (bool lastTry = part.bytes() == 0;; lastTry = true) {
      onData();
      if (file.cached) {
        copy(*file.cached, part, onData);
      } else {
        repository_.fetch(file.source, file.exactBytes, part, onData);
      }
      if (verify(file, part.path())) break;
      const bool isPage = startsLikeHtml(part.path());
      part.clear();
      if (!lastTry) continue;
      if (isPage) {
        throw HubUnavailable(formatted(
            "Cannot download {} of {}: the server sent an HTML page instead of the file. Check "
            "HF_ENDPOINT and any proxy.",
            file.source, model_.label()));
      }
      throw runFailed(
          "{} of {} arrived with the wrong checksum, and was discarded. Try again; if it recurs, "
          "check HF_ENDPOINT and any proxy.",
          file.source, model_.label());
    }
    if (!isAllowed(part.path())) {
      part.clear();
      throw runFailed(
          "{} of {} is no safetensors or GGUF file that Gesso reads, whatever its name, and was "
          "discarded. Choose another model.",
          file.source, model_.label());
    }
    part.publish();
  }

  // Other programs share the models folder, and might run a pickle that a stranger had renamed.
  bool isAllowed(const Path& file) const {
    if (!isLinkedDownload(model_.name)) return true;
    constexpr std::size_t lengthBytes = 8;
    const std::string start = bytesAt(openForReading(file), 0, lengthBytes + 1);
    std::uint64_t length = 0;
    std::memcpy(&length, start.data(), std::min(start.size(), lengthBytes));
    const bool isSafetensors = start.ends_with('{') && length <= largestHeaderBytes;
    if (!isSafetensors && !start.starts_with("GGUF")) return false;
    try {
      return readShardHeader(file).fileBytes > 0;
    } catch (const Error&) {
      return false;
    }
  }

  static void copy(const Path& source, PartialFile& part, const std::function<void()>& onData) {
    part.clear();
    std::ifstream input(source, std::ios::binary);
    std::vector<char> buffer(4 << 20);
    while (input.read(buffer.data(), std::ssize(buffer)).gcount() > 0) {
      part.append({buffer.data(), static_cast<std::size_t>(input.gcount())});
      onData();
    }
  }

  bool verify(const WantedFile& file, const Path& path) const {
    return hasChecksum(path, file.checksum,
                       [&](std::uint64_t bytes) { report(file, bytes, /*verifying=*/true); });
  }

  void report(const WantedFile& file, std::uint64_t fileBytes, bool verifying) const {
    if (stop_.stop_requested()) throw Cancelled();
    if (!listener_) return;
    listener_({.file = file.source,
               .verifying = verifying,
               .doneBytes = doneBytes_ + std::min(fileBytes, file.bytes()),
               .totalBytes = totalBytes_});
  }

  const CatalogueModel& model_;
  const ProgressListener& listener_;
  std::stop_token stop_;
  HubCache cache_;
  Repository repository_;
  std::exception_ptr hubFailure_;
  std::uint64_t doneBytes_ = 0;
  std::uint64_t totalBytes_;
};

}  // namespace

void downloadModel(const CatalogueModel& model, const Path& modelsFolder,
                   const ProgressListener& progress, const std::stop_token& stop) {
  Download(model, HubSettings::fromEnvironment(), progress, stop).run(fs::absolute(modelsFolder));
}

void requireDownloadable(std::span<const CatalogueModel* const> models, const Path& modelsFolder,
                         const ProgressListener& progress, const std::stop_token& stop) {
  std::vector<WantedFile> missing;
  std::vector<std::string> names;
  for (const CatalogueModel* model : models) {
    Download(*model, HubSettings::fromEnvironment(), progress, stop)
        .survey(fs::absolute(modelsFolder), missing);
    names.push_back(model->name);
  }
  requireSpace(missing, join(names, ", "));
}

std::uint64_t keptBytes(const CatalogueModel& model, const Path& modelsFolder) {
  std::uint64_t bytes = 0;
  for (const CatalogueFile& file : model.files) {
    const Path target = modelsFolder / confinedPath(file.target).value();
    bytes += std::max(sizeOrZero(target), sizeOrZero(PartialFile::pathFor(target)));
  }
  return model.bytes() > 0 ? std::min(bytes, model.bytes()) : bytes;
}

}  // namespace gesso
