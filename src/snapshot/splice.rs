//! Changing some rows of a Parquet file, without writing the row groups that do not hold them.
//!
//! A changed group is written over the old one, or at the end if it does not fit there. What is left of the old one is
//! zeroed, and the footer is written anew.

use std::fs::File;
use std::marker::PhantomData;

use annals_schemas::table::Row;
use annals_schemas::{Manifest, TableFile};
use arrow_array::{ArrayRef, RecordBatch};
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ParquetRecordBatchReaderBuilder};
use parquet::arrow::{ArrowWriter, ProjectionMask};
use parquet::errors::{ParquetError, Result as Outcome};
use parquet::file::metadata::{FileMetaData, ParquetMetaData, ParquetMetaDataWriter, RowGroupMetaData};

use super::location::{Draft, FilePatch};
use super::manifest::damaged;
use super::table::{Table, file_name, properties};
use crate::error::{IoContext, Result};

/// The bytes before a file's first row group.
const MAGIC_BYTES: u64 = 4;

/// What becomes of a row.
pub(super) enum Fate<R> {
    Stays,
    /// These take its place, if there are any.
    Becomes(Vec<R>),
}

pub(super) struct Splice<R> {
    file: File,
    path: String,
    old: ArrowReaderMetadata,
    groups: Vec<Option<RowGroupMetaData>>,
    patch: FilePatch,
    /// Where the last row group ends.
    end: u64,
    row: PhantomData<R>,
}

impl<R: Row> Splice<R> {
    pub fn of(Table { file, path, .. }: Table<R>) -> Result<Self> {
        let old = ArrowReaderMetadata::load(&file, Default::default()).map_err(|cause| damaged(&path, cause))?;
        let groups = old.metadata().row_groups();
        let end =
            groups.iter().map(|group| start_of(group) + group.compressed_size() as u64).fold(MAGIC_BYTES, u64::max);
        let groups = groups.iter().cloned().map(Some).collect();
        Ok(Self { file, path, old, groups, patch: FilePatch::default(), end, row: PhantomData })
    }

    /// Whether the file has so many gaps from earlier changes that it had better be written anew.
    pub fn is_sparse(&self) -> bool {
        self.end > 2 * self.groups.iter().flatten().map(|it| it.compressed_size() as u64).sum::<u64>() + (1 << 20)
    }

    /// Has `judge` tell the fate of each row, in order, from the values of one column.
    pub fn edit(&mut self, column: &str, mut judge: impl FnMut(&ArrayRef) -> Result<Vec<Fate<R>>>) -> Result<()> {
        let only = ProjectionMask::columns(self.old.parquet_schema(), [column]);
        for group in 0..self.groups.len() {
            let values = self.read(group, only.clone()).map_err(|cause| damaged(&self.path, cause))?;
            let fates =
                values.columns().first().map_or_else(|| Err(damaged(&self.path, "it lacks a column")), &mut judge)?;
            if fates.iter().any(|fate| !matches!(fate, Fate::Stays)) {
                self.rewrite(group, fates).map_err(|cause| damaged(&self.path, cause))?;
            }
        }
        Ok(())
    }

    /// Adds rows after all the others.
    pub fn append(&mut self, rows: &[R]) -> Result<()> {
        let group = R::to_batch(rows).map_err(Into::into).and_then(|batch| self.place(&[batch], 0, 0));
        self.groups.push(group.map_err(|cause| damaged(&self.path, cause))?);
        Ok(())
    }

    /// Puts the changes, if there are any, in `draft` under the file's name, and enters the outcome in the manifest.
    pub fn finish(mut self, draft: &mut dyn Draft, manifest: &mut Manifest) -> Result<()> {
        if self.patch.writes.is_empty() {
            return Ok(());
        }
        let (rows, footer) = self.footer().map_err(|cause| damaged(&self.path, cause))?;
        self.patch.length = self.end + footer.len() as u64;
        self.patch.writes.push((self.end, footer));
        let hash = self.patch.hash_after(&annals_infer::map_file(&self.file).at("read", self.path.as_ref())?);
        manifest.tables.insert(R::TABLE.to_owned(), TableFile::new(rows, self.patch.length, hash.to_string()));
        self.patch.write_down(&mut draft.create(&file_name::<R>())?).at("write the changes to", self.path.as_ref())
    }

    fn read(&self, group: usize, columns: ProjectionMask) -> Outcome<RecordBatch> {
        let rows = self.old.metadata().row_group(group).num_rows() as usize;
        let reader = ParquetRecordBatchReaderBuilder::new_with_metadata(self.file.try_clone()?, self.old.clone());
        let mut reader = reader.with_row_groups(vec![group]).with_projection(columns).with_batch_size(rows).build()?;
        Ok(reader.next().ok_or_else(|| ParquetError::EOF("a row group is empty".into()))??)
    }

    fn rewrite(&mut self, group: usize, fates: Vec<Fate<R>>) -> Outcome<()> {
        let (all, mut batches, mut first) = (self.read(group, ProjectionMask::all())?, Vec::new(), 0);
        for (at, fate) in fates.into_iter().enumerate() {
            if let Fate::Becomes(rows) = fate {
                batches.extend((at > first).then(|| all.slice(first, at - first)));
                batches.extend((!rows.is_empty()).then(|| R::to_batch(&rows)).transpose()?);
                first = at + 1;
            }
        }
        batches.push(all.slice(first, all.num_rows() - first));
        let old = self.old.metadata().row_group(group);
        self.groups[group] = self.place(&batches, start_of(old), old.compressed_size() as usize)?;
        Ok(())
    }

    /// Writes rows as one group, in the `room` at `start` if they fit. None if there are none.
    fn place(&mut self, batches: &[RecordBatch], mut start: u64, room: usize) -> Outcome<Option<RowGroupMetaData>> {
        let mut bytes = Vec::new();
        let properties = properties().into_builder().set_max_row_group_row_count(None).build();
        let mut writer = ArrowWriter::try_new(&mut bytes, self.old.schema().clone(), Some(properties))?;
        batches.iter().try_for_each(|batch| writer.write(batch))?;
        let group = writer.close()?.row_groups().first().cloned();
        let length = group.as_ref().map_or(0, |group| group.compressed_size() as usize);
        let mut bytes = bytes[MAGIC_BYTES as usize..][..length].to_vec();
        if length > room {
            self.patch.writes.extend((room > 0).then(|| (start, vec![0; room])));
            (start, self.end) = (self.end, self.end + length as u64);
        }
        bytes.resize(length.max(room), 0);
        self.patch.writes.extend((!bytes.is_empty()).then_some((start, bytes)));
        group.map(|group| moved_to(group, start)).transpose()
    }

    /// How many rows there now are, and the footer that says so.
    fn footer(&mut self) -> Outcome<(u64, Vec<u8>)> {
        let numbered =
            self.groups.drain(..).flatten().zip(0..).map(|(it, at)| it.into_builder().set_ordinal(at).build());
        let (groups, old) = (numbered.collect::<Outcome<Vec<_>>>()?, self.old.metadata().file_metadata());
        let rows = groups.iter().map(RowGroupMetaData::num_rows).sum();
        let (creator, pairs) = (old.created_by().map(str::to_owned), old.key_value_metadata().cloned());
        let file = FileMetaData::new(
            old.version(),
            rows,
            creator,
            pairs,
            old.schema_descr_ptr(),
            old.column_orders().cloned(),
        );
        let mut footer = Vec::new();
        ParquetMetaDataWriter::new(&mut footer, &ParquetMetaData::new(file, groups)).finish()?;
        Ok((rows as u64, footer))
    }
}

fn start_of(group: &RowGroupMetaData) -> u64 {
    group.columns().first().map_or(MAGIC_BYTES, |column| column.byte_range().0)
}

fn moved_to(group: RowGroupMetaData, start: u64) -> Outcome<RowGroupMetaData> {
    let (shift, mut group) = ((start - start_of(&group)) as i64, group.into_builder());
    let columns = group.take_columns().into_iter().map(|column| {
        let (data, dictionary) = (column.data_page_offset(), column.dictionary_page_offset());
        let moved = column.into_builder().set_data_page_offset(data + shift);
        moved.set_dictionary_page_offset(dictionary.map(|offset| offset + shift)).build()
    });
    group.set_column_metadata(columns.collect::<Outcome<_>>()?).set_file_offset(start as i64).build()
}
