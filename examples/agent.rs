//! An agent's loop: recall, answer, remember. Run it with `cargo run --release --example agent`, and type.

use std::io::{self, Write};

use annals::{ContextQuery, Memory, NewEpisode, Role, Time};

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let memory = Memory::open(std::env::args().nth(1).unwrap_or("agent-memory".into())).await?;
    let workers = memory.start_workers();
    let (user, session) = (memory.user("me")?, Time::now().to_string());

    while let Some(said) = tokio::task::spawn_blocking(|| io::stdin().lines().next()).await?.transpose()? {
        if said.trim().is_empty() {
            continue;
        }
        let context = user.context(ContextQuery::new(&said).session(&session).budget(1000)).await?;
        let reply = answer(&context.text, &said)?;
        let turns = [NewEpisode::new(said), NewEpisode::new(reply).role(Role::Assistant)];
        user.add_all(turns.map(|turn| turn.session(&session))).await?;
    }
    Ok(workers.stop().await?)
}

/// Your language model goes here. This one shows the prompt that it would get.
fn answer(memories: &str, said: &str) -> io::Result<String> {
    writeln!(io::stdout(), "{memories}\n\nUser: {said}\n")?;
    Ok("Noted.".into())
}
