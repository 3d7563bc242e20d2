//! A palace's triples, as facts.

use annals_schemas::limits::{MAX_NAME_BYTES, check_line};
use annals_schemas::{Assertion, Invalid, Stance, Time};
use rusqlite::{Connection, Row};

use crate::clock::Clock;
use crate::import::Format;
use crate::import::input::{InputFile, Refusal};
use crate::import::report::Tally;
use crate::import::sink::Sink;

const TRIPLES: &str = "
    SELECT t.id, coalesce(s.name, t.subject), t.predicate, coalesce(o.name, t.object), t.valid_from, t.valid_to,
        t.confidence, t.extracted_at
    FROM triples t LEFT JOIN entities s ON s.id = t.subject LEFT JOIN entities o ON o.id = t.object ORDER BY t.rowid";

struct Triple {
    id: String,
    subject: String,
    predicate: String,
    object: String,
    valid_from: Option<String>,
    valid_to: Option<String>,
    confidence: Option<f32>,
    extracted_at: Option<String>,
}

pub(super) fn read(
    database: &Connection,
    source: &InputFile,
    sink: &mut Sink,
    tally: &mut Tally,
) -> Result<(), Refusal> {
    let mut statement = database.prepare(TRIPLES)?;
    let mut rows = statement.query([])?;
    while let Some(row) = rows.next()? {
        let assertions = Triple::of(row).map_err(|error| error.to_string()).and_then(|triple| {
            let assertions = triple.assertions(source.modified, sink.target.clock);
            assertions.map_err(|invalid| format!("triple {:?}: {invalid}", triple.id))
        });
        match assertions {
            Ok(assertions) => assertions.into_iter().try_for_each(|(key, it)| sink.fact(key, it, Format::MemPalace))?,
            Err(cause) => sink.problem(&source.shown, None, cause, tally),
        }
    }
    Ok(())
}

impl Triple {
    fn of(row: &Row) -> rusqlite::Result<Self> {
        let (id, subject, predicate, object, valid_from, valid_to, confidence, extracted_at) = row.try_into()?;
        Ok(Self { id, subject, predicate, object, valid_from, valid_to, confidence, extracted_at })
    }

    /// That it holds and, if it has an end, that it ended; each with its key.
    fn assertions(&self, modified: Time, clock: &Clock) -> Result<Vec<(String, Assertion)>, Invalid> {
        for (field, name) in [("subject", &self.subject), ("predicate", &self.predicate), ("object", &self.object)] {
            check_line(field, name, MAX_NAME_BYTES)?;
        }
        let local = |time: Time| clock.local(time.assuming_utc());
        let ended = date(&self.valid_to).map(|date| Time::parse_inclusive_end(&date)).transpose()?.map(local);
        let since = match date(&self.valid_from) {
            Some(date) => local(date.parse()?),
            None => {
                let noted = local(date(&self.extracted_at).map_or(Ok(modified), |date| date.parse())?);
                ended.map_or(noted, |ended| noted.min(ended))
            }
        };
        // A palace says when each value ends, so no value ends another.
        let assertion = |stance, time| Assertion {
            stance,
            confidence: self.confidence.unwrap_or(1.0).clamp(0.0, 1.0),
            ..Assertion::new(&self.subject, &self.predicate, &self.object, time)
        };
        let key = format!("{}:{}", Format::MemPalace, self.id);
        let end = ended.map(|time| (format!("{key}#end"), assertion(Stance::Ended, time)));
        Ok([(key, assertion(Stance::Holds, since))].into_iter().chain(end).collect())
    }
}

/// A date, if one is given. A bare year or month stands for its first day.
fn date(text: &Option<String>) -> Option<String> {
    let text = text.as_deref().map(str::trim).filter(|text| !text.is_empty())?;
    Some(match text.len() {
        4 => format!("{text}-01-01"),
        7 => format!("{text}-01"),
        _ => text.to_owned(),
    })
}
