use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

/// A Friday in Tokyo, and still Thursday in UTC.
const NOW: &str = "2024-05-24T00:30:00+09:00";

fn periods(query: &str) -> Periods {
    Periods::named_in(&with_ranges_in_words(query), NOW.parse().unwrap())
}

/// The first and last days of the likeliest reading.
fn days(query: &str) -> Option<String> {
    let date = |micros| Time::from_unix_micros(micros, 9 * 3600).unwrap().date();
    periods(query).periods.first().map(|period| format!("{} {}", date(period.start), date(period.end - 1)))
}

fn nearness(query: &str, day: &str) -> f32 {
    periods(query).nearness(format!("{day}T12:00:00+09:00").parse::<Time>().unwrap().unix_micros())
}

#[test]
fn dates_are_read_as_people_write_them() {
    for (queries, expected) in [
        ("what did we do Yesterday?|last night's deploy", "2024-05-23 2024-05-23"),
        ("today|this morning", "2024-05-24 2024-05-24"),
        ("the day before yesterday|two days ago|a couple of days ago|on Wednesday", "2024-05-22 2024-05-22"),
        ("last Friday", "2024-05-17 2024-05-17"),
        ("last weekend|this past weekend", "2024-05-18 2024-05-19"),
        ("last week", "2024-05-13 2024-05-19"),
        ("this week", "2024-05-20 2024-05-24"),
        ("in the past week|the last 7 days", "2024-05-17 2024-05-24"),
        ("the last couple of weeks", "2024-05-10 2024-05-24"),
        ("3 weeks ago", "2024-04-30 2024-05-06"),
        ("last month|in April|last April|Apr. 2024|2024-04|April of 2024", "2024-04-01 2024-04-30"),
        ("in October|mid-October|the last week of October 2023", "2023-10-01 2023-10-31"),
        ("last May", "2023-05-01 2023-05-31"),
        ("last year|in 2023|the summer of 2023", "2023-01-01 2023-12-31"),
        ("25 March, 2023|MARCH 25TH 2023|the 25th of Mar 2023|(2023-03-25)|25/03/2023.", "2023-03-25 2023-03-25"),
        ("on 29 February", "2024-02-29 2024-02-29"),
        ("30 February 2023", "2023-02-01 2023-02-28"),
        ("between 3 May and 9 May 2021|from 2021-05-03 to 2021-05-09", "2021-05-03 2021-05-09"),
        ("on 2021-05-03/09|2021-05-03/05-09|2021-05-03/2021-05-09", "2021-05-03 2021-05-09"),
        ("from November to February 2023", "2022-11-01 2023-02-28"),
    ] {
        queries.split('|').for_each(|query| assert_eq!(days(query).as_deref(), Some(expected), "{query}"));
    }
}

#[test]
fn lookalikes_are_not_dates() {
    for query in ["May I march on?", "port 2022", "v1.2.3 or 10.0.1", "03/05/2023", "my last job"] {
        assert_eq!(days(query), None, "{query}");
    }
}

#[test]
fn nearness_fades_more_slowly_after_a_period_than_before_it() {
    let near = |day| nearness("on 10 March 2023", day);
    assert_eq!([near("2023-03-10"), near("2023-01-01"), near("2023-06-01")], [1.0, 0.0, 0.0]);
    assert!(near("2023-03-08") < near("2023-03-12") && near("2023-03-12") < near("2023-03-11"));
}

#[test]
fn other_readings_count_for_less() {
    assert_eq!([nearness("in March", "2024-03-09"), nearness("in March", "2021-03-09")], [1.0, DOUBTFUL]);
    assert_eq!([nearness("before 2020", "2015-01-01"), nearness("before 2020", "2022-01-01")], [DOUBTFUL, 0.0]);
    assert_eq!([nearness("since 2020", "2015-01-01"), nearness("since 2020", "2022-01-01")], [0.0, DOUBTFUL]);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn no_query_or_clock_panics(
        query in "((last|past|this|in|from|to|of|ago|since|may|years|week|friday|[0-9]{1,5}|9999-12-31|é) ){0,8}",
        now in "0001-01-01|2024-02-29|9999-12-29",
        time in any::<i64>(),
    ) {
        prop_assert!((0.0..=1.0).contains(&Periods::named_in(&query, now.parse().unwrap()).nearness(time)));
    }
}
