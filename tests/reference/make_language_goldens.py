"""Writes golden/language_tokens.json, golden/t5_small.safetensors and golden/quantised.*."""

import random
from pathlib import Path

import torch
import transformers

import comfyui
import golden
import llama_vocabulary
import manifest
import stored_types
import token_samples
from large_files import gguf_file

MARKERS = (
    "<pad>", "</s>", "<unk>", "<extra_id_0>", "<extra_id_42>", "<extra_id_100>", "<extra_id_07>",
    "<|eot_id|>", "<|begin_of_text|>", "<|eot|>", "\u180e", "  ", " \n ", "\n\n", "12345678", "▁",
)  # fmt: skip
PASSAGE = (
    "A weathered lighthouse stands on a basalt cliff at dusk, while gulls wheel over 3 fishing "
    "boats; the keeper's crème brûlée cools on the sill. "
) * 4


def texts() -> list[str]:
    generator = random.Random(2)
    mixed = token_samples.mixed_strings(2000)
    marked = [
        generator.choice(mixed)[:12] + generator.choice(MARKERS) + generator.choice(mixed)[:12]
        for _ in range(400)
    ]
    return [*mixed, *MARKERS, *marked, PASSAGE]


@torch.inference_mode()
def main() -> None:
    parser = comfyui.argument_parser(__doc__)
    parser.add_argument("--llama", type=Path, required=True, help="Llama 3's tokenizer.model")
    arguments = parser.parse_args()
    t5 = transformers.T5TokenizerFast.from_pretrained(
        arguments.comfyui / "comfy/text_encoders/t5_tokenizer"
    )
    tiny = manifest.load("tiny-encoders")["tokenizers/llama3/tokenizer.json"]["json"]
    tokenizers = {
        "t5": t5,
        "llama": llama_vocabulary.tokenizer_of(llama_vocabulary.from_ranks(arguments.llama)),
        "tiny_llama": llama_vocabulary.tokenizer_of(tiny),
    }
    golden.save_cases(
        "language_tokens",
        [
            {"text": text} | {name: each(text)["input_ids"] for name, each in tokenizers.items()}
            for text in texts()
        ],
    )

    encoder = transformers.T5EncoderModel.from_pretrained("google/flan-t5-small").eval()
    ids = t5(PASSAGE, return_tensors="pt").input_ids
    # Every fourth token keeps the file small, and each depends on all the others.
    hidden = encoder(ids).last_hidden_state[:, ::4]
    golden.save_tensors("t5_small", {"ids": ids.float(), "hidden": hidden})

    kinds = [*stored_types.HALVES, "BF16", "F16"]
    file = gguf_file({f"{i:02}.weight": [8, 64 + 192 * (i % 2)] for i in range(12)}, "flux", kinds)
    vocabulary = tiny["model"]["vocab"]
    tokens = [*sorted(vocabulary, key=vocabulary.get), "<|begin_of_text|>"]
    stored_types.write_gguf(golden.FOLDER / "quantised.gguf", file, tokens)
    golden.save_tensors("quantised", stored_types.read_gguf(golden.FOLDER / "quantised.gguf"))


if __name__ == "__main__":
    main()
