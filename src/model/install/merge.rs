//! Merges a pack's adapter into its base model, and writes the files that the engine loads.

use std::fs::{self, File};
use std::io::{BufWriter, Write as _};
use std::path::Path;

use anyhow::{Context as _, Result, ensure};
use half::bf16;
use ndarray::linalg::general_mat_mul;
use ndarray::{Array2, ArrayView1, Axis, s};
use rayon::prelude::*;
use safetensors::SafeTensors;

use super::base::{Weights, floats};
use super::gguf::{self, TensorHeader};
use super::metadata::metadata;
use super::part::sha256_of;
use super::{Progress, Report};
use crate::model::llama::Storage;
use crate::model::pack::{self, Config, Pack};

const TABLE: &str = "model.embed_tokens";
/// How many tensors are merged side by side, which bounds the memory in use.
const TENSORS_AT_ONCE: usize = 18;

/// What the pack does to a tensor of the base.
#[derive(Clone, Copy)]
enum Change {
    None,
    MarkerRows,
    /// Adds B·A of an adapter. Two matrices that share an adapter take their own rows of B.
    Adapt {
        adapter: &'static str,
        layer: usize,
        first_row: usize,
    },
}

struct Tensor {
    header: TensorHeader,
    source: String,
    change: Change,
    /// For Llama, llama.cpp rotates neighbouring pairs, where the base rotates a head's two halves.
    interleaved: bool,
}

pub fn write_model(pack: &Pack, base: &Weights, tokenizer: &Path, folder: &Path, report: Report) -> Result<()> {
    let [encoder, adapter] = pack.weights()?;
    let is_whole = sha256_of(std::io::Read::chain(&*encoder, &*adapter))? == pack.weights_sha256;
    ensure!(is_whole, "the pack's weights are not those that its pack.json names");
    let (adapter, tokenizer) = (SafeTensors::deserialize(&adapter)?, fs::read(tokenizer)?);
    fs::write(folder.join(pack::TOKENIZER_FILE), &tokenizer)?;
    fs::write(folder.join(pack::ENCODER_FILE), encoder)?;
    let table = base.matrix(&format!("{TABLE}.weight"))?;
    let metadata = metadata(pack, &tokenizer, table.nrows())?;
    let table = Vec::from_iter(table.into_iter().map(|value| bf16::from_f32(value).to_le_bytes()));
    fs::write(folder.join(pack::TABLE_FILE), table.into_flattened())?;

    let tensors = plan(&pack.base.config, base)?;
    let mut out = BufWriter::new(File::create(folder.join(pack::GENERATOR_FILE))?);
    gguf::write_header(&mut out, &metadata, &Vec::from_iter(tensors.iter().map(|tensor| &tensor.header)))?;
    for (done, group) in (0..).step_by(TENSORS_AT_ONCE).zip(tensors.chunks(TENSORS_AT_ONCE)) {
        report(Progress::counted("Merging the adapter", done, tensors.len() as u64));
        let merged: Result<Vec<_>> = group.par_iter().map(|tensor| merge(tensor, pack, base, &adapter)).collect();
        merged?.iter().try_for_each(|bytes| gguf::write_aligned(&mut out, bytes))?;
    }
    Ok(out.flush()?)
}

fn plan(config: &Config, base: &Weights) -> Result<Vec<Tensor>> {
    let mut tensors = Vec::new();
    let mut add = |name: &str, source: &str, change| {
        let interleaved = config.model_type == "llama" && (name.ends_with("_q") || name.ends_with("_k"));
        for (part, change) in [("weight", change), ("bias", Change::None)] {
            let (name, source) = (format!("{name}.{part}"), format!("{source}.{part}"));
            // Only some bases have biases, or an output head of their own.
            if part == "weight" && name != "output.weight" || base.shape(&source).is_ok() {
                let shape = base.shape(&source)?.to_vec();
                let storage =
                    if matches!(shape[..], [_, columns] if columns % 32 == 0) { Storage::Q8 } else { Storage::F32 };
                tensors.push(Tensor { header: TensorHeader { name, shape, storage }, source, change, interleaved });
            }
        }
        anyhow::Ok(())
    };
    add("token_embd", TABLE, Change::MarkerRows)?;
    add("output_norm", "model.norm", Change::None)?;
    add("output", "lm_head", Change::None)?;
    let key_rows = config.num_key_value_heads * config.hidden_size / config.num_attention_heads;
    for layer in 0..config.num_hidden_layers {
        let adapt = |adapter, first_row| Change::Adapt { adapter, layer, first_row };
        for (name, source, change) in [
            ("attn_norm", "input_layernorm", Change::None),
            ("attn_q", "self_attn.q_proj", adapt("q", 0)),
            ("attn_k", "self_attn.k_proj", adapt("kv", 0)),
            ("attn_v", "self_attn.v_proj", adapt("kv", key_rows)),
            ("attn_output", "self_attn.o_proj", adapt("o", 0)),
            ("ffn_norm", "post_attention_layernorm", Change::None),
            ("ffn_gate", "mlp.gate_proj", adapt("gate_up", 0)),
            ("ffn_up", "mlp.up_proj", adapt("gate_up", config.intermediate_size)),
            ("ffn_down", "mlp.down_proj", adapt("down", 0)),
        ] {
            add(&format!("blk.{layer}.{name}"), &format!("model.layers.{layer}.{source}"), change)?;
        }
    }
    Ok(tensors)
}

fn merge(tensor: &Tensor, pack: &Pack, base: &Weights, weights: &SafeTensors) -> Result<Vec<u8>> {
    let mut matrix = base.matrix(&tensor.source)?;
    let (rows, columns) = matrix.dim();
    let misfit = || format!("the pack was not trained for {}: it does not fit {}", pack.base.repository, tensor.source);
    match tensor.change {
        Change::None => {}
        Change::MarkerRows => {
            let (markers, values) = (pack.markers.replaced(), values(weights, "marker_rows")?);
            ensure!(values.len() == markers.len() * columns, misfit());
            for (marker, row) in markers.into_iter().zip(values.chunks(columns)) {
                matrix.row_mut(marker as usize).assign(&ArrayView1::from(row));
            }
        }
        Change::Adapt { adapter, layer, first_row } => {
            let [a, b] =
                ["a", "b"].map(|side| factor(weights, &format!("{adapter}.{side}"), layer).with_context(misfit));
            let (a, b) = (a?, b?);
            ensure!(a.dim() == (b.ncols(), columns) && first_row + rows <= b.nrows(), misfit());
            general_mat_mul(1.0, &b.slice(s![first_row..first_row + rows, ..]), &a, 1.0, &mut matrix);
        }
    }
    if tensor.interleaved {
        let head = pack.base.config.hidden_size / pack.base.config.num_attention_heads;
        ensure!(rows % head == 0, misfit());
        let source = |row| row / head * head + row % head / 2 + row % 2 * (head / 2);
        matrix = matrix.select(Axis(0), &Vec::from_iter((0..rows).map(source)));
    }
    Ok(tensor.header.storage.encode(matrix.as_slice().context("a matrix is not stored by rows")?))
}

/// One layer of an adapter's factor, which is stored as int8 with a scale for each row.
fn factor(weights: &SafeTensors, name: &str, layer: usize) -> Result<Array2<f32>> {
    let (bytes, scales) = (weights.tensor(name)?, values(weights, &format!("{name}.scale"))?);
    let [layers, rows, columns] = bytes.shape().try_into()?;
    ensure!(layer < layers && scales.len() == layers * rows, "{name} has {layers} layers");
    Ok(Array2::from_shape_fn((rows, columns), |(row, column)| {
        let row = layer * rows + row;
        f32::from(bytes.data()[row * columns + column].cast_signed()) * scales[row]
    }))
}

fn values(weights: &SafeTensors, name: &str) -> Result<Vec<f32>> {
    let tensor = weights.tensor(name)?;
    floats(tensor.dtype(), tensor.data())
}
