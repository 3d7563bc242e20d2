//! A costly question that any number may ask, at a bounded cost.

use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use annals::Result;
use tokio::sync::Mutex;
use tokio::time::{Instant, sleep_until};

/// After a run it rests this many times as long as that took.
const REST_FACTOR: u32 = 10;
/// The longest rest that is waited out. During a longer one, the last answer stands.
pub const SHORT_REST: Duration = Duration::from_millis(500);

type Question<T> = dyn Fn() -> Pin<Box<dyn Future<Output = Result<T>> + Send>> + Send + Sync;

/// One run at a time, whose answer all who were waiting share.
#[derive(Clone)]
pub struct Paced<T> {
    question: Arc<Question<T>>,
    longest_rest: Duration,
    last: Arc<Mutex<Option<Run<T>>>>,
}

struct Run<T> {
    began: Instant,
    rests_until: Instant,
    answer: Result<T>,
}

impl<T: Clone + Send + 'static> Paced<T> {
    pub fn new<F>(longest_rest: Duration, question: impl Fn() -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<T>> + Send + 'static,
    {
        Self { question: Arc::new(move || Box::pin(question())), longest_rest, last: Arc::default() }
    }

    pub async fn ask(&self) -> Result<T> {
        let asked = Instant::now();
        let mut last = self.last.clone().lock_owned().await;
        let start = match &*last {
            Some(run) if run.began > asked || run.rests_until > Instant::now() + SHORT_REST => {
                return run.answer.clone();
            }
            Some(run) => run.rests_until,
            None => asked,
        };
        let (question, longest_rest) = (self.question.clone(), self.longest_rest);
        // A task, so that one who gives up waiting does not let a second run begin.
        let run = tokio::spawn(async move {
            sleep_until(start).await;
            let (began, answer) = (Instant::now(), question().await);
            let rest = (began.elapsed() * REST_FACTOR).min(if answer.is_ok() { longest_rest } else { SHORT_REST });
            last.insert(Run { began, rests_until: Instant::now() + rest, answer }).answer.clone()
        });
        run.await.unwrap_or_else(|panic| std::panic::resume_unwind(panic.into_panic()))
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

    use tokio::task::JoinSet;
    use tokio::time::sleep;

    use super::*;

    /// Answers with the number of its run.
    fn counting(longest_rest: Duration, takes: Duration) -> Paced<usize> {
        let runs = Arc::new(AtomicUsize::new(0));
        Paced::new(longest_rest, move || {
            let run = runs.fetch_add(1, SeqCst) + 1;
            async move {
                sleep(takes).await;
                Ok(run)
            }
        })
    }

    #[tokio::test]
    async fn a_crowd_shares_a_run_and_a_later_question_gets_a_fresh_one() {
        let paced = counting(SHORT_REST, Duration::from_millis(1));
        let crowd = JoinSet::from_iter(vec![paced.clone(); 50].into_iter().map(|it| async move { it.ask().await }));
        let runs = crowd.join_all().await.into_iter().map(Result::unwrap).max().unwrap();
        assert!(runs <= 3, "{runs}");
        assert_eq!(paced.ask().await.unwrap(), runs + 1);
    }

    #[tokio::test]
    async fn a_costly_answer_is_given_again() {
        let paced = counting(Duration::MAX, Duration::from_secs(1));
        assert_eq!([paced.ask().await.unwrap(), paced.ask().await.unwrap()], [1, 1]);
    }
}
