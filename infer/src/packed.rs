//! Keeps a model's packed matrices on disk, so that loading is a map and a checksum, and processes share the pages.
//!
//! The file is the matrices, then a fingerprint of their source, then a CRC-32 of both. One that is absent, stale or
//! damaged is packed again; if it cannot be written, the matrices live in memory.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;
use std::time::UNIX_EPOCH;

use memmap2::{Mmap, MmapMut};

use crate::error::{ModelError, Result};
use crate::hub::ModelFiles;
use crate::kernels::map_file;

/// Changes whenever the same weights would pack to other bytes.
const FORMAT: u32 = 1;

/// Bytes that begin with the `len` that `pack` makes from the file `source`; it is given zeros, and called only if
/// they are not on disk.
pub(super) fn load_or_pack(
    files: &ModelFiles,
    source: &Path,
    len: usize,
    pack: impl FnOnce(&mut [u8]) -> Result<()>,
) -> Result<Mmap> {
    let failed = |cause| ModelError::io(files.name, source, cause);
    let key = blake3::hash(source.canonicalize().map_err(failed)?.as_os_str().as_encoded_bytes());
    let path = files.derived_folder().join(format!("{}.int8", &key.to_hex()[..32]));
    let fingerprint = fingerprint(source, len).map_err(failed)?;
    match read(&path, &fingerprint) {
        Ok(packed) => return Ok(packed),
        Err(reason) => tracing::debug!(model = files.name, %reason, "packing weights"),
    }

    let mut packed = MmapMut::map_anon(len).map_err(failed)?;
    pack(&mut packed)?;
    if let Err(error) = write(&path, &packed, &fingerprint) {
        tracing::info!(model = files.name, %error, "cannot save packed weights, so each start packs them again");
    }
    packed.make_read_only().map_err(failed)
}

fn fingerprint(source: &Path, len: usize) -> io::Result<[u8; 32]> {
    let metadata = source.metadata()?;
    let modified = metadata.modified()?.duration_since(UNIX_EPOCH).unwrap_or_default().as_nanos();
    Ok(blake3::hash(format!("{FORMAT} {len} {} {modified}", metadata.len()).as_bytes()).into())
}

fn read(path: &Path, fingerprint: &[u8]) -> io::Result<Mmap> {
    let file = map_file(&File::open(path)?)?;
    match file.split_last_chunk() {
        Some((body, &sum)) if body.ends_with(fingerprint) && crc32fast::hash(body) == u32::from_le_bytes(sum) => {
            Ok(file)
        }
        _ => Err(io::Error::other("the saved weights are stale or damaged")),
    }
}

/// Writes under a lock and a fixed temporary name, so that kills leave at most one stray file. It need not sync: the
/// checksum finds a torn write.
fn write(path: &Path, packed: &[u8], fingerprint: &[u8]) -> io::Result<()> {
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    let lock = File::create(path.with_extension("lock"))?;
    lock.lock()?;
    let temporary = path.with_extension("incomplete");
    let mut file = File::create(&temporary)?;
    let mut sum = crc32fast::Hasher::new();
    for part in [packed, fingerprint] {
        sum.update(part);
        file.write_all(part)?;
    }
    file.write_all(&sum.finalize().to_le_bytes())?;
    fs::rename(temporary, path)
}
