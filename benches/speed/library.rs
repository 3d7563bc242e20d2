//! The measurements that need the library. `run.py` calls it as `library SCENARIO FOLDER`, with a `Workload` on stdin,
//! and reads its figures from stdout.

#![expect(clippy::print_stdout, reason = "the figures are its output")]

use std::error::Error;
use std::time::Instant;

use annals::{ContextQuery, Memory, NewEpisode, Query, Time};
use redb::{ConcurrencyMode, Database, TableDefinition};
use serde::Deserialize;
use serde_json::{Value, json};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// Episodes in each commit of a bulk append.
const BULK: usize = 5000;

#[derive(Deserialize)]
struct Workload {
    users: Vec<String>,
    queries: Vec<String>,
    texts: Vec<String>,
    now: Time,
    operations: usize,
}

impl Workload {
    /// The user, query and text of each operation.
    fn turns(&self) -> impl Iterator<Item = (&str, &str, &str)> {
        let turns = self.users.iter().cycle().zip(self.queries.iter().cycle()).zip(self.texts.iter().cycle());
        turns.map(|((user, query), text)| (&**user, &**query, &**text)).take(self.operations)
    }
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let [_, scenario, folder] = &std::env::args().collect::<Vec<_>>()[..] else {
        println!("benches/speed/run.py runs this benchmark");
        return Ok(());
    };
    let (memory, workload) = (Memory::open(folder).await?, serde_json::from_reader(std::io::stdin().lock())?);
    let figures = match scenario.as_str() {
        "search" => search(&memory, &workload).await,
        "context" => context(&memory, &workload).await,
        "append-then-search" => append_then_search(&memory, &workload).await,
        "append" => append(&memory, &workload).await,
        "bulk" => bulk(&memory, &workload).await,
        "serve" => serve(&memory, &workload).await,
        _ => Err(format!("there is no scenario {scenario}").into()),
    };
    println!("{}", figures?);
    Ok(())
}

async fn milliseconds<T>(work: impl Future<Output = annals::Result<T>>) -> Result<f64> {
    let start = Instant::now();
    work.await?;
    Ok(start.elapsed().as_secs_f64() * 1e3)
}

async fn search(memory: &Memory, workload: &Workload) -> Result<Value> {
    let mut times = Vec::new();
    for (user, query, _) in workload.turns() {
        times.push(milliseconds(memory.user(user)?.search(Query::new(query).now(workload.now))).await?);
    }
    Ok(json!(times))
}

async fn context(memory: &Memory, workload: &Workload) -> Result<Value> {
    let mut times = Vec::new();
    for (user, query, _) in workload.turns() {
        times.push(
            milliseconds(memory.user(user)?.context(ContextQuery::new(query).session("s0").now(workload.now))).await?,
        );
    }
    Ok(json!(times))
}

async fn append_then_search(memory: &Memory, workload: &Workload) -> Result<Value> {
    let mut times = Vec::new();
    for (number, (user, _, text)) in workload.turns().enumerate() {
        let (user, start) = (memory.user(user)?, Instant::now());
        let added = user.add(format!("Ticket T{number}X: {text}")).await?;
        let opening: Vec<_> = text.split_whitespace().take(8).collect();
        let results = user.search(format!("T{number}X {}", opening.join(" "))).await?;
        times.push(start.elapsed().as_secs_f64() * 1e3);
        if !results.notices.is_empty() || results.hits.iter().all(|hit| hit.episode.id != added.id) {
            return Err(format!("append {number} was not found by both keyword and meaning").into());
        }
    }
    Ok(json!(times))
}

/// Takes turns with bare redb, in the log's mode and in redb's default, so that all three meet the same disk.
async fn append(memory: &Memory, workload: &Workload) -> Result<Value> {
    let shared = Database::builder()
        .set_concurrency_mode(ConcurrencyMode::MultiWriter)
        .create(memory.folder().join("shared.redb"))?;
    let exclusive = Database::create(memory.folder().join("exclusive.redb"))?;
    let mut times = [const { Vec::new() }; 3];
    for (number, (user, _, text)) in (0..).zip(workload.turns()) {
        times[0].push(milliseconds(memory.user(user)?.add(text)).await?);
        for (times, database) in times[1..].iter_mut().zip([&shared, &exclusive]) {
            let start = Instant::now();
            let transaction = database.begin_write()?;
            transaction.open_table(TableDefinition::<u64, &[u8]>::new("texts"))?.insert(number, text.as_bytes())?;
            transaction.commit()?;
            times.push(start.elapsed().as_secs_f64() * 1e3);
        }
    }
    Ok(json!(times))
}

/// Gives episodes a second.
async fn bulk(memory: &Memory, workload: &Workload) -> Result<Value> {
    let (turns, start): (Vec<_>, _) = (workload.turns().collect(), Instant::now());
    for turns in turns.chunks(BULK) {
        memory.user(turns[0].0)?.add_all(turns.iter().map(|&(_, _, text)| NewEpisode::new(text))).await?;
    }
    Ok(json!(turns.len() as f64 / start.elapsed().as_secs_f64()))
}

/// Gives the megabytes in use, mapped files aside, after each tenth of the operations.
async fn serve(memory: &Memory, workload: &Workload) -> Result<Value> {
    let (mut megabytes, mut found) = (Vec::new(), Vec::new());
    for (number, (user, query, text)) in workload.turns().enumerate() {
        let user = memory.user(user)?;
        match number % 19 {
            0 => drop(user.add(NewEpisode::new(text).session("served")).await?),
            1 => drop(user.context(ContextQuery::new(query).session("served").now(workload.now)).await?),
            2..6 => {
                let hits = user.search(Query::new(query).now(workload.now)).await?.hits;
                found = hits.into_iter().map(|hit| (user.clone(), hit.episode.id)).collect();
            }
            step => {
                let (user, id) = found.get(step % found.len().max(1)).ok_or("a search found nothing")?;
                user.around(*id, 2).await?;
            }
        }
        if (number + 1) % (workload.operations / 10) == 0 {
            megabytes.push(anonymous_megabytes()?);
        }
    }
    Ok(json!(megabytes))
}

fn anonymous_megabytes() -> Result<f64> {
    let status = std::fs::read_to_string("/proc/self/status")?;
    let kilobytes = status.lines().find_map(|line| line.strip_prefix("RssAnon:")?.split_whitespace().next());
    Ok(kilobytes.ok_or("this system does not report RssAnon")?.parse::<f64>()? * 1024.0 / 1e6)
}
