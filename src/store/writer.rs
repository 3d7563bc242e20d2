//! Writing to the log: idempotently, without secrets, and with concurrent writes sharing a commit.

use std::sync::{Arc, mpsc};

use annals_workers::Wake;
use parking_lot::Mutex;

use super::descriptor_file::DescriptorFile;
use super::record::Recorder;
use super::write::{Outcome, Write};
use crate::clock::Clock;
use crate::error::{Error, ErrorKind, Result};
use crate::log::{DryRun, Log, Verdict};

/// Whichever thread gets the turn commits for all that are waiting.
pub(crate) struct Writer {
    log: Arc<dyn Log>,
    descriptor: Arc<DescriptorFile>,
    clock: Clock,
    /// Whether secrets are replaced.
    pub redacts: bool,
    /// Signalled after each of this process's writes.
    pub written: Wake,
    waiting: Mutex<Vec<Waiting>>,
    turn: Mutex<()>,
}

struct Waiting {
    writes: Vec<Write>,
    reply: mpsc::Sender<Result<Vec<Outcome>>>,
}

impl Writer {
    pub(super) fn new(log: Arc<dyn Log>, descriptor: Arc<DescriptorFile>, clock: Clock, redacts: bool) -> Self {
        let (written, waiting, turn) = Default::default();
        Self { log, descriptor, clock, redacts, written, waiting, turn }
    }

    /// Records the writes in order, all or none, and returns once they are durable.
    pub fn write(&self, writes: Vec<Write>) -> Result<Vec<Outcome>> {
        self.without_secrets(writes, |writes| self.commit_in_group(writes))
    }

    fn commit_in_group(&self, writes: Vec<Write>) -> Result<Vec<Outcome>> {
        let (reply, answer) = mpsc::channel();
        self.waiting.lock().push(Waiting { writes, reply });
        let turn = self.turn.lock();
        if let Ok(answer) = answer.try_recv() {
            return answer;
        }
        let group = std::mem::take(&mut *self.waiting.lock());
        let mut outcomes = self.transact(&group.iter().flat_map(|it| &it.writes).collect::<Vec<_>>());
        let is_shared = group.len() > 1;
        for Waiting { writes, reply } in group {
            let share = match &mut outcomes {
                Ok(all) => Ok(all.drain(..writes.len()).collect()),
                // The fault may be one writer's, so each tries alone. A server that is away is away for all.
                Err(error) if is_shared && error.kind() != ErrorKind::Unavailable => {
                    self.transact(&writes.iter().collect::<Vec<_>>())
                }
                Err(error) => Err(error.clone()),
            };
            // The receiver is gone only if its thread has panicked.
            reply.send(share).ok();
        }
        drop(turn);
        self.written.wake();
        answer.recv().map_err(|_| Error::new(ErrorKind::Storage, "the thread that had taken up this write panicked"))?
    }

    /// What [`write`](Self::write) would answer now. Nothing is changed or created.
    pub fn preview(&self, writes: Vec<Write>) -> Result<Vec<Outcome>> {
        self.without_secrets(writes, |writes| self.rehearse(writes))
    }

    fn rehearse(&self, writes: Vec<Write>) -> Result<Vec<Outcome>> {
        let mut transaction = DryRun::on(self.log.read()?);
        let mut recorder = Recorder::new(&mut transaction, self.clock.stamp())?;
        recorder.expect(&writes.iter().collect::<Vec<_>>())?;
        writes.iter().map(|write| recorder.record(write)).collect()
    }

    /// Redacts the writes before `record` sees them, and so before any lock is taken.
    fn without_secrets(
        &self,
        mut writes: Vec<Write>,
        record: impl FnOnce(Vec<Write>) -> Result<Vec<Outcome>>,
    ) -> Result<Vec<Outcome>> {
        writes.iter_mut().for_each(Write::hide_private);
        let counts: Vec<_> = writes.iter_mut().map(|it| if self.redacts { it.redact() } else { 0 }).collect();
        let outcomes = record(writes)?.into_iter().zip(counts);
        Ok(outcomes.map(|(outcome, redacted)| Outcome { redacted, ..outcome }).collect())
    }

    fn transact(&self, writes: &[&Write]) -> Result<Vec<Outcome>> {
        let mut outcomes = Vec::new();
        if writes.is_empty() {
            return Ok(outcomes);
        }
        self.descriptor.prepare_to_write()?;
        self.log.write(&mut |transaction| {
            let mut recorder = Recorder::new(transaction, self.clock.stamp())?;
            let before = recorder.last;
            recorder.expect(writes)?;
            outcomes = writes.iter().map(|write| recorder.record(write)).collect::<Result<_>>()?;
            Ok(if recorder.last == before { Verdict::Discard } else { Verdict::Commit })
        })?;
        Ok(outcomes)
    }
}
