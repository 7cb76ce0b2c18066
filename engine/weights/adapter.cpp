#include "engine/weights/adapter.h"

#include "engine/weights/weight_source.h"

namespace gesso {

Adapter loadAdapter(const Path& path, const WeightGroup& model) {
  const auto file = std::make_shared<const WeightFile>(
      std::make_shared<const SafetensorsHeader>(readSafetensorsHeader(path)));
  Adapter adapter;
  for (const Weight& target : model) {
    if (target->form != WeightForm::Linear) continue;
    for (const std::string& part : target->parts) {
      const std::string layer = part.substr(0, part.rfind('.') + 1);
      const WeightSource source(file, layer, target->precision);
      if (!source.has("lora_down.weight")) continue;
      const std::int64_t rank = source.size("lora_down.weight", 0);
      const std::int64_t out = target->shape[0] / std::ssize(target->parts);
      LowRank& change = adapter[part];
      change.down =
          source.require("lora_down.weight", {rank, target->shape[1]}, WeightForm::Linear);
      change.up = source.require("lora_up.weight", {out, rank}, WeightForm::Linear);
      change.weights = source.group();
      if (source.has("alpha"))
        change.scale = ops::toFloats(file->view(layer + "alpha")).at(0) / static_cast<double>(rank);
    }
  }
  if (adapter.empty()) {
    throw badInput("{} changes no layer of this model. Use a LoRA that was made for it.",
                   path.string());
  }
  return adapter;
}

}  // namespace gesso
