//! Text to tokens and back.

use std::path::Path;

use anyhow::{Result, anyhow, ensure};
use tokenizers::EncodeOptions;

use super::llama::Vocabulary;
use super::pack::Pack;
use super::{Format, Token};

enum Encoder {
    /// The very rules that a pack was trained with.
    Rules(Box<tokenizers::Tokenizer>, EncodeOptions),
    /// llama.cpp's. If it puts a space before a text, the text goes after a newline, which makes so many tokens.
    Vocabulary(Vocabulary, usize),
}

pub struct Tokenizer {
    pub format: Format,
    encoder: Encoder,
    spellings: Vec<Box<[u8]>>,
    /// Every token, ordered by its spelling.
    alphabetical: Vec<Token>,
    /// Tokens such as `.get` and `);\n` exist, as in Qwen's vocabulary.
    joins_kinds: bool,
}

impl Tokenizer {
    pub(super) fn of_pack(rules: &Path, pack: &Pack, vocabulary: &Vocabulary) -> Result<Self> {
        let rules = tokenizers::from_file(rules).map_err(|error| anyhow!(error))?;
        let options = EncodeOptions::no_specials().with_encode_special_tokens(true);
        Ok(Self::new(Encoder::Rules(rules.into(), options), vocabulary.spellings(), Format::of_pack(&pack.markers)))
    }

    pub(super) fn of_gguf(vocabulary: Vocabulary) -> Result<Self> {
        let (format, spellings) = (Format::of_vocabulary(&vocabulary)?, vocabulary.spellings());
        let newline = vocabulary.encode("\n")?;
        let adds_space = newline.iter().any(|&token| spellings[token as usize].starts_with(b" "));
        let skipped = if adds_space { newline.len() } else { 0 };
        let tokenizer = Self::new(Encoder::Vocabulary(vocabulary, skipped), spellings, format);
        let code = "if a:\n\t  b = 'É'";
        ensure!(
            tokenizer.spell(&tokenizer.encode(code)?) == code.as_bytes(),
            "its tokenizer does not keep text as it is"
        );
        Ok(tokenizer)
    }

    fn new(encoder: Encoder, mut spellings: Vec<Box<[u8]>>, format: Format) -> Self {
        format.markers().for_each(|marker| spellings[marker as usize] = Box::default());
        let mut alphabetical: Vec<Token> = (0..spellings.len() as Token).collect();
        alphabetical.sort_unstable_by_key(|&token| &spellings[token as usize]);
        let joins_kinds = spellings.iter().any(|spelling| **spelling == *b".get");
        Self { format, encoder, spellings, alphabetical, joins_kinds }
    }

    /// A marker that is spelled out in a file stays text.
    pub fn encode(&self, text: &str) -> Result<Vec<Token>> {
        let (mut tokens, mut start) = (self.encode_whole(text)?, 0);
        // Both libraries still find a marker that its file does not call special. Cut in two, it is none.
        let mut done = Vec::new();
        while let Some(marker) = tokens.iter().position(|&token| self.spelling(token).is_empty()) {
            let cut = text.ceil_char_boundary(start + self.spell(&tokens[..marker]).len() + 1);
            done.extend(
                self.encode_whole(&text[start..cut])?.into_iter().filter(|&token| !self.spelling(token).is_empty()),
            );
            (tokens, start) = (self.encode_whole(&text[cut..])?, cut);
        }
        Ok(if done.is_empty() { tokens } else { [done, tokens].concat() })
    }

    fn encode_whole(&self, text: &str) -> Result<Vec<Token>> {
        match &self.encoder {
            Encoder::Rules(rules, options) => {
                // The library's own message may quote the text.
                let encodings = rules.encode(text, options).wait().map_err(|_| anyhow!("the tokenizer failed"))?;
                Ok(encodings.iter().flat_map(|encoding| encoding.ids()).copied().collect())
            }
            Encoder::Vocabulary(vocabulary, 0) => vocabulary.encode(text),
            Encoder::Vocabulary(vocabulary, skipped) => {
                Ok(vocabulary.encode(&format!("\n{text}"))?.split_off(*skipped))
            }
        }
    }

    /// As much of the start of `text` as its first token can depend on.
    pub fn first_piece<'a>(&self, text: &'a [u8]) -> &'a [u8] {
        let runs = text.chunk_by(|a, b| Self::kind_of(a) == Self::kind_of(b)).take(1 + usize::from(self.joins_kinds));
        &text[..runs.map(<[u8]>::len).sum()]
    }

    /// Few tokens join bytes of different kinds, but for one space before a word or punctuation.
    pub fn kind_of(byte: &u8) -> impl Eq + use<> {
        (byte.is_ascii_alphabetic() || !byte.is_ascii(), byte.is_ascii_whitespace(), byte.is_ascii_digit())
    }

    /// A token's bytes, which need not be whole characters. Markers have none.
    pub fn spelling(&self, token: Token) -> &[u8] {
        &self.spellings[token as usize]
    }

    pub fn spell(&self, tokens: &[Token]) -> Vec<u8> {
        tokens.iter().flat_map(|&token| self.spelling(token)).copied().collect()
    }

    /// The tokens whose spelling begins with `bytes`, shortest first.
    pub fn beginning_with(&self, bytes: &[u8]) -> &[Token] {
        let rest = &self.alphabetical[self.alphabetical.partition_point(|&token| self.spelling(token) < bytes)..];
        &rest[..rest.partition_point(|&token| self.spelling(token).starts_with(bytes))]
    }

    /// The token that spells exactly `bytes`.
    pub fn exactly(&self, bytes: &[u8]) -> Option<Token> {
        self.beginning_with(bytes).first().copied().filter(|&token| self.spelling(token) == bytes)
    }
}
