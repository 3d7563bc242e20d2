//! Embeddings from a server with OpenAI's `/v1/embeddings`, which Ollama, vLLM and others have too.
//!
//! Servers limit the texts in a request and the tokens in a text, and say so in no common way. So a request that is
//! refused is halved, down to one piece of text, and then that is.

use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use annals_infer::{Chunk, Embedder, ModelError, normalise};
use annals_net::{Client, Method, Patience};
use serde::Deserialize;
use serde_json::json;
use text_splitter::{ChunkConfig, TextSplitter};

use crate::settings::{Settings, secret};

const KEY_VARIABLE: &str = "ANNALS_EMBEDDING_API_KEY";
/// About 250 tokens of English, which the smallest models read whole.
const PIECE_CHARACTERS: usize = 1000;
/// A piece as short as this is not refused for its length.
const SHORT_CHARACTERS: usize = 125;
const PIECES_A_REQUEST: usize = 64;
/// A server that refuses this refuses everything.
const PLAIN_TEXT: &str = "Good morning.";
const MOMENT: Duration = Duration::from_secs(1);

pub(crate) struct RemoteEmbedder {
    client: Client,
    model: String,
    is_hurried: bool,
    query_patience: Patience,
    /// How many pieces the server is thought to take at once.
    batch_size: AtomicUsize,
    /// The length of the first vector, which all the others must have.
    dimensions: OnceLock<usize>,
}

#[derive(Debug, thiserror::Error)]
enum Failure {
    #[error(transparent)]
    Request(#[from] annals_net::Error),
    #[error("{0}")]
    BadVectors(String),
}

impl Failure {
    fn may_be_about_input(&self) -> bool {
        match self {
            // A firewall forbids a text that looks like an attack.
            Self::Request(error) => error.may_be_about_input() || error.status() == Some(403),
            Self::BadVectors(_) => true,
        }
    }
}

/// A part of one of the texts.
struct Piece<'a> {
    /// Which of them.
    index: usize,
    text: &'a str,
    span: Range<usize>,
}

impl<'a> Piece<'a> {
    fn whole((index, text): (usize, &'a str)) -> Self {
        Self { index, text, span: 0..text.len() }
    }

    /// What is sent for it. Servers refuse an empty text.
    fn words(&self) -> &'a str {
        Some(self.text[self.span.clone()].trim()).filter(|words| !words.is_empty()).unwrap_or(".")
    }

    /// Pieces of at most so many characters that cover this one, cut at the best places. There is always one.
    fn split(&self, characters: usize) -> Vec<Self> {
        let (splitter, Range { start, end }) = (TextSplitter::new(ChunkConfig::new(characters)), self.span.clone());
        let cuts = splitter.chunk_indices(&self.text[start..end]).skip(1).map(|(offset, _)| start + offset);
        let bounds: Vec<_> = [start].into_iter().chain(cuts).chain([end]).collect();
        bounds.array_windows().map(|&[start, end]| Self { span: start..end, ..*self }).collect()
    }
}

#[derive(Deserialize)]
struct Reply {
    data: Vec<Embedded>,
}

#[derive(Deserialize)]
struct Embedded {
    #[serde(default)]
    index: usize,
    embedding: Vec<f32>,
}

impl RemoteEmbedder {
    /// The server's model of this name.
    pub fn new(model: &str, settings: &Settings) -> Result<Self, ModelError> {
        let unusable = |cause: String| ModelError::Server { model: model.to_owned(), source: cause.into() };
        let url = settings.embedding_url.as_deref();
        let url = url.ok_or_else(|| unusable("set embedding_url, such as http://localhost:11434/v1 for Ollama".into()));
        let (url, timeout) =
            (url?.trim().trim_end_matches('/').trim_end_matches("/embeddings"), settings.server_timeout());
        let client = Client::new("the server", url, timeout);
        let client = client.map_err(|cause| unusable(format!("embedding_url is not a server's URL: {cause}")))?;
        Ok(Self {
            client: client.with_key("authorization", "Bearer ", secret(KEY_VARIABLE)),
            model: model.to_owned(),
            is_hurried: settings.is_hurried,
            query_patience: Patience { untold: MOMENT, told: if settings.is_hurried { MOMENT } else { timeout } },
            batch_size: PIECES_A_REQUEST.into(),
            dimensions: OnceLock::new(),
        })
    }

    /// Adds a chunk to its text's for each piece that the server takes, and says whether it took each as it was.
    fn embed_all(&self, mut pieces: &[Piece], chunks: &mut [Vec<Chunk>]) -> Result<bool, Failure> {
        let mut took_each = true;
        while let Some(batch @ [_, ..]) = pieces.split_off(..pieces.len().min(self.batch_size.load(Relaxed))) {
            took_each &= self.embed_batch(batch, chunks)?;
        }
        Ok(took_each)
    }

    fn embed_batch(&self, batch: &[Piece], chunks: &mut [Vec<Chunk>]) -> Result<bool, Failure> {
        let (words, half) = (Vec::from_iter(batch.iter().map(Piece::words)), batch.len().div_ceil(2));
        let mut answer = self.ask(&words, true);
        if batch.len() == 1 && answer.as_ref().is_err_and(Failure::may_be_about_input) {
            // A piece is blamed only if it fails both before and after another succeeds.
            self.ask(&[PLAIN_TEXT], true)?;
            answer = self.ask(&words, true);
        }
        match (answer, batch) {
            (Ok(vectors), _) => {
                for (piece, vector) in batch.iter().zip(vectors) {
                    chunks[piece.index].push(Chunk { span: piece.span.clone(), vector });
                }
                Ok(true)
            }
            (Err(failure), _) if !failure.may_be_about_input() => {
                if matches!(failure, Failure::Request(annals_net::Error::TimedOut { .. })) {
                    self.batch_size.fetch_min(half, Relaxed);
                }
                Err(failure)
            }
            (Err(failure), [piece]) => {
                match piece.words().chars().count() {
                    ..=SHORT_CHARACTERS => tracing::debug!("a piece of text is left without a vector: {failure}"),
                    length => _ = self.embed_all(&piece.split(length.div_ceil(2)), chunks)?,
                }
                Ok(false)
            }
            (Err(_), _) => {
                let took_each = self.embed_all(&batch[..half], chunks)? & self.embed_all(&batch[half..], chunks)?;
                if took_each {
                    self.batch_size.fetch_min(half, Relaxed);
                }
                Ok(took_each)
            }
        }
    }

    fn ask(&self, texts: &[&str], is_bulk: bool) -> Result<Vec<Vec<f32>>, Failure> {
        let request = self.client.request(Method::POST, "/embeddings");
        let request =
            if is_bulk && !self.is_hurried { request.in_bulk() } else { request.patience(self.query_patience) };
        let Reply { mut data } =
            request.json(&json!({ "model": self.model, "input": texts, "encoding_format": "float" }))?;
        if data.len() != texts.len() {
            return Err(Failure::BadVectors(format!("it gave {} vectors for {} texts", data.len(), texts.len())));
        }
        data.sort_by_key(|it| it.index);
        let checked = |Embedded { mut embedding, .. }| {
            normalise(&mut embedding)?;
            match *self.dimensions.get_or_init(|| embedding.len()) {
                dimensions if dimensions == embedding.len() => Ok(embedding),
                dimensions => Err(format!("it gave a vector of {} numbers after one of {dimensions}", embedding.len())),
            }
        };
        data.into_iter().map(checked).collect::<Result<_, _>>().map_err(Failure::BadVectors)
    }

    fn error(&self, cause: Failure) -> ModelError {
        ModelError::Server { model: self.model.clone(), source: cause.into() }
    }
}

impl Embedder for RemoteEmbedder {
    fn embed_query(&self, query: &str) -> Result<Vec<f32>, ModelError> {
        let start = Piece::whole((0, query)).split(PIECE_CHARACTERS)[0].words();
        Ok(self.ask(&[start], false).map_err(|cause| self.error(cause))?.concat())
    }

    fn embed_documents(&self, texts: &[&str]) -> Result<Vec<Vec<Chunk>>, ModelError> {
        let pieces = texts.iter().copied().enumerate().flat_map(|text| Piece::whole(text).split(PIECE_CHARACTERS));
        let mut chunks = vec![Vec::new(); texts.len()];
        self.embed_all(&Vec::from_iter(pieces), &mut chunks).map_err(|cause| self.error(cause))?;
        Ok(chunks)
    }
}
