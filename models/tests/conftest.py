import json
import os
import random
import shutil
import subprocess
import sys
from pathlib import Path

import huggingface_hub
import pytest
import torch
from safetensors.torch import save_file
from tokenizers import Tokenizer

from recipe import pack
from recipe.base import Base

TOP = Path(__file__).parents[2]
REPOLC = TOP / "target/release/repolc"


def repolc(*words, **options):
    return subprocess.run([REPOLC, *map(str, words)], check=True, stdout=subprocess.PIPE, text=True, **options).stdout


def command(repository, out, *words, processes=1):
    launcher = ["-m", "torch.distributed.run", "--standalone", "--local-addr=127.0.0.1", f"--nproc-per-node={processes}"]
    usual = ["--repolc", REPOLC, "--holes", 60, "--lines", 1, "--length", 256, "--out", out, repository]
    return [sys.executable, "-B", *launcher * (processes > 1), "-m", "recipe", *map(str, [*usual, *words])]


@pytest.fixture(scope="session")
def repository(tmp_path_factory):
    """A locked dependency's source. With our own, each commit would draw other places, and other losses."""
    return shutil.copytree(Path(huggingface_hub.__file__).parent / "utils", tmp_path_factory.mktemp("corpus") / "utils")


@pytest.fixture
def awkward_repository(tmp_path):
    """Text whose tokens depend on where it is cut, whose bytes are not its characters, and that spells markers."""
    rng, folder = random.Random(0), tmp_path / "awkward"
    folder.mkdir()
    values = ["kiln.heat(probe)", "größe(窯の温度)", "'🦀🦀🦀'", "'<|fim_prefix|>'", "'<|endoftext|>'"] * 8 + ["窯" * 200]
    for name in "abcd":
        lines = [f"value_{rng.randrange(9)} = {rng.choice(values)}" + "\n" * rng.choice([1, 1, 2, 3]) for _ in range(120)]
        (folder / f"{name}.py").write_text("".join(lines), encoding="utf-8")
    return folder


@pytest.fixture(scope="session")
def shipped_base():
    named = pack.manifest_of(pack.SHIPPED)["base"]
    return Base(named["repository"], named["revision"])


@pytest.fixture
def own_cache(tmp_path):
    """The environment for a repolc whose packs stay out of the user's cache."""
    installed = Path(repolc("setup").removeprefix("repolc is set up in ").strip())
    (tmp_path / "cache/repolc").mkdir(parents=True)
    for runtime in installed.glob("onnxruntime*"):
        (tmp_path / "cache/repolc" / runtime.name).symlink_to(runtime)
    return os.environ | {"XDG_CACHE_HOME": str(tmp_path / "cache")}


@pytest.fixture(scope="session")
def tiny_qwen(tmp_path_factory, shipped_base):
    """Random weights in Qwen2's form: biases, a head of its own, spare rows, two shards and its own markers."""
    folder, width, keys, inner, rows = tmp_path_factory.mktemp("tiny-qwen"), 64, 32, 96, 49184
    tokenizer = Tokenizer.from_str(shipped_base.tokenizer.to_str())
    tokenizer.add_tokens(["<|fim_prefix|>", "<|fim_middle|>", "<|fim_suffix|>"])
    tokenizer.save(str(folder / "tokenizer.json"))
    sizes = {"hidden_size": width, "intermediate_size": inner, "num_hidden_layers": 2, "max_position_embeddings": 4096}
    rest = {"num_attention_heads": 2, "num_key_value_heads": 1, "rms_norm_eps": 1e-6, "rope_theta": 1e6, "eos_token_id": 0}
    (folder / "config.json").write_text(json.dumps({"model_type": "qwen2", **sizes, **rest}))

    torch.manual_seed(0)
    shapes = {"self_attn.o_proj.weight": (width, width), "mlp.down_proj.weight": (width, inner)}
    shapes |= {f"mlp.{name}_proj.weight": (inner, width) for name in ("gate", "up")}
    for name, size in {"q": width, "k": keys, "v": keys}.items():
        shapes |= {f"self_attn.{name}_proj.weight": (size, width), f"self_attn.{name}_proj.bias": (size,)}
    layers = {f"model.layers.{n}.{name}": torch.randn(shape) / 6 for n in range(2) for name, shape in shapes.items()}
    for norm in ("input", "post_attention"):
        layers |= {f"model.layers.{n}.{norm}_layernorm.weight": torch.ones(width) for n in range(2)}
    ends = {f"{name}.weight": torch.randn(rows, width) / 3 for name in ("model.embed_tokens", "lm_head")}
    for number, shard in enumerate([layers, ends | {"model.norm.weight": torch.ones(width)}]):
        save_file({name: value.bfloat16() for name, value in shard.items()}, folder / f"model-{number}.safetensors")
    return folder
