//! A store as one process sees it: its log, and the parts that each own one job on it. Everything here may block.

mod agenda;
mod census;
mod checked_log;
mod cosine_scale;
pub(crate) mod descriptor;
mod descriptor_file;
mod embeddings;
pub(crate) mod failures;
mod indexes;
mod models;
mod record;
pub(crate) mod remote;
mod selection;
mod turn;
mod unread;
mod user_indexes;
mod write;
mod writer;

use std::path::PathBuf;
use std::sync::Arc;

use annals_infer::Hub;
use annals_schemas::UserId;

use crate::backend::Backends;
use crate::clock::Clock;
use crate::error::Result;
use crate::log::Log;
use crate::progress::Reporter;
use crate::settings::Settings;
pub(crate) use agenda::{Agenda, Queue};
pub(crate) use census::{Census, CensusTaker};
pub(crate) use checked_log::CheckedLog;
pub(crate) use cosine_scale::CosineScale;
pub(crate) use descriptor::{ModelRecord, UsedTarget};
pub(crate) use descriptor_file::DescriptorFile;
pub(crate) use embeddings::{Embeddings, UserEmbeddings};
pub(crate) use indexes::{FEW_USERS, Indexes};
pub use models::DEFAULT_EMBEDDING_MODEL;
pub(crate) use models::{Models, Space};
pub(crate) use record::{Draft, Given, HasLeft, Revises, SharedKey, traces};
use remote::FeedSource;
pub(crate) use remote::RemoteIndex;
pub use selection::Selection;
pub(crate) use selection::no_episode;
pub(crate) use unread::{ConsolidationTurn, Scope, Unread};
pub(crate) use user_indexes::UserIndexes;
pub(crate) use write::{Carrier, Claim, Effect, IfForgotten, NewTombstone, Write};
pub(crate) use writer::Writer;

/// The parts, wired together. Each depends only on those above it.
pub(crate) struct Store {
    pub folder: PathBuf,
    pub settings: Arc<Settings>,
    pub clock: Clock,
    pub progress: Reporter,
    pub log: Arc<dyn Log>,
    /// The only user whom the log's server lets this process reach, if it confines its role.
    pub confined_to: Option<UserId>,
    pub descriptor: Arc<DescriptorFile>,
    pub writer: Arc<Writer>,
    pub indexes: Arc<Indexes>,
    pub models: Arc<Models>,
    pub embeddings: Arc<Embeddings>,
    pub remote: RemoteIndex,
    pub census: Arc<CensusTaker>,
    pub unread: Unread,
}

impl Store {
    /// Checks the store's format and backends, at the same cost whatever its size. Nothing is created, except the folder
    /// of a host that joins a shared log.
    pub fn open(
        log: CheckedLog,
        settings: Settings,
        backends: Backends,
        hub: Hub,
        progress: Reporter,
        clock: Clock,
    ) -> Result<Self> {
        let (folder, placement, is_hurried) = (log.folder.clone(), log.placement.clone(), settings.is_hurried);
        let (log, settings): (Arc<dyn Log>, _) = (Arc::new(log), Arc::new(settings));
        let descriptor = Arc::new(DescriptorFile {
            folder: folder.clone(),
            log: log.clone(),
            placement,
            backends,
            settings: settings.clone(),
        });
        descriptor.check_backends()?;
        if let Err(error) = descriptor.shut_out_older_versions() {
            tracing::debug!("the store keeps its format until it is written: {error}");
        }

        let indexes = Arc::new(Indexes::new(&folder, log.clone(), settings.index_cache_mb.saturating_mul(1 << 20)));
        let writer = Arc::new(Writer::new(descriptor.clone(), indexes.clone(), clock.clone(), settings.redact));
        let models = Arc::new(Models::new(hub, settings.clone(), descriptor.clone()));
        let embeddings = Arc::new(Embeddings {
            folder: folder.clone(),
            log: log.clone(),
            descriptor: descriptor.clone(),
            indexes: indexes.clone(),
            models: models.clone(),
            progress: progress.clone(),
            is_hurried,
            unfinished: Default::default(),
        });
        let source = FeedSource {
            folder: folder.clone(),
            log: log.clone(),
            descriptor: descriptor.clone(),
            embeddings: embeddings.clone(),
            clock: clock.clone(),
            progress: progress.clone(),
        };
        let census = Arc::new(CensusTaker {
            folder: folder.clone(),
            log: log.clone(),
            descriptor: descriptor.clone(),
            embeddings: embeddings.clone(),
        });
        let unread = Unread {
            folder: folder.clone(),
            log: log.clone(),
            indexes: indexes.clone(),
            census: census.clone(),
            writer: writer.clone(),
            settings: settings.clone(),
        };
        let remote = RemoteIndex::new(source, is_hurried);
        Ok(Self {
            folder,
            settings,
            clock,
            progress,
            confined_to: log.confined_to()?.cloned(),
            log,
            descriptor,
            writer,
            indexes,
            models,
            embeddings,
            remote,
            unread,
            census,
        })
    }
}
