"""Chooses each seeded tensor's scale and offset."""

import math
import re
from collections.abc import Sequence

# Multiples of fan-in scale. The first pattern that matches a matrix's name wins.
GAINS = (
    # An untrained UNet removes no noise, so its latents are many times a real model's.
    (r"post_quant_conv", 0.1),
    # Keeps pixels clear of the clamp, which would hide errors.
    (r"decoder\.conv_out", 0.6),
    # Flat cross-attention averages the prompt away among the padding.
    (r"attn2\.to_[qk]", 1.4),
    (r"attn2\.to_out", 1.5),
    # Damped residual branches stop rounding errors from growing through the depth.
    (r"conv2|out_layers\.3|attn1\.to_out|ff\.net\.2", 0.5),
)


def scale_and_offset(name: str, shape: Sequence[int]) -> tuple[float, float]:
    if name.endswith("bias"):
        # The deviation, 0.029, is under the 0.09 that marks an SD2 file as v-prediction.
        return 0.05, 0.0
    if len(shape) < 2:
        return (0.2, 1.0) if name.endswith("weight") else (0.25, 0.5)
    if re.search(r"token_emb|shared\.weight|embed_tokens", name):
        return 0.5, 0.0
    if re.search(r"position(al)?_embedding|pos_embed$|relative_attention_bias|attn_rel_b", name):
        return 0.25, 0.0
    gain = next((gain for pattern, gain in GAINS if re.search(pattern, name)), 1.0)
    # A uniform variable on [-s, s) has variance s^2 / 3.
    return float(f"{gain * math.sqrt(3 / math.prod(shape[1:])):.4g}"), 0.0
