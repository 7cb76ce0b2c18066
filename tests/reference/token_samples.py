"""The texts that the tokenizer goldens cover."""

import random
import unicodedata

ACCENTED = ["crème brûlée", "naïve", "Ångström", "São Paulo", "Việt Nam", "ÉCOLE", "한국어", "がぎ"]
FRAGMENTS = (
    ["a photo of", "Fox", "MASTERPIECE", "highly-detailed", "snake_case", "antidisestablishment"],
    ACCENTED,
    [unicodedata.normalize("NFD", word) for word in ACCENTED],
    # Marks out of order, a lone mark, and characters that NFC replaces.
    ["a\u0301\u0323", "\u0301", "\u212b", "\u2126", "\uf900", "\u0958", "e\u200d\u0301"],
    ["猫", "山水画", "東京タワー", "ひらがな", "𠮷野家", "、。「」", "ＡＢＣ１２", "ｶﾞﾀｶﾅ"],
    ["🦊", "👩\u200d🚀", "👍🏽", "🇯🇵", "❤\ufe0f", "1\ufe0f\u20e3", "✨✨", "©®™"],
    ["Привет", "ЁЖИК", "Україна", "лиса в снегу"],
    ["ΟΔΟΣ", "οδός", "ΣΟΦΟΣ.", "Σ", "ΑΣΑ", "ΑΣ'Α", "Ἀθῆναι"],
    ["İstanbul", "ışık", "DİYARBAKIR", "Straße", "ẞ", "ǅ", "ﬁne", "ſ", "it'ſ"],
    ["ثعلب أحمر", "مَرْحَبًا", "٣٤٥", "שלום", "नमस्ते", "สวัสดี"],
    ["8k", "1920x1080", "3.14", "1,000", "f/1.8", "½", "x²", "Ⅷ", "①"],
    ["it's", "DON'T", "we're", "I've", "I'm", "she'll", "he'd", "'sup", "''s", "o'clock", "?'t"],
    ["\0", "\x01", "\x1b", "\x7f", "\xad", "\u200b", "\u200e", "\ufeff", "\ufffd", "\ue000"],
    ["\t", "\n", "\r\n", "\v", "\f", "\x1c", "\x85", "\xa0", "\u2003", "\u2028", "\u3000", "   "],
    ["&amp;", "&lt;b&gt;", "&#39;", "&amp;amp;", "&nbsp;", "<br>"],
    ["“quoted”", "it’s", "‘a’", "«non»", "—", "…", "Ã©"],
    ["<|endoftext|>", "<|startoftext|>", "<|ENDOFTEXT|>", "<|endoftext", "<|end\u200boftext|>"],
    ["!", "!!", "!!!!!!!", "wow!", "?!", "...", ":-)", "(x)", "#1", "</w>", "a+b=c", "\\"],
)
SEPARATORS = ("", "", " ", " ", ", ")


def mixed_strings(count: int) -> list[str]:
    """Every fragment alone, so that a failure is easy to read, then `count` seeded mixtures."""
    generator = random.Random(1)

    def piece() -> str:
        return generator.choice(generator.choice(FRAGMENTS)) + generator.choice(SEPARATORS)

    singles = [fragment for group in FRAGMENTS for fragment in group]
    mixtures = ["".join(piece() for _ in range(generator.randint(2, 8))) for _ in range(count)]
    return ["", *singles, *mixtures]


def cats(count: int) -> str:
    """A text of exactly `count` tokens."""
    return "cat " * count


WEIGHTED_PROMPTS = (
    "",
    " ",
    "a red fox",
    "crème brûlée, 猫 🦊",
    # Nesting and explicit weights.
    "(fox)",
    "(((fox)))",
    "(fox:1.5)",
    "((fox:1.2))",
    "((fox:1.2):0.5)",
    "(a (red) fox:1.3) in (deep (fresh:0.8) snow)",
    "(fox)(owl:2)",
    "water(melon)s",
    "(ratio 16:9:1.2)",
    "(ratio 16:9)",
    "(fox:1.2, owl)",
    "(fox (owl:1.5))",
    "() (:1.5) ( :1.5) (fox:)",
    "[fox] {owl|hare} BREAK [a:b:0.5] AND fox:1.2",
    # Escapes.
    r"fox \(animal\)",
    r"(fox \(animal\):1.2)",
    r"fox \\(owl) \[hare\]",
    "fox \0\1 owl \0\2",
    # Unbalanced brackets.
    "(fox",
    "fox)",
    "((fox:1.2)",
    "(fox:1.2))",
    "fox) (owl:1.3) hare",
    ")( (fox:1.3)",
    "smile :) (fox:1.2) frown :( (owl:1.4)",
    "(a (b) c",
    # Weights are read by Python's float().
    "(fox: 1.5 ) (owl:\n2\t)",
    "(fox:.5) (owl:2.) (hare:007)",
    "(fox:+1.5) (owl:-1) (hare:0)",
    "(fox:1e-1) (owl:1E+1) (hare:1e)",
    "(fox:1_0) (owl:1__0) (hare:_1)",
    "(fox:1,5) (owl:1.2.3) (hare:0x10) (bee:1.5f) (ant:.) (elk:+-1)",
    "(fox:１.５) (owl:٢) (hare:\xa01.5)",
    "(fox：1.5) （owl）",
    # Special tokens and whitespace.
    "fox<|endoftext|>owl (wow!!!:1.2) !",
    "fox,\nowl\r\n\t(hare\n)",
    # A chunk holds 75 tokens. An overflowing segment moves whole if under 8 tokens, else is cut.
    cats(75),
    cats(76),
    cats(150),
    cats(151),
    cats(70) + "(one two three four five:1.2)",
    cats(70) + "(one two three four five six seven:1.2) fox",
    cats(70) + "(one two three four five six seven eight:1.2) fox",
    cats(75) + "(fox:1.2)",
    cats(75) + "(one two three four five six seven eight:1.2)",
    cats(74) + "antidisestablishment",
    f"fox ({cats(160)}:0.9) owl",
)
