//! Taking what has been forgotten out of the target's files.
//!
//! Any machine does it to any file of its own member's, since the one that wrote it may never sync again.

use annals_schemas::Reason;

use super::SyncProblem;
use super::exchange::Exchange;
use super::file::{Contents, Line, MAX_BYTES, push_line};
use super::known::Marks;
use super::membership::last_notice;
use crate::erasure::Notices;
use crate::error::Result;
use crate::items::Struck;

impl Exchange<'_> {
    /// The notices must have been sent, or a machine that finds a thing missing would send it again.
    pub fn purge(&mut self) -> Result<()> {
        let (log, membership) = (self.parts.store.log, &self.membership);
        let last = last_notice(&*log.read()?)?.min(membership.progress.sent);
        if last <= membership.progress.purged {
            return Ok(());
        }
        let notices = Notices::of(log, |notice, via| {
            notice.reason == Reason::Request || membership.shares_retention || via == Some(&membership.machine)
        })?;
        let mut is_done = true;
        for name in self.known.holding(notices.names())? {
            // If it has gone, another machine has put one in its place, which will be read and looked at.
            let Some(sealed) = self.target.read(&name, MAX_BYTES)? else { continue };
            match Contents::of(&name, &sealed, &self.key) {
                Ok(contents) => self.purge_file(&name, contents, &notices)?,
                Err(error) => {
                    is_done = false;
                    self.known.remove(|known, _| known == name)?;
                    self.report
                        .problems
                        .push(SyncProblem::new(name, format!("{error}, so nothing could be erased from it")));
                }
            }
        }
        if is_done {
            self.membership.progress.purged = last;
        }
        Ok(())
    }

    fn purge_file(&mut self, name: &str, Contents { header, lines, .. }: Contents, notices: &Notices) -> Result<()> {
        let (scope, mut left, mut marks, mut has_changed) =
            (&self.membership.scope, Vec::new(), Marks::default(), false);
        for line in lines {
            let Line::Item(item, mut vectors) = line else {
                push_line(&mut left, &line)?;
                continue;
            };
            let Some(mut item) = scope.incoming(item, None) else { continue };
            let struck = notices.strike(&mut item)?;
            if struck != Struck::Nothing {
                vectors.strike(&item);
                has_changed = true;
            }
            if struck != Struck::All {
                marks.add(&item);
                push_line(&mut left, &Line::Item(scope.unnamed(item), vectors))?;
            }
        }
        if has_changed {
            self.write(header, &left, marks)?;
            self.target.remove(name)?;
            self.known.remove(|known, _| known == name)?;
            self.report.files_rewritten += 1;
        }
        Ok(())
    }
}
