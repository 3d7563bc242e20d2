//! One table's Parquet file. It is written and read a row group at a time, so memory does not grow with it.

use std::fs::File;
use std::io;
use std::marker::PhantomData;
use std::path::{Path, PathBuf};

use annals_schemas::table::{Lossless, Row};
use annals_schemas::{Manifest, TableFile};
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ParquetRecordBatchReaderBuilder};
use parquet::basic::{Compression, ZstdLevel};
use parquet::errors::ParquetError;
use parquet::file::properties::WriterProperties;

use super::manifest::damaged;
use crate::disk;
use crate::error::{IoContext, Result};

/// Bytes of rows, before compression, after which a row group is full.
const ROW_GROUP_BYTES: usize = 32 << 20;

pub(super) struct TableWriter<R> {
    writer: ArrowWriter<File>,
    path: PathBuf,
    rows: u64,
    group_bytes: usize,
    row: PhantomData<R>,
}

impl<R: Row> TableWriter<R> {
    pub fn create(folder: &Path) -> Result<Self> {
        let path = path_of(folder, R::TABLE);
        let file = disk::open_or_create(&path)?;
        let properties = WriterProperties::builder().set_compression(Compression::ZSTD(ZstdLevel::default())).build();
        let start = || ArrowWriter::try_new(file, R::to_batch(&[])?.schema(), Some(properties));
        let writer = start().map_err(into_io).at("write", &path)?;
        Ok(Self { writer, path, rows: 0, group_bytes: 0, row: PhantomData })
    }

    pub fn append(&mut self, rows: &[R]) -> Result<()> {
        self.rows += rows.len() as u64;
        self.encode(rows).map_err(into_io).at("write", &self.path)
    }

    /// Makes the file durable, and enters it in the manifest.
    pub fn finish(self, manifest: &mut Manifest) -> Result<()> {
        self.writer.into_inner().map_err(into_io).and_then(|file| file.sync_all()).at("write", &self.path)?;
        manifest.tables.insert(R::TABLE.to_owned(), measure(&self.path, self.rows)?);
        Ok(())
    }

    fn encode(&mut self, rows: &[R]) -> Result<(), ParquetError> {
        let batch = R::to_batch(rows)?;
        self.writer.write(&batch)?;
        self.group_bytes += batch.get_array_memory_size();
        if self.group_bytes >= ROW_GROUP_BYTES {
            self.group_bytes = 0;
            self.writer.flush()?;
        }
        Ok(())
    }
}

/// Checks that a table's file is the one that the manifest describes.
pub(super) fn check<R: Row>(folder: &Path, manifest: &Manifest) -> Result<()> {
    let path = path_of(folder, R::TABLE);
    let listed = manifest.tables.get(R::TABLE).ok_or_else(|| damaged(folder, format!("it lists no {}", R::TABLE)))?;
    if !path.exists() {
        return Err(damaged(folder, format!("{}.parquet is missing", R::TABLE)));
    }
    match measure(&path, listed.rows)? {
        TableFile { bytes, .. } if bytes != listed.bytes => {
            Err(damaged(&path, format!("it has {bytes} bytes, and should have {}", listed.bytes)))
        }
        found if found != *listed => Err(damaged(&path, "it fails its checksum")),
        _ => Ok(()),
    }
}

/// Visits a table's rows in order.
pub(super) fn for_each<R: Lossless>(folder: &Path, mut visit: impl FnMut(R) -> Result<()>) -> Result<()> {
    let path = path_of(folder, R::TABLE);
    let file = File::open(&path).at("open", &path)?;
    let metadata = ArrowReaderMetadata::load(&file, Default::default()).map_err(|cause| damaged(&path, cause))?;
    // A reader's batches would run across row groups, and a thousand rows may be a thousand long texts.
    for group in 0..metadata.metadata().num_row_groups() {
        let reader =
            ParquetRecordBatchReaderBuilder::new_with_metadata(file.try_clone().at("open", &path)?, metadata.clone());
        for batch in reader.with_row_groups(vec![group]).build().map_err(|cause| damaged(&path, cause))? {
            let rows = batch.and_then(|batch| R::from_batch(&batch)).map_err(|cause| damaged(&path, cause))?;
            rows.into_iter().try_for_each(&mut visit)?;
        }
    }
    Ok(())
}

fn measure(path: &Path, rows: u64) -> Result<TableFile> {
    let mut hasher = blake3::Hasher::new();
    File::open(path).and_then(|file| hasher.update_reader(file)).at("read", path)?;
    Ok(TableFile { rows, bytes: hasher.count(), blake3: hasher.finalize().to_string() })
}

fn path_of(folder: &Path, table: &str) -> PathBuf {
    folder.join(table).with_extension("parquet")
}

/// Unwraps the disk's own error, so that a full disk is reported as one.
fn into_io(error: ParquetError) -> io::Error {
    match error {
        ParquetError::External(cause) => cause.downcast().map_or_else(io::Error::other, |cause| *cause),
        error => io::Error::other(error),
    }
}
