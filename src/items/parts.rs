//! The parts of an episode that merge apart, so that a new room on one machine undoes no new text or wing on another.

use annals_schemas::item::Version;
use annals_schemas::{Changed, Episode, EventId};

/// A part's event, and what copies it from one episode to another.
type Part = (fn(&mut Changed) -> &mut EventId, fn(&mut Episode, &Episode));

const PARTS: [Part; 5] = [
    (
        |it| &mut it.words,
        |to, from| {
            (to.text, to.role, to.time) = (from.text.clone(), from.role, from.time);
            (to.speaker, to.session) = (from.speaker.clone(), from.session.clone());
        },
    ),
    (|it| &mut it.wing, |to, from| to.wing.clone_from(&from.wing)),
    (|it| &mut it.room, |to, from| to.room.clone_from(&from.room)),
    (|it| &mut it.metadata, |to, from| to.metadata.clone_from(&from.metadata)),
    (|it| &mut it.expires, |to, from| to.expires = from.expires),
];

/// A revision that does not say has set every part, unless it only repeats a file.
fn changed(version: &Version) -> Changed {
    let all = if version.is_as_imported { EventId::default() } else { version.event.id };
    version.changed.unwrap_or(Changed { words: all, wing: all, room: all, metadata: all, expires: all })
}

/// When each part was last set, once the event `id` has made `new` of `old`.
pub(crate) fn changed_by(id: EventId, old: &Version, new: &Episode) -> Changed {
    let (mut changed, mut episode) = (changed(old), old.episode.clone());
    for (event, copy) in PARTS {
        let before = episode.clone();
        copy(&mut episode, new);
        if episode != before {
            *event(&mut changed) = id;
        }
    }
    changed
}

/// The version that stands with each part that `other` set later, unless that changes nothing.
pub(crate) fn with_later_parts(standing: &Version, other: &Version) -> Option<Version> {
    let (mut both, [mut ours, mut theirs]) = (standing.clone(), [standing, other].map(changed));
    for (event, copy) in PARTS {
        if event(&mut theirs) > event(&mut ours) {
            copy(&mut both.episode, &other.episode);
            *event(&mut ours) = *event(&mut theirs);
        }
    }
    if both.episode.text != standing.episode.text {
        both.embedding.clone_from(&other.embedding);
    }
    (both.episode != standing.episode).then_some(Version { changed: Some(ours), ..both })
}
