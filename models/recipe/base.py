"""A base model: its shape, its tokenizer and its weights, from a folder or from the Hugging Face Hub."""

import hashlib
import json
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Any

import torch
from huggingface_hub import snapshot_download
from safetensors.torch import load_file
from tokenizers import Tokenizer
from torch import Tensor

# How bases spell the markers. One that a base lacks takes a special token that is left over.
SPELLINGS = {
    "recall": ("<|repo_name|>", "<repo_name>"),
    "separator": ("<|file_sep|>", "<file_sep>"),
    "prefix": ("<|fim_prefix|>", "<fim_prefix>"),
    "suffix": ("<|fim_suffix|>", "<fim_suffix>"),
    "middle": ("<|fim_middle|>", "<fim_middle>"),
}


class Refusal(Exception):
    """What the user must change. It is shown without a traceback."""


@dataclass(frozen=True)
class Config:
    model_type: str
    hidden_size: int
    intermediate_size: int
    num_hidden_layers: int
    num_attention_heads: int
    num_key_value_heads: int
    max_position_embeddings: int
    rms_norm_eps: float
    rope_theta: float

    @property
    def head(self) -> int:
        return self.hidden_size // self.num_attention_heads


@dataclass(frozen=True)
class Markers:
    end: int
    recall: int
    separator: int
    prefix: int
    suffix: int
    middle: int

    @property
    def replaced(self) -> list[int]:
        """The embedding rows that a pack holds."""
        return [getattr(self, name) for name in SPELLINGS]


class Base:
    def __init__(self, name: str, revision: str | None = None, folder: Path | None = None) -> None:
        """`name` is a folder or a repository on the hub. A `folder` stands in for the download."""
        self.repository, self.revision = name, revision
        if Path(name).is_dir():
            self.repository, self.folder = Path(name).resolve().name, Path(name)
        elif folder:
            self.folder = folder
        else:
            wanted = ["config.json", "tokenizer.json", "model*.safetensors"]
            self.folder = Path(snapshot_download(name, revision=revision, allow_patterns=wanted))
            self.revision = self.folder.name
        self.shards = sorted(self.folder.glob("model*.safetensors"))
        if not self.shards or not all((self.folder / file).exists() for file in ("config.json", "tokenizer.json")):
            raise Refusal(f"{self.folder} must hold config.json, tokenizer.json and model*.safetensors")
        self.settings: dict[str, Any] = json.loads((self.folder / "config.json").read_bytes())
        self.config = config_of(self.settings)
        self.tokenizer = Tokenizer.from_file(str(self.folder / "tokenizer.json"))
        if "ByteLevel" not in str(self.tokenizer.decoder):
            raise Refusal(f"the tokenizer of {name} is not a byte-level BPE")

    def weights(self, dtype: torch.dtype) -> dict[str, Tensor]:
        return {name: value.to(dtype) for shard in self.shards for name, value in load_file(shard).items()}

    def fills_in_the_middle(self) -> bool:
        return any(self.tokenizer.token_to_id(spelling) is not None for spelling in SPELLINGS["middle"])

    def markers(self) -> Markers:
        added, end = self.tokenizer.get_added_tokens_decoder(), self.settings["eos_token_id"]
        end = end[0] if isinstance(end, list) else end
        found = {name: token for name, known in SPELLINGS.items() for token, it in added.items() if it.content in known}
        spare = sorted(token for token, it in added.items() if it.special and token not in (end, *found.values()))
        if len(found) + len(spare) < len(SPELLINGS):
            raise Refusal(f"{self.repository} has too few special tokens for the five markers")
        return Markers(end, **{name: found[name] if name in found else spare.pop() for name in SPELLINGS})

    def description(self) -> dict[str, Any]:
        """As `pack.json` names it."""

        def pinned(path: Path) -> dict[str, object]:
            with path.open("rb") as file:
                return {"name": path.name, "size": path.stat().st_size, "sha256": hashlib.file_digest(file, "sha256").hexdigest()}

        return {
            "repository": self.repository,
            "revision": self.revision,
            "tokenizer": pinned(self.folder / "tokenizer.json"),
            "weights": [pinned(shard) for shard in self.shards],
            "config": asdict(self.config),
        }


def config_of(settings: dict[str, Any]) -> Config:
    if settings.get("model_type") not in ("llama", "qwen2"):
        raise Refusal(f"the base is a {settings.get('model_type')}, and only llama and qwen2 are known")
    rotation = settings.get("rope_parameters") or settings.get("rope_scaling") or {}
    values = {"num_key_value_heads": settings["num_attention_heads"], "rope_theta": 10000.0} | settings | rotation
    config = Config(**{field.name: values[field.name] for field in fields(Config)})
    for feature, is_used in {
        "scaled rotary positions": values.get("rope_type", values.get("type", "default")) != "default",
        "a sliding window": settings.get("use_sliding_window"),
        "heads that do not fill its width": (settings.get("head_dim") or config.head) != config.head,
        "an activation other than SiLU": settings.get("hidden_act", "silu") != "silu",
    }.items():
        if is_used:
            raise Refusal(f"the base has {feature}, which a pack cannot describe")
    return config
