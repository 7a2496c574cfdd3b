//! A base model's weights, read a tensor at a time from its safetensors files.

use std::fs::File;
use std::io::{Read as _, Seek as _, SeekFrom};
use std::path::PathBuf;

use anyhow::{Context as _, Result, bail};
use half::{bf16, f16};
use ndarray::Array2;
use safetensors::Dtype;
use safetensors::tensor::{Metadata, TensorInfo};

struct Shard {
    path: PathBuf,
    tensors: Metadata,
    data_start: usize,
}

pub struct Weights(Vec<Shard>);

impl Weights {
    pub fn open(paths: Vec<PathBuf>) -> Result<Self> {
        let open = |path: PathBuf| {
            let (mut file, mut length, mut header) = (File::open(&path)?, [0; 8], Vec::new());
            file.read_exact(&mut length)?;
            file.take(u64::from_le_bytes(length)).read_to_end(&mut header)?;
            Ok(Shard { path, tensors: serde_json::from_slice(&header)?, data_start: 8 + header.len() })
        };
        paths.into_iter().map(open).collect::<Result<_>>().map(Self)
    }

    pub fn shape(&self, name: &str) -> Result<&[usize]> {
        Ok(&self.find(name)?.1.shape)
    }

    /// A vector is a matrix of one column.
    pub fn matrix(&self, name: &str) -> Result<Array2<f32>> {
        let (shard, TensorInfo { dtype, shape, data_offsets: (start, end) }) = self.find(name)?;
        let (mut file, mut bytes) = (File::open(&shard.path)?, vec![0; end - start]);
        file.seek(SeekFrom::Start((shard.data_start + start) as u64))?;
        file.read_exact(&mut bytes)?;
        let values = floats(*dtype, &bytes)?;
        Ok(Array2::from_shape_vec((shape[0], values.len() / shape[0]), values)?)
    }

    fn find(&self, name: &str) -> Result<(&Shard, &TensorInfo)> {
        let found = self.0.iter().find_map(|shard| Some((shard, shard.tensors.info(name)?)));
        found.with_context(|| format!("the base model has no tensor {name}"))
    }
}

pub fn floats(dtype: Dtype, bytes: &[u8]) -> Result<Vec<f32>> {
    Ok(match dtype {
        Dtype::BF16 => bytes.as_chunks().0.iter().map(|&value| bf16::from_le_bytes(value).to_f32()).collect(),
        Dtype::F16 => bytes.as_chunks().0.iter().map(|&value| f16::from_le_bytes(value).to_f32()).collect(),
        Dtype::F32 => bytes.as_chunks().0.iter().map(|&value| f32::from_le_bytes(value)).collect(),
        _ => bail!("weights of the type {dtype} cannot be merged"),
    })
}
