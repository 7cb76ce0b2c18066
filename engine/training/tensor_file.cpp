#include "engine/training/tensor_file.h"

#include "engine/core/json.h"
#include "engine/ops/dry_run.h"
#include "engine/ops/matrices.h"

namespace gesso {

void writeTensorFile(const std::vector<TensorToWrite>& tensors,
                     const std::map<std::string, std::string>& metadata, const ByteSink& write) {
  Json header{{"__metadata__", metadata}};
  header["__metadata__"]["format"] = "pt";
  std::uint64_t offset = 0;
  for (const TensorToWrite& tensor : tensors) {
    std::uint64_t bytes = sizeof(float);
    for (const std::int64_t size : tensor.shape) bytes *= size;
    header[tensor.name] = {
        {"dtype", "F32"}, {"shape", tensor.shape}, {"data_offsets", {offset, offset + bytes}}};
    offset += bytes;
  }
  std::string text = compactJson(header);
  text.resize((text.size() + 7) / 8 * 8, ' ');
  const std::uint64_t length = text.size();
  if (!DryRun::isActive())
    write(std::string(reinterpret_cast<const char*>(&length), sizeof length) + text);
  for (const TensorToWrite& tensor : tensors) {
    const Tensor value = ops::toHost(tensor.value());
    if (!DryRun::isActive()) write(ops::memoryOf(value));
  }
}

void replaceFile(const Path& path, const std::function<void(const ByteSink&)>& produce) {
  if (DryRun::isActive()) return produce({});
  const Path whole = streamNewFile(
      path.parent_path(), [](int attempt) { return formatted(".new-{}", attempt); }, produce);
  std::error_code failure;
  std::filesystem::rename(whole, path, failure);
  if (failure) throw writeError(path, failure.value());
}

}  // namespace gesso
