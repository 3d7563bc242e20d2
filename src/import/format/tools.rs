//! Tool calls and their results, as turns.

use annals_schemas::{NewEpisode, Role};
use serde_json::Value;

use super::thread::Awaited;
use super::transcript::{Transcript, Turn};
use super::{content, injected, results};
use crate::import::fingerprint::Fingerprint;
use crate::import::report::Skip;

/// How many calls to Annals or to the user may await their results at once.
const MAX_AWAITED: usize = 64;
/// What stands for the result of a call that the user refused or interrupted, in place of the harness's paragraph.
const REFUSED: &str = "The user refused this call.";

impl Transcript {
    /// Adds a tool call, as its name and then its arguments, one a line.
    pub(super) fn call(&mut self, part: usize, call_id: Option<&str>, name: &str, input: &Value) {
        if injected::is_call_to_annals(name, input) {
            self.await_result(call_id, Awaited::Memories);
            return self.skip(Skip::Recalled);
        }
        if results::asks_the_user(name) {
            self.await_result(call_id, Awaited::Answers);
        }
        let text = format!("{name}\n{}", content::spell_out(input)).trim_end().to_owned();
        let files = self.thread.checkout.files_edited_by(name, input);
        if let Some(episode) = self.say(part, Role::Tool, text) {
            episode.metadata.insert("tool".to_owned(), name.into());
            label(episode, call_id, &[]);
            episode.metadata.extend((!files.is_empty()).then(|| ("files".to_owned(), files.into())));
        }
    }

    /// Adds what a tool returned, or what the user said in its place.
    pub(super) fn result(&mut self, part: usize, call_id: Option<&str>, output: &Value, is_error: bool) {
        let call = Fingerprint::of(call_id);
        let place = self.thread.awaited.iter().position(|&(id, _)| id == call);
        let awaited = place.and_then(|place| self.thread.awaited.remove(place)).map(|(_, awaited)| awaited);
        let is_recalled = awaited == Some(Awaited::Memories);

        let text = content::text_of(output, |reason| self.skip(reason));
        if let Some(words) = results::refusal(&text).filter(|_| is_error && call_id.is_some()) {
            return self.refusal(part, call_id, words, is_recalled);
        }
        if is_recalled {
            return self.skip(Skip::Recalled);
        }
        let Some(mut turn) = self.name(part, Role::Tool, text) else { return };
        if let Some(answers) = awaited.filter(|_| !is_error).and_then(|_| results::answers(&turn.text)) {
            (turn.role, turn.text) = (Role::User, answers);
        } else if !is_error && results::is_acknowledgement(&turn.text) {
            self.skip(Skip::Acknowledgement);
            return self.leave_out(turn.key);
        }
        if let Some(episode) = self.keep(turn) {
            label(episode, call_id, if is_error { &["error"] } else { &[] });
        }
    }

    /// The user's `words` take the result's key, under which they may have been stored, or forgotten, as a tool's.
    fn refusal(&mut self, part: usize, call_id: Option<&str>, words: &str, is_call_left_out: bool) {
        let Some(mut result) = self.name(part, Role::Tool, REFUSED.to_owned()) else { return };
        let said = (!words.is_empty()).then(|| {
            let own_key = format!("{}#refused", result.key);
            Turn { key: std::mem::replace(&mut result.key, own_key), role: Role::User, text: words.to_owned() }
        });
        if is_call_left_out {
            self.skip(Skip::Recalled);
        } else if let Some(episode) = self.keep(result) {
            label(episode, call_id, &["error", "refused"]);
        }
        if let Some(episode) = said.and_then(|turn| self.keep(turn)) {
            label(episode, call_id, &[]);
        }
    }

    fn await_result(&mut self, call_id: Option<&str>, awaited: Awaited) {
        if self.thread.awaited.len() == MAX_AWAITED {
            self.thread.awaited.pop_front();
        }
        self.thread.awaited.push_back((Fingerprint::of(call_id), awaited));
    }
}

/// Sets `flags`, and the label by which a call and its result are paired, since calls that run at once return in any order.
fn label(episode: &mut NewEpisode, call_id: Option<&str>, flags: &[&str]) {
    let call = call_id.map(|id| format!("{:.6}", Fingerprint::of([id]).to_string()));
    episode.metadata.extend(call.map(|call| ("call".to_owned(), call.into())));
    episode.metadata.extend(flags.iter().map(|&flag| (flag.to_owned(), true.into())));
}
