"""Writes two tiny random models as transformers saves them, and what it computes from them.

Usage: python tests/sample/make_models.py
"""

from pathlib import Path
from typing import Any

import torch
import transformers

TEXT = b"The quick brown fox"  # as in sample_test.cpp
NEW_TOKENS = 12


def save(model: Any, folder: Path, dtype: torch.dtype) -> None:
    # The usual first values are too small and regular to show a swapped or transposed tensor.
    for name, parameter in model.named_parameters():
        parameter.data.normal_(0, 0.2 if "bias" in name else 3 if "wpe" in name else 0.7)
    model.to(dtype).save_pretrained(folder)
    (folder / "generation_config.json").unlink()

    model = type(model).from_pretrained(folder, dtype=torch.float32)
    ids = torch.tensor([list(TEXT)])
    loss = model(ids, labels=ids).loss.item()
    greedy = model.generate(ids, max_new_tokens=NEW_TOKENS, do_sample=False)[0, len(TEXT) :]
    (folder / "expected.txt").write_text(f"{loss:.6f}\n{' '.join(map(str, greedy.tolist()))}\n")


if __name__ == "__main__":
    torch.manual_seed(0)
    here = Path(__file__).parent
    common = {"vocab_size": 128, "bos_token_id": 0, "eos_token_id": 0}
    gpt2 = transformers.GPT2Config(n_positions=32, n_embd=8, n_layer=2, n_head=2, **common)
    save(transformers.GPT2LMHeadModel(gpt2), here / "gpt2", torch.float32)
    llama = transformers.LlamaConfig(
        hidden_size=16,
        intermediate_size=24,
        num_hidden_layers=2,
        num_attention_heads=4,
        num_key_value_heads=2,
        rms_norm_eps=1e-5,
        rope_theta=500.0,
        **common,
    )
    save(transformers.LlamaForCausalLM(llama), here / "llama", torch.bfloat16)
