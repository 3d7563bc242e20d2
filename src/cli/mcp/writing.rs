//! The tools that add to memory, correct it and erase from it.

use annals::{FactKind, Filter, Id, Listing, Mentions, NewEpisode, NewFact, Origin, Role, Selection, Time};
use rmcp::handler::server::wrapper::Parameters;
use rmcp::{tool, tool_router};
use serde_json::json;

use super::arguments::{self, Correction, Kind, RuleKind};
use super::call::{Call, MAX_LISTED, listed, out_of_reach};
use super::reply::{self, Refusal, Reply};
use crate::cli::output::count;

#[tool_router(router = writing, vis = "pub")]
impl Call {
    #[tool(
        description = "Save a note for later sessions, such as a fix, or a diary entry. Secrets are redacted.",
        annotations(destructive_hint = false, idempotent_hint = true)
    )]
    async fn remember(&self, Parameters(note): Parameters<arguments::Remember>) -> Reply {
        self.check_capture()?;
        let role = if note.kind == Kind::Quote { Role::User } else { Role::Assistant };
        let mut new = NewEpisode::new(note.text).role(role).metadata("source", "mcp");
        new.wing = self.reach(note.wing).wing();
        new.room = note.room.or_else(|| (note.kind == Kind::Diary).then(|| "diary".to_owned()));
        new.expires = note.expires.map(|end| end.0);
        // A call that is retried adds nothing, and the same words on another day are news.
        let today = self.user.local_time(Time::now()).date().to_string();
        let identity = json!([today, role, new.wing, new.room, new.text]).to_string();
        let added = self.user.add(new.key(format!("mcp:{:.32}", blake3::hash(identity.as_bytes()).to_hex()))).await?;
        let verb = if added.duplicate { "Already had" } else { "Remembered" };
        Ok(match added.redacted {
            0 => format!("{verb} {}.", added.id),
            secrets => format!("{verb} {}, without {}.", added.id, count(secrets, "secret")),
        })
    }

    #[tool(
        description = "Record how to work here as soon as the user corrects you or decides something that should last, \
            or a lesson that cost you time. Not for one task's orders.",
        annotations(destructive_hint = false)
    )]
    async fn add_rule(&self, Parameters(rule): Parameters<arguments::AddRule>) -> Reply {
        self.check_capture()?;
        let reach = self.reach(None);
        let reversed = match &rule.reverses {
            Some(id) => Some(self.explain(&reach, id.parse()?).await?.fact.id),
            None => None,
        };
        let kind = if rule.kind == RuleKind::Decision { FactKind::Decision } else { FactKind::Instruction };
        let mut new = NewFact::sentence(kind, self.wing().as_deref().unwrap_or("me"), rule.sentence());
        new.wing = self.wing();
        let (is_a_lesson, words) = (rule.kind == RuleKind::Lesson, rule.quote);
        let is_quoted = words.is_some() && !is_a_lesson;
        let fact = self.user.report_fact(new, words.filter(|_| is_quoted), reversed).await?;
        let standing = match fact.evidence.iter().any(|it| it.origin == Origin::Stated) {
            true => "Recorded, on the user's word",
            false if is_quoted => "Recorded, on your word until the quote is found in a captured turn of the user's",
            false => "Recorded, on your word",
        };
        Ok(format!("{standing}:\n{}", reply::block([listed(&reach, &fact)])))
    }

    #[tool(
        description = "Record a fact that the user has stated or confirmed, never a guess. A value that it replaces \
            stays as history.",
        annotations(destructive_hint = false)
    )]
    async fn add_fact(&self, Parameters(fact): Parameters<arguments::AddFact>) -> Reply {
        self.check_capture()?;
        let reach = self.reach(fact.wing.clone());
        let mut new = NewFact::new(fact.subject, fact.predicate, fact.object);
        (new.wing, new.learned_in) = (fact.wing.and(reach.wing()), reach.wing());
        (new.qualifier, new.time, new.replaces) = (fact.qualifier, fact.since, fact.replaces);
        new.until = fact.until.map(|end| end.0);
        Ok(reply::block([listed(&reach, &self.user.add_fact(new).await?)]))
    }

    #[tool(
        description = "Confirm, end or retract a fact or rule that the user says is right, outdated or wrong. Pin or \
            unpin one when the user asks.",
        annotations(destructive_hint = true)
    )]
    async fn correct_fact(&self, Parameters(correction): Parameters<arguments::CorrectFact>) -> Reply {
        let reach = self.reach(correction.wing);
        let id = self.explain(&reach, correction.id.parse()?).await?.fact.id;
        let (verb, fact) = match (correction.action, correction.value) {
            (Correction::Confirm, _) => ("Confirmed", self.user.confirm_fact(id).await?),
            (Correction::Pin, _) => ("Pinned", self.user.pin_fact(id, true).await?),
            (Correction::Unpin, _) => ("Unpinned", self.user.pin_fact(id, false).await?),
            (action, Some(value)) => {
                self.check_capture()?;
                let mut right = annals::Correction::new(value);
                (right.time, right.never_true) = (correction.time, matches!(action, Correction::Retract));
                ("Corrected to", self.user.correct_fact(id, right).await?)
            }
            (Correction::End, None) => ("Ended", self.user.end_fact(id, correction.time).await?),
            (Correction::Retract, None) => ("Retracted", self.user.retract_fact(id).await?),
        };
        Ok(format!("{verb}:\n{}", reply::block([listed(&reach, &fact)])))
    }

    #[tool(
        description = "Erase a fact, or episodes or a conversation with the facts that rest on them alone. Only when the \
            user asks: it cannot be undone.",
        annotations(destructive_hint = true)
    )]
    async fn forget(&self, Parameters(forget): Parameters<arguments::Forget>) -> Reply {
        let (user, dry_run) = (&self.user, forget.dry_run.unwrap_or(false));
        let erase = async |selection| {
            let forgotten = if dry_run { user.preview_forget(selection).await } else { user.forget(selection).await };
            forgotten.map(|forgotten| (forgotten, Vec::new()))
        };
        // A context's short ids do not say which kind they are, so each goes by what it names.
        let (mut ids, reach) = (Vec::new(), self.reach(forget.wing));
        for id in forget.episodes.iter().flatten().chain(&forget.fact) {
            let id = user.resolve(id.parse()?).await?;
            match id {
                Id::Episode(id) => drop(self.episode(&reach, id).await?),
                Id::Fact(id) if user.why(id).await.is_ok_and(|it| !reach.has_fact(&it.fact)) => {
                    return Err(out_of_reach());
                }
                _ => {}
            }
            ids.push(id);
        }
        if let Some((session, beyond)) = forget.session.as_ref().zip(reach.beyond())
            && !user.list(Listing::new(Filter::session(session).and(beyond)).limit(1)).await?.episodes.is_empty()
        {
            return Err(out_of_reach());
        }
        let (forgotten, still_in) = match (&ids[..], forget.session) {
            ([], Some(session)) => erase(Selection::Session(session)).await?,
            (&[Id::Fact(id)], None) => {
                let keep = Mentions::Keep;
                let fact =
                    if dry_run { user.preview_forget_fact(id, keep).await } else { user.forget_fact(id, keep).await }?;
                (fact.forgotten, fact.still_in)
            }
            ([_, ..], None) => erase(Selection::Episodes(user.episode_ids(ids).await?)).await?,
            _ => return Err(Refusal("give either `episodes`, `session` or `fact`".to_owned())),
        };
        let verb = if dry_run { "Would forget" } else { "Forgot" };
        let done = format!("{verb} {} and {}.", count(forgotten.episodes, "episode"), count(forgotten.facts, "fact"));
        let offer = (!still_in.is_empty()).then(|| {
            let (holders, listed) =
                (count(still_in.len(), "episode"), json!(still_in[..still_in.len().min(MAX_LISTED)]));
            format!("its words are still in {holders}; ask the user whether to forget those too: {listed}")
        });
        Ok(reply::with_notices(String::new(), &done, offer))
    }
}
