#include "engine/imageio/png_writer.h"

#include <OpenImageIO/filesystem.h>
#include <OpenImageIO/imageio.h>

#include <vector>

#include "engine/core/error.h"

namespace gesso {

std::string encodePng(std::span<const std::uint8_t> rgb, int width, int height,
                      const std::map<std::string, std::string>& texts) {
  OIIO::ImageSpec spec(width, height, 3, OIIO::TypeDesc::UINT8);
  spec.attribute("png:compressionLevel", 4);
  for (const auto& [key, text] : texts) spec.attribute(key, text);

  // To memory, so that the caller can write the file atomically.
  std::vector<unsigned char> bytes;
  OIIO::Filesystem::IOVecOutput memory(bytes);
  const auto output = OIIO::ImageOutput::create("png", &memory);
  if (!output || !output->open("picture.png", spec) ||
      !output->write_image(OIIO::TypeDesc::UINT8, rgb.data()) || !output->close()) {
    throw runFailed("Cannot encode a {}×{} PNG: {}. `gesso doctor` checks the set-up.", width,
                    height, output ? output->geterror() : OIIO::geterror());
  }
  return {bytes.begin(), bytes.end()};
}

}  // namespace gesso
