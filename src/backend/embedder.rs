//! Embeddings from a server with OpenAI's `/v1/embeddings`, which Ollama, vLLM and others have too.

use std::ops::Range;
use std::sync::OnceLock;
use std::thread;
use std::time::Duration;

use annals_infer::{Chunk, Embedder, ModelError, Result, chunks, normalise};
use serde::Deserialize;
use serde_json::json;
use text_splitter::{ChunkConfig, TextSplitter};

use crate::http::{Call, Service};
use crate::settings::{Settings, secret};

const KEY_VARIABLE: &str = "ANNALS_EMBEDDING_API_KEY";
/// About 250 tokens of English, which the smallest models read whole.
const CHUNK_CHARACTERS: usize = 1000;
const TEXTS_A_REQUEST: usize = 64;
const FIRST_PAUSE: Duration = Duration::from_millis(250);
/// How long a request may spend in pauses: one that somebody is waiting for, and any other.
const QUERY_PATIENCE: Duration = Duration::from_secs(1);
const DOCUMENT_PATIENCE: Duration = Duration::from_secs(30);

pub(crate) struct RemoteEmbedder {
    service: Service,
    model: String,
    is_hurried: bool,
    /// The length of the first vector, which all the others must have.
    dimensions: OnceLock<usize>,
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
    pub fn new(model: &str, settings: &Settings) -> Result<Self> {
        let failed = |cause| ModelError::Server { model: model.to_owned(), cause };
        let url = settings.embedding_url.as_deref();
        let url =
            url.ok_or_else(|| failed("set embedding_url, such as http://localhost:11434/v1 for Ollama".into()))?;
        let url = url.trim().trim_end_matches('/').trim_end_matches("/embeddings");
        let service = Service::new("the server", "embedding_url", url, settings.server_timeout());
        let service = service.map_err(|error| failed(error.explain()))?;
        Ok(Self {
            service: service.with_key("authorization", "Bearer ", secret(KEY_VARIABLE)),
            model: model.to_owned(),
            is_hurried: settings.is_hurried,
            dimensions: OnceLock::new(),
        })
    }

    fn embed(&self, texts: &[&str], is_bulk: bool) -> Result<Vec<Vec<f32>>> {
        let failed = |cause| ModelError::Server { model: self.model.clone(), cause };
        let Reply { mut data } = self.ask(texts, is_bulk && !self.is_hurried).map_err(failed)?;
        if data.len() != texts.len() {
            return Err(failed(format!("it gave {} vectors for {} texts", data.len(), texts.len())));
        }
        data.sort_by_key(|it| it.index);
        let checked = |Embedded { mut embedding, .. }| {
            normalise(&mut embedding)?;
            match *self.dimensions.get_or_init(|| embedding.len()) {
                dimensions if dimensions == embedding.len() => Ok(embedding),
                dimensions => Err(format!("it gave a vector of {} numbers after one of {dimensions}", embedding.len())),
            }
        };
        data.into_iter().map(checked).collect::<std::result::Result<_, _>>().map_err(failed)
    }

    /// Asks again, after ever longer pauses, while the server is away or busy.
    fn ask(&self, texts: &[&str], is_bulk: bool) -> std::result::Result<Reply, String> {
        let request = json!({ "model": self.model, "input": texts, "encoding_format": "float" });
        let (mut patience, mut pause) = (if is_bulk { DOCUMENT_PATIENCE } else { QUERY_PATIENCE }, FIRST_PAUSE);
        loop {
            let call = if is_bulk { Call::POST.in_bulk() } else { Call::POST };
            let fault = match self.service.send(call, "/embeddings", &request) {
                Ok(reply) => return Ok(reply),
                Err(fault) => fault,
            };
            let wait = fault.retry_after().map(|asked| asked.max(pause)).filter(|&wait| wait <= patience);
            let wait = wait.ok_or_else(|| fault.to_string())?;
            thread::sleep(wait);
            (patience, pause) = (patience - wait, pause * 2);
        }
    }
}

/// Spans that cover `text`, cut at the best places. There is always one.
fn split(text: &str) -> Vec<Range<usize>> {
    let splitter = TextSplitter::new(ChunkConfig::new(CHUNK_CHARACTERS));
    let ends: Vec<_> = splitter.chunk_indices(text).skip(1).map(|(start, _)| start).chain([text.len()]).collect();
    [0].iter().chain(&ends).zip(&ends).map(|(&start, &end)| start..end).collect()
}

impl Embedder for RemoteEmbedder {
    fn embed_query(&self, query: &str) -> Result<Vec<f32>> {
        Ok(self.embed(&[&query[split(query).remove(0)]], false)?.concat())
    }

    fn embed_documents(&self, texts: &[&str]) -> Result<Vec<Vec<Chunk>>> {
        let spans: Vec<_> = texts.iter().map(|text| split(text)).collect();
        let pieces =
            texts.iter().zip(&spans).flat_map(|(text, spans)| spans.iter().map(|span| text[span.clone()].trim()));
        // Servers refuse an empty text.
        let pieces: Vec<_> = pieces.map(|piece| if piece.is_empty() { "." } else { piece }).collect();
        let vectors = pieces.chunks(TEXTS_A_REQUEST).map(|batch| self.embed(batch, true));
        Ok(chunks(spans, vectors.collect::<Result<Vec<_>>>()?.concat()))
    }
}
