#include "engine/text/clip_vocabulary.h"

#include <zlib.h>

#include "engine/core/error.h"

asm(".pushsection .rodata\n"
    "gessoClipVocabularyStart:\n"
    ".incbin \"" GESSO_CLIP_VOCABULARY
    "\"\n"
    "gessoClipVocabularyEnd:\n"
    ".popsection");

// NOLINTBEGIN(modernize-avoid-c-arrays)
extern "C" __attribute__((visibility("hidden"))) const Bytef gessoClipVocabularyStart[];
extern "C" __attribute__((visibility("hidden"))) const Bytef gessoClipVocabularyEnd[];
// NOLINTEND(modernize-avoid-c-arrays)

namespace gesso {

std::string clipMergeList() {
  // The file ranks 262,144 merges. The 48,894 that CLIP uses lie within its first megabyte.
  std::string text(1 << 20, '\0');
  z_stream stream{};
  stream.next_in = const_cast<Bytef*>(gessoClipVocabularyStart);
  stream.avail_in = static_cast<uInt>(gessoClipVocabularyEnd - gessoClipVocabularyStart);
  stream.next_out = reinterpret_cast<Bytef*>(text.data());
  stream.avail_out = static_cast<uInt>(text.size());
  constexpr int gzipFormat = 16 + MAX_WBITS;
  const bool read =
      inflateInit2(&stream, gzipFormat) == Z_OK && inflate(&stream, Z_SYNC_FLUSH) == Z_OK;
  inflateEnd(&stream);
  if (!read || stream.avail_out != 0)
    throw runFailed("The built-in CLIP vocabulary is damaged. Build Gesso again.");
  return text;
}

}  // namespace gesso
