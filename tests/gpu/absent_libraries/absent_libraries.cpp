// An engine-only build leaves out the folders that need third-party libraries. The engine refers to
// these functions of theirs, and no GPU suite depends on what they do.

#include "engine/core/encodings/encoding_detection.h"
#include "engine/core/error.h"
#include "engine/formats/bundle/bundle_file.h"
#include "engine/formats/deflate/deflate.h"
#include "engine/library/other_tools/checkpoint_yaml.h"
#include "engine/library/other_tools/extra_model_paths.h"
#include "engine/library/other_tools/invoke_models.h"
#include "engine/library/sha256/sha256.h"
#include "engine/ops/onednn/onednn_products.h"
#include "engine/text/chat/chat_template.h"

namespace gesso {
namespace {

Error lacking(const char* library) {
  return runFailed("This build has no {}. Build without GESSO_ENGINE_ONLY.", library);
}

}  // namespace

std::string detectedEncoding(std::string_view /*bytes*/) { return ""; }

std::optional<std::string> inflated(std::string_view /*stream*/, std::uint64_t /*limitBytes*/) {
  throw lacking("zlib");
}
std::uint32_t crc32Of(std::string_view /*bytes*/) { throw lacking("zlib"); }

BundleFile::BundleFile(std::string_view /*bytes*/, std::string_view source) : source_(source) {
  throw lacking("libzip");
}
std::string BundleFile::unpack(const std::string& /*name*/) const { throw lacking("libzip"); }

std::string predictionInYaml(const Path& /*file*/) { throw lacking("yaml-cpp"); }
std::vector<ExtraModelPath> readExtraModelPaths(const Path& /*file*/) { throw lacking("yaml-cpp"); }
std::vector<InvokeModel> readInvokeModels(const Path& /*database*/) { throw lacking("SQLite"); }

Sha256::Sha256() { throw lacking("OpenSSL"); }
void Sha256::add(std::string_view /*bytes*/) { throw lacking("OpenSSL"); }
std::string Sha256::finish() { throw lacking("OpenSSL"); }

ChatTemplate ChatTemplate::of(const Path& /*vocabulary*/) { throw lacking("utf8proc"); }
std::string ChatTemplate::render(const OrderedJson& /*variables*/) const {
  throw lacking("utf8proc");
}

// The CPU's products then use Gesso's own kernels, or LibTorch's.
namespace cpu {

std::shared_ptr<const Packing> oneDnnPacking(const Shape& /*weight*/, const Product& /*product*/,
                                             DType /*factors*/) {
  return nullptr;
}
BFloat16Support bfloat16Support() { return BFloat16Support::None; }
std::uint64_t roundedProductCount() { return 0; }

}  // namespace cpu
}  // namespace gesso
