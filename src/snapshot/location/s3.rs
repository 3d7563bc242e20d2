//! Snapshots in S3 and its like.
//!
//! Parquet is written to and read from temporary files. A draft is published by uploading the tables and then the
//! manifest, without which they are not a snapshot.

use std::env;
use std::fs::File;

use super::{Draft, FILES, Location, occupied};
use crate::error::{IoContext, Result};
use crate::s3::{Prefix, temporary_file};

impl Location for Prefix {
    fn join(&self, name: &str) -> Box<dyn Location> {
        Box::new(self.child(name))
    }

    fn names(&self) -> Result<Vec<String>> {
        Ok(self.list()?.into_iter().map(|(name, _)| name).collect())
    }

    fn open(&self, name: &str) -> Result<Option<File>> {
        self.child(name).download()
    }

    fn draft(&self) -> Result<Box<dyn Draft>> {
        check_vacant(self)?;
        Ok(Box::new(Outbox { target: self.clone(), files: Vec::new() }))
    }

    fn replace(&self, name: &str, contents: File) -> Result<()> {
        self.child(name).upload(&contents)
    }

    fn remove(&self) -> Result<()> {
        let names = self.names()?;
        FILES
            .iter()
            .filter(|file| names.iter().any(|name| name == *file))
            .try_for_each(|file| self.child(file).delete())
    }
}

struct Outbox {
    target: Prefix,
    files: Vec<(Prefix, File)>,
}

impl Draft for Outbox {
    fn create(&mut self, name: &str) -> Result<File> {
        let file = temporary_file()?;
        self.files.push((self.target.child(name), file.try_clone().at("write in", &env::temp_dir())?));
        Ok(file)
    }

    fn publish(self: Box<Self>) -> Result<()> {
        check_vacant(&self.target)?;
        let uploaded = self.files.iter().try_for_each(|(object, file)| object.upload(file));
        // If the tidying fails too, the first failure is the one to report.
        uploaded.inspect_err(|_| drop(self.files.iter().rev().try_for_each(|(object, _)| object.delete())))
    }
}

fn check_vacant(target: &Prefix) -> Result<()> {
    if target.names()?.is_empty() { Ok(()) } else { Err(occupied(target)) }
}
