#include "app/cli/options.h"

#include <CLI/CLI.hpp>

#include "app/cli/train_options.h"
#include "app/cli/tuning_options.h"
#include "engine/core/text.h"
#include "engine/library/input_folder.h"
#include "engine/os/terminal.h"

namespace gesso::cli {
namespace {

constexpr const char* examples = R"(Examples:
  gesso render fox.gesso.json --set seed=7 --set "Prompt.text=a fox in snow"
  gesso render out/fox_00001.png
  gesso render fox.gesso.json --each cfg=4,6,8 --count 10
  gesso plan fox.gesso.json --vram 8G
  gesso train lora --model base.safetensors --data photos --prompt "sks dog" --vram 4G
  gesso models get NAME

Exit codes: 0 done, 1 a run failed, 2 bad input, 3 does not fit in memory, 130 interrupted.)";

std::string deviceFault(const std::string& device) {
  const bool numbered = device.starts_with("cuda:") && device.size() > 5 &&
                        device.find_first_not_of("0123456789", 5) == std::string::npos;
  if (numbered || device == "auto" || device == "cpu" || device == "cuda" || device == "sim")
    return "";
  return inQuotes(device) + " is not one of auto, cpu, cuda, cuda:N and sim";
}

std::string devicesFault(const std::string& list) {
  const std::vector<std::string> devices = Options{.device = list}.devices();
  for (const std::string& device : devices) {
    if (std::string fault = deviceFault(device); !fault.empty()) return fault;
  }
  return "";
}

std::optional<Shard> shardIn(const std::string& text) {
  const std::vector<std::string> parts = CLI::detail::split(text, '/');
  Shard shard;
  const bool isSound = parts.size() == 2 && CLI::detail::lexical_cast(parts[0], shard.number) &&
                       CLI::detail::lexical_cast(parts[1], shard.count) && shard.number >= 1 &&
                       shard.number <= shard.count;
  return isSound ? std::optional(shard) : std::nullopt;
}

CLI::Validator wholeNumber(int least, int most) {
  return {[=](const std::string& text) {
            if (CLI::Range(least, most)(text).empty()) return std::string();
            return formatted("{} is not a whole number from {} to {}", inQuotes(text), least, most);
          },
          ""};
}

CLI::Validator notEmpty() {
  return {[](const std::string& text) { return text.empty() ? "the name is empty" : ""; }, ""};
}

class Grammar {
 public:
  Grammar() {
    app_.get_formatter()->enable_footer_formatting(false);
    app_.require_subcommand(0, 1);
    app_.set_version_flag("--version", "", "Print the version and exit");
    studioFile_ = app_.add_option("FILE", options_.operands, "A graph to open in the studio")
                      ->expected(1)
                      ->type_name("");
    addModels(app_);
    addInputs(app_);
    addOut(app_);
    addEngine(app_);
    addTuning(app_);
    app_.add_flag("--json")->group("");
    addGraphCommands();
    addModelCommands();
    addServeCommand();
    addTrainCommands();
    addMachineCommands();
    app_.footer(examples);  // Last, or the commands would inherit it.
  }

  Options parse(int argc, char** argv) {
    try {
      app_.parse(argc, argv);
    } catch (const CLI::CallForHelp&) {
      return {.command = Command::Help, .help = app_.help()};
    } catch (const CLI::CallForVersion&) {
      return {.command = Command::Version};
    } catch (const CLI::ParseError& error) {
      refuseMistypedCommand();
      throw usageError(error);
    }
    refuseMistypedCommand();
    if (studioFile_->count() > 0 && options_.command != Command::Studio) {
      throw badInput("The command goes first, as in `gesso render GRAPH`. See `gesso --help`.");
    }
    requireEnoughDevices(options_.tuning);
    options_.batch.wasAsked = std::ranges::any_of(
        batchOptions_, [](const CLI::Option* option) { return option->count() > 0; });
    return options_;
  }

 private:
  void addGraphCommands() {
    constexpr const char* graphHelp =
        "A Gesso graph, a ComfyUI workflow or prompt, A1111 parameters, a picture or a bundle";
    CLI::App& render = command(app_, "render", Command::Render, "Run saved graphs");
    operands(render, "GRAPH", graphHelp)->required();
    addSet(render);
    addModels(render);
    addInputs(render);
    addOut(render);
    addEngine(render, /*takesSeveralDevices=*/true);
    addTuning(render);
    addBatch(render);
    render.add_flag("--download", options_.download, "Fetch missing catalogue models first");
    render.add_flag_callback(
        "--download-linked", [this] { options_.download = options_.downloadsLinked = true; },
        "The same, and the files on Hugging Face that the graph itself links to");
    render.add_option("--trace", options_.traceFile, "Write a timeline that Perfetto opens")
        ->type_name("FILE")
        ->take_last()
        ->check(notEmpty());

    CLI::App& plan = command(app_, "plan", Command::Plan, "Forecast a graph's memory and time");
    operands(plan, "GRAPH", graphHelp)->expected(1)->required();
    addSet(plan);
    addModels(plan);
    addInputs(plan);
    addEngine(plan);
    addTuning(plan);
    plan.add_option("--card", options_.card, "Plan for this GPU, as in 4090 or \"RTX 3060 12GB\"")
        ->type_name("NAME")
        ->take_last()
        ->check(notEmpty())
        ->excludes(plan.get_option("--device"));

    plan.add_flag("--remote", options_.plansFromHub,
                  "Plan missing models from their headers on Hugging Face, with no download");

    CLI::App& check = command(app_, "check", Command::Check, "Report every problem in graphs");
    operands(check, "GRAPH", graphHelp)->required();
    addSet(check);
    addModels(check);
    addInputs(check);
    check.add_flag("--no-models", options_.skipModels, "Do not look for model or image files");

    CLI::App& convert =
        command(app_, "convert", Command::Convert, "Write a graph in another format");
    addInAndOut(convert, "IN", graphHelp);
    convert
        .add_option("--to", options_.convert.format,
                    "gesso (default), comfy (the editor's) or comfy-api (a prompt)")
        ->type_name("FORMAT")
        ->take_last()
        ->check([](const std::string& name) {
          const bool isKnown = name == "gesso" || name == "comfy" || name == "comfy-api";
          return isKnown ? "" : inQuotes(name) + " is not one of gesso, comfy and comfy-api";
        });
    convert.add_flag("--no-models", options_.skipModels, "Leave the names of models as they are");

    addInAndOut(command(app_, "bundle", Command::Bundle,
                        "Pack a graph with its images and its models' hashes"),
                "GRAPH", graphHelp);

    CLI::App& nodes = command(app_, "nodes", Command::Nodes, "List node types, or describe one");
    operands(nodes, "TYPE", "A node type, such as KSampler")->expected(1);
  }

  void addBatch(CLI::App& render) {
    BatchOptions& batch = options_.batch;
    BatchRequest& request = batch.request;
    const auto add = [&](const char* name, auto& value, const char* type, const char* help) {
      return render.add_option(name, value, help)->type_name(type)->check(notEmpty());
    };
    CLI::Option* slurm = render.add_flag("--slurm", batch.usesSlurm,
                                         "Submit it as a Slurm job array, and follow it");
    batchOptions_ = {
        repeatable(render, "--each", request.sweeps,
                   "Go through values, or a range such as 1..2:0.25 (repeats)")
            ->type_name("NAME=A,B,C"),
        add("--count", request.count, "N", "Make each job with this many seeds, counting up")
            ->check(wholeNumber(1, 1'000'000)),
        add("--table", request.table, "FILE", "A job for each row of a CSV or JSON Lines file"),
        add("--prompts", request.prompts, "FILE", "A job for each line"),
        add("--images", request.images, "DIR", "A job for each image"),
        add("--name", request.name, "TEMPLATE", "Name the outputs, as in {model}/{prompt}_{seed}"),
        render.add_flag("--dry-run", batch.isDryRun, "List the jobs, with their time and disk"),
        render
            .add_option_function<std::string>(
                "--shard",
                [&batch](const std::string& text) { batch.shard = shardIn(text).value(); },
                "Do only this part of the batch")
            ->type_name("I/N")
            ->excludes(slurm)
            ->check([](const std::string& text) {
              return shardIn(text)
                         ? ""
                         : inQuotes(text) + " is not a part such as 1/4, which counts from 1";
            }),
        slurm,
        add("--tasks", batch.tasks, "N", "How many tasks the array has (default: 4)")
            ->check(wholeNumber(1, 10000))
            ->needs(slurm),
        repeatable(render, "--sbatch", batch.sbatchArguments,
                   "An option for sbatch, as in --sbatch=--gpus=1 (repeats)")
            ->type_name("OPTION")
            ->needs(slurm)};
    for (CLI::Option* option : batchOptions_) option->group("Batches");
  }

  void addInAndOut(CLI::App& app, const char* name, const char* help) {
    app.add_option_function<std::string>(
           name, [this](const std::string& file) { options_.operands = {file}; }, help)
        ->type_name("")
        ->required()
        ->check(notEmpty());
    app.add_option("OUT", options_.convert.output, "The file to write")
        ->type_name("")
        ->required()
        ->check(notEmpty());
    app.add_flag("--force", options_.convert.mayReplace, "Replace OUT if it exists");
    addSet(app);
    addModels(app);
    addInputs(app);
  }

  void addModelCommands() {
    CLI::App& models = command(app_, "models", Command::ListModels, "List, get and inspect models");
    models.require_subcommand(0, 1);
    addModels(models);
    addModels(command(models, "list", Command::ListModels, "Show your models and the catalogue"));
    CLI::App& get = command(models, "get", Command::GetModels,
                            "Download catalogue models into the first models folder");
    operands(get, "NAME", "A name from `gesso models list`")->required();
    addModels(get);
    CLI::App& inspect = command(models, "inspect", Command::InspectModel, "Say what a model is");
    operands(inspect, "MODEL", "A model's name or path")->expected(1)->required();
    addModels(inspect);
  }

  void addServeCommand() {
    CLI::App& serve = command(app_, "serve", Command::Serve, "Take jobs through ComfyUI's API");
    serve
        .add_option("--port", options_.serve.port, "The port (default: 8188; 0: any that is free)")
        ->type_name("N")
        ->check(wholeNumber(0, 65535));
    serve
        .add_option("--listen", options_.serve.address,
                    "The address (default: 127.0.0.1); any but loopback needs GESSO_TOKEN")
        ->type_name("ADDRESS")
        ->check(notEmpty());
    repeatable(serve, "--allow-origin", options_.serve.origins,
               "Let the web pages of this origin call it (repeats)")
        ->type_name("URL")
        ->check(notEmpty());
    serve.add_flag("--previews", options_.serve.sendsPreviews,
                   "Send a picture of each step over the socket");
    addModels(serve);
    addInputs(serve);
    addOut(serve);
    addEngine(serve);
    addTuning(serve);
  }

  void addTrainCommands() {
    CLI::App& train = command(app_, "train", Command::Train, "Train a LoRA or a DreamBooth model");
    train.require_subcommand(1);
    for (const bool isLora : {true, false}) {
      CLI::App& kind = isLora ? command(train, "lora", Command::Train, "Train a LoRA")
                              : command(train, "dreambooth", Command::Train, "Train all of a UNet");
      kind.callback([this, isLora] { options_.train.isLora = isLora; });
      addTrainOptions(kind, options_.train, isLora);
      addSet(kind);
      addModels(kind);
      addOut(kind);
      addEngine(kind);
    }
  }

  void addMachineCommands() {
    CLI::App& bench = command(app_, "bench", Command::Bench, "Time each stage of making a picture");
    BenchOptions& settings = options_.bench;
    bench.add_option("--model", settings.model, "The model (default: the self-test model)")
        ->type_name("NAME");
    bench.add_option("--size", settings.size, "Width and height (default: 512; self-test: 256)")
        ->type_name("PIXELS")
        ->check(wholeNumber(16, 16384));
    bench.add_option("--steps", settings.steps, "Guided steps in each run (default: 4)")
        ->type_name("N")
        ->check(wholeNumber(1, 10000));
    bench.add_option("--runs", settings.runs, "Timed runs after the first (default: 3)")
        ->type_name("N")
        ->check(wholeNumber(1, 1000));
    addModels(bench);
    addEngine(bench);
    addTuning(bench);

    CLI::App& doctor = command(app_, "doctor", Command::Doctor, "Test this installation");
    addModels(doctor);
    addOut(doctor);
    addEngine(doctor);
  }

  CLI::App& command(CLI::App& parent, const char* name, Command which, const char* summary) {
    CLI::App* added = parent.add_subcommand(name, summary);
    added->preparse_callback([this, which](std::size_t) { options_.command = which; });
    added->add_flag("--json", "Print one JSON object on standard output");
    return *added;
  }

  CLI::Option* operands(CLI::App& app, const char* name, const char* help) {
    return app.add_option(name, options_.operands, help)->type_name("")->check(notEmpty());
  }

  template <typename Item>
  static CLI::Option* repeatable(CLI::App& app, const char* name, std::vector<Item>& items,
                                 const char* help) {
    const auto append = [&items](const std::string& item) { items.emplace_back(item); };
    return app.add_option_function<std::string>(name, append, help)->trigger_on_parse();
  }

  void addModels(CLI::App& app) {
    repeatable(app, "--models", options_.modelFolders,
               "A models, ComfyUI or A1111 folder, searched first (repeats)")
        ->type_name("DIR")
        ->check(notEmpty());
  }

  void addSet(CLI::App& app) {
    repeatable(app, "--set", options_.assignments,
               "Set an input; NODE is an id or a title. Also PARAMETER=VALUE (repeats)")
        ->type_name("NODE.INPUT=VALUE");
  }

  void addInputs(CLI::App& app) {
    app.add_option("--inputs", options_.inputFolder, "Where graphs find the images that they load")
        ->type_name("DIR")
        ->take_last()
        ->check(notEmpty());
  }

  void addOut(CLI::App& app) {
    app.add_option("--out", options_.outputFolder,
                   &app == &app_ ? "Where pictures go" : "Where results go (default: ./out)")
        ->type_name("DIR")
        ->take_last()
        ->check(notEmpty());
  }

  void addEngine(CLI::App& app, bool takesSeveralDevices = false) {
    app.add_option("--device", options_.device,
                   std::string("auto (default), cpu, cuda, cuda:N or sim") +
                       (takesSeveralDevices ? "; several, as in cuda:0,cuda:1" : ""))
        ->type_name("DEVICE")
        ->take_last()
        ->check(takesSeveralDevices ? devicesFault : deviceFault);
    app.add_option("--threads", options_.threads, "CPU threads (default: one for each core)")
        ->type_name("N")
        ->take_last()
        ->check(wholeNumber(1, 4096));
    addCap(app, "--vram", options_.caps.vram, "The most GPU memory to use (default: what is free)");
    addCap(app, "--ram", options_.caps.ram, "The most host memory to use (default: what is free)");
  }

  void addTuning(CLI::App& app) {
    addTuningOptions(app, options_.tuning, wholeNumber(1, mostRanks), wholeNumber(1, mostPatches),
                     wholeNumber(1, 10000));
  }

  static void addCap(CLI::App& app, const char* name, std::uint64_t& bytes, const char* help) {
    const auto store = [&bytes](const std::string& size) { bytes = parseBytes(size).value(); };
    app.add_option_function<std::string>(name, store, help)
        ->type_name("SIZE")
        ->take_last()
        ->check([](const std::string& size) {
          return parseBytes(size) ? "" : inQuotes(size) + " is not a size such as 8G or 1500M";
        });
  }

  static std::vector<std::string> commandsOf(const CLI::App& app) {
    std::vector<std::string> names;
    for (const CLI::App* sub : app.get_subcommands({})) names.push_back(sub->get_name());
    return names;
  }

  // An unknown command parses as the studio's FILE.
  void refuseMistypedCommand() const {
    if (studioFile_->count() == 0) return;
    const std::string& word = studioFile_->results().front();
    std::error_code unreadable;
    if (word.find_first_of("./") != std::string::npos || std::filesystem::exists(word, unreadable))
      return;
    const std::vector<std::string> commands = commandsOf(app_);
    throw badInput("{} is neither a command nor a file.{} The commands are: {}.", inQuotes(word),
                   didYouMean(word, commands), join(commands, ", "));
  }

  Error usageError(const CLI::ParseError& error) const {
    const CLI::App* reached = &app_;
    std::string path = "gesso";
    while (!reached->get_subcommands().empty()) {
      reached = reached->get_subcommands().front();
      path += " " + reached->get_name();
    }
    const std::vector<std::string> extras = app_.remaining(/*recurse=*/true);
    if (extras.empty()) return badInput("{}. See `{} --help`.", error.what(), path);
    std::vector<std::string> known = commandsOf(*reached);
    for (const CLI::Option* option : reached->get_options()) known.push_back(option->get_name());
    const std::string word = extras.front().substr(0, extras.front().find('='));
    return badInput("`{}` does not take {}.{} See `{} --help`.", path, inQuotes(extras.front()),
                    didYouMean(word, known), path);
  }

  Options options_;
  CLI::App app_{
      "Gesso makes diffusion images from node graphs. With no command, it opens the studio.",
      "gesso"};
  CLI::Option* studioFile_ = nullptr;
  std::vector<CLI::Option*> batchOptions_;
};

}  // namespace

std::vector<std::string> Options::devices() const {
  return CLI::detail::split(device.value_or("auto"), ',');
}

ClientOptions Options::engine() const {
  return {.device = device.value_or("auto"),
          .threads = threads.value_or(0),
          .caps = caps,
          .tuning = tuning,
          // A script gets an exit code, and the job goes on when it is run again.
          .waitsForRoom = standardErrorIsTerminal()};
}

bool Options::isBatch() const {
  return batch.wasAsked || devices().size() > 1 || std::ranges::any_of(operands, isBatchFile);
}

Path Options::inputPath() const {
  return inputFolder ? std::filesystem::absolute(*inputFolder) : defaultInputFolder();
}

Options parseOptions(int argc, char** argv) { return Grammar().parse(argc, argv); }

bool asksForJson(int argc, char** argv) {
  for (int i = 1; i < argc && std::string_view(argv[i]) != "--"; ++i) {
    if (std::string_view(argv[i]) == "--json") return true;
  }
  return false;
}

}  // namespace gesso::cli
