//! Writes a GGUF file (version 3) a tensor at a time, so that the model is never in memory whole.

use std::io::{self, Write};

use crate::model::llama::Storage;

const ALIGNMENT: usize = 32;

pub enum Value {
    U32(u32),
    F32(f32),
    Bool(bool),
    Text(String),
    Texts(Vec<String>),
    I32s(Vec<i32>),
}

pub struct TensorHeader {
    pub name: String,
    /// Rows before columns.
    pub shape: Vec<usize>,
    pub storage: Storage,
}

/// Writes all that precedes the tensors' data, which [`write_aligned`] must then write in the same order.
pub fn write_header(out: &mut impl Write, metadata: &[(String, Value)], tensors: &[&TensorHeader]) -> io::Result<()> {
    let mut header = Header(b"GGUF".to_vec());
    header.u32(3).size(tensors.len()).size(metadata.len());
    for (key, value) in metadata {
        header.text(key).value(value);
    }
    let mut offset = 0;
    for tensor in tensors {
        header.text(&tensor.name).u32(tensor.shape.len() as u32);
        tensor.shape.iter().rev().fold(&mut header, |header, &length| header.size(length));
        header.u32(tensor.storage.id() as _).size(offset);
        offset += tensor.storage.size(tensor.shape.iter().product()).next_multiple_of(ALIGNMENT);
    }
    write_aligned(out, &header.0)
}

pub fn write_aligned(out: &mut impl Write, bytes: &[u8]) -> io::Result<()> {
    out.write_all(bytes)?;
    out.write_all(&[0; ALIGNMENT][..bytes.len().next_multiple_of(ALIGNMENT) - bytes.len()])
}

struct Header(Vec<u8>);

impl Header {
    fn bytes(&mut self, bytes: &[u8]) -> &mut Self {
        self.0.extend(bytes);
        self
    }

    fn u32(&mut self, number: u32) -> &mut Self {
        self.bytes(&number.to_le_bytes())
    }

    fn size(&mut self, size: usize) -> &mut Self {
        self.bytes(&(size as u64).to_le_bytes())
    }

    fn text(&mut self, text: &str) -> &mut Self {
        self.size(text.len()).bytes(text.as_bytes())
    }

    fn value(&mut self, value: &Value) -> &mut Self {
        const UINT32: u32 = 4;
        const INT32: u32 = 5;
        const FLOAT32: u32 = 6;
        const BOOL: u32 = 7;
        const STRING: u32 = 8;
        const ARRAY: u32 = 9;
        match value {
            Value::U32(number) => self.u32(UINT32).u32(*number),
            Value::F32(number) => self.u32(FLOAT32).u32(number.to_bits()),
            Value::Bool(flag) => self.u32(BOOL).bytes(&[u8::from(*flag)]),
            Value::Text(text) => self.u32(STRING).text(text),
            Value::Texts(texts) => {
                texts.iter().fold(self.u32(ARRAY).u32(STRING).size(texts.len()), |header, text| header.text(text))
            }
            Value::I32s(numbers) => {
                let header = self.u32(ARRAY).u32(INT32).size(numbers.len());
                numbers.iter().fold(header, |header, number| header.bytes(&number.to_le_bytes()))
            }
        }
    }
}
