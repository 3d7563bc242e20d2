//! A shared wing: what a member gives it, and how that reads to the others.

use annals_facts::timeline::{claim_key, statement_key};
use annals_schemas::item::{EpisodeItem, Item, Single, Version};
use annals_schemas::{Assertion, Metadata, Noted, Role, name};

use crate::items::{MEMBER, member_key, member_of};
use crate::redact::private;
use crate::tombstone::ERASED_TEXT;

/// What stands for the path of a file, which is nobody else's business.
const SOURCE: &str = "shared";

/// As much of an item as is one's own, and in `wing`.
pub(super) fn for_wing(mut item: Item, wing: &str, was_in_wing: bool) -> Option<Item> {
    let is_in_wing = |assertion: &Assertion| assertion.wing.as_deref().is_some_and(|own| name::same(own, wing));
    let is_shared = match &mut item {
        Item::Episode(it) => {
            it.reading.take_if(|reading| reading.of.as_ref().is_some_and(|of| !of.episode.is_in_wing(wing)));
            // Format 1 stored private spans.
            let hide = |it: &mut Version| {
                private::hide(&mut it.episode.text) + private::edit_fields(&mut it.episode.metadata, &mut private::hide)
            };
            if it.versions_mut().map(hide).sum::<usize>() > 0 {
                (it.reading, it.version.embedding) = (None, None);
            }
            it.versions_mut().flat_map(|version| &mut version.source).for_each(|path| *path = SOURCE.into());
            if it.withdrawn.is_some() || !it.version.episode.is_in_wing(wing) {
                take_back(it, wing);
            }
            was_in_wing && member_of(&it.version.episode.key).is_none()
        }
        Item::Kept(Single { change, member, .. }) => {
            change.assertions.retain(is_in_wing);
            member.is_none() && !change.assertions.is_empty()
        }
        Item::Statement(Single { change, member, .. }) => {
            change.source = None;
            member.is_none() && is_in_wing(&change.assertion)
        }
        Item::Project(Single { change, member, .. }) => {
            member.is_none() && matches!(&change.says, Noted::Tie(tie) if name::same(&tie.wing, wing))
        }
        Item::Alias(_) | Item::Pin(_) => false,
    };
    is_shared.then_some(item)
}

/// Leaves only the word that an episode has left the wing. In its own member's stores, the real episode outranks that.
fn take_back(item: &mut EpisodeItem, wing: &str) {
    let (episode, event) = (&mut item.version.episode, item.version.event);
    (episode.text, episode.metadata, episode.wing) = (ERASED_TEXT.to_owned(), Metadata::new(), Some(wing.to_owned()));
    (episode.session, episode.speaker, episode.room) = (None, None, None);
    (item.withdrawn, item.reading, item.version.embedding) = (item.withdrawn.or(Some(event)), None, None);
}

/// Another `member`'s item. It is under keys of their own, they speak and are spoken of by name, and its facts are the wing's.
pub(super) fn from_member(mut item: Item, member: &str, wing: &str) -> Option<Item> {
    let retell_all = |assertions: &mut Vec<Assertion>, episode| {
        // What is read of a member's own life is no fact of the project's, and their corrections of it are not shared.
        assertions.retain(|it| it.wing.is_some());
        assertions.iter_mut().for_each(|it| retell(claim_key(episode, it), it, member, wing));
    };
    match &mut item {
        Item::Episode(it) => {
            for episode in it.versions_mut().map(|version| &mut version.episode) {
                (episode.key, episode.wing) = (member_key(member, &episode.key), Some(wing.to_owned()));
                episode.metadata.insert(MEMBER.to_owned(), member.into());
                if episode.role == Role::User {
                    episode.speaker.get_or_insert_with(|| member.to_owned());
                }
            }
            it.reading.iter_mut().for_each(|reading| retell_all(&mut reading.assertions, it.version.episode.id));
        }
        Item::Kept(it) => {
            retell_all(&mut it.change.assertions, it.change.episode);
            it.member = Some(member.to_owned());
        }
        Item::Statement(Single { change, event, member: whose }) => {
            retell(statement_key(event.recorded, &change.assertion), &mut change.assertion, member, wing);
            (change.key, *whose) = (change.key.as_deref().map(|key| member_key(member, key)), Some(member.to_owned()));
        }
        Item::Project(it) => it.member = Some(member.to_owned()),
        Item::Alias(_) | Item::Pin(_) => return None,
    }
    Some(item)
}

/// Puts a member's name in the place of "user" in an assertion that links know by `key`.
fn retell(key: String, assertion: &mut Assertion, member: &str, wing: &str) {
    let Assertion { subject, object, text, entities, introduces, quote, .. } = assertion;
    let is_own_word = quote.as_ref().is_none_or(|quote| name::fold(quote).contains(Assertion::USER));
    let by_name = |text: &str| by_name(text, member, is_own_word);
    for words in [subject, object].into_iter().chain(text).chain(entities) {
        *words = by_name(words);
    }
    *introduces = introduces.iter().map(|(relation, name)| (by_name(relation), name.clone())).collect();
    (assertion.wing, assertion.keeps_key, assertion.keeps_id) = (Some(wing.to_owned()), Some(key), None);
}

/// "user" stands for the speaker, unless it may be their own word. Then it does only where it opens the text, or is a
/// possessive without an article, and "the user table" stays.
fn by_name(text: &str, member: &str, is_own_word: bool) -> String {
    let (mut retold, mut before) = (Vec::new(), None::<&str>);
    for word in text.split(' ') {
        let has_article =
            before.is_some_and(|it| ["the", "a", "each", "every", "any", "per"].contains(&&*it.to_lowercase()));
        retold.push(match word.strip_prefix(Assertion::USER) {
            Some("") if before.is_none() => member.to_owned(),
            Some(rest) if !is_own_word && !rest.starts_with(char::is_alphanumeric) => format!("{member}{rest}"),
            Some(rest) if rest.starts_with("'s") && !has_article => format!("{member}{rest}"),
            _ => word.to_owned(),
        });
        before = Some(word);
    }
    retold.join(" ")
}

#[cfg(test)]
mod tests {
    use super::by_name;

    #[test]
    fn only_the_speaker_is_renamed() {
        for (text, retold) in [
            ("user", "Ben"),
            ("user told user's boss about the user table", "Ben told Ben's boss about the user table"),
            ("Log each user's id in users", "Log each user's id in users"),
            ("username is set", "username is set"),
        ] {
            assert_eq!(by_name(text, "Ben", true), retold);
        }
        assert_eq!(by_name("Always answer user in French", "Ben", false), "Always answer Ben in French");
    }
}
