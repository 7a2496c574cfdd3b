"""Reads and writes a pack's folder. `models/README.md` has the format."""

import hashlib
import json
import logging
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper
from safetensors.torch import load_file, save

from .base import Base, Refusal
from .compressor import BLOCK, RATIOS, Compressor
from .model import ADAPTERS, Pipeline

FORMAT = 1
SHIPPED = Path(__file__).parent.parent / "pack"
TABLE_FILE = "token_embeddings.bf16"


def manifest_of(folder: Path) -> dict[str, Any]:
    manifest: dict[str, Any] = json.loads((folder / "pack.json").read_bytes())
    if manifest["format"] != FORMAT:
        raise Refusal(f"{folder} has format {manifest['format']}, and this recipe reads only {FORMAT}")
    return manifest


@torch.no_grad()
def read(folder: Path, base: Base, model: Pipeline) -> None:
    named, given = manifest_of(folder)["base"], base.description()
    if any(named[part] != given[part] for part in ("tokenizer", "weights")):
        raise Refusal(f"{folder} was trained for {named['repository']}, and {base.folder} holds other files")
    tensors = onnx.load(folder / "sce.onnx", load_external_data=False).graph.initializer
    model.compressor.load_state_dict(
        {it.name.removesuffix(".f16"): torch.tensor(numpy_helper.to_array(it)) for it in tensors if it.name.endswith(".f16")}
    )
    adapter, generator = load_file(folder / "lora.safetensors"), model.generator
    generator.table[model.markers.replaced] = adapter["marker_rows"].to(generator.table)
    for name in ADAPTERS:
        generator.a[name].copy_(adapter[f"{name}.a"] * adapter[f"{name}.a.scale"])
        generator.b[name].copy_(adapter[f"{name}.b"] * adapter[f"{name}.b.scale"] / generator.get_buffer(name + "_scale"))


@torch.no_grad()
def write(folder: Path, base: Base, model: Pipeline, window: int) -> None:
    """The model must be on the CPU, in float32."""
    encoder, adapter = graph_of(model.compressor), adapter_of(model)
    manifest = {
        "format": FORMAT,
        "weights_sha256": hashlib.sha256(encoder + adapter).hexdigest(),
        "window": window,
        "markers": asdict(model.markers),
        "base": base.description(),
    }
    folder.mkdir(exist_ok=True)
    (folder / "sce.onnx").write_bytes(encoder)
    (folder / "lora.safetensors").write_bytes(adapter)
    (folder / "pack.json").write_text(json.dumps(manifest, indent=2) + "\n")


def adapter_of(model: Pipeline) -> bytes:
    tensors = {"marker_rows": model.generator.table[model.markers.replaced]}
    for name in ADAPTERS:
        for side, matrix in zip("ba", model.generator.delta(name), strict=True):
            scale = matrix.abs().amax(-1, keepdim=True).clamp_min(1e-12) / 127
            tensors[f"{name}.{side}"] = (matrix / scale).round().to(torch.int8)
            tensors[f"{name}.{side}.scale"] = scale
    return save(tensors)


def graph_of(compressor: Compressor) -> bytes:
    """Weights are stored as float16. The embedding table stays outside, in a file that set-up makes from the base."""
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)  # it misses torchvision
    exported = torch.onnx.export(
        compressor.eval(),
        (torch.ones(2, BLOCK, dtype=torch.int64), torch.ones(2, BLOCK, dtype=torch.bool)),
        input_names=["input_ids", "attention_mask"],
        output_names=[f"slots_{ratio}" for ratio in RATIOS],
        dynamic_shapes=({0: torch.export.Dim.DYNAMIC},) * 2,
        optimize=False,
        opset_version=18,
        verbose=False,
    )
    assert exported
    model = exported.model_proto
    graph = model.graph
    for tensor in graph.initializer:
        if tensor.name == "table":
            tensor.ClearField("raw_data")
            tensor.data_type, tensor.data_location = onnx.TensorProto.BFLOAT16, onnx.TensorProto.EXTERNAL
            tensor.external_data.add(key="location", value=TABLE_FILE)
            cast_after_lookup(graph)
        elif tensor.name in compressor.state_dict():
            graph.node.insert(0, helper.make_node("Cast", [tensor.name + ".f16"], [tensor.name], to=onnx.TensorProto.FLOAT))
            tensor.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(tensor).astype(np.float16), tensor.name + ".f16"))
    # These hold the paths of this machine's source files.
    del graph.value_info[:], graph.metadata_props[:]
    for node in graph.node:
        del node.metadata_props[:]
    return bytes(model.SerializeToString())


def cast_after_lookup(graph: onnx.GraphProto) -> None:
    """Casts only the rows looked up. The exporter's idle transpose goes, or the runtime would copy the whole table."""
    transpose = next(node for node in graph.node if "table" in node.input)
    assert transpose.op_type == "Transpose" and list(transpose.attribute[0].ints) == [0, 1]
    graph.node.remove(transpose)
    at, lookup = next((at, node) for at, node in enumerate(graph.node) if transpose.output[0] in node.input)
    graph.node.insert(at + 1, helper.make_node("Cast", ["rows"], [lookup.output[0]], to=onnx.TensorProto.FLOAT))
    lookup.input[0], lookup.output[0] = "table", "rows"
