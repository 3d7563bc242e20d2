//! Writing to the log: idempotently, without secrets, and with concurrent writes sharing a commit.

use std::collections::BTreeSet;
use std::sync::{Arc, Weak, mpsc};

use annals_workers::Wake;
use foldhash::HashMap;
use parking_lot::Mutex;

use super::descriptor_file::DescriptorFile;
use super::indexes::Indexes;
use super::record::Recorder;
use super::write::{Outcome, Write};
use crate::clock::Clock;
use crate::error::{Error, ErrorKind, Result};
use crate::log::{self, DryRun, Log, Owner, Verdict, Writers};

pub(crate) struct Writer {
    log: Arc<dyn Log>,
    descriptor: Arc<DescriptorFile>,
    indexes: Arc<Indexes>,
    clock: Clock,
    /// Whether secrets are replaced.
    pub redacts: bool,
    /// Signalled after each of this process's writes.
    pub written: Wake,
    /// A file takes one commit at a time, and so has one lane. A shared log has one for each user who is writing.
    lanes: Mutex<HashMap<Option<Owner>, Weak<Lane>>>,
}

/// Whichever thread gets the turn commits for all that are waiting.
#[derive(Default)]
struct Lane {
    waiting: Mutex<Vec<Waiting>>,
    turn: Mutex<()>,
}

struct Waiting {
    writes: Vec<Write>,
    reply: mpsc::Sender<Result<Vec<Outcome>>>,
}

impl Writer {
    pub(super) fn new(descriptor: Arc<DescriptorFile>, indexes: Arc<Indexes>, clock: Clock, redacts: bool) -> Self {
        let (log, (written, lanes)) = (descriptor.log.clone(), Default::default());
        Self { log, descriptor, indexes, clock, redacts, written, lanes }
    }

    /// Records the writes in order, all or none, and returns once they are durable.
    pub fn write(&self, writes: Vec<Write>) -> Result<Vec<Outcome>> {
        self.check_in_reach(&writes)?;
        self.without_secrets(writes, |writes| self.commit_in_group(writes))
    }

    /// Refuses a confined role what its server would, and says why.
    fn check_in_reach(&self, writes: &[Write]) -> Result<()> {
        let Some(user) = self.log.confined_to()? else { return Ok(()) };
        let is_own = writes.iter().flat_map(Write::owners).all(|owner| [Owner::STORE, user.into()].contains(&owner));
        if is_own { Ok(()) } else { Err(log::confined_to_another(user)) }
    }

    fn lane_for(&self, writes: &[Write]) -> Arc<Lane> {
        let owner = writes.iter().flat_map(Write::owners).next().filter(|_| self.log.shared().is_some());
        let mut lanes = self.lanes.lock();
        lanes.retain(|_, lane| lane.strong_count() > 0);
        let lane = lanes.get(&owner).and_then(Weak::upgrade).unwrap_or_default();
        lanes.insert(owner, Arc::downgrade(&lane));
        lane
    }

    fn commit_in_group(&self, writes: Vec<Write>) -> Result<Vec<Outcome>> {
        let ((reply, answer), lane) = (mpsc::channel(), self.lane_for(&writes));
        lane.waiting.lock().push(Waiting { writes, reply });
        let turn = lane.turn.lock();
        if let Ok(answer) = answer.try_recv() {
            return answer;
        }
        let group = std::mem::take(&mut *lane.waiting.lock());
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
        self.check_in_reach(&writes)?;
        self.without_secrets(writes, |writes| self.rehearse(writes))
    }

    fn rehearse(&self, writes: Vec<Write>) -> Result<Vec<Outcome>> {
        let mut transaction = DryRun::on(self.log.read()?);
        let mut recorder = Recorder::new(&mut transaction, self.clock.stamp());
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
        let owners = Vec::from_iter(BTreeSet::from_iter(writes.iter().flat_map(|write| write.owners())));
        owners.iter().for_each(|&owner| self.indexes.serve(owner));
        self.log.write(Writers::Of(&owners), &mut |transaction| {
            let mut recorder = Recorder::new(transaction, self.clock.stamp());
            recorder.expect(writes)?;
            outcomes = writes.iter().map(|write| recorder.record(write)).collect::<Result<_>>()?;
            Ok(if recorder.last.0 == 0 { Verdict::Discard } else { Verdict::Commit })
        })?;
        Ok(outcomes)
    }
}
