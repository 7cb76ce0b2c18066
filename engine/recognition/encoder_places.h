#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "engine/recognition/model_files.h"

namespace gesso {

// The architectures of text encoder that Gesso runs. From Llama on they are language models.
enum class EncoderKind : std::uint8_t {
  ClipL,
  ClipG,
  T5,
  Llama,
  Qwen2,  // Also Qwen2.5, and Qwen2.5-VL, which adds a vision tower.
  Qwen3,
  Qwen3Vl,
  Qwen35,
  Mistral,
};

// One of the text encoders that a family reads.
struct EncoderSlot {
  // ComfyUI's, as in the inputs of nodes that take a text for each encoder, and in embeddings.
  std::string name;
  EncoderKind kind;
};

struct EncoderPlace {
  EncoderKind kind;
  HeaderPtr header;
  std::string prefix;
};

// In any files and under any prefixes, and at most one of each kind.
std::vector<EncoderPlace> findEncoders(std::span<const HeaderPtr> files);

// A family's text encoders, and where they are. Any may be absent.
class EncoderPlaces {
 public:
  EncoderPlaces(std::span<const HeaderPtr> files, std::vector<EncoderSlot> declared)
      : slots_(std::move(declared)), found_(findEncoders(files)) {}

  const std::vector<EncoderSlot>& declared() const { return slots_; }
  // Null if the files lack it.
  const EncoderPlace* find(std::string_view name) const;
  // Of those that the files have.
  std::size_t count() const;

 private:
  std::vector<EncoderSlot> slots_;
  std::vector<EncoderPlace> found_;
};

}  // namespace gesso
