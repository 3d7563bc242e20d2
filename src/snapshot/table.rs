//! One table's Parquet file. It is written and read a row group at a time, so memory does not grow with it.

use std::fs::File;
use std::io::{self, Seek};
use std::marker::PhantomData;

use annals_schemas::table::{Lossless, Row};
use annals_schemas::{Manifest, TableFile};
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ParquetRecordBatchReaderBuilder};
use parquet::basic::{Compression, ZstdLevel};
use parquet::errors::ParquetError;
use parquet::file::properties::{EnabledStatistics, WriterProperties};

use super::location::{Draft, Location};
use super::manifest::damaged;
use crate::error::{IoContext, Result};

/// Bytes of rows, before compression, after which a row group is full. Erasure writes the groups that it touches anew.
const ROW_GROUP_BYTES: usize = 4 << 20;

pub(super) struct TableWriter<R> {
    writer: ArrowWriter<File>,
    rows: u64,
    group_bytes: usize,
    row: PhantomData<R>,
}

impl<R: Row> TableWriter<R> {
    pub fn create(draft: &mut dyn Draft) -> Result<Self> {
        let file = draft.create(&file_name::<R>())?;
        let writer = Self::writing(|| ArrowWriter::try_new(file, R::to_batch(&[])?.schema(), Some(properties())))?;
        Ok(Self { writer, rows: 0, group_bytes: 0, row: PhantomData })
    }

    pub fn append(&mut self, rows: &[R]) -> Result<()> {
        self.rows += rows.len() as u64;
        Self::writing(|| {
            let batch = R::to_batch(rows)?;
            self.writer.write(&batch)?;
            self.group_bytes += batch.get_array_memory_size();
            if self.group_bytes >= ROW_GROUP_BYTES {
                self.group_bytes = 0;
                self.writer.flush()?;
            }
            Ok(())
        })
    }

    /// Completes the file, and enters it in the manifest.
    pub fn finish(mut self, manifest: &mut Manifest) -> Result<()> {
        let file = Self::writing(|| {
            // Unlike `into_inner`, this passes on the disk's error as it is.
            self.writer.finish()?;
            Ok(measure(self.writer.inner(), self.rows)?)
        })?;
        manifest.tables.insert(R::TABLE.to_owned(), file);
        Ok(())
    }

    /// Unwraps the disk's own error from Parquet's, so that a full disk is reported as one.
    fn writing<T>(work: impl FnOnce() -> Result<T, ParquetError>) -> Result<T> {
        let into_io = |error| match error {
            ParquetError::External(cause) => cause.downcast().map_or_else(io::Error::other, |cause| *cause),
            error => io::Error::other(error),
        };
        work().map_err(into_io).at("write the snapshot's", file_name::<R>().as_ref())
    }
}

/// A table's file that is the one its manifest describes.
pub(super) struct Table<R> {
    pub file: File,
    pub path: String,
    pub rows: u64,
    row: PhantomData<R>,
}

impl<R: Row> Table<R> {
    pub fn open(location: &dyn Location, manifest: &Manifest) -> Result<Self> {
        let name = file_name::<R>();
        let listed =
            manifest.tables.get(R::TABLE).ok_or_else(|| damaged(location, format!("it does not list {name}")))?;
        let file = location.open(&name)?.ok_or_else(|| damaged(location, format!("{name} is missing")))?;
        let path = location.join(&name).to_string();
        match measure(&file, listed.rows).at("read", path.as_ref())? {
            TableFile { bytes, .. } if bytes != listed.bytes => {
                Err(damaged(path, format!("it has {bytes} bytes, and should have {}", listed.bytes)))
            }
            found if found != *listed => Err(damaged(path, "it fails its checksum")),
            _ => Ok(Self { file, path, rows: listed.rows, row: PhantomData }),
        }
    }
}

impl<R: Lossless> Table<R> {
    /// Visits the rows in order.
    pub fn for_each(&self, mut visit: impl FnMut(R) -> Result<()>) -> Result<()> {
        self.for_each_batch(|rows| rows.into_iter().try_for_each(&mut visit))
    }

    pub fn for_each_batch(&self, mut visit: impl FnMut(Vec<R>) -> Result<()>) -> Result<()> {
        let Self { file, path, .. } = self;
        let metadata = ArrowReaderMetadata::load(file, Default::default()).map_err(|cause| damaged(path, cause))?;
        // A reader's batches would run across row groups, and a thousand rows may be a thousand long texts.
        for group in 0..metadata.metadata().num_row_groups() {
            let file = file.try_clone().at("read", path.as_ref())?;
            let reader = ParquetRecordBatchReaderBuilder::new_with_metadata(file, metadata.clone());
            for batch in reader.with_row_groups(vec![group]).build().map_err(|cause| damaged(path, cause))? {
                let rows = batch.and_then(|batch| R::from_batch(&batch)).map_err(|cause| damaged(path, cause))?;
                visit(rows)?;
            }
        }
        Ok(())
    }
}

fn measure(mut file: &File, rows: u64) -> io::Result<TableFile> {
    let mut hasher = blake3::Hasher::new();
    file.rewind()?;
    hasher.update_reader(file)?;
    Ok(TableFile::new(rows, hasher.count(), hasher.finalize().to_string()))
}

/// There is no index of pages, which would quote rows from outside their group.
pub(super) fn properties() -> WriterProperties {
    let builder = WriterProperties::builder().set_compression(Compression::ZSTD(ZstdLevel::default()));
    builder.set_statistics_enabled(EnabledStatistics::Chunk).set_offset_index_disabled(true).build()
}

pub(super) fn file_name<R: Row>() -> String {
    format!("{}.parquet", R::TABLE)
}
