//! Runs every example in the README and the docs, and checks what it claims.
//!
//! Each page has its steps in `fixtures/manual/`. Every example must have one, in the page's order.
//!
//! ```text
//! $ START          Runs the next example, which starts so. It must succeed, and print any output that the page shows
//! x START          The same, but it must fail
//! & START          Starts it as a server, on a free port of loopback
//! @ START -> FILE  Saves the next example as a file
//! ~ START -> FILE TEXT  It needs a server, a data set or a build, and the file that has this text covers it
//! + COMMAND        Runs a command that is not on the page
//! > TEXT, ! TEXT   The last output has, or lacks, this text
//! = SHOWN -> REGEX What the pattern finds in the last output stands in for what the page shows, or for a `$VARIABLE`
//! ```

use std::collections::VecDeque;
use std::fs;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use regex::Regex;

use crate::support::{Scratch, files_under, options};

/// A command, with the output that the page shows for it; or a whole block in another language.
struct Example {
    text: String,
    shown: String,
}

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

fn examples(page: &str) -> VecDeque<Example> {
    let (page, mut examples) = (fs::read_to_string(root().join(page)).unwrap(), VecDeque::new());
    let example = |text: &str| Example { text: text.trim().to_owned(), shown: String::new() };
    for (language, block) in page.split("```").skip(1).step_by(2).map(|block| block.split_once('\n').unwrap()) {
        match language {
            "" => {}
            "sh" => examples.extend(block.replace("\\\n", "").lines().filter(|it| !it.is_empty()).map(example)),
            "console" => block.lines().for_each(|line| match line.strip_prefix("$ ") {
                Some(command) => examples.push_back(example(command)),
                None => examples.back_mut().unwrap().shown += &format!("{line}\n"),
            }),
            _ => examples.push_back(example(block)),
        }
    }
    examples
}

/// Someone who follows a page, in a home folder of their own.
struct Reader {
    home: Scratch,
    /// The page's ids and addresses, with those that this run has in their place.
    stand_ins: Vec<(String, String)>,
    servers: Vec<Child>,
    output: String,
}

impl Reader {
    fn shell(&self, line: &str) -> Command {
        let line = self.stand_ins.iter().fold(line.to_owned(), |line, (shown, own)| line.replace(shown, own));
        let annals = self.home.command(&[]);
        let folders = [Path::new(annals.get_program()).parent().unwrap().to_owned()];
        let path =
            std::env::join_paths(folders.into_iter().chain(std::env::split_paths(&std::env::var_os("PATH").unwrap())));
        let cache =
            std::env::var_os("XDG_CACHE_HOME").map_or_else(|| dirs::home_dir().unwrap().join(".cache"), PathBuf::from);
        let mut shell = Command::new("sh");
        for (name, value) in annals.get_envs() {
            _ = if let Some(value) = value { shell.env(name, value) } else { shell.env_remove(name) };
        }
        shell
            .env("PATH", path.unwrap())
            .env("HOME", self.home.path(""))
            .env("XDG_CACHE_HOME", cache)
            .env("no_proxy", "127.0.0.1");
        shell.envs(self.stand_ins.iter().filter_map(|(shown, own)| Some((shown.strip_prefix('$')?, own))));
        shell.env("FIXTURES", root().join("fixtures")).current_dir(self.home.path("")).stdin(Stdio::null());
        shell.args(["-c", &format!("exec 2>&1\n{line}")]);
        shell
    }

    fn run(&mut self, line: &str, should_succeed: bool) {
        let output = self.shell(line).output().unwrap();
        self.output = String::from_utf8(output.stdout).unwrap();
        assert_eq!(output.status.success(), should_succeed, "{line}\n{}", self.output);
    }

    /// Starts a server on a free port, and reads up to its address.
    fn start(&mut self, line: &str) {
        let line = line.replace("--port 7412", "").replace("--listen 0.0.0.0:7411", "");
        let line = line.split('#').next().unwrap();
        let flags = if line.contains(" serve") {
            "--listen 127.0.0.1:0"
        } else if line.contains("--no-open") {
            ""
        } else {
            "--no-open"
        };
        let mut server = self.shell(&format!("exec {line} {flags}")).stdout(Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(server.stdout.as_mut().unwrap()).lines().map(Result::unwrap);
        self.output = lines.find(|line| line.contains("http://")).unwrap();
        self.servers.push(server);
    }
}

impl Drop for Reader {
    fn drop(&mut self) {
        self.servers.iter_mut().for_each(|server| drop(server.kill().and_then(|()| server.wait())));
    }
}

fn follow(page: &str, steps: &str) {
    let mut reader = Reader { home: Scratch::new(), stand_ins: Vec::new(), servers: Vec::new(), output: String::new() };
    let mut examples = examples(page);
    let unnamed = |text: &str| Regex::new("[0-9a-f]{8}[-0-9a-f]*").unwrap().replace_all(text, "ID").into_owned();
    for (sign, rest) in steps.lines().filter(|line| !line.is_empty()).map(|line| line.split_once(' ').unwrap()) {
        let (first, second) = rest.split_once(" -> ").unwrap_or((rest, ""));
        let mut next = || {
            let example = examples.pop_front().unwrap();
            assert!(example.text.starts_with(first), "{page} has {:?} in place of {first:?}", example.text);
            example
        };
        match sign {
            "$" | "x" => {
                let Example { text, shown } = next();
                reader.run(&text, sign == "$");
                assert!(unnamed(&reader.output).contains(&unnamed(&shown)), "{page}: {text}\n{}", reader.output);
            }
            "&" => reader.start(&next().text),
            "@" => drop(reader.home.file(second, next().text)),
            "~" => {
                let (_, (file, proof)) = (next(), second.split_once(' ').unwrap());
                assert!(fs::read_to_string(root().join(file)).unwrap().contains(proof), "{page}: no {proof} in {file}");
            }
            "+" => reader.run(rest, true),
            ">" | "!" => {
                assert_eq!(reader.output.contains(rest), sign == ">", "{page}: {sign} {rest}\n{}", reader.output)
            }
            "=" => {
                let own = Regex::new(second).unwrap().find(&reader.output).unwrap().as_str().to_owned();
                reader.stand_ins.push((first.to_owned(), own));
            }
            _ => panic!("{sign} is no step"),
        }
    }
    assert!(examples.is_empty(), "{page} has an example with no step: {}", examples[0].text);
}

#[test]
fn every_example_gives_what_its_page_says() {
    let pages = files_under(&root().join("docs")).into_iter().chain([root().join("README.md")]);
    for page in pages.filter(|path| path.extension().unwrap() == "md") {
        let name = page.file_stem().unwrap().to_str().unwrap();
        // The library's page is a doctest, and the benchmarks' commands are their methods.
        if !["library", "benchmarks"].contains(&name) {
            let steps = fs::read_to_string(root().join(format!("fixtures/manual/{name}.txt"))).unwrap_or_default();
            follow(page.strip_prefix(root()).unwrap().to_str().unwrap(), &steps);
        }
    }
}

#[tokio::test]
async fn the_readmes_agent_is_told_of_the_allergy() -> annals::Result<()> {
    let scratch = Scratch::new();
    let memory = options().open(scratch.store()).await?;
    let ana = memory.user("ana")?;
    ana.add("I'm allergic to peanuts.").await?;
    let prompt = ana.context("What should I cook tonight?").await?.text; // holds the allergy
    assert!(prompt.contains("allergic to peanuts"), "{prompt}");
    let example = examples("README.md").pop_back().unwrap().text;
    assert!(example.lines().skip(2).all(|line| include_str!("manual.rs").contains(line)), "{example}");
    Ok(())
}
