//! The flags of a command in a client's settings.

use crate::cli::shell;

/// Those that `setup` writes, apart from those that the user has added.
#[derive(Default)]
pub(super) struct Flags {
    pub store: Option<String>,
    pub user: Option<String>,
    pub added: Vec<String>,
}

impl Flags {
    /// Those of a command line, after its program. There are none unless it is our `subcommand`.
    pub fn of(subcommand: &str, args: &[String]) -> Self {
        let (mut flags, mut args) = (Self::default(), args.iter());
        if args.next().is_none_or(|first| first != subcommand) {
            return flags;
        }
        while let Some(arg) = args.next() {
            let (name, joined) = arg.split_once('=').map_or((&**arg, None), |(name, value)| (name, Some(value)));
            let mut value = || joined.map(str::to_owned).or_else(|| args.next().cloned());
            match name {
                "--store" => flags.store = value(),
                "--user" => flags.user = value(),
                "--client" => drop(value()),
                "--plugin" => {}
                _ => flags.added.push(arg.clone()),
            }
        }
        flags
    }

    /// Those of a hook's command, as a shell reads it.
    pub fn of_hook(command: &str) -> Self {
        let mut flags = Self::of("hook", shell::split(command).get(1..).unwrap_or_default());
        // What is the shell's own, as `2>log` is, would mean something else once it was quoted.
        let is_the_shells = |word: &String| word.contains(['<', '>', '&', '$', '~']);
        if flags.added.iter().any(is_the_shells) {
            flags.added.clear();
        }
        flags.store.take_if(|it| it.starts_with(['$', '~']));
        flags
    }
}
