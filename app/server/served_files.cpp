#include "app/server/served_files.h"

#include <algorithm>
#include <cerrno>
#include <cstdlib>

#include "engine/core/text.h"
#include "engine/formats/image_texts.h"
#include "engine/imageio/image_writer.h"
#include "engine/library/input_folder.h"

namespace gesso::server {
namespace {

namespace fs = std::filesystem;

// Nothing that a browser would run.
std::string contentTypeOf(const Path& file) {
  const std::string ending = lowerAscii(file.extension().string());
  if (ending == ".mp4") return "video/mp4";
  if (ending == ".png" || ending == ".webp") return "image/" + ending.substr(1);
  return ending == ".jpg" || ending == ".jpeg" ? "image/jpeg" : "application/octet-stream";
}

Path nameIn(const Request& request, const std::string& fileName) {
  const std::string folder = request.field("subfolder");
  const std::optional<Path> name =
      confinedPath(folder.empty() ? fileName : folder + "/" + fileName);
  const bool isHidden = name && std::ranges::any_of(*name, [](const Path& part) {
                          return part.string().starts_with('.');
                        });
  if (!name || isHidden || !name->has_filename() || !isValidUtf8(name->string()))
    throw badInput("{} in {} is hidden or outside its folder. Use a name such as \"fox.png\".",
                   inQuotes(fileName), inQuotes(folder));
  return *name;
}

bool holds(const Path& file, std::string_view bytes) {
  std::error_code absent;
  return fs::file_size(file, absent) == bytes.size() && readFile(file, bytes.size()) == bytes;
}

}  // namespace

ServedFiles::ServedFiles(Path inputFolder, Path outputFolder)
    : inputFolder_(std::move(inputFolder)), outputFolder_(std::move(outputFolder)) {
  std::string pattern = fs::temp_directory_path() / "gesso-server-XXXXXX";
  if (::mkdtemp(pattern.data()) == nullptr) throw writeError(pattern, errno);
  temporaryFolder_ = pattern;
}

Answer ServedFiles::view(const Request& request) const {
  const std::map<std::string, const Path*> folders{
      {"input", &inputFolder_}, {"output", &outputFolder_}, {"temp", &temporaryFolder_}};
  std::string name = request.field("filename");
  std::string type = request.field("type", "output");
  for (const auto& [kind, folder] : folders) {
    if (!name.ends_with(" [" + kind + "]")) continue;
    name.resize(name.rfind(' '));
    type = kind;
  }
  if (!folders.contains(type))
    throw badInput("There is no type {}. Use input, output or temp.", inQuotes(type));
  const Path file = *folders.at(type) / nameIn(request, name);
  std::error_code unreadable;
  if (!fs::is_regular_file(file, unreadable))
    return refusal(404, "not_found", formatted("There is no {} file {}.", type, inQuotes(name)));
  return {.type = contentTypeOf(file), .file = file};
}

// Whatever type is asked for, it goes where graphs can read it.
Answer ServedFiles::upload(const Request& request) const {
  if (request.fileName.empty())
    throw badInput("No file was sent. Send a form with one in the field `image`.");
  const Path wanted = inputFolder_ / nameIn(request, request.fileName);
  if (!isLatentFile(wanted) && (!hasImageExtension(wanted) || !isImage(request.body)))
    throw badInput(
        "{} is not an image with an image's extension. Send a PNG, JPEG, WebP, TIFF or EXR file.",
        inQuotes(request.fileName));
  const auto nameFor = [&](int attempt) {
    return attempt == 0 ? wanted.filename().string()
                        : formatted("{} ({}){}", wanted.stem().string(), attempt,
                                    wanted.extension().string());
  };
  Path stored;
  if (request.field("overwrite") == "true" || request.field("overwrite") == "1")
    writeFileAtomically(stored = wanted, request.body);
  for (int attempt = 0; stored.empty(); ++attempt) {
    const Path file = wanted.parent_path() / nameFor(attempt);
    if (holds(file, request.body)) stored = file;
    if (!fs::exists(file)) stored = writeNewFile(wanted.parent_path(), nameFor, request.body);
  }
  return answerWith({{"name", stored.filename()},
                     {"subfolder", stored.lexically_relative(inputFolder_).parent_path()},
                     {"type", "input"}});
}

Json ServedFiles::referenceTo(const Path& output) const {
  return {{"filename", output.filename()},
          {"subfolder", output.lexically_relative(outputFolder_).parent_path()},
          {"type", "output"}};
}

Json ServedFiles::keepTemporarily(std::string_view png) {
  constexpr std::uint64_t mostBytes = 1 << 30;
  for (; temporaryBytes_ > mostBytes; temporaries_.pop_front()) {
    std::error_code alreadyGone;
    fs::remove(temporaries_.front().first, alreadyGone);
    temporaryBytes_ -= temporaries_.front().second;
  }
  const Path file = temporaryFolder_ / formatted("preview_{:05}.png", ++lastTemporary_);
  writeFileAtomically(file, png);
  temporaries_.emplace_back(file, png.size());
  temporaryBytes_ += png.size();
  return {{"filename", file.filename()}, {"subfolder", ""}, {"type", "temp"}};
}

void ServedFiles::removeTemporaries() const {
  std::error_code leftToTheSystem;
  fs::remove_all(temporaryFolder_, leftToTheSystem);
}

std::string encoded(const Picture& picture, const std::string& format) {
  const std::size_t rowBytes = std::size_t{3} * picture.width;
  const Raster raster{
      picture.width, picture.height, 3, [&](int y) {
        std::vector<float> row(rowBytes);
        // The middle of its step, since the writer truncates.
        for (std::size_t x = 0; x < rowBytes; ++x)
          row[x] =
              (static_cast<float>(static_cast<unsigned char>(picture.rgb.at((y * rowBytes) + x))) +
               0.5F) /
              255;
        return row;
      }};
  return encodeImage(raster, {.format = format, .effort = 1}, {});
}

}  // namespace gesso::server
