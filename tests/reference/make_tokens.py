"""Writes the tokenizer goldens: plain token ids, and ComfyUI's weighted chunks."""

import comfyui
import golden
from token_samples import WEIGHTED_PROMPTS, mixed_strings
from workflow import split_chunks


def main() -> None:
    comfyui.activate(comfyui.argument_parser(__doc__).parse_args().comfyui)
    from comfy.sd1_clip import SDTokenizer
    from comfy.text_encoders.sd2_clip import SD2ClipHTokenizer

    sd1, sd2 = SDTokenizer(), SD2ClipHTokenizer()
    golden.save_cases(
        "tokens",
        [
            {"text": text, "ids": sd1.tokenizer(text)["input_ids"][1:-1]}
            for text in mixed_strings(300)
        ],
    )
    golden.save_cases(
        "prompt_weights",
        [
            {
                "text": text,
                "sd1": split_chunks(sd1.tokenize_with_weights(text)),
                "sd2": split_chunks(sd2.tokenize_with_weights(text)),
            }
            for text in WEIGHTED_PROMPTS
        ],
    )


if __name__ == "__main__":
    main()
