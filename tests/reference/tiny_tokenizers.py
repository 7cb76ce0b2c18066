"""Tiny tokenizers, trained on our own samples, with the steps of each maker's tokenizer.json."""

import json
from typing import Any

import tokenizers
from tokenizers import AddedToken, Regex, Tokenizer, decoders, normalizers, pre_tokenizers
from transformers.models.qwen2.tokenization_qwen2 import PRETOKENIZE_REGEX

import token_samples

TOKENS = 512
QWEN_MARKERS = ["<|endoftext|>", "<|im_start|>", "<|im_end|>"]
VISION_MARKERS = ["<|vision_start|>", "<|vision_end|>", "<|image_pad|>", "<|video_pad|>"]
MARKERS = (
    *QWEN_MARKERS, "<think>", "<|im_", "<s>", "</s>", "<unk>", "[INST]", "<start_of_turn>",
    "<0x0A>", " <left> ", " <right>  ", "a<word>", " <word> ", "ｆｏｘ", "▁", "▁▁a", "  ",
    "   a", " \n ", "\n\n\n",
    "\r\n", "\t\t", "\x00", "\x1c", "\x85", "\u180e", "\u2028", "\u3000", "\ufffd", "I'LL", "it'ſ",
    "12345678", "٣٤²½", "a--b-", "...", ",,a,",
)  # fmt: skip


def texts(count: int) -> list[str]:
    mixed = token_samples.mixed_strings(count)
    marked = [
        mixed[-1 - i][:10] + marker + mixed[-1 - len(MARKERS) - i][:10]
        for i, marker in enumerate(MARKERS)
    ]
    return [*mixed, *MARKERS, *marked, *(f"{marker} a{marker}" for marker in MARKERS)]


def outcome(tokenizer: Tokenizer, text: str) -> dict[str, Any]:
    """The ids, their text if it is another, and the text of the first half without markers."""
    ids = tokenizer.encode(text).ids
    whole = tokenizer.decode(ids, skip_special_tokens=False)
    result = {"ids": ids, "half": tokenizer.decode(ids[: len(ids) // 2])}
    return result if whole == text else result | {"whole": whole}


def _train(tokenizer: Tokenizer, **options: Any) -> None:
    trainer = tokenizers.trainers.BpeTrainer(vocab_size=TOKENS, show_progress=False, **options)
    tokenizer.train_from_iterator(token_samples.mixed_strings(500), trainer)


def _qwen() -> Tokenizer:
    tokenizer = Tokenizer(tokenizers.models.BPE())
    tokenizer.normalizer = normalizers.NFC()
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence(
        [
            pre_tokenizers.Split(Regex(PRETOKENIZE_REGEX), "isolated"),
            pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False),
        ]
    )
    tokenizer.decoder = decoders.ByteLevel()
    _train(tokenizer, initial_alphabet=pre_tokenizers.ByteLevel.alphabet())
    tokenizer.add_special_tokens(QWEN_MARKERS)
    tokenizer.add_tokens([AddedToken(text, normalized=False) for text in ("<think>", "</think>")])
    tokenizer.add_special_tokens(VISION_MARKERS)
    return tokenizer


def _on_characters(*, byte_fallback: bool = True) -> Tokenizer:
    """As SentencePiece's: few characters, so that many fall back on bytes, or are unknown."""
    trained = Tokenizer(tokenizers.models.BPE())
    trained.pre_tokenizer = pre_tokenizers.Metaspace()
    alphabet = sorted(set("▁abcdefghijklmnopqrstuvwxyzAFSé猫,.-'0123456789"))
    _train(trained, initial_alphabet=alphabet, limit_alphabet=len(alphabet))
    model = json.loads(trained.to_str())["model"]
    tokens = ["<unk>", "<s>", "</s>", *sorted(model["vocab"], key=model["vocab"].get)[:400]]
    tokens += [f"<0x{byte:02X}>" for byte in range(256 if byte_fallback else 0)]
    merges = [(left, right) for left, right in model["merges"] if left + right in tokens]
    vocabulary = {token: i for i, token in enumerate(tokens)}
    tokenizer = Tokenizer(
        tokenizers.models.BPE(
            vocabulary, merges, unk_token="<unk>", fuse_unk=True, byte_fallback=byte_fallback
        )
    )
    tokenizer.add_special_tokens(["<unk>", "<s>", "</s>"])
    tokenizer.post_processor = tokenizers.processors.TemplateProcessing(
        single="<s> $A", special_tokens=[("<s>", 1)]
    )
    return tokenizer


def _decoder(*last: Any) -> Any:
    steps = [decoders.Replace("▁", " "), decoders.ByteFallback(), decoders.Fuse()]
    return decoders.Sequence([*steps, *last])


def _mistral() -> Tokenizer:
    tokenizer = _on_characters()
    tokenizer.pre_tokenizer = pre_tokenizers.Metaspace(prepend_scheme="first", split=False)
    tokenizer.decoder = _decoder(decoders.Strip(" ", 1, 0))
    tokenizer.add_special_tokens(["[INST]"])
    return tokenizer


def _llama2() -> Tokenizer:
    tokenizer = _on_characters()
    tokenizer.normalizer = normalizers.Sequence(
        [normalizers.Prepend("▁"), normalizers.Replace(" ", "▁")]
    )
    tokenizer.decoder = _decoder(decoders.Strip(" ", 1, 0))
    return tokenizer


def _gemma() -> Tokenizer:
    tokenizer = _on_characters()
    tokenizer.normalizer = normalizers.Replace(" ", "▁")
    tokenizer.pre_tokenizer = pre_tokenizers.Split(" ", "merged_with_previous")
    tokenizer.decoder = _decoder()
    tokenizer.add_special_tokens(["<start_of_turn>"])
    tokenizer.add_tokens([AddedToken(text, normalized=False) for text in ("\n\n", "\n\n\n", "▁▁")])
    return tokenizer


def _unusual() -> Tokenizer:
    """The options that no maker above uses."""
    tokenizer = _on_characters(byte_fallback=False)
    tokenizer.normalizer = normalizers.Sequence(
        [normalizers.NFKD(), normalizers.NFKC(), normalizers.Replace(Regex(r" {2,}"), " ")]
    )
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence(
        [
            pre_tokenizers.Split(Regex(r"[^\t]+"), "removed", invert=True),
            pre_tokenizers.Split("-", "merged_with_previous"),
            pre_tokenizers.Split(",", "merged_with_next"),
            pre_tokenizers.Split(".", "contiguous"),
            pre_tokenizers.Digits(),
            pre_tokenizers.Metaspace(),
        ]
    )
    tokenizer.decoder = decoders.Metaspace()
    tokenizer.post_processor = tokenizers.processors.Sequence(
        [
            tokenizers.processors.ByteLevel(),
            tokenizers.processors.TemplateProcessing(
                single="<s> $A </s>", special_tokens=[("<s>", 1), ("</s>", 2)]
            ),
        ]
    )
    tokenizer.add_tokens(
        [
            AddedToken("<left>", lstrip=True, normalized=False),
            AddedToken("<right>", rstrip=True, normalized=False),
            AddedToken("<word>", single_word=True, normalized=False),
            AddedToken("fox", normalized=True),
        ]
    )
    return tokenizer


def by_name() -> dict[str, Tokenizer]:
    return {
        "qwen": _qwen(),
        "mistral": _mistral(),
        "llama2": _llama2(),
        "gemma": _gemma(),
        "unusual": _unusual(),
    }
