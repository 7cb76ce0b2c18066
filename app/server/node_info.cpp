#include "app/server/node_info.h"

#include <algorithm>
#include <map>

#include "engine/formats/graph/graph_json.h"
#include "engine/graph/dependent_inputs.h"
#include "engine/graph/growing_inputs.h"
#include "engine/graph/input_forms.h"
#include "engine/graph/wiring_nodes.h"
#include "engine/library/input_folder.h"

namespace gesso::server {
namespace {

constexpr const char* matchType = "COMFY_MATCHTYPE_V3";

class Describer {
 public:
  Describer(const ModelFolders& models, Path inputFolder)
      : models_(models), inputFolder_(std::move(inputFolder)) {}

  // Clients lay out a node's widgets in the order of its inputs.
  OrderedJson describe(const NodeSpec& spec) {
    OrderedJson info{{"input", describeInputs(spec, nullptr, "")},
                     {"input_order", OrderedJson::object()}};
    for (const auto& [group, inputs] : info.at("input").items()) {
      OrderedJson& order = info["input_order"][group] = OrderedJson::array();
      for (const auto& input : inputs.items()) order.push_back(input.key());
    }
    for (const char* list : {"output", "output_is_list", "output_name", "output_tooltips"})
      info[list] = OrderedJson::array();
    OrderedJson groups = OrderedJson::array();
    for (const OutputSpec& output : spec.outputs) {
      const bool isMatched = !output.matchGroup.empty();
      info["output"].push_back(isMatched ? matchType : output.type);
      info["output_is_list"].push_back(output.isList);
      info["output_name"].push_back(output.name);
      info["output_tooltips"].push_back(output.tooltip);
      groups.push_back(isMatched ? OrderedJson(output.matchGroup) : OrderedJson());
    }
    if (!std::ranges::all_of(groups, &OrderedJson::is_null)) info["output_matchtypes"] = groups;
    info.update({{"name", spec.id},
                 {"display_name", spec.title},
                 {"description", spec.summary},
                 {"python_module", "nodes"},
                 {"category", spec.category},
                 {"output_node", spec.isOutput},
                 {"is_input_list", spec.traits.takesLists},
                 {"has_intermediate_output", false},
                 {"search_aliases", OrderedJson::array()}});
    return info;
  }

  OrderedJson describe(const InputSpec& input) {
    return OrderedJson::array({typeOf(input), optionsOf(input)});
  }

 private:
  // Those that count while `menu` has that choice, or with no menu those that always do.
  OrderedJson describeInputs(const NodeSpec& spec, const InputSpec* menu,
                             const std::string& choice) {
    OrderedJson groups{{"required", OrderedJson::object()}};
    for (const InputSpec& input : spec.inputs) {
      if (menuOf(spec, input) != menu || input.shownFor != choice ||
          isDormant(spec, input, [](const std::string&) { return false; }))
        continue;
      if (input.growingGroup.empty()) {
        const char* group = input.optional ? "optional" : "required";
        groups[group][input.name.substr(menu != nullptr ? menu->name.size() + 1 : 0)] =
            describeWithDependents(spec, input);
      } else if (input.kind == InputKind::Socket) {
        // A Custom Combo's options are left out, since ComfyUI's editor adds those itself.
        groups["required"][input.growingGroup] = describeGrowing(spec, input);
      }
    }
    return groups;
  }

  OrderedJson describeWithDependents(const NodeSpec& spec, const InputSpec& input) {
    const auto dependsOnIt = [&](const InputSpec& other) { return menuOf(spec, other) == &input; };
    if (std::ranges::none_of(spec.inputs, dependsOnIt)) return describe(input);
    OrderedJson options{{"tooltip", input.tooltip}};
    for (const std::string& choice : input.choices)
      options["options"].push_back(
          {{"key", choice}, {"inputs", describeInputs(spec, &input, choice)}});
    return OrderedJson::array({"COMFY_DYNAMICCOMBO_V3", std::move(options)});
  }

  // Its sockets are numbered from 0, as `images.image0` is, or else named, as `values.a` is.
  OrderedJson describeGrowing(const NodeSpec& spec, const InputSpec& first) {
    std::vector<std::string> names;
    for (const InputSpec& input : spec.inputs) {
      if (input.growingGroup == first.growingGroup)
        names.push_back(input.name.substr(first.growingGroup.size() + 1));
    }
    std::string stem = names.front();
    OrderedJson pattern{{"min", first.optional ? 0 : 1}};
    if (stem.ends_with('0')) {
      stem.pop_back();
      pattern.update({{"prefix", stem}, {"max", names.size()}});
    } else {
      stem = "value";
      pattern["names"] = names;
    }
    pattern["input"]["required"][stem] = describe(first);
    return OrderedJson::array({"COMFY_AUTOGROW_V3", OrderedJson{{"template", std::move(pattern)}}});
  }

  OrderedJson typeOf(const InputSpec& input) {
    if (!input.matchGroup.empty()) return matchType;
    if (input.kind == InputKind::Choice) return input.choices;
    if ((input.kind != InputKind::ModelName && input.kind != InputKind::ImageName) ||
        mayNameNoFile(input))
      return input.type;
    const bool isModel = input.kind == InputKind::ModelName;
    const auto [entry, isNew] = listings_.try_emplace(isModel ? input.modelFolder : "");
    if (isNew)
      entry->second = isModel ? models_.list(input.modelFolder).names : listImages(inputFolder_);
    std::vector<std::string> names = entry->second;
    if (!isModel)
      std::erase_if(names, [&](const std::string& name) {
        return isLatentFile(name) != (input.role == Role::LatentFile);
      });
    return names;
  }

  static OrderedJson optionsOf(const InputSpec& input) {
    OrderedJson options{{"tooltip", input.tooltip}};
    if (input.isLazy) options["lazy"] = true;
    if (!input.matchGroup.empty())
      options["template"] = {{"template_id", input.matchGroup}, {"allowed_types", input.type}};
    if (!input.choicesFrom.empty()) options["options"] = OrderedJson::array();
    // Or a client would show a widget for it.
    if (input.kind == InputKind::Socket && (input.type == "INT" || input.type == "STRING"))
      options["forceInput"] = true;
    if (input.kind == InputKind::ImageName && input.role != Role::LatentFile)
      options["image_upload"] = true;
    if (input.kind == InputKind::Socket || input.kind == InputKind::ImageName ||
        input.kind == InputKind::ModelName)
      return options;
    options["default"] = valueToJson(input.initial);
    if (input.kind == InputKind::Text && !holdsJson(input)) options["multiline"] = input.multiline;
    if (input.kind == InputKind::Seed) options.update({{"min", 0}, {"max", UINT64_MAX}});
    if (hasComfySeedControl(input)) options["control_after_generate"] = true;
    if (input.kind != InputKind::Integer && input.kind != InputKind::Real) return options;
    for (const auto& [name, number] :
         {std::pair{"min", input.minimum}, {"max", input.maximum}, {"step", input.step}}) {
      const bool isWhole = input.kind == InputKind::Integer && std::abs(number) < 0x1p62;
      options[name] =
          isWhole ? OrderedJson(static_cast<std::int64_t>(number)) : OrderedJson(number);
    }
    if (input.step == 0) options.erase("step");
    return options;
  }

  const ModelFolders& models_;
  Path inputFolder_;
  std::map<std::string, std::vector<std::string>> listings_;
};

}  // namespace

OrderedJson nodeInfo(const NodeCatalogue& catalogue, const ModelFolders& models,
                     const Path& inputFolder, const std::string& type) {
  Describer describer(models, inputFolder);
  OrderedJson all = OrderedJson::object();
  for (const NodeSpec& spec : catalogue.specs()) {
    const bool isEditorsOwn = spec.id == rerouteType || spec.category == "notes";
    if (!isEditorsOwn && (type.empty() || type == spec.id)) all[spec.id] = describer.describe(spec);
  }
  return all;
}

Json inputInfo(const InputSpec& input, const ModelFolders& models, const Path& inputFolder) {
  return Json(Describer(models, inputFolder).describe(input));
}

}  // namespace gesso::server
