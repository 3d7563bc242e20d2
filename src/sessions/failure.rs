//! Whether a command failed, which line says why, and which later command is another try at it.

use annals_facts::thirds;
use foldhash::HashSet;

use super::call::Call;
use super::pattern::Pattern;
use super::prose;

/// The words by which a command is known to check the code, for each kind of check. Tests build it first.
static CHECKS: [(Check, Pattern); 3] = [
    (
        Check::Test,
        Pattern::any(&[
            r"(?:^|\s)(?:test|tests|pytest|jest|vitest|rspec|nextest|phpunit|unittest|tox|ctest)(?:[\s:]|$)",
        ]),
    ),
    (Check::Lint, Pattern::any(&[r"(?:^|\s)(?:\S*lint|clippy|vet|ruff|flake8|rubocop|biome|mypy|pyright)(?:[\s:]|$)"])),
    (Check::Build, Pattern::any(&[r"(?:^|\s)(?:build|compile|typecheck|tsc|cargo check)(?:[\s:]|$)"])),
];
/// Programs that look around or pass text on. That one finds nothing teaches nothing.
static INCIDENTAL: Pattern = Pattern::any(&[concat!(
    r"^(?:#|\w+=\S*$|(?:cd|ls|cat|grep|rg|find|head|tail|echo|printf|pwd|which|wc|sed|awk|stat|diff|test|true|sleep|tee|",
    r"sort|jq|export|set|source|for|do|done|if|then|fi|git (?:log|show|diff|status|grep|branch|ls-\w+|cat-file))\b)",
)]);
/// How a check says that it failed, which a pipe hides from its exit code.
static VERDICT: Pattern = Pattern::any(&[
    r"(?m-i)^\s*(?:--- FAIL|FAIL(?:ED)?\b|error(?:\[\w+\])?:|npm (?:ERR!|error)|panic:|make.*\*\*\*)|\bERROR task failed",
    r"\b[1-9]\d* (?:failed|failing|issues?:|problems? \(|errors? (?:in|found|generated))|\berror TS\d+",
    r"(?m)^\S+\.\w+:\d+:\d+: (?:error|undefined|cannot|syntax error)",
]);

/// Lines that may say what went wrong, the most telling first.
static TELLING: [Pattern; 5] = [
    Pattern::any(&[
        r"(?-i)^(?:E +)?(?:[\w.]+(?:Error|Exception)|panic|fatal|error(?:\[\w+\])?|Error|ERROR|FATAL)\b.{0,20}: \S.{8}",
        r"^\S+\.\w+(?::\d+:\d+:|\(\d+,\d+\):|:\d+: (?:fatal )?error:) \S.{8}|^\S+/\S+\.\w+:\d+: \w.* \(\w+\)$",
    ]),
    Pattern::any(&[
        r"^\S+\.\w+:\d+: .*\b(?:expected|want|got|should|failed|unexpected|error|mismatch)\b",
        r"\bpanicked at\b",
    ]),
    Pattern::any(&[r"(?-i)\b(?:error|fatal): \S.{8}|^(?:--- )?FAIL(?:ED|:)? +\S*[tT]est\S*(?: \(| -|$)|^CONFLICT \("]),
    Pattern::any(&[concat!(
        r"\b(?:not found|no such|denied|refused|cannot|can't|could not|couldn't|unable to|invalid|timed out|unknown|",
        r"rejected|unrecognized|not permitted|already (?:exists|in use))\b",
    )]),
    Pattern::any(&[r"\b(?:error|failed|failure)\b"]),
];
/// Lines that say only that something failed, or are a program's log.
static MUTE: Pattern = Pattern::any(&[
    r"^(?:exit code|process exited|command:|directory:|wall time|error: \(none\)|ok\s|=== |--- pass|\* |warning\b)",
    r"\btask failed$|\[(?:build|setup) failed\]$|^error: (?:could not compile|test failed|process completed|command failed)",
    r"(?-i)\b(?:INFO|DEBUG|WARN)\b",
    // The source code that a compiler quotes.
    r"\{$|^[\w.]+\(.*\);?$|^\d* *\|",
]);

/// How long a test took, which differs each time that it fails alike.
static DURATION: Pattern = Pattern::any(&[r" \([\d.]+ ?m?s\)$"]);

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
enum Check {
    Test,
    Lint,
    Build,
}

/// What a call was trying to do.
#[derive(Default)]
pub(super) struct Attempt<'a> {
    checks: HashSet<Check>,
    /// The checks that have gone well since.
    passed: HashSet<Check>,
    /// The words of its last command that does anything, or its tool's name.
    words: HashSet<&'a str>,
}

impl<'a> Attempt<'a> {
    /// None for a call that only looks around, or never ran.
    pub fn of(call: &Call<'a>) -> Option<Self> {
        if call.was_refused() {
            return None;
        }
        let Some(script) = call.command else {
            let is_a_service = call.tool.starts_with("mcp_");
            return is_a_service.then(|| Self { words: HashSet::from_iter([call.tool]), ..Self::default() });
        };
        // What follows `<<` is a document, and what follows a quotation mark an argument.
        let script = script.split("<<").next().unwrap_or(script);
        let commands =
            script.split(['\n', ';']).flat_map(|it| it.split("&&")).filter_map(|it| it.split(['|', '"', '\'']).next());
        let commands: Vec<_> = commands.map(str::trim).filter(|it| !it.is_empty() && !INCIDENTAL.is_in(it)).collect();
        let is_run = |pattern: &Pattern| commands.iter().any(|it| !it.starts_with("git ") && pattern.is_in(it));
        let checks = CHECKS.iter().filter(|(_, pattern)| is_run(pattern)).map(|&(check, _)| check).collect();
        let words = commands.last()?.split_whitespace().filter(|word| !word.starts_with('-') && !word.contains('>'));
        Some(Self { checks, words: words.collect(), ..Self::default() })
    }

    pub fn is_a_check(&self) -> bool {
        !self.checks.is_empty()
    }

    /// The terms by which the agent may speak of it, unless it is a check, which any message may mention.
    pub fn terms(&self) -> impl Iterator<Item = String> {
        self.words.iter().filter(|_| !self.is_a_check()).flat_map(|word| prose::terms(word))
    }

    pub fn has_failed(&self, call: &Call) -> bool {
        call.is_an_error() || self.is_a_check() && VERDICT.is_in(call.output())
    }

    /// Takes in that a `later` attempt went well, and says whether all that this one tried now has.
    pub fn is_settled_by(&mut self, later: &Self) -> bool {
        if !self.is_a_check() {
            return self.is_like(later);
        }
        self.passed.extend(later.checks.iter().copied().chain(later.is_a_check().then_some(Check::Build)));
        self.checks.is_subset(&self.passed)
    }

    pub fn is_like(&self, other: &Self) -> bool {
        if self.is_a_check() {
            return !self.checks.is_disjoint(&other.checks);
        }
        let (shared, most) = (self.words.intersection(&other.words).count(), self.words.len().max(other.words.len()));
        // `git push` is no second try at `git pull`, though `python3 a.py` is one at `python a.py`.
        2 * shared > most
            || 2 * shared == most && self.words.intersection(&other.words).any(|it| it.contains(['.', '/']))
    }
}

/// The line of a failed command's output that best says what went wrong. Of a very long one, only the ends are read.
pub(crate) fn telling_line(output: &str) -> Option<&str> {
    let ends = thirds(output).map_or([output, ""], |[start, _, end]| [start, end]);
    let lines = ends
        .into_iter()
        .flat_map(str::lines)
        .map(|line| line.trim().trim_start_matches("Output: "))
        .filter(|line| !MUTE.is_in(line));
    let ranked = lines.filter_map(|line| Some((TELLING.iter().position(|pattern| pattern.is_in(line))?, line)));
    ranked
        .min_by_key(|&(rank, _)| rank)
        .map(|(_, line)| DURATION.places(line).next().map_or(line, |it| &line[..it.start]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_telling_line_is_the_cause_and_not_the_verdict() {
        let outputs = [
            "   Compiling barn v0.1.0\n>error[E0502]: cannot borrow `hay` as mutable\nerror: could not compile `barn`",
            "Traceback (most recent call last):\n  File \"a.py\", line 1\n>ModuleNotFoundError: No module named 'hay'",
            "--- FAIL: TestTare (0.01s)\n    >scale_test.go:12: got 3, want 0\nFAIL",
            "Exit code 2\n>src/a.ts(4,1): error TS2307: Cannot find module 'hay'.",
            "Exit code: 127\nOutput:\n>zsh: command not found: pnpm",
        ];
        for output in outputs {
            let marked = output.lines().find_map(|line| line.trim().strip_prefix('>'));
            assert_eq!(telling_line(&output.replace('>', "")), marked);
        }
        assert_eq!(telling_line("Exit code 1"), None);
    }
}
