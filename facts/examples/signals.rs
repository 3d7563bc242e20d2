//! Answers `facts/fit` with what the extractor's own code makes of its cases, so that no feature is written twice.
//!
//! It takes a task's name, and reads one case in JSON from each line.

use std::io::{Write, stdin, stdout};
use std::sync::Arc;
use std::{env, fs};

use annals_facts::english::{Tag, Word, split, tagger};
use annals_facts::{BoxError, Message, Models, Vocabulary};
use annals_infer::Hub;
use annals_schemas::{Episode, FactKind, NewEpisode, Role, Time, UserId};
use rayon::prelude::*;
use serde::Deserialize;
use serde_json::{Value, from_str, to_value};

/// A sentence, and the index of the tag that begins at each byte.
#[derive(Deserialize)]
struct Lesson {
    text: String,
    tags: Vec<(usize, usize)>,
}

#[derive(Deserialize)]
struct Turn {
    role: Role,
    speaker: Option<String>,
    text: String,
}

fn main() -> Result<(), BoxError> {
    let (task, lines) = (env::args().nth(1).unwrap_or_default(), stdin().lines().collect::<Result<Vec<_>, _>>()?);
    let answers = match &*task {
        "tagger" => vec![fit_tagger(&lines)?],
        "remarks" => lines.iter().map(|line| remarks(line)).collect::<Result<_, _>>()?,
        _ => signals(&task, &lines)?,
    };
    Ok(answers.iter().try_for_each(|answer| writeln!(stdout(), "{answer}"))?)
}

fn remarks(line: &str) -> Result<Value, BoxError> {
    let in_a_session = NewEpisode::new("").wing("project").metadata("source", "claude-code");
    Ok(to_value(Models::remark_signals(&message(from_str(line)?, &in_a_session)?))?)
}

fn signals(task: &str, lines: &[String]) -> Result<Vec<Value>, BoxError> {
    let cache = env::var("HF_HUB_CACHE").or_else(|_| env::var("HOME").map(|home| home + "/.cache/huggingface/hub"))?;
    let hub = Hub { cache: cache.into(), offline: false, token: None, on_download: Arc::new(|_, _, _| ()) };
    let vocabulary = Vocabulary::new(&Default::default());
    let models = Models::load(&hub, "google/flan-t5-base", "sentence-transformers/all-MiniLM-L6-v2", &vocabulary)?;
    let in_a_chat = NewEpisode::new("");
    let answer = |line: &String| -> Result<Value, BoxError> {
        Ok(match task {
            "clauses" => to_value(models.clause_signals(&message(from_str(line)?, &in_a_chat)?)?)?,
            "slots" => to_value(models.slot_signals(&message(from_str(line)?, &in_a_chat)?)?)?,
            "pairs" => {
                let (texts, kinds): ([String; 2], [FactKind; 2]) = from_str(line)?;
                to_value(models.pair_signals(texts, kinds)?)?
            }
            _ => return Err("the task is tagger, clauses, remarks, slots or pairs".into()),
        })
    };
    // The models use rayon themselves, and must not be entered twice by one thread.
    let share = lines.len().div_ceil(rayon::current_num_threads()).max(1);
    let in_own_pool = |lines: &[String]| -> Result<Vec<Value>, BoxError> {
        rayon::ThreadPoolBuilder::new().num_threads(1).build()?.install(|| lines.iter().map(answer).collect())
    };
    Ok(lines.par_chunks(share).map(in_own_pool).collect::<Result<Vec<_>, _>>()?.concat())
}

/// The last of these turns, after the others, each labelled as `blank` is.
fn message(turns: Vec<Turn>, blank: &NewEpisode) -> Result<Message, BoxError> {
    let episode = |Turn { role, speaker, text }| -> Result<Episode, BoxError> {
        let mut new = blank.clone().role(role);
        (new.text, new.speaker) = (text, speaker);
        Ok(new.complete(UserId::default(), Time::now())?.0)
    };
    let mut latest_first = turns.into_iter().rev().map(episode).collect::<Result<Vec<_>, _>>()?;
    let last = latest_first.remove(0);
    Ok(Message::after(latest_first, last))
}

/// Writes the tagger's weights, and gives their accuracy on the twentieth of the lessons that it left out.
fn fit_tagger(lines: &[String]) -> Result<Value, BoxError> {
    let sentence = |Lesson { text, tags }: Lesson| -> Vec<Word> {
        // Where the teacher parted a word at a hyphen, the last part decides.
        let tag = |word: &Word| {
            let is_a_word = word.text.contains(char::is_alphanumeric);
            let mut parts = tags.iter().filter(|(at, _)| word.span.contains(at)).map(|&(_, tag)| Tag::ALL[tag]);
            match parts.rfind(|&tag| tag != Tag::Sign) {
                Some(tag) if tag.is_verb() && word.text.contains('-') => Tag::Adjective,
                Some(tag) => tag,
                None => {
                    if is_a_word {
                        Tag::Noun
                    } else {
                        Tag::Sign
                    }
                }
            }
        };
        split(&text, 0..text.len()).into_iter().map(|word| Word { tag: tag(&word), ..word }).collect()
    };
    let sentences = lines.iter().map(|line| Ok(sentence(from_str(line)?))).collect::<Result<Vec<_>, BoxError>>()?;
    let (tested, taught) = sentences.split_at(sentences.len() / 20);
    let weights = tagger::fit(taught);
    fs::write("src/english/tagger.bin", &weights)?;
    let mut guessed = tested.to_vec();
    guessed.iter_mut().for_each(|words| tagger::tag(&weights, words));
    let marks: Vec<_> = guessed.iter().flatten().zip(tested.iter().flatten()).map(|(a, b)| a.tag == b.tag).collect();
    Ok((marks.iter().filter(|&&is_right| is_right).count() as f64 / marks.len() as f64).into())
}
