//! A model's tokenizer, with reading text kept apart from adding the model's markers.

use std::ops::Range;

use tokenizers::models::wordpiece::WordPiece;
use tokenizers::normalizers::{self, BertNormalizer, Lowercase};
use tokenizers::pre_tokenizers::bert::BertPreTokenizer;
use tokenizers::processors::bert::BertProcessing;
use tokenizers::{Encoding, Model};

use crate::error::{ModelError, Result};
use crate::hub::ModelFiles;

/// No run of ordinary text averages more bytes a token, so truncation need not read further.
const MAX_BYTES_PER_TOKEN: usize = 64;

#[derive(Clone, Debug)]
pub(super) struct Token {
    pub id: u32,
    /// The bytes of the text that it stands for.
    pub span: Range<usize>,
}

/// What a model reads: one or two texts between its markers.
pub(super) struct Sequence {
    pub ids: Vec<u32>,
    pub type_ids: Vec<u32>,
}

impl Sequence {
    pub(super) fn len(&self) -> usize {
        self.ids.len()
    }
}

pub(super) struct Tokenizer {
    model: String,
    inner: tokenizers::Tokenizer,
    markers: Vec<u32>,
}

impl Tokenizer {
    /// If `is_lowercased`, texts are put in small letters before all else.
    pub(super) fn load(files: &ModelFiles, is_lowercased: bool) -> Result<Self> {
        let path = files.path("tokenizer.json")?;
        let damaged = |cause| ModelError::damaged(files.name, &path, cause);
        let mut inner = tokenizers::Tokenizer::from_file(&path).map_err(damaged)?;
        inner.with_padding(None).with_truncation(None).map_err(damaged)?;
        if is_lowercased {
            let steps = [Lowercase.into()].into_iter().chain(inner.get_normalizer().cloned()).collect();
            inner.with_normalizer(Some(normalizers::Sequence::new(steps))).map_err(damaged)?;
        }
        inner.set_encode_special_tokens(true);
        let markers = inner.encode("", true).map_err(damaged)?.get_ids().to_vec();
        if markers.is_empty() {
            let found = "a tokenizer that adds no markers".into();
            return Err(ModelError::unsupported(files.name, found, "a post-processor in tokenizer.json"));
        }
        Ok(Self { model: files.name.into(), inner, markers })
    }

    /// BERT's own, for a model that is published with only its vocabulary.
    pub(super) fn of_vocabulary(files: &ModelFiles, is_lowercased: bool) -> Result<Self> {
        let path = files.path("vocab.txt")?;
        let damaged = |cause| ModelError::damaged(files.name, &path, cause);
        let pieces = WordPiece::from_file(&path.to_string_lossy()).build().map_err(damaged)?;
        let marker = |name: &str| match pieces.token_to_id(name) {
            Some(id) => Ok((name.to_owned(), id)),
            None => Err(damaged(format!("it lacks {name}").into())),
        };
        let (first, last) = (marker("[CLS]")?, marker("[SEP]")?);
        let (markers, mut inner) = (vec![first.1, last.1], tokenizers::Tokenizer::new(pieces));
        inner.with_normalizer(Some(BertNormalizer::new(true, true, None, is_lowercased))).map_err(damaged)?;
        inner.with_pre_tokenizer(Some(BertPreTokenizer)).with_post_processor(Some(BertProcessing::new(last, first)));
        Ok(Self { model: files.name.into(), inner, markers })
    }

    /// The tokens of `text`. They never include a marker, even if the text spells one.
    pub(super) fn tokens(&self, text: &str) -> Result<Vec<Token>> {
        let encoding = self.inner.encode(text, false).map_err(|cause| ModelError::inference(&self.model, cause))?;
        let tokens = encoding.get_ids().iter().zip(encoding.get_offsets());
        let tokens = tokens.map(|(&id, &(start, end))| Token { id, span: start..end });
        Ok(tokens.filter(|token| !self.markers.contains(&token.id)).collect())
    }

    /// The first `limit` tokens of `text`, in a time that does not depend on the rest.
    pub(super) fn first_tokens(&self, text: &str, limit: usize) -> Result<Vec<Token>> {
        let text = text.trim_start();
        let mut tokens = self.tokens(&text[..text.floor_char_boundary(limit * MAX_BYTES_PER_TOKEN)])?;
        tokens.truncate(limit);
        Ok(tokens)
    }

    pub(super) fn sequence(&self, first: &[Token], second: Option<&[Token]>) -> Result<Sequence> {
        let encoding = |tokens: &[Token], type_id| -> Encoding {
            tokens.iter().map(|token| (token.id, String::new(), (0, 0), None, type_id)).collect()
        };
        let marked = self.inner.post_process(encoding(first, 0), second.map(|second| encoding(second, 1)), true);
        let marked = marked.map_err(|cause| ModelError::inference(&self.model, cause))?;
        Ok(Sequence { ids: marked.get_ids().to_vec(), type_ids: marked.get_type_ids().to_vec() })
    }
}
