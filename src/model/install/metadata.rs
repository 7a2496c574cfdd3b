//! What a merged pack's GGUF says of its shape and its vocabulary.

use std::collections::HashMap;

use anyhow::{Context as _, Result};
use serde::Deserialize;

use super::gguf::Value;
use crate::model::Token;
use crate::model::pack::Pack;

const MOSTLY_Q8_0: u32 = 7;
const NORMAL: i32 = 1;
const CONTROL: i32 = 3;
const USER_DEFINED: i32 = 4;
const UNUSED: i32 = 5;

#[derive(Deserialize)]
struct Tokenizer {
    added_tokens: Vec<Added>,
    model: Bpe,
}

#[derive(Deserialize)]
struct Added {
    id: Token,
    content: String,
    special: bool,
}

#[derive(Deserialize)]
struct Bpe {
    vocab: HashMap<String, Token>,
    merges: Vec<Merge>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Merge {
    Joined(String),
    Pair([String; 2]),
}

/// The embedding table has `rows`, which may be more than there are tokens.
pub fn metadata(pack: &Pack, tokenizer: &[u8], rows: usize) -> Result<Vec<(String, Value)>> {
    let Tokenizer { added_tokens, model } = serde_json::from_slice(tokenizer).context("the tokenizer is not a BPE")?;
    let (config, markers) = (&pack.base.config, &pack.markers);
    let mut tokens = Vec::from_iter((0..rows).map(|token| (format!("[PAD{token}]"), UNUSED)));
    let plain = model.vocab.into_iter().map(|(spelling, token)| (token, spelling, NORMAL));
    let added = added_tokens.into_iter().map(|it| (it.id, it.content, if it.special { CONTROL } else { USER_DEFINED }));
    for (token, spelling, kind) in plain.chain(added) {
        *tokens.get_mut(token as usize).context("the tokenizer has more tokens than the weights")? = (spelling, kind);
    }
    for marker in markers.replaced().into_iter().chain([markers.end]) {
        tokens.get_mut(marker as usize).context("a marker is not in the base's vocabulary")?.1 = CONTROL;
    }
    let (tokens, kinds) = tokens.into_iter().unzip();
    let merges = model.merges.into_iter().map(|merge| match merge {
        Merge::Joined(merge) => merge,
        Merge::Pair(pair) => pair.join(" "),
    });

    let (kind, size) = (&config.model_type, |size: usize| Value::U32(size as u32));
    let shape = [
        ("block_count", size(config.num_hidden_layers)),
        ("context_length", size(config.max_position_embeddings)),
        ("embedding_length", size(config.hidden_size)),
        ("feed_forward_length", size(config.intermediate_size)),
        ("attention.head_count", size(config.num_attention_heads)),
        ("attention.head_count_kv", size(config.num_key_value_heads)),
        ("attention.layer_norm_rms_epsilon", Value::F32(config.rms_norm_eps)),
        ("rope.freq_base", Value::F32(config.rope_theta)),
    ];
    // repolc encodes with `tokenizer.json`. The rules here, and the markers, let other programs run the same file.
    let vocabulary = [
        ("model", Value::Text("gpt2".into())),
        ("pre", Value::Text(if kind == "qwen2" { "qwen2" } else { "smollm" }.into())),
        ("tokens", Value::Texts(tokens)),
        ("token_type", Value::I32s(kinds)),
        ("merges", Value::Texts(merges.collect())),
        ("add_bos_token", Value::Bool(false)),
        ("bos_token_id", Value::U32(markers.end)),
        ("eos_token_id", Value::U32(markers.end)),
        ("fim_pre_token_id", Value::U32(markers.prefix)),
        ("fim_suf_token_id", Value::U32(markers.suffix)),
        ("fim_mid_token_id", Value::U32(markers.middle)),
        ("fim_sep_token_id", Value::U32(markers.separator)),
    ];
    let general = [("architecture", Value::Text(kind.clone())), ("file_type", Value::U32(MOSTLY_Q8_0))];
    let all = [("general", Vec::from(general)), (kind, shape.into()), ("tokenizer.ggml", vocabulary.into())];
    Ok(all
        .into_iter()
        .flat_map(|(part, keys)| keys.into_iter().map(move |(key, value)| (format!("{part}.{key}"), value)))
        .collect())
}
