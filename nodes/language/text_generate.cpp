#include "engine/core/text.h"
#include "engine/library/model_folders.h"
#include "engine/models/encoders/language_encoder.h"
#include "engine/models/generation/chat.h"
#include "engine/models/generation/continuation.h"
#include "engine/ops/dry_run.h"
#include "engine/recognition/chat_template_files.h"
#include "engine/text/chat/chat_template.h"
#include "nodes/common_inputs/dependent_input.h"
#include "nodes/language/language_nodes.h"
#include "nodes/logic/any_sockets.h"

namespace gesso::nodes {
namespace {

constexpr Input<TextModel> clip{.name = "clip",
                                .tooltip = "A language model, such as Qwen3-VL or Qwen3.5."};
constexpr Input<Text> prompt{
    .name = "prompt", .tooltip = "What to ask of the model.", .multiline = true};
constexpr Input<int> maxLength{
    .name = "max_length",
    .tooltip = "The most tokens to write, with any reasoning. Memory is set aside for them all.",
    .initial = 512,
    .range = {1, 32768},
    .role = Role::Steps};
constexpr Input<Choice> samplingMode{
    .name = "sampling_mode",
    .tooltip = "On draws each token at random. Off takes the likeliest.",
    .among = "on|off"};
constexpr Input<double> temperature{.name = "sampling_mode.temperature",
                                    .tooltip = "Higher gives unlikely tokens a better chance.",
                                    .initial = 0.7,
                                    .range = {0.01, 2},
                                    .step = 0.01};
constexpr Input<int> topK{.name = "sampling_mode.top_k",
                          .tooltip = "Draws from only so many of the likeliest tokens. 0 is all.",
                          .initial = 64,
                          .range = {0, 1000}};
constexpr Input<double> topP{
    .name = "sampling_mode.top_p",
    .tooltip = "Draws from only the likeliest tokens whose probabilities add up to this.",
    .initial = 0.95,
    .range = {0, 1},
    .step = 0.01};
constexpr Input<double> minP{
    .name = "sampling_mode.min_p",
    .tooltip = "Leaves out tokens that have less than this share of the likeliest one's chance.",
    .initial = 0.05,
    .range = {0, 1},
    .step = 0.01};
constexpr Input<double> repetitionPenalty{
    .name = "sampling_mode.repetition_penalty",
    .tooltip = "Above 1, makes the tokens that have been written less likely, by a factor.",
    .initial = 1.05,
    .range = {0, 5},
    .step = 0.01};
constexpr Input<Seed> seed{.name = "sampling_mode.seed",
                           .tooltip = "The same seed gives the same text."};
constexpr Input<double> presencePenalty{
    .name = "sampling_mode.presence_penalty",
    .tooltip = "Is taken from the score of each token that has been written.",
    .initial = 0,
    .range = {0, 5},
    .step = 0.01};
constexpr Input<Image> image{
    .name = "image", .tooltip = "Pictures for a vision-language model to see.", .optional = true};
constexpr Input<Image> video{
    .name = "video",
    .tooltip = "Frames at 24 a second, of which the model sees one a second, as pictures.",
    .optional = true};
constexpr Input<Datum> audio{
    .name = "audio", .tooltip = "Refused: no model that Gesso runs can hear.", .optional = true};
constexpr Input<bool> thinking{.name = "thinking",
                               .tooltip = "Lets Qwen3 and later models reason before they answer."};
constexpr Input<bool> usesTemplate{
    .name = "use_default_template",
    .tooltip = "Puts the prompt in a chat, as a user's turn. Off continues it as it is written.",
    .initial = true};
constexpr Input<Choice> drafting{
    .name = "mtp",
    .tooltip = "How ComfyUI drafts several tokens at once. Gesso always writes them one by one.",
    .among = "auto|off|2|3|4|5|tree2s1|tree2s2|tree3s1|tree4s1m8"};
constexpr Input<Datum> systemPrompt{
    .name = "system_prompt",
    .tooltip = "Instructions that come before the user's turn, in place of the template's own.",
    .optional = true};
constexpr Output<Text> answerText{.name = "generated_text",
                                  .tooltip = "The answer, without any reasoning."};
constexpr Output<Text> answerThought{.name = "thinking",
                                     .tooltip = "The reasoning before the answer, if any."};

[[noreturn]] void refuse(const char* input, const Error& error) { throw InputError(input, error); }

std::vector<Tensor> picturesOf(const NodeCall& call, const LanguageEncoder& encoder) {
  constexpr std::int64_t framesPerSecond = 24;
  std::vector<Tensor> pictures;
  for (const auto& [input, stride] :
       {std::pair(image, std::int64_t{1}), {video, framesPerSecond}}) {
    const Image* batch = call.find(input);
    if (batch == nullptr) continue;
    if (!encoder.readsPictures()) {
      refuse(input.name, badInput("This file of {} cannot read pictures. Load a vision-language "
                                  "model such as Qwen3-VL, or disconnect them.",
                                  encoder.title()));
    }
    for (std::int64_t i = 0; i < batch->pixels.size(0); i += stride)
      pictures.push_back(ops::slice(batch->pixels, 0, i, 1));
  }
  return pictures;
}

std::string systemPromptOf(const NodeCall& call) {
  return call.has(systemPrompt.name) ? plainValueAt(call, systemPrompt.name).toString() : "";
}

std::string byOwnTemplate(const ChatQuestion& question, const Path& file) {
  OrderedJson messages = OrderedJson::array();
  if (!question.system.empty())
    messages.push_back({{"role", "system"}, {"content", question.system}});
  messages.push_back({{"role", "user"}, {"content", question.user}});
  return ChatTemplate::of(file).render({{"messages", messages}, {"add_generation_prompt", true}});
}

// All that the model reads before it starts to write.
std::string chatTextFor(NodeCall& call, const LanguageEncoder& encoder, const Tokenizer& tokenizer,
                        std::size_t pictures) {
  const LanguageVariant variant = encoder.model().config().variant;
  ChatQuestion question{systemPromptOf(call), call.get(prompt), pictures, call.get(thinking)};
  if (!call.get(usesTemplate) || question.user.starts_with("<|im_start|>")) {
    if (!question.system.empty())
      call.warn(systemPrompt.name, "It is left out, since the prompt is read as it is written.");
    return withStartMarker(question.user, tokenizer);
  }
  if (question.asksForThought && !canThink(variant))
    call.warn(thinking.name, formatted("{} answers without reasoning.", encoder.title()));
  if (const std::vector<Path> own = chatTemplateFilesOf(encoder.kind(), encoder.header());
      !own.empty())
    return blaming(clip, [&] { return byOwnTemplate(question, own.front()); });
  if (question.system.empty() && pictures == 0)
    question.system = call.get(clip).encoder->systemPrompt();
  return chatTextOf(question, variant, tokenizer);
}

std::optional<TokenSampling> samplingOf(const NodeCall& call) {
  if (call.get(samplingMode) != "on") return std::nullopt;
  return TokenSampling{.repetitionPenalty = call.get(repetitionPenalty),
                       .presencePenalty = call.get(presencePenalty),
                       .temperature = call.get(temperature),
                       .topK = call.get(topK),
                       .minP = call.get(minP),
                       .topP = call.get(topP),
                       .seed = call.get(seed)};
}

std::vector<std::int64_t> write(RunContext& run, NodeCall& call, const LanguageModel& model,
                                const Tokenizer& tokenizer, LanguageInput input) {
  constexpr double secondsBetweenTexts = 0.1;
  const int most = call.get(maxLength);
  double nextText = 0;
  const auto show = [&](std::span<const std::int64_t> tokens) {
    call.reportProgress(static_cast<int>(tokens.size()), most);
    if (call.secondsSinceStart() < nextText) return;
    call.showWriting(tokenizer.decode(tokens, /*keepsSpecials=*/false));
    nextText = call.secondsSinceStart() + secondsBetweenTexts;
  };
  call.reportProgress(0, most);
  return blaming(clip, [&] {
    return continuationOf(run, model, std::move(input),
                          {most, stopTokensOf(tokenizer), samplingOf(call), show});
  });
}

std::vector<std::int64_t> tokensIn(std::string_view state) {
  return parseJson(state, "the saved text").get<std::vector<std::int64_t>>();
}

// Each word is one token in any vocabulary.
std::string textOfSoManyTokens(int count) {
  return join(std::vector<std::string>(count, "a"), " ");
}

void execute(RunContext& run, NodeCall& call) {
  const TextModel& model = call.get(clip);
  const LanguageEncoder* encoder = model.encoder->languageEncoder();
  if (encoder == nullptr) {
    refuse(clip.name, badInput("This text encoder cannot write text. Load a language model, such "
                               "as Qwen3-VL or Qwen3.5."));
  }
  if (call.has(audio.name))
    refuse(audio.name, badInput("{} cannot hear. Disconnect the audio.", encoder->title()));
  if (call.get(drafting) != "auto" && call.get(drafting) != "off")
    call.warn(drafting.name, "Gesso drafts no tokens, and writes as ComfyUI does with this off.");
  const TextOptions options{
      .pictures = picturesOf(call, *encoder),
      .modelFolders = call.modelFolders().roots(),
      .warn = [&](const std::string& message) { call.warn(prompt.name, message); }};
  const auto tokenizer =
      blaming(clip, [&] { return encoder->tokenizer(call.tokenizers(), options); });
  const std::string chatText = chatTextFor(call, *encoder, *tokenizer, options.pictures.size());
  if (chatText.empty()) {
    refuse(prompt.name, badInput("There is no text to continue. Write a prompt, or turn on {}.",
                                 usesTemplate.name));
  }

  // Only a finished text is saved, so that a job that resumes later on does not write it again.
  // Reading half a text back in would round differently, and might end it in other words.
  std::vector<std::int64_t> tokens;
  if (const std::optional<std::string_view> saved = call.savedState()) {
    tokens = tokensIn(*saved);
  } else {
    RunContext patched = run.with(model.patches);
    tokens = write(patched, call, encoder->model(), *tokenizer, blaming(prompt, [&] {
                     return encoder->read(patched, call.tokenizers(), chatText, options);
                   }));
    call.saveState(Json(tokens).dump());
  }
  if (DryRun::isActive()) {
    call.set(answerText, textOfSoManyTokens(call.get(maxLength)));
    call.set(answerThought, textOfSoManyTokens(call.get(maxLength)));
    return;
  }

  const std::string written = tokenizer->decode(tokens, /*keepsSpecials=*/false);
  call.showWriting(written);
  ChatAnswer answer = ChatAnswer::of(written, chatText);
  if (std::ssize(tokens) == call.get(maxLength)) {
    if (answer.text.empty() && !answer.thought.empty()) {
      call.warn(maxLength.name,
                "The model was still reasoning at this length, so its answer is empty. Raise it, "
                "or turn thinking off.");
    } else {
      call.note(formatted("The text was cut off at {} tokens.", tokens.size()));
    }
  }
  call.set(answerText, std::move(answer.text));
  call.set(answerThought, std::move(answer.thought));
}

InputSpec ofType(const char* type, InputSpec input) {
  input.type = type;
  return input;
}

InputSpec folded(InputSpec input) {
  input.optional = true;
  return input;
}

}  // namespace

NodeType textGenerate() {
  return {{.id = "TextGenerate",
           .title = "Generate Text",
           .summary = "Has a language model answer a prompt, or describe pictures.",
           .inputs = {clip, prompt, maxLength, samplingMode, shownFor("on", temperature),
                      shownFor("on", topK), shownFor("on", topP), shownFor("on", minP),
                      shownFor("on", repetitionPenalty), shownFor("on", seed),
                      shownFor("on", folded(presencePenalty)), image, video, ofType("AUDIO", audio),
                      folded(thinking), folded(usesTemplate), folded(drafting),
                      ofType("STRING", systemPrompt)},
           .outputs = {answerText, answerThought},
           .traits = {.decides = true}},
          execute};
}

}  // namespace gesso::nodes
