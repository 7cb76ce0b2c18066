"""Writes golden/nodes/choices.*: PromptChoices, which ComfyUI lacks, from a second reading."""

import re
from collections.abc import Iterator

import node_cases
from node_cases import Case
from workflow import node

WORD = 2**64
Piece = str | list[list["Piece"]]  # Text, or a choice's options.


def fractions(state: int) -> Iterator[float]:
    """SplitMix64."""
    while True:
        state = (state + 0x9E3779B97F4A7C15) % WORD
        bits = (state ^ state >> 30) * 0xBF58476D1CE4E5B9 % WORD
        bits = (bits ^ bits >> 27) * 0x94D049BB133111EB % WORD
        yield ((bits ^ bits >> 31) >> 11) / 2**53


def parsed(text: str) -> list[Piece]:
    stack: list[list[list[Piece]]] = [[[]]]
    for token in re.findall(r"\\.|[{|}]|[^\\{|}]+", re.sub(r"/\*[\s\S]*?\*/|//.*", "", text)):
        if token == "{":
            stack.append([[]])
        elif token == "|":
            stack[-1].append([])
        elif token == "}":
            options = stack.pop()
            stack[-1][-1].append(options)
        else:
            stack[-1][-1].append(re.sub(r"\\([{|}])", r"\1", token))
    return stack[0][0]


def weighed(option: list[Piece]) -> tuple[float, list[Piece]]:
    if option and isinstance(option[0], str) and "::" in option[0]:
        weight, rest = option[0].split("::", 1)
        return float(weight), [rest, *option[1:]]
    return 1, option


def chosen(pieces: list[Piece], draws: Iterator[float]) -> str:
    text = ""
    for piece in pieces:
        if isinstance(piece, str):
            text += piece
            continue
        options = [weighed(option) for option in piece]
        left = next(draws) * sum(weight for weight, _ in options)
        for weight, option in options:
            left -= weight
            if left < 0:
                text += chosen(option, draws)
                break
    return text


def prompt_choices(text: str, seed: int) -> tuple[str]:
    return (chosen(parsed(text), fractions(seed)),)


def cases() -> dict[str, Case]:
    text = r"a {red|{pale|dark} blue|2::green} {fox|owl|猫} \{x\} /* y */{1|2|3|4|5|6|} // z"
    seeds = [1, 2, 2**53 + 1, WORD - 1]
    prompt = {str(i): node("PromptChoices", text=text, seed=seed) for i, seed in enumerate(seeds)}
    return {"by-seed": Case(prompt, [(node_id, 0) for node_id in prompt])}


if __name__ == "__main__":
    node_cases.main("choices", cases, stand_ins=lambda _models: {"PromptChoices": prompt_choices})
