//! Takes secrets out of text before it reaches the log.
//!
//! A secret is known by its issuer's prefix or by what stands before it, never by looking random alone: commit
//! hashes and UUIDs are what people search for.

use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::{Regex, RegexBuilder};
use serde_json::Value;

/// What stands where a secret stood. No pattern matches it, so redacting twice changes nothing.
const MARK: &str = "[REDACTED]";

/// Tokens that begin with their issuer's prefix.
const TOKENS: &[&str] = &[
    r"sk-[\w-]{20,}",                                // OpenAI, Anthropic and their imitators
    r"(?:[sr]k_(?:live|test)|whsec)_\w{16,}",        // Stripe
    r"(?:gh[pousr]|github_pat)_\w{20,}",             // GitHub
    r"gl(?:pat|rt|dt)-[\w-]{20,}",                   // GitLab
    r"(?:xox[abeprs]|xapp)-[\w-]{10,}",              // Slack
    r"A[KS]IA[A-Z0-9]{16}\b",                        // AWS
    r"(?:AIza|GOCSPX-|ya29\.)[\w-]{24,}",            // Google
    r"(?:hf|npm|gsk|dop_v1|shpat)_[[:alnum:]]{30,}", // Hugging Face, npm, Groq, DigitalOcean, Shopify
    r"(?:xai|pplx|pypi)-[\w-]{40,}",                 // xAI, Perplexity, PyPI
    r"SG\.[\w-]{16,}\.[\w-]{16,}",                   // SendGrid
    r"AGE-SECRET-KEY-1[A-Z0-9]{50,}",                // age
    r"eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]{8,}",        // JSON Web Tokens
];

/// A PEM block up to its end line or, where the paste was cut short, as far as its Base64 goes.
const PRIVATE_KEY: &str = r"(-----BEGIN[A-Z0-9 ]* PRIVATE KEY(?: BLOCK)?-----(?:(?:[^-]|-[^-])*-----END[A-Z0-9 ]*-----|(?:(?:\s|\\[nr])+(?:\d+(?:\t|\xE2\x86\x92))?[[:alnum:]+/=]{16,})+))";
const URL_PASSWORD: &str = r#"://[^\s:/@"'\[]*:([^\s/"'<>]+)@"#;
const WEBHOOK: &str = r"(?:hooks\.slack\.com/services|discord\.com/api/webhooks)/([\w/-]{20,})";
const AUTHORIZATION: &str = r#"(?:[Bb]earer|(?i:authorization)["']?: *["']?(?i:basic|token)) +([\w.~+/-]{12,}=*)"#;
const ASSIGNMENT: &str = r#"(?i:(?:api|access|secret|private|account)[_-]?key|secret|token|passw(?:or)?d)\\?["']?[ \t]*[:=][ \t]*\\?["']?([^\s"'`\\,;&]{8,})"#;

/// Decides whether what a pattern captured is a secret, and not a placeholder, a word or code.
type Check = fn(&str) -> bool;

/// The patterns as one expression. Each has one group, around the secret, and `checks` holds their checks in order.
struct Patterns {
    regex: Regex,
    checks: [Check; 6],
}

static PATTERNS: LazyLock<Patterns> = LazyLock::new(|| {
    // In JSON that is quoted as text, a token may follow the letter of an escape.
    let tokens = format!(r"(?:\b|\\[nrt])({})", TOKENS.join("|"));
    let patterns: [(&str, Check); 6] = [
        (&tokens, |token| !is_words(token)),
        (PRIVATE_KEY, |block| block.split(|c: char| !c.is_ascii_alphanumeric()).any(|run| run.len() >= 16)),
        (URL_PASSWORD, |password| !is_placeholder(password)),
        (WEBHOOK, |_| true),
        (AUTHORIZATION, |token| !is_words(token.trim_end_matches('='))),
        (ASSIGNMENT, is_literal_secret),
    ];
    let regex = RegexBuilder::new(&patterns.map(|(pattern, _)| pattern).join("|")).unicode(false).build();
    Patterns { regex: regex.expect("the patterns are valid"), checks: patterns.map(|(_, check)| check) }
});

/// Replaces each secret in `text` with [`MARK`], and returns how many there were.
pub(crate) fn redact(text: &mut String) -> usize {
    replace(text, |_| MARK.to_owned())
}

/// As [`redact`], for every string in a JSON value.
pub(crate) fn redact_json(value: &mut Value) -> usize {
    match value {
        Value::String(text) => redact(text),
        Value::Array(items) => items.iter_mut().map(redact_json).sum(),
        Value::Object(fields) => fields.values_mut().map(redact_json).sum(),
        _ => 0,
    }
}

/// As [`redact`], but every line keeps its number.
pub(crate) fn redact_keeping_lines(text: &mut String) -> usize {
    replace(text, |secret| MARK.chars().chain(secret.chars().filter(|&c| c == '\n')).collect())
}

fn replace(text: &mut String, replacement: impl Fn(&str) -> String) -> usize {
    let secrets = secrets(text);
    if !secrets.is_empty() {
        let (mut redacted, mut copied) = (String::with_capacity(text.len()), 0);
        for secret in &secrets {
            redacted.push_str(&text[copied..secret.start]);
            redacted.push_str(&replacement(&text[secret.clone()]));
            copied = secret.end;
        }
        *text = redacted + &text[copied..];
    }
    secrets.len()
}

/// The places of the secrets, in order.
fn secrets(text: &str) -> Vec<Range<usize>> {
    let mut secrets = Vec::new();
    scan(text, 0, 2, &mut secrets);
    secrets
}

/// A capture that fails its check may still hold a secret, as `token=f(ghp_…)` does, so it is scanned in its turn.
/// `depth` bounds that, which keeps the time linear.
fn scan(text: &str, offset: usize, depth: u8, secrets: &mut Vec<Range<usize>>) {
    let Patterns { regex, checks } = &*PATTERNS;
    let (mut groups, mut from) = (None, 0);
    while let Some(found) = regex.find_at(text.as_bytes(), from) {
        let groups = groups.get_or_insert_with(|| regex.capture_locations());
        regex.captures_read_at(groups, text.as_bytes(), found.start());
        from = found.end();
        let captured = checks.iter().zip(1..).find_map(|(check, group)| Some((check, groups.get(group)?)));
        let Some((check, (start, end))) = captured else { continue };
        if check(&text[start..end]) {
            secrets.push(offset + start..offset + end);
        } else if depth > 0 {
            scan(&text[start..end], offset + start, depth - 1, secrets);
        }
    }
}

/// Whether `text` is words joined by punctuation, as `sk-learn-compatible-estimators` and `YOUR_API_TOKEN` are.
/// An AWS key, which may be all capitals, is just too long for a word.
fn is_words(text: &str) -> bool {
    let is_word = |word: &str| {
        let one_case = word.bytes().all(|b| b.is_ascii_lowercase()) || word.bytes().all(|b| b.is_ascii_uppercase());
        word.len() < 20 && one_case || word.len() <= 2
    };
    text.split(['-', '_', '.', '/']).all(is_word)
}

fn is_placeholder(text: &str) -> bool {
    text.starts_with(['$', '{', '<', '*', '%']) && !text.contains(|c: char| c.is_ascii_digit()) || text.contains(MARK)
}

/// Whether the value given to a name such as `password` is the secret itself, not an expression or a path.
fn is_literal_secret(value: &str) -> bool {
    let is_code = value.contains(['(', '[', '{', '<']) || value.contains("::") || value.contains("://");
    let is_path = ["/run/", "/etc/", "/var/", "./", "~/"].iter().any(|root| value.starts_with(root));
    let is_mixed = value.contains(|c: char| c.is_ascii_digit()) && value.contains(|c: char| c.is_ascii_alphabetic());
    is_mixed && !(is_code || is_path || value.starts_with([':', '=', '$']) || is_words(value))
}

/// A server's words, without any of the credentials that it was sent.
#[cfg(any(feature = "chroma", feature = "qdrant", feature = "remote-embedder", feature = "s3"))]
pub(crate) fn without_credentials(text: &str, credentials: &[String]) -> String {
    credentials.iter().fold(text.to_owned(), |text, secret| text.replace(secret, "[credential]"))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    /// Keys are put together here, so that no secret scanner takes this file for a leak.
    const RANDOM: &str = "q7Zt2LmX9vKp4RbN8sWc3YhD6fGj1AeU5oTi0MxB";

    fn redacted(text: &str) -> (String, usize) {
        let mut text = text.to_owned();
        let count = redact(&mut text);
        (text, count)
    }

    #[test]
    fn tokens_are_known_by_their_prefix() {
        let prefixes = "sk- sk-ant-api03- sk-proj- sk_live_ ghp_ github_pat_ glpat- xoxb- AIza hf_ npm_ pypi-";
        let mut tokens: Vec<_> = prefixes.split(' ').map(|prefix| format!("{prefix}{RANDOM}")).collect();
        tokens.extend([format!("AKIA{}", RANDOM[..16].to_uppercase()), format!("eyJ{RANDOM}.eyJ{RANDOM}.{RANDOM}")]);
        tokens.push(format!("AKIA{}", "QZTL".repeat(4)));
        for token in tokens {
            for (before, after) in [("use ", " now"), ("密钥是", "。"), (r#""a\n"#, "\""), ("token=f(", ")")] {
                assert_eq!(redacted(&format!("{before}{token}{after}")), (format!("{before}{MARK}{after}"), 1));
            }
        }
    }

    #[test]
    fn other_secrets_are_known_by_what_stands_before_them() {
        let cases = [
            ("postgres://app:", "p@ss:word", "@db.test:5432/app"),
            ("redis://:", "hunter", "@cache.test"),
            ("Authorization: Bearer ", RANDOM, "\nAccept: */*"),
            ("AWS_SECRET_ACCESS_KEY=", RANDOM, ""),
            (r#"{"api_key": ""#, RANDOM, r#""}"#),
            ("DB_PASSWORD = '", "Tr0ub4dor!", "'"),
            ("https://api.test/?token=", RANDOM, "&page=2"),
        ];
        for (before, secret, after) in cases {
            assert_eq!(redacted(&format!("{before}{secret}{after}")), (format!("{before}{MARK}{after}"), 1));
        }
    }

    #[test]
    fn a_private_key_goes_whole_even_if_cut_short() {
        let (begin, end) = (format!("-----BEGIN {} KEY-----", "RSA PRIVATE"), "-----END RSA PRIVATE KEY-----");
        for newline in ["\n", "\r\n", r"\n", "\n  12→"] {
            for end in [&format!("{newline}{end}"), ""] {
                let text = format!("key: {begin}{newline}{RANDOM}{newline}{RANDOM}{end}\nthanks");
                assert_eq!(redacted(&text), (format!("key: {MARK}\nthanks"), 1), "{text}");
            }
        }
        let mut text = format!("{begin}\n{RANDOM}\n{end}\nline 4");
        redact_keeping_lines(&mut text);
        assert_eq!(text.lines().nth(3), Some("line 4"));
    }

    #[test]
    fn ordinary_text_is_untouched() {
        let texts = [
            "task-output-waiting-for-completion",
            "sk-learn-compatible-estimators-v2",
            "commit 3f786850e387550fdab836ed7e6dc881de23001b, id 7f2abd2d-7cfc-4447-9ddd-3ca8d14e02e9",
            "let token = sha256(input); password: Option<Base64String>; token::Base64Encoded",
            "max_token = 200000000, secret = settings.api_secret_v2",
            "postgres://app:${DB_PASSWORD}@db, https://example.test:8080/a@b, git@example.test:a/b.git",
            "Authorization: Bearer YOUR_ACCESS_TOKEN, the bearer responsibilities",
            "WWW-Authenticate: Bearer resource_metadata=\"https://example.test\"",
            "if pem.starts_with(\"-----BEGIN PRIVATE KEY-----\") && pem.ends_with(\"-----END PRIVATE KEY-----\")",
        ];
        for text in texts {
            assert_eq!(redacted(text), (text.to_owned(), 0));
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 2000, ..ProptestConfig::default() })]

        #[test]
        fn redacting_again_changes_nothing(
            text in r"(sk-|ghp_|token=|Bearer |://|[:@ é(\n]|-----BEGIN PRIVATE KEY-----|[a-zA-Z0-9]{1,24}){0,12}",
        ) {
            let (once, count) = redacted(&text);
            prop_assert_eq!(count == 0, once == text);
            prop_assert_eq!(redacted(&once), (once, 0));
        }
    }
}
