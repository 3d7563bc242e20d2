//! A program's own vector index, which also shows what Annals asks of any.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use annals::backend::{Filter, IndexResult, Neighbour, Point, Stats, VectorIndex};
use annals::{ErrorKind, Labels, Memory, Mode, NewEpisode, Query, Selection, UserMemory};
use parking_lot::{Mutex, MutexGuard};

use crate::support::{Scratch, options};

#[derive(Clone, Default)]
struct InMemory(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    points: BTreeMap<String, Point>,
    position: Option<String>,
    /// How many more calls succeed; any number if none.
    calls_left: Option<usize>,
    writes: Vec<&'static str>,
    ignores_filters: bool,
    /// Whether it fails to settle while its latest write is a removal.
    sits_on_deletions: bool,
}

impl InMemory {
    fn call(&self, write: Option<&'static str>) -> IndexResult<MutexGuard<'_, State>> {
        let mut state = self.0.lock();
        state.calls_left = state.calls_left.map(|left| left.checked_sub(1).ok_or("it is down")).transpose()?;
        state.writes.extend(write);
        Ok(state)
    }

    fn put(&self, write: &'static str, points: &[Point]) -> IndexResult<()> {
        self.call(Some(write))?.points.extend(points.iter().map(|point| (point.id.clone(), point.clone())));
        Ok(())
    }

    fn writes(&self) -> Vec<&'static str> {
        std::mem::take(&mut self.0.lock().writes)
    }
}

impl VectorIndex for InMemory {
    fn reset(&self, _: usize) -> IndexResult<()> {
        self.call(Some("reset")).map(|mut state| (state.points, state.position) = Default::default())
    }

    fn upsert(&self, points: &[Point]) -> IndexResult<()> {
        self.put("upsert", points)
    }

    fn relabel(&self, points: &[Point]) -> IndexResult<()> {
        assert!(points.iter().all(|point| self.0.lock().points[&point.id].vector == point.vector));
        self.put("relabel", points)
    }

    fn delete(&self, episodes: &[String]) -> IndexResult<()> {
        self.call(Some("delete")).map(|mut state| state.points.retain(|_, it| !episodes.contains(&it.payload.episode)))
    }

    fn search(&self, vector: &[f32], filter: &Filter, limit: usize) -> IndexResult<Vec<Neighbour>> {
        let state = self.call(None)?;
        let cosine = |point: &Point| point.vector.iter().zip(vector).map(|(a, b)| a * b).sum();
        let admitted = state.points.values().filter(|point| state.ignores_filters || filter.admits(&point.payload));
        let mut found: Vec<_> = admitted.map(|point| Neighbour::new(point.payload.revision, cosine(point))).collect();
        found.sort_by(|a, b| b.cosine.total_cmp(&a.cosine));
        found.truncate(limit);
        Ok(found)
    }

    fn stats(&self) -> IndexResult<Stats> {
        self.call(None).map(|state| Stats::new(state.points.len() as u64))
    }

    fn position(&self) -> IndexResult<Option<String>> {
        self.call(None).map(|state| state.position.clone())
    }

    fn set_position(&self, position: &str) -> IndexResult<()> {
        self.call(None).map(|mut state| state.position = Some(position.into()))
    }

    fn settle(&self, _: Duration) -> IndexResult<bool> {
        self.call(None)
            .map(|state| !(state.sits_on_deletions && matches!(state.writes.last(), Some(&("delete" | "reset")))))
    }
}

async fn open(scratch: &Scratch, index: &InMemory) -> (Memory, UserMemory) {
    let options = options().set("consolidation.background", false).vector_index("mine", index.clone());
    let memory = options.open(scratch.store()).await.unwrap();
    (memory.clone(), memory.user("ana").unwrap())
}

async fn nearest(user: &UserMemory, query: &str) -> Vec<String> {
    let hits = user.search(Query::new(query).mode(Mode::Vector)).await.unwrap().hits;
    hits.into_iter().map(|hit| hit.episode.key).collect()
}

fn note(key: &str, text: &str) -> NewEpisode {
    NewEpisode::new(text).key(key).session(key)
}

#[tokio::test]
async fn it_is_sent_only_what_has_changed_and_is_not_trusted() {
    let (scratch, index) = (Scratch::new(), InMemory::default());
    let (memory, ana) = open(&scratch, &index).await;
    ana.add_all([note("bike", "My bicycle has a flat tyre."), note("tea", "I drink oolong.")]).await.unwrap();
    memory.user("ben").unwrap().add("My bike is red.").await.unwrap();
    memory.start_workers().drain().await.unwrap();
    assert_eq!(index.writes(), ["reset", "upsert"]);

    ana.relabel(Selection::Session("tea".into()), Labels::default().wing("kitchen")).await.unwrap();
    index.0.lock().ignores_filters = true;
    assert_eq!(nearest(&ana, "cycling").await, ["bike", "tea"]);
    ana.forget(Selection::Session("bike".into())).await.unwrap();
    assert_eq!(nearest(&ana, "cycling").await, ["tea"]);
    assert_eq!(index.writes(), ["relabel", "delete"]);

    index.0.lock().points.pop_first();
    assert!(!memory.verify().await.unwrap().ok);
    *index.0.lock() = State::default();
    assert_eq!(nearest(&ana, "a hot drink").await, ["tea"]);
    assert!(memory.verify().await.unwrap().ok && index.0.lock().points.len() == 2);

    let elsewhere = Scratch::new();
    let (stranger, user) = open(&elsewhere, &index).await;
    user.add("Another store.").await.unwrap();
    assert_eq!(stranger.index().await.unwrap_err().kind(), ErrorKind::BackendMismatch);
    assert_eq!(scratch.json(&["search", "oolong", "--user", "ana"])["notices"].as_array().unwrap().len(), 1);
}

#[tokio::test]
async fn a_forget_fails_until_the_index_confirms_it() {
    let (scratch, index) = (Scratch::new(), InMemory::default());
    let (memory, ana) = open(&scratch, &index).await;
    ana.add_all([note("bike", "My bicycle has a flat tyre."), note("tea", "I drink oolong.")]).await.unwrap();
    memory.index().await.unwrap();
    index.0.lock().sits_on_deletions = true;
    let forget = || ana.forget(Selection::Session("bike".into()));
    for _ in 0..2 {
        assert!(forget().await.unwrap_err().to_string().contains("has not confirmed its writes"));
        assert_eq!(nearest(&ana, "cycling").await, ["tea"]);
    }
    index.0.lock().sits_on_deletions = false;
    forget().await.unwrap();
    assert_eq!(index.writes(), ["reset", "upsert", "delete"]);

    // One that was down has missed the deletion, and must confirm that it has been emptied.
    let forget = || ana.forget(Selection::Session("tea".into()));
    index.0.lock().calls_left = Some(0);
    forget().await.unwrap_err();
    *index.0.lock() = State { sits_on_deletions: true, ..State::default() };
    let outcome = loop {
        match forget().await.map_err(|error| error.to_string()) {
            Err(resting) if resting.contains("it is down") => {}
            outcome => break outcome,
        }
    };
    assert!(outcome.unwrap_err().contains("has not confirmed its writes"));
}

#[tokio::test]
async fn whenever_it_fails_it_ends_as_a_rebuild_would_leave_it() {
    let (scratch, index, mut random) = (Scratch::new(), InMemory::default(), fastrand::Rng::with_seed(8));
    let (memory, ana) = open(&scratch, &index).await;
    let texts = ["The tide is out.".to_owned(), "Plums are ripe.".to_owned(), "A long story. ".repeat(90)];
    for _ in 0..6 {
        for _ in 0..25 {
            index.0.lock().calls_left = random.bool().then(|| random.usize(..5));
            let key = random.char('a'..='d').to_string();
            let outcome = match random.u8(..12) {
                0 => ana.forget(Selection::Session(key)).await.map(drop),
                1..4 => {
                    ana.relabel(Selection::Session(key), Labels::default().wing(random.alphabetic())).await.map(drop)
                }
                4..8 => ana.add(note(&key, &texts[random.usize(..3)])).await.map(drop),
                _ => memory.index().await.map(drop),
            };
            assert!(outcome.is_ok() || outcome.unwrap_err().kind() == ErrorKind::Unavailable);
        }
        index.0.lock().calls_left = None;
        while memory.index().await.is_err() {}
        let points = index.0.lock().points.clone();
        memory.rebuild().await.unwrap();
        assert!(points == index.0.lock().points && !points.is_empty());
    }
}
