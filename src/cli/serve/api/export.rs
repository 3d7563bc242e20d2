//! An export, sent as it is written, at the pace of its reader.

use std::io::{self, Write};
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use annals::{Episode, Invalid};
use axum::body::{Body, Bytes};
use axum::http::header;
use axum::response::{IntoResponse, Response};
use schemars::{JsonSchema, SchemaGenerator};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::io::{AsyncRead, ReadBuf};
use tokio::sync::mpsc;
use tokio_util::codec::{BytesCodec, FramedRead};

use super::Reply;
use crate::cli::serve::access::Reader;
use crate::cli::serve::failure::Result;

const CONTENT_TYPE: &str = "application/x-ndjson";
const CHUNKS_AHEAD: usize = 8;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Export {
    /// Include each episode's `embedding` and `embedding_model`
    #[serde(default)]
    embeddings: bool,
    /// Give the whole memory: each line then has a `type`, and is an episode, a statement, an alias, a pin or a fact
    #[serde(default)]
    all: bool,
}

pub async fn export(reader: Reader, Export { embeddings, all }: Export) -> Result<Lines> {
    if all && embeddings {
        return Err(annals::Error::from(Invalid::new("embeddings", "they cannot be had with `all`")).into());
    }
    let (sender, mut rest) = mpsc::channel(CHUNKS_AHEAD);
    tokio::spawn(async move {
        let output = Pipe(sender.clone());
        let written = if all { reader.export_all(output).await } else { reader.export(output, embeddings).await };
        drop(reader);
        sender.send(written.map(|_| None)).await.ok();
    });
    // A failure before the first line can still be told by the status.
    let current = rest.recv().await.transpose()?.flatten();
    Ok(Lines { current, rest })
}

/// Some bytes, or the good or bad end.
type Chunk = annals::Result<Option<Bytes>>;

struct Pipe(mpsc::Sender<Chunk>);

impl Write for Pipe {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let sent = self.0.blocking_send(Ok(Some(Bytes::copy_from_slice(bytes))));
        sent.map(|()| bytes.len()).map_err(|_| io::ErrorKind::BrokenPipe.into())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// A failure breaks the connection off, so that no client takes part of an export for the whole.
pub struct Lines {
    /// None at the end.
    current: Option<Bytes>,
    rest: mpsc::Receiver<Chunk>,
}

impl AsyncRead for Lines {
    fn poll_read(mut self: Pin<&mut Self>, context: &mut Context, buffer: &mut ReadBuf) -> Poll<io::Result<()>> {
        while self.current.as_ref().is_some_and(Bytes::is_empty) {
            let chunk = ready!(self.rest.poll_recv(context)).ok_or(io::ErrorKind::UnexpectedEof)?;
            self.current =
                chunk.inspect_err(|error| tracing::warn!("an export failed: {error}")).map_err(io::Error::other)?;
        }
        if let Some(bytes) = &mut self.current {
            buffer.put_slice(&bytes.split_to(bytes.len().min(buffer.remaining())));
        }
        Poll::Ready(Ok(()))
    }
}

impl Reply for Lines {
    fn content(schemas: &mut SchemaGenerator) -> Value {
        json!({ CONTENT_TYPE: {"x-itemSchema": schemas.subschema_for::<Episode>()} })
    }

    fn send(self) -> Response {
        ([(header::CONTENT_TYPE, CONTENT_TYPE)], Body::from_stream(FramedRead::new(self, BytesCodec::new())))
            .into_response()
    }
}
