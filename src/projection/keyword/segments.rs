//! The committed part of the keyword index: a tantivy index of ready-made terms.

use std::fs;
use std::io;
use std::ops::Range;
use std::path::Path;
use std::sync::LazyLock;

use annals_schemas::Seq;
use regex::Regex;
use serde::{Deserialize, Serialize};
use tantivy::columnar::Column;
use tantivy::index::{SegmentId, SegmentMeta};
use tantivy::indexer::{IndexWriterOptions, LogMergePolicy, NoMergePolicy};
use tantivy::postings::BlockSegmentPostings;
use tantivy::schema::{FAST, Field, INDEXED, IndexRecordOption, Schema, TextFieldIndexing, TextOptions};
use tantivy::{Index, IndexWriter, InvertedIndexReader, SegmentReader, TantivyDocument, TantivyError, Term};

use crate::disk;
use crate::error::{Error, IoContext, Result};
use crate::log::Position;

const TERMS: Field = Field::from_field_id(0);
const SEQ: Field = Field::from_field_id(1);
const SEQ_NAME: &str = "seq";
const WRITER_BYTES: usize = 64 << 20;
/// Erasure rewrites the segments that it touches, and a search looks in all. So one that has this many documents is not
/// merged, and none is made with many more.
const SEGMENT_DOCUMENTS: usize = 12_000;
const SEGMENTS_A_MERGE: usize = 4;

#[derive(Default)]
pub(super) struct Segments(Vec<Segment>);

#[derive(Clone)]
struct Segment {
    id: SegmentId,
    terms: std::sync::Arc<InvertedIndexReader>,
    seqs: Column<u64>,
}

/// What is committed together with the documents.
#[derive(Default, Serialize, Deserialize)]
struct Payload {
    checkpoint: Position,
    documents: u64,
}

impl Segments {
    /// The segments now in `folder`, and its checkpoint. Those that `self` does not already hold are checksummed first.
    pub fn reopen(&self, folder: &Path) -> Result<(Self, Position)> {
        let Some(index) = open(folder)? else { return Ok(Default::default()) };
        let (metas, payload) = metas(&index, folder)?;
        let reopen = |segment: &tantivy::Segment| match self.0.iter().find(|known| known.id == segment.id()) {
            Some(known) => Ok(known.clone()),
            None => Segment::open(segment, folder),
        };
        let segments = metas.into_iter().map(|meta| reopen(&index.segment(meta))).collect::<Result<_>>()?;
        Ok((Self(segments), payload.checkpoint))
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn postings(&self, term: &str, visit: &mut impl FnMut(Seq, u32)) -> Result<()> {
        let term = Term::from_field_text(TERMS, term);
        for segment in &self.0 {
            let postings = segment.terms.read_block_postings(&term, IndexRecordOption::WithFreqs);
            if let Some(postings) = postings.map_err(Error::damaged)? {
                segment.drain(postings, visit);
            }
        }
        Ok(())
    }

    pub fn postings_within(&self, terms: &Range<String>, mut visit: impl FnMut(&[u8], Seq, u32)) -> Result<()> {
        for segment in &self.0 {
            let terms = segment.terms.terms().range().ge(&terms.start).lt(&terms.end);
            let mut terms = terms.into_stream().map_err(Error::damaged)?;
            while let Some((term, place)) = terms.next() {
                let postings = segment.terms.read_block_postings_from_terminfo(place, IndexRecordOption::WithFreqs);
                segment.drain(postings.map_err(Error::damaged)?, &mut |seq, frequency| visit(term, seq, frequency));
            }
        }
        Ok(())
    }
}

impl Segment {
    fn open(segment: &tantivy::Segment, folder: &Path) -> Result<Self> {
        check(segment, folder)?;
        let reader = SegmentReader::open(segment).in_index(folder)?;
        let terms = reader.inverted_index(TERMS).in_index(folder)?;
        Ok(Self { id: segment.id(), terms, seqs: reader.fast_fields().u64(SEQ_NAME).in_index(folder)? })
    }

    fn drain(&self, mut postings: BlockSegmentPostings, visit: &mut impl FnMut(Seq, u32)) {
        let mut seqs = Vec::new();
        while !postings.docs().is_empty() {
            seqs.resize(postings.docs().len(), 0);
            self.seqs.values.get_vals(postings.docs(), &mut seqs);
            seqs.iter().zip(postings.freqs()).for_each(|(&seq, &frequency)| visit(Seq(seq), frequency));
            postings.advance();
        }
    }
}

/// Adds documents, and commits them with a checkpoint.
pub(super) struct Writer<'a> {
    writer: IndexWriter,
    documents: u64,
    added: usize,
    folder: &'a Path,
}

impl<'a> Writer<'a> {
    pub fn open(folder: &'a Path) -> Result<Self> {
        let index = match open(folder)? {
            Some(index) => index,
            None => Index::create_in_dir(folder, schema()).in_index(folder)?,
        };
        // A merge would copy a damaged segment's bytes under a fresh checksum.
        index.searchable_segments().in_index(folder)?.iter().try_for_each(|segment| check(segment, folder))?;
        let options = IndexWriterOptions::builder().memory_budget_per_thread(WRITER_BYTES).num_merge_threads(1).build();
        let writer = index.writer_with_options(options).in_index(folder)?;
        let mut policy = LogMergePolicy::default();
        policy.set_max_docs_before_merge(SEGMENT_DOCUMENTS);
        policy.set_min_num_segments(SEGMENTS_A_MERGE);
        writer.set_merge_policy(Box::new(policy));
        Ok(Self { writer, documents: metas(&index, folder)?.1.documents, added: 0, folder })
    }

    pub fn is_full(&self) -> bool {
        self.added >= SEGMENT_DOCUMENTS
    }

    /// Takes the revisions at `seqs` out of the files. The folder is of no use until it is next committed.
    pub fn erase(&mut self, seqs: &[Seq]) -> Result<()> {
        self.writer.set_merge_policy(Box::new(NoMergePolicy));
        seqs.iter().for_each(|seq| _ = self.writer.delete_term(Term::from_field_u64(SEQ, seq.0)));
        self.writer.commit().in_index(self.folder)?;
        let segments = self.writer.index().searchable_segment_metas().in_index(self.folder)?;
        self.documents = segments.iter().map(|segment| u64::from(segment.num_docs())).sum();
        // A deletion only marks a document, until its segment is merged.
        for segment in segments.iter().filter(|segment| segment.has_deletes()) {
            self.writer.merge(&[segment.id()]).wait().in_index(self.folder)?;
        }
        Ok(())
    }

    /// Adds the revision at `seq`, whose `terms` are separated by spaces.
    pub fn add(&mut self, seq: Seq, terms: String) -> Result<()> {
        let mut document = TantivyDocument::new();
        document.add_text(TERMS, terms);
        document.add_u64(SEQ, seq.0);
        (self.documents, self.added) = (self.documents + 1, self.added + 1);
        // This fails only because the writer's thread has, and preparing a commit tells why.
        let added = self.writer.add_document(document).map(drop);
        added.or_else(|error| self.writer.prepare_commit().and(Err(error))).in_index(self.folder)
    }

    pub fn commit(mut self, checkpoint: Position) -> Result<()> {
        let payload = serde_json::to_string(&Payload { checkpoint, documents: self.documents });
        let mut commit = self.writer.prepare_commit().in_index(self.folder)?;
        commit.set_payload(&payload.map_err(Error::damaged)?);
        commit.commit().in_index(self.folder)?;
        self.writer.wait_merging_threads().in_index(self.folder)?;
        disk::make_private(self.folder)
    }
}

pub(super) fn checkpoint(folder: &Path) -> Result<Position> {
    open(folder)?.map_or(Ok(Position::default()), |index| Ok(metas(&index, folder)?.1.checkpoint))
}

/// Gives the empty folder `to` the index in `from`. tantivy never changes a file, so the two can share them: but
/// not on Windows, where tantivy could not delete an erased segment that a reader of `from` has mapped.
pub(super) fn link(from: &Path, to: &Path) -> Result<()> {
    let Some(index) = open(from)? else { return Ok(()) };
    let segments = index.load_metas().in_index(from)?.list_segment_files().into_iter();
    for name in segments.chain(["meta.json", ".managed.json"].map(Into::into)).filter(|name| from.join(name).exists()) {
        let (old, new) = (from.join(&name), to.join(&name));
        if cfg!(windows) || fs::hard_link(&old, &new).is_err() {
            let copy = fs::copy(&old, &new).and_then(|_| fs::File::options().write(true).open(&new));
            copy.and_then(|file| file.sync_all()).at("copy", &old)?;
        }
    }
    Ok(())
}

fn schema() -> Schema {
    let indexing = TextFieldIndexing::default().set_tokenizer("whitespace").set_fieldnorms(false);
    let terms = TextOptions::default().set_indexing_options(indexing.set_index_option(IndexRecordOption::WithFreqs));
    let mut schema = Schema::builder();
    schema.add_text_field("terms", terms);
    schema.add_u64_field(SEQ_NAME, FAST | INDEXED);
    schema.build()
}

fn open(folder: &Path) -> Result<Option<Index>> {
    if !folder.join("meta.json").exists() {
        return Ok(None);
    }
    let index = Index::open_in_dir(folder).in_index(folder)?;
    if index.schema() == schema() { Ok(Some(index)) } else { Err(Error::damaged("its schema has changed")) }
}

/// tantivy's list of segments has no checksum, so it is checked against the count of documents in the payload.
fn metas(index: &Index, folder: &Path) -> Result<(Vec<SegmentMeta>, Payload)> {
    let meta = index.load_metas().in_index(folder)?;
    let payload = meta.payload.as_deref().map(serde_json::from_str::<Payload>).transpose();
    let payload = payload.map_err(|_| Error::damaged("its checkpoint is unreadable"))?.unwrap_or_default();
    if meta.segments.iter().map(|segment| u64::from(segment.num_docs())).sum::<u64>() != payload.documents {
        return Err(Error::damaged("its segments do not add up to what was committed"));
    }
    Ok((meta.segments, payload))
}

fn check(segment: &tantivy::Segment, folder: &Path) -> Result<()> {
    use tantivy::index::SegmentComponent::{FastFields, FieldNorms, Positions, Postings, Store, Terms};
    for component in [Terms, Postings, Positions, FastFields, FieldNorms, Store] {
        let file = segment.meta().relative_path(component);
        if !segment.index().directory().validate_checksum(&file).in_index(folder)? {
            return Err(Error::damaged(format!("{} fails its checksum", file.display())));
        }
    }
    Ok(())
}

/// Sorts tantivy's errors: the system's refusals are passed on, and all else is damage, which a rebuild cures.
trait InIndex<T> {
    fn in_index(self, folder: &Path) -> Result<T>;
}

impl<T, E: Into<TantivyError>> InIndex<T> for Result<T, E> {
    fn in_index(self, folder: &Path) -> Result<T> {
        // On their way out of tantivy's threads and dictionaries, the system's errors are turned into text.
        static REFUSAL: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"(?:\(os error|Os \{ code:) ([0-9]+)").expect("the pattern is valid"));
        self.map_err(|error| {
            let error = error.into();
            match REFUSAL.captures(&format!("{error:?}")).and_then(|found| found[1].parse().ok()) {
                Some(code) => Error::io("use the keyword index", folder, io::Error::from_raw_os_error(code)),
                None => Error::damaged(error),
            }
        })
    }
}
