//! A store's files, as an operator handles them and as a search for forgotten text reads them.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use parquet::file::reader::{FileReader, SerializedFileReader};
use regex::bytes::Regex;

/// Every file under a folder, with its bytes.
pub(super) fn contents(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let entries = ignore::WalkBuilder::new(folder).standard_filters(false).build().flatten();
    let files = entries.map(ignore::DirEntry::into_path).filter(|path| path.is_file());
    files.map(|path| (path.clone(), fs::read(path).unwrap())).collect()
}

/// Copies a folder over whatever is there, as `cp` does.
pub(super) fn copy(from: &Path, to: &Path) {
    for (file, bytes) in contents(from) {
        let copy = to.join(file.strip_prefix(from).unwrap());
        fs::create_dir_all(copy.parent().unwrap()).unwrap();
        fs::write(copy, bytes).unwrap();
    }
}

pub(super) fn marks_in(bytes: &[u8]) -> BTreeSet<String> {
    static MARK: LazyLock<Regex> = LazyLock::new(|| Regex::new("mark[0-9]+q").unwrap());
    MARK.find_iter(bytes).map(|mark| String::from_utf8_lossy(mark.as_bytes()).into_owned()).collect()
}

pub(super) fn assert_none_holds(folder: &Path, marks: &[String]) {
    for (path, mut bytes) in contents(folder) {
        if path.extension().is_some_and(|extension| extension == "parquet") {
            let table = SerializedFileReader::new(File::open(&path).unwrap()).unwrap();
            bytes = table.get_row_iter(None).unwrap().flat_map(|row| row.unwrap().to_string().into_bytes()).collect();
        }
        assert_eq!(marks_in(&bytes).iter().find(|mark| marks.contains(mark)), None, "{}", path.display());
    }
}
