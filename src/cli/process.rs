//! Giving the command what Linux gives a process, where another system gives less.

use std::{panic, thread};

const STACK_BYTES: usize = 8 << 20;

/// Runs the whole command. Windows gives the main thread a stack of only 1 MiB.
pub fn with_room<T: Send>(command: impl FnOnce() -> T + Send) -> T {
    #[cfg(target_os = "macos")]
    allow_more_open_files();
    if !cfg!(windows) {
        return command();
    }
    thread::scope(|scope| {
        let thread = thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, command);
        thread.expect("a process can start its first thread").join().unwrap_or_else(|it| panic::resume_unwind(it))
    })
}

/// macOS starts a process with 256, which is fewer than a server's connections.
#[cfg(target_os = "macos")]
fn allow_more_open_files() {
    use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
    /// The most that every version of macOS grants.
    const OPEN_MAX: u64 = 10_240;
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    let wanted = maximum.map_or(OPEN_MAX, |it| it.min(OPEN_MAX));
    if current.is_some_and(|it| it < wanted) {
        setrlimit(Resource::Nofile, Rlimit { current: Some(wanted), maximum }).ok();
    }
}
