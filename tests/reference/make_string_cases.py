"""Writes golden/nodes/string.*: the nodes for texts and regular expressions."""

import node_cases
from case_builder import Builder
from node_cases import Case

MIXED = "crème BRÛLÉE, 猫 🦊 it's 2nd-rate"
# Letters whose capitals are longer or have three forms, and sigmas in and at the end of a word.
AWKWARD = "ßa straße ﬁn ǆa ŉ ǰ ΐ ᾳ ᾲ և İı ẞ ΟΔΟΣ ΣΑΣ Σ ⅷ გამარჯობა"
FLAGS = {"case_insensitive": False, "multiline": False, "dotall": False}

# Each is a place where PCRE2 and Python would differ, or might.
SEARCHES = (
    (r"\w+", "naïve नमस्ते 猫_1 e\u0301x"),
    (r"\b.", "naïve नमस्ते e\u0301x"),
    (r".\B|\W\W", "ab, cd"),
    (r"(?a)\w+", "naïve 12"),
    (r"(?iu)[É\d]+", "éÉ٣x"),
    (r"[\w-]+|[^]\w]", "a-b ]c"),
    (r"x*", "axxb猫"),
    (r"|a", "aa"),
    (r"a\Z", "a\na\n"),
    (r"a$", "a\na\n"),
    (r"a{,2}", "aaa"),
    (r"a{ 1}|b{}|c{1,2,3}", "a{ 1} b{} c{1,2,3}"),
    (r"[:x:]+", "a:x:b"),
    (r"[a[:d:]]", "d] a] 1"),
    (r"\u732b|\U0001F98A|\xe9|\v", "猫🦊é\v\n"),
    ("(?x) a # [ \\q\n b", "ab a b"),
    (r"(?P<n>.)(?P=n)(?#[)", "aabcc"),
    (r"(?<=a)b|(?<!a)c", "ab ac bc"),
    (r"(a)|(b)", "ab"),
    (r"(", "("),
    (r"\p{L}", "a p{L}"),
    (r"(*ACCEPT)", "a"),
    (r"", ""),
)


def editing() -> Case:
    b = Builder()
    joined = b.check("StringConcatenate", string_a=MIXED, string_b="", delimiter=" / ")
    length = b.check("StringLength", string=joined)
    for start, end in ((3, 17), (-6, -1), (5, 2), (-900, length)):
        b.check("StringSubstring", string=MIXED, start=start, end=end)
    for text in (MIXED, AWKWARD, "ΑΣ", ""):
        for mode in ("UPPERCASE", "lowercase", "Capitalize", "Title Case"):
            b.check("CaseConverter", string=text, mode=mode)
    for mode in ("Both", "Left", "Right"):
        b.check("StringTrim", string="\u3000\t a b\u200b\u00a0\x1f\r\n", mode=mode)
    for find, replace in (("aa", "a"), ("", "·"), ("猫", ""), ("z", "y")):
        b.check("StringReplace", string="aaaaa猫", find=find, replace=replace)
    for sensitive in (True, False):
        b.check("StringContains", string=MIXED, substring="brûlée", case_sensitive=sensitive)
        for mode in ("Starts With", "Ends With", "Equal"):
            for other in ("ÉT", "té", "été"):
                b.check(
                    "StringCompare",
                    string_a="Été",
                    string_b=other,
                    mode=mode,
                    case_sensitive=sensitive,
                )
    b.step("PreviewAny", source=joined)
    return b.case()


def searching() -> Case:
    b = Builder()
    for pattern, text in SEARCHES:
        both = {"string": text, "regex_pattern": pattern, **FLAGS}
        b.check("RegexMatch", **both)
        b.check("RegexExtract", **both, mode="All Matches", group_index=1)
    for flag in (None, *FLAGS):
        flags = FLAGS | ({flag: True} if flag else {})
        b.check(
            "RegexReplace", string="A\nb\n", regex_pattern="^|a|.b", replace="<>", **flags, count=0
        )
    for mode in ("First Match", "First Group", "All Groups"):
        for pattern, group in ((r"(\w)=(\d)", 0), (r"(\w)=(\d)", 2), (r"(\w)=", 2), (r"\w=", 0)):
            both = {"string": "a=1, b=2", "regex_pattern": pattern, **FLAGS}
            b.check("RegexExtract", **both, mode=mode, group_index=group)
    for replace, count in (
        (r"\2\g<key>\g<0>\g<1>0", 0),
        (r"$1\n\\\t\.\0\101\3", 0),
        ("", 2),
    ):
        pattern = r"(?P<key>\w)=(\d)(!)?"
        b.check(
            "RegexReplace",
            string="a=1, b=2!, c=3",
            regex_pattern=pattern,
            replace=replace,
            **FLAGS,
            count=count,
        )
    return b.case()


def cases() -> dict[str, Case]:
    return {"editing": editing(), "searching": searching()}


EXTRAS = ["nodes_string"]

if __name__ == "__main__":
    node_cases.main("string", cases, EXTRAS)
