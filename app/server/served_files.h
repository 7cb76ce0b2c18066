#pragma once

#include <deque>

#include "app/server/http.h"
#include "engine/protocol/messages.h"

namespace gesso::server {

// The three folders that clients may read, by ComfyUI's names for them: input, output and temp.
class ServedFiles {
 public:
  ServedFiles(Path inputFolder, Path outputFolder);
  ServedFiles(const ServedFiles&) = delete;
  ServedFiles& operator=(const ServedFiles&) = delete;
  ~ServedFiles() { removeTemporaries(); }

  Answer view(const Request& request) const;
  Answer upload(const Request& request) const;

  // Each gives {filename, subfolder, type}, by which a client asks for the file.
  Json referenceTo(const Path& output) const;
  Json keepTemporarily(std::string_view png);
  void removeTemporaries() const;

 private:
  Path inputFolder_;
  Path outputFolder_;
  Path temporaryFolder_;
  std::deque<std::pair<Path, std::size_t>> temporaries_;  // With their sizes, from the oldest.
  std::uint64_t temporaryBytes_ = 0;
  std::uint64_t lastTemporary_ = 0;
};

// `format` is png or jpeg.
std::string encoded(const Picture& picture, const std::string& format);

}  // namespace gesso::server
