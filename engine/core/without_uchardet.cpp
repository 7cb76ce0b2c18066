#include "engine/core/encoding_detection.h"

// For GESSO_ENGINE_ONLY, which reads only UTF-8.
namespace gesso {

std::string detectedEncoding(std::string_view /*bytes*/) { return ""; }

}  // namespace gesso
