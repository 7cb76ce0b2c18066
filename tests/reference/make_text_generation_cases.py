"""Writes golden/nodes/text_generation*, golden/next_logits.* and golden/smollm2_answers.json."""

import functools
import tempfile
from pathlib import Path
from typing import Any

import torch
import transformers

import comfy_language
import comfyui
import dequantised
import golden
import language_encoders
import manifest
import node_cases
from case_builder import Builder
from language_encoders import MANIFEST, PICTURE, TINY
from node_cases import Case
from workflow import Recorder

QUESTION = "What is in the picture?"
NO_THOUGHT = "<think>\n\n</think>\n\n"
WIDTH, HEIGHT = 448, 224  # Whole patches for every model.
DRAWING = {"temperature": 0.7, "top_k": 64, "top_p": 0.95, "min_p": 0.05}
DRAWING |= {"repetition_penalty": 1.05, "seed": 0, "presence_penalty": 0.0}
PLAIN = DRAWING | {"temperature": 1.0, "top_k": 0, "top_p": 1.0, "min_p": 0.0}
PLAIN |= {"repetition_penalty": 1.0}
CHANGES: list[dict[str, Any]] = [
    {"seed": 2**64 - 1},
    {"temperature": 0.2},
    {"top_k": 5},
    {"top_k": 1000},
    {"top_p": 0.3},
    {"min_p": 0.4},
    {"top_k": 20, "top_p": 0.6, "min_p": 0.3},
]
PENALTIES = [{}, {"repetition_penalty": 1.15}, {"presence_penalty": 0.15}]


def chat(user: str, ending: str = "", system: str = "") -> str:
    opening = f"<|im_start|>system\n{system}<|im_end|>\n" if system else ""
    return f"{opening}<|im_start|>user\n{user}<|im_end|>\n<|im_start|>assistant\n{ending}"


class Graph(Builder):
    def __init__(self, model: str, family: str = "ltxv") -> None:
        super().__init__()
        self.clip = self.step("CLIPLoader", clip_name=f"{model}.safetensors", type=family)

    def picture(self, batch: int = 1) -> list[Any]:
        return self.source(node_cases.image("seen", 96, 64, batch))

    def write(self, prompt: str, sampling: dict[str, Any] | None, **inputs: Any) -> None:
        inputs = {"max_length": 16, "sampling_mode": "on" if sampling else "off"} | inputs
        inputs |= {f"sampling_mode.{name}": value for name, value in (sampling or {}).items()}
        self.check("TextGenerate", clip=self.clip, prompt=prompt, **inputs)


def comfy_text(**inputs: Any) -> tuple[str]:
    """ComfyUI 0.29's node, whose text later versions strip."""
    from comfy_extras.nodes_textgen import TextGenerate

    names = [name for name in inputs if name.startswith("sampling_mode")]
    mode = {name.rpartition(".")[2]: inputs.pop(name) for name in names}
    return (TextGenerate.execute(sampling_mode=mode, **inputs).result[0].strip(),)


def comfy_cases() -> dict[str, Case]:
    # A whole chat, since later versions lay out Qwen3.5's otherwise.
    drawing = Graph("tiny-qwen35")
    for settings in [DRAWING, PLAIN, *(PLAIN | change for change in CHANGES)]:
        drawing.write(chat("a fox"), settings, max_length=8)
    for penalty in PENALTIES:
        drawing.write(chat("a fox"), PLAIN | {"top_k": 3} | penalty, max_length=40)
    seeing = Graph("tiny-qwen3-vl")
    seeing.write(QUESTION, DRAWING, image=seeing.picture(2), max_length=6)
    seeing.write("a fox", DRAWING, thinking=True, max_length=6)
    seeing.write("a fox", DRAWING, use_default_template=False, max_length=6)
    # This family's template has a system turn.
    rewriting = Graph("tiny-qwen3-vl", "krea2")
    rewriting.write("a fox", DRAWING, max_length=6)
    graphs = {"drawing": drawing, "qwen3_vl": seeing, "system_turn": rewriting}
    return {name: graph.case(MANIFEST) for name, graph in graphs.items()}


@functools.cache
def model_of(name: str, models: Path) -> Any:
    state = dequantised.read(models / "text_encoders" / f"{name}.safetensors")
    return language_encoders.loaded(TINY[name], state)


def inputs_of(name: str, text: str, size: tuple[int, int]) -> Any:
    """For transformers. The picture is SeededImage's, which needs no resizing."""
    processor = language_encoders.processor(TINY[name])
    if PICTURE not in text:
        return processor(text=[text], return_tensors="pt")
    pixels = node_cases.SOURCES["SeededImage"]("seen", *size, 1)[0][0].permute(2, 0, 1)
    unchanged = {"do_rescale": False, "do_resize": False}
    return processor(text=[text], images=[pixels], return_tensors="pt", **unchanged)


def greedy(model: Any, words: Any, inputs: Any, count: int) -> str:
    stops = words.convert_tokens_to_ids(["<|im_end|>", "<|endoftext|>"])
    ids = model.generate(**inputs, max_new_tokens=count, do_sample=False, eos_token_id=stops)
    return words.decode(ids[0, inputs["input_ids"].shape[1] :], skip_special_tokens=True).strip()


def record_transformers(models: Path) -> None:
    g = Graph("tiny-qwen35")
    system = g.step("PrimitiveString", value="Be brief.")
    g.write(QUESTION, None, image=g.picture(), system_prompt=system)
    g.write("a fox", None, thinking=True)
    # The second never ends its reasoning, so all that it writes is on the other output.
    texts = [chat(PICTURE + QUESTION, NO_THOUGHT, "Be brief."), chat("a fox", "<think>\n")]
    model, words = model_of("tiny-qwen35", models), language_encoders.tokenizer("qwen3_5")
    wires = []
    for output, ((node, _), text) in enumerate(zip(g.wires, texts, strict=True)):
        written = greedy(model, words, inputs_of("tiny-qwen35", text, (96, 64)), 16)
        wires.append({"node": node, "output": output, "value": written})
        wires.append({"node": node, "output": 1 - output, "value": ""})
    case = {"name": "qwen35", "models": [MANIFEST], "prompt": g.prompt, "wires": wires}
    Recorder([case | {"tolerance": 0}]).save("nodes/text_generation_transformers")


def record_logits(models: Path) -> None:
    """After the prompt, and each of three more tokens. A control swaps the picture's sides."""
    rows = [(name, name, chat(PICTURE + QUESTION)) for name in TINY if TINY[name].vision]
    # Equal keys are the hardest case for the chunks of linear attention.
    rows.append(("long", "tiny-qwen35", chat("7" * 150 + " a fox and an owl," * 130)))
    cases, tensors = [], {}
    for title, name, text in rows:
        model = model_of(name, models)
        inputs = inputs_of(name, text + "123", (WIDTH, HEIGHT))
        tensors[title] = model(**inputs).logits[0, -4:]
        other = inputs_of(name, text.replace("owl", "eel") + "123", (HEIGHT, WIDTH))
        tensors[f"{title}.control"] = model(**other).logits[0, -4:]
        golden.require_distinct(title, tensors[f"{title}.control"], tensors[title])
        ids = inputs["input_ids"][0]
        cases.append({"name": title, "model": name, "text": text, "tokens": len(ids) - 3})
        cases[-1] |= {"more": ids[-3:].tolist(), "width": WIDTH, "height": HEIGHT}
    Recorder(cases, tensors).save("next_logits")


def record_smollm2(source: str) -> None:
    words = transformers.AutoTokenizer.from_pretrained(source)
    model = transformers.AutoModelForCausalLM.from_pretrained(source, dtype=torch.float32).eval()
    cases = []
    for prompt, count in [("What is the capital of France?", 32), ("Describe a red fox.", 24)]:
        turns = [{"role": "user", "content": prompt}]
        inputs = words.apply_chat_template(
            turns, add_generation_prompt=True, return_dict=True, return_tensors="pt"
        )
        text = greedy(model, words, inputs, count)
        cases.append({"prompt": prompt, "max_length": count, "text": text})
    golden.save_cases("smollm2_answers", cases)


@torch.no_grad()
def main() -> None:
    parser = comfyui.argument_parser(__doc__, comfyui.LATER_VERSION)
    parser.add_argument("--smollm2", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    arguments = parser.parse_args()
    comfyui.activate(arguments.comfyui, version=comfyui.LATER_VERSION)
    with tempfile.TemporaryDirectory() as folder:
        models = Path(folder)
        manifest.materialise(MANIFEST, models)
        record_transformers(models)
        record_logits(models)
        stand_ins = comfy_language.stand_ins(models) | {"TextGenerate": comfy_text}
        node_cases.record(
            "text_generation", comfy_cases(), node_cases.Runner(models, [], stand_ins)
        )
    record_smollm2(arguments.smollm2)


if __name__ == "__main__":
    main()
