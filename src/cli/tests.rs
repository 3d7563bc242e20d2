//! The help's examples, against the real parser.

use clap::{ArgMatches, Command, CommandFactory};

use crate::cli::commands::Cli;

/// The words of each call of `annals` in a command's examples, which are lines of shell.
fn examples(command: &Command) -> Vec<Vec<String>> {
    let help = command.get_after_help().map(ToString::to_string).unwrap_or_default();
    let lines = help.lines().skip_while(|line| !line.starts_with("Example")).skip(1);
    let calls = lines.take_while(|line| !line.is_empty()).flat_map(|line| {
        let words = shlex::split(line).unwrap_or_else(|| panic!("a shell cannot read {line:?}"));
        let calls = words.split(|word| ["&&", "||", "|", "&", "<", ">", ">>"].contains(&word.as_str()));
        let without_variables = |call: &[String]| call.iter().skip_while(|word| word.contains('=')).cloned().collect();
        calls.map(without_variables).collect::<Vec<Vec<_>>>()
    });
    calls.filter(|words| words.first().is_some_and(|program| program == "annals")).collect()
}

fn runs(matches: &ArgMatches, path: &[&str]) -> bool {
    path.iter().try_fold(matches, |matches, name| matches.subcommand_matches(name)).is_some()
}

fn check(command: &Command, path: &[&str]) {
    let parse = |words| Cli::command().try_get_matches_from(&words).unwrap_or_else(|it| panic!("{words:?}: {it}"));
    let parsed: Vec<_> = examples(command).into_iter().map(parse).collect();
    assert!(parsed.iter().any(|matches| runs(matches, path)), "the help of {path:?} has no example that runs it");
    for argument in command.get_arguments() {
        assert!(argument.get_help().is_some(), "the help of {path:?} does not explain `{}`", argument.get_id());
    }
    command.get_subcommands().for_each(|it| check(it, &[path, &[it.get_name()]].concat()));
}

#[test]
fn every_command_has_an_example_and_every_example_parses() {
    Cli::command().debug_assert();
    check(&Cli::command(), &[]);
}
