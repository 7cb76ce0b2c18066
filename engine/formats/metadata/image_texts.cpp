#include "engine/formats/metadata/image_texts.h"

#include <algorithm>
#include <ranges>
#include <utility>
#include <vector>

#include "engine/core/format.h"
#include "engine/core/text.h"
#include "engine/formats/bytes/byte_order.h"
#include "engine/formats/metadata/exif.h"
#include "engine/formats/metadata/image_file.h"
#include "engine/formats/metadata/png_text.h"

namespace gesso {
namespace {

using namespace std::string_view_literals;

constexpr std::size_t mostSegmentBytes = 65533;
constexpr char exifMarker = '\xe1';
// APP15: this mark, a key, a zero, then a piece of that key's text. An empty piece ends the text.
constexpr char ourMarker = '\xef';
constexpr std::string_view ourMark = "Gesso\0"sv;

bool isTextKey(std::string_view key) {
  return std::ranges::find(imageTextKeys, key) != imageTextKeys.end();
}

ImageTexts textsOfPng(std::string_view bytes) {
  ImageTexts texts = readPngText(bytes);
  forEachPngChunk(bytes, [&, isFirst = true](std::string_view type, std::string_view data) mutable {
    if (type == "eXIf" && std::exchange(isFirst, false)) texts.merge(readExifTexts(data));
  });
  return texts;
}

// stable-diffusion.cpp writes this one element, with only these escapes.
ImageTexts textsOfXmp(std::string_view xmp) {
  constexpr std::string_view opening = "<sdcpp:parameters>";
  const std::size_t start = xmp.find(opening);
  const std::size_t end = xmp.find("</sdcpp:parameters>", start);
  if (end == std::string_view::npos) return {};
  std::string text(xmp.substr(0, end).substr(start + opening.size()));
  for (const auto& [escape, character] :
       {std::pair{"&lt;", "<"}, {"&gt;", ">"}, {"&quot;", "\""}, {"&apos;", "'"}, {"&amp;", "&"}})
    text = replaceAll(std::move(text), escape, character);
  return {{"parameters", text}};
}

ImageTexts textsOfWebp(std::string_view bytes) {
  std::string_view exif;
  std::string_view xmp;
  for (std::uint64_t at = 12; at + 8 <= bytes.size();) {
    const std::uint64_t length = numberAt(bytes, at + 4, 4, Endian::Little);
    if (bytes.substr(at, 4) == "EXIF" && exif.empty()) exif = bytes.substr(at + 8, length);
    if (bytes.substr(at, 4) == "XMP ") xmp = bytes.substr(at + 8, length);
    at += 8 + length + length % 2;
  }
  ImageTexts texts = readExifTexts(exif);
  texts.merge(textsOfXmp(xmp));
  return texts;
}

ImageTexts textsOfJpeg(std::string_view bytes) {
  constexpr char startOfScan = '\xda';
  constexpr char commentMarker = '\xfe';
  ImageTexts texts;
  ImageTexts unfinished;
  std::string_view exif;
  std::string_view comment;
  for (std::uint64_t at = 2; at + 4 <= bytes.size() && bytes[at] == '\xff';) {
    const char marker = bytes[at + 1];
    if (marker == '\xff') {  // Padding.
      ++at;
      continue;
    }
    const std::uint64_t length = numberAt(bytes, at + 2, 2, Endian::Big);
    if (marker == startOfScan || length < 2 || at + 2 + length > bytes.size()) break;
    std::string_view data = bytes.substr(at + 4, length - 2);
    at += 2 + length;
    if (marker == exifMarker && data.starts_with(exifMark) && exif.empty()) exif = data;
    if (marker == commentMarker && data.find("Steps: ") != std::string_view::npos) comment = data;
    if (marker != ourMarker || !data.starts_with(ourMark)) continue;
    data.remove_prefix(ourMark.size());
    const std::string key(data.substr(0, data.find('\0')));
    if (key.size() == data.size() || !isTextKey(key)) continue;
    unfinished[key] += data.substr(key.size() + 1);
    if (data.size() == key.size() + 1) texts.insert(unfinished.extract(key));
  }
  texts.merge(readExifTexts(exif));
  // stable-diffusion.cpp starts its comment with the key, as in a PNG.
  constexpr std::string_view commentKey = "parameters\0"sv;
  if (comment.starts_with(commentKey)) comment.remove_prefix(commentKey.size());
  if (!comment.empty()) texts.emplace("parameters", comment.substr(0, comment.find('\0')));
  return texts;
}

// After 8 bytes, each attribute is a name and a type that end in zeros, a length, and a value.
ImageTexts textsOfExr(std::string_view bytes) {
  ImageTexts texts;
  for (std::uint64_t at = 8; at < bytes.size() && bytes[at] != '\0';) {
    const std::size_t nameEnd = bytes.find('\0', at);
    if (nameEnd == std::string_view::npos) break;
    const std::size_t typeEnd = bytes.find('\0', nameEnd + 1);
    if (typeEnd == std::string_view::npos) break;
    const std::string_view name = bytes.substr(at, nameEnd - at);
    const std::uint64_t length = numberAt(bytes, typeEnd + 1, 4, Endian::Little);
    at = typeEnd + 5 + length;
    if (at <= bytes.size() && isTextKey(name))
      texts.emplace(name, bytes.substr(at - length, length));
  }
  return texts;
}

std::string segment(char marker, std::string_view data) {
  return std::string{'\xff', marker}
      .append(numberBytes(data.size() + 2, 2, Endian::Big))
      .append(data);
}

bool isMp4(std::string_view bytes) {
  const std::string_view brand = fieldAt(bytes, 4, 7);
  return brand == "ftypiso" || brand == "ftypmp4";
}

// Each box's type and contents.
std::vector<std::pair<std::string_view, std::string_view>> boxesIn(std::string_view bytes) {
  std::vector<std::pair<std::string_view, std::string_view>> boxes;
  for (std::uint64_t size = 0;
       (size = numberAt(bytes, 0, 4, Endian::Big)) >= 8 && size <= bytes.size();
       bytes.remove_prefix(size))
    boxes.emplace_back(bytes.substr(4, 4), bytes.substr(8, size - 8));
  return boxes;
}

std::string_view boxIn(std::string_view bytes, std::string_view type) {
  for (const auto& [each, contents] : boxesIn(bytes)) {
    if (each == type) return contents;
  }
  return {};
}

// As FFmpeg writes tags of any name: a list of keys, and values that name their key by its number.
ImageTexts textsOfMp4(std::string_view bytes) {
  const auto after = [](std::string_view box, std::size_t head) {
    return fieldAt(box, head, box.size());
  };
  const std::string_view meta = after(boxIn(boxIn(boxIn(bytes, "moov"), "udta"), "meta"), 4);
  const auto keys = boxesIn(after(boxIn(meta, "keys"), 8));
  ImageTexts texts;
  for (const auto& [number, item] : boxesIn(boxIn(meta, "ilst"))) {
    const std::uint64_t index = numberAt(number, 0, 4, Endian::Big) - 1;
    if (index < keys.size() && std::ranges::count(imageTextKeys, keys[index].second) > 0)
      texts[std::string(keys[index].second)] = after(boxIn(item, "data"), 8);
  }
  return texts;
}

// The id of a HEIF file's first item of that type, from its `iinf` box. 0 if it has none.
std::uint64_t heifItemId(std::string_view infos, std::string_view type) {
  const std::size_t head = numberAt(infos, 0, 1, Endian::Big) == 0 ? 6 : 8;
  for (const auto& [box, info] : boxesIn(fieldAt(infos, head, infos.size()))) {
    const std::size_t idWidth = numberAt(info, 0, 1, Endian::Big) > 2 ? 4 : 2;
    if (box == "infe" && fieldAt(info, 6 + idWidth, 4) == type)
      return numberAt(info, 4, idWidth, Endian::Big);
  }
  return 0;
}

// The `iloc` box says where each item is, in numbers whose widths it gives first.
ImageTexts textsOfAvif(std::string_view bytes) {
  const std::string_view meta = fieldAt(boxIn(bytes, "meta"), 4, bytes.size());
  const std::uint64_t wanted = heifItemId(boxIn(meta, "iinf"), "Exif");
  const std::string_view places = boxIn(meta, "iloc");
  const std::uint64_t version = numberAt(places, 0, 1, Endian::Big);
  const std::uint64_t widths = numberAt(places, 4, 2, Endian::Big);
  const std::size_t idWidth = version < 2 ? 2 : 4;
  std::uint64_t at = 6 + idWidth;
  const auto next = [&](std::size_t width) {
    return numberAt(places, std::exchange(at, at + width), width, Endian::Big);
  };
  while (wanted != 0 && at < places.size()) {
    const std::uint64_t id = next(idWidth);
    at += version > 0 ? 4 : 2;  // How it is stored, and in which file.
    const std::uint64_t base = next(widths >> 4 & 15);
    const std::uint64_t extents = next(2);
    const std::size_t indexWidth = version > 0 ? widths & 15 : 0;
    if (id != wanted) {
      at += extents * (indexWidth + (widths >> 12) + (widths >> 8 & 15));
      continue;
    }
    at += indexWidth;
    const std::uint64_t offset = base + next(widths >> 12);
    const std::string_view item = fieldAt(bytes, offset, next(widths >> 8 & 15));
    return readExifTexts(fieldAt(item, 4 + numberAt(item, 0, 4, Endian::Big), item.size()));
  }
  return {};
}

}  // namespace

bool isImage(std::string_view bytes) { return !imageFormatOfBytes(bytes).empty(); }

bool mayCarryTexts(std::string_view bytes) {
  const std::string format = imageFormatOfBytes(bytes);
  return format == "png" || format == "jpeg" || format == "webp" || format == "tiff" ||
         format == "exr" || format == "avif" || isMp4(bytes);
}

namespace {

// In whatever encoding they were written.
ImageTexts storedTexts(std::string_view bytes) {
  const std::string format = imageFormatOfBytes(bytes);
  ImageTexts texts;
  if (format == "png") texts = textsOfPng(bytes);
  if (format == "jpeg") texts = textsOfJpeg(bytes);
  if (format == "webp") texts = textsOfWebp(bytes);
  if (format == "tiff") texts = readExifTexts(bytes);
  if (format == "exr") texts = textsOfExr(bytes);
  if (format == "avif") texts = textsOfAvif(bytes);
  if (isMp4(bytes)) texts = textsOfMp4(bytes);
  return texts;
}

}  // namespace

std::map<std::string, std::string> readImageTexts(std::string_view bytes) {
  ImageTexts texts = storedTexts(bytes);
  for (std::string& text : std::views::values(texts)) {
    if (!isValidUtf8(text)) text = tryDecodeText(text).value_or("");
  }
  std::erase_if(texts, [](const auto& entry) { return trimmed(entry.second).empty(); });
  return texts;
}

void requireDecodableTexts(std::string_view bytes, std::string_view source) {
  for (const auto& [key, text] : storedTexts(bytes)) {
    if (!isValidUtf8(text)) decodeText(text, formatted("The text `{}` in {}", key, source));
  }
}

std::string withJpegTexts(std::string_view jpeg, const ImageTexts& texts) {
  ImageTexts inExif;
  std::string overflow;
  std::vector<std::string_view> keys(imageTextKeys.begin(), imageTextKeys.end());
  for (const std::string& key : std::views::keys(texts)) {
    if (!isTextKey(key)) keys.emplace_back(key);
  }
  for (const std::string_view key : keys) {
    const auto found = texts.find(std::string(key));
    if (found == texts.end()) continue;
    inExif.insert(*found);
    if (exifMark.size() + exifWith(inExif).size() <= mostSegmentBytes) continue;
    inExif.erase(found->first);
    const std::string start = std::string(ourMark).append(key) + '\0';
    const std::size_t room = mostSegmentBytes - start.size();
    for (std::size_t at = 0; at < found->second.size(); at += room)
      overflow += segment(ourMarker, start + found->second.substr(at, room));
    overflow += segment(ourMarker, start);
  }
  // A JFIF segment has to stay first, and of two EXIF segments most readers take the last.
  std::size_t at = 2;
  const auto isAt = [&](char marker) {
    return fieldAt(jpeg, at, 2) == std::string{'\xff', marker};
  };
  const auto pass = [&] { at += 2 + numberAt(jpeg, at + 2, 2, Endian::Big); };
  if (isAt('\xe0')) pass();
  std::string result(jpeg.substr(0, at));
  while (isAt(exifMarker)) pass();
  if (!inExif.empty()) result += segment(exifMarker, std::string(exifMark) + exifWith(inExif));
  result.append(overflow).append(fieldAt(jpeg, at, jpeg.size()));
  return result;
}

}  // namespace gesso
