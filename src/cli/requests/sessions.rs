use annals::{Invalid, SessionQuery, Time};
use schemars::JsonSchema;
use serde::Deserialize;

use super::EndTime;

#[derive(clap::Args, Deserialize, JsonSchema)]
#[group(skip)]
#[serde(deny_unknown_fields)]
pub struct Sessions {
    /// Only this session
    #[serde(default, deserialize_with = "super::unless_blank")]
    pub session: Option<String>,
    /// How many sessions a page holds [default: 10]
    #[arg(long, value_name = "N")]
    limit: Option<usize>,
    /// Go on from an earlier page's `next`
    #[arg(long, value_name = "NEXT")]
    #[serde(default, deserialize_with = "super::unless_blank")]
    cursor: Option<String>,
    /// Only this project or person
    #[arg(long, help_heading = "Filters")]
    #[serde(default, deserialize_with = "super::unless_blank")]
    pub wing: Option<String>,
    /// Only work on this git branch
    #[arg(long, help_heading = "Filters")]
    #[serde(default, deserialize_with = "super::unless_blank")]
    branch: Option<String>,
    /// Only work that edited this file; the end of its path will do
    #[arg(long, value_name = "PATH", help_heading = "Filters")]
    #[serde(default, deserialize_with = "super::unless_blank")]
    file: Option<String>,
    /// Only work on this day
    #[arg(long, value_name = "DATE", conflicts_with_all = ["since", "until"], help_heading = "Filters")]
    day: Option<Day>,
    /// Only work from this time on
    #[arg(long, value_name = "TIME", help_heading = "Filters")]
    since: Option<Time>,
    /// Only work up to this time, or to the end of this day
    #[arg(long, value_name = "TIME", help_heading = "Filters")]
    until: Option<EndTime>,
}

impl Sessions {
    pub fn query(self) -> Result<SessionQuery, Invalid> {
        let (since, until) = match self.day {
            None => (self.since, self.until.map(|end| end.0)),
            Some(Day { start, end }) if self.since.is_none() && self.until.is_none() => (Some(start), Some(end)),
            Some(_) => return Err(Invalid::new("request", "give `day`, or `since` and `until`")),
        };
        let query = self.session.into_iter().fold(SessionQuery::new(), SessionQuery::session);
        let query = self.wing.into_iter().fold(query, SessionQuery::wing);
        let query = self.branch.into_iter().fold(query, SessionQuery::branch);
        let query = self.file.into_iter().fold(query, SessionQuery::file);
        let query = since.into_iter().fold(query, SessionQuery::since);
        let query = until.into_iter().fold(query, SessionQuery::until);
        let query = self.limit.into_iter().fold(query, SessionQuery::limit);
        Ok(self.cursor.into_iter().fold(query, SessionQuery::cursor))
    }
}

/// A date, from its first moment to its last.
#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(inline, example = &"2024-03-05")]
struct Day {
    start: Time,
    end: Time,
}

impl std::str::FromStr for Day {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let (start, end) = (text.parse()?, Time::parse_inclusive_end(text)?);
        if start == end {
            Err(Invalid::new("day", "give a date alone, such as 2024-03-05"))
        } else {
            Ok(Self { start, end })
        }
    }
}

impl TryFrom<String> for Day {
    type Error = Invalid;

    fn try_from(text: String) -> Result<Self, Invalid> {
        text.parse()
    }
}
