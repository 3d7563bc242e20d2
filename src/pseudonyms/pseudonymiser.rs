//! Making the mask for one user's facts.

use annals_facts::pseudonyms::{Mask, Pseudonyms};
use annals_facts::timeline::Timeline;
use annals_infer::{Hub, Recogniser};
use annals_schemas::{Assertion, UserId};

use super::KeyFile;
use crate::error::Result;
use crate::progress::{Reporter, Unit};
use crate::threads;

/// Assertions that are read between two reports of progress.
const BATCH: usize = 256;

/// What it takes to load a [`Pseudonymiser`].
pub(crate) struct PseudonymiserParts<'a> {
    pub key: KeyFile<'a>,
    pub hub: &'a Hub,
    pub model: &'a str,
    pub progress: &'a Reporter,
}

/// The key and the model. It lasts for one job, so that a key that is destroyed is not used again.
pub(crate) struct Pseudonymiser<'a> {
    key: [u8; 32],
    recogniser: Recogniser,
    progress: &'a Reporter,
}

impl<'a> Pseudonymiser<'a> {
    pub fn load(parts: &PseudonymiserParts<'a>) -> Result<Self> {
        let key = parts.key.read_or_create()?;
        Ok(Self { key, recogniser: Recogniser::load(parts.hub, parts.model)?, progress: parts.progress })
    }

    pub fn pseudonyms(&self, user: &UserId) -> Pseudonyms {
        Pseudonyms::new(&self.key, user)
    }

    /// The mask for some of the `assertions` in a user's `timeline`, given some people's names.
    pub fn mask<'s>(
        &self,
        user: &UserId,
        timeline: &Timeline,
        people: impl IntoIterator<Item = &'s str>,
        assertions: &[&Assertion],
    ) -> Result<Mask> {
        let mut mask = Mask::new(self.pseudonyms(user));
        let members = timeline.facts().flat_map(|fact| &fact.evidence).filter_map(|it| it.member.as_deref());
        members.for_each(|member| mask.know(member));
        people.into_iter().for_each(|name| mask.know(name));
        timeline.facts().for_each(|fact| mask.recall(fact));
        let mut done = 0;
        for batch in assertions.chunks(BATCH) {
            threads::for_models(usize::MAX, || mask.read(&self.recogniser, batch))?;
            done += batch.len() as u64;
            self.progress.report("looking for names", Unit::Facts, done, assertions.len() as u64);
        }
        mask.know_aliases(&timeline.aliases());
        Ok(mask)
    }
}
