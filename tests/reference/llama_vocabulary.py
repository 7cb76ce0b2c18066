"""Llama 3's tokenizer as transformers builds it, from Meta's vocabulary or from a tiny one."""

import base64
import json
import os
import tempfile
from pathlib import Path
from typing import Any

import tokenizers
from transformers import PreTrainedTokenizerFast
from transformers.convert_slow_tokenizer import TikTokenConverter, bytes_to_unicode

import token_samples

TINY_TOKENS = 512
NAMED_MARKERS = {0: "begin_of_text", 1: "end_of_text", 6: "start_header_id", 7: "end_header_id"}


def from_ranks(path: Path) -> dict[str, Any]:
    """The tokenizer.json for a file like Meta's tokenizer.model."""
    os.environ["TIKTOKEN_CACHE_DIR"] = ""
    names = NAMED_MARKERS | {9: "eot_id"}
    markers = [f"<|{names.get(i, f'reserved_special_token_{i}')}|>" for i in range(10)]
    tokenizer = TikTokenConverter(str(path), additional_special_tokens=markers).converted()
    tokenizer.post_processor = tokenizers.processors.TemplateProcessing(
        single=f"{markers[0]} $A", special_tokens=[(markers[0], tokenizer.token_to_id(markers[0]))]
    )
    return json.loads(tokenizer.to_str())


def tiny() -> dict[str, Any]:
    trained = tokenizers.ByteLevelBPETokenizer()
    trained.train_from_iterator(token_samples.mixed_strings(500), TINY_TOKENS, show_progress=False)
    byte_of = {letter: byte for byte, letter in bytes_to_unicode().items()}
    lines = [
        f"{base64.b64encode(bytes(byte_of[letter] for letter in token)).decode()} {rank}\n"
        for token, rank in sorted(trained.get_vocab().items(), key=lambda entry: entry[1])
    ]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "tokenizer.model"
        path.write_text("".join(lines))
        return from_ranks(path)


def tokenizer_of(description: dict[str, Any]) -> Any:
    parsed = tokenizers.Tokenizer.from_str(json.dumps(description))
    return PreTrainedTokenizerFast(tokenizer_object=parsed, eos_token="<|eot_id|>")
