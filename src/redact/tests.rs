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
    let prefixes =
        "sk- sk-ant-api03- sk-proj- sk_live_ ghp_ github_pat_ glpat- xoxb- AIza hf_ npm_ pypi- hvs. acme_live_";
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
        ("DB_PASSWORD_PROD=", "correct;horse", "\nPORT=80"),
        ("SECRET_KEY_BASE=", "3f786850e387550fdab836ed7e6dc881", ""),
        ("export BROKER_KEY_LIVE=", RANDOM, ""),
        ("DB_PASS=", "hunter", " ./serve"),
        (r#"{\"password\": \""#, "swordfish", r#"\"}"#),
        ("const stripeSecretLive: string = '", RANDOM, "';"),
        ("- name: DB_PASSWORD\n  value: ", "hunter22", "\n"),
        ("<password>", "hunter", "</password>"),
        ("mysql --password ", "hunter22", " shop"),
        ("curl -s -u ana:", "hunter", " https://api.test"),
        ("define('AUTH_KEY', '", RANDOM, "');"),
        ("My API token is ", RANDOM, " for now"),
    ];
    for (before, secret, after) in cases {
        assert_eq!(redacted(&format!("{before}{secret}{after}")), (format!("{before}{MARK}{after}"), 1));
    }
}

#[test]
fn a_field_of_the_metadata_is_known_by_its_name() {
    let fields = |secret: Value| {
        let env = serde_json::json!([{"name": "DB_PASS", "value": secret}]);
        let object =
            serde_json::json!({"password": secret, "db": {"apiKeys": [secret]}, "env": env, "token_count": 12345678});
        object.as_object().unwrap().clone()
    };
    for secret in ["open sesame".into(), 47114711.into()] {
        let mut given = fields(secret);
        assert_eq!((redact_fields(&mut given), &given), (3, &fields(MARK.into())));
        assert_eq!(redact_fields(&mut given), 0);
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
        "TOKEN_URL=https://example.test/oauth2/v4 PASSWORD_FILE=/run/secrets/db1 API_KEY=$KEY DB_PASSWORD=your-password",
        "--- PASS: TestParse2Files (0.01s)\ncache_key: 3f786850e387550fdab836ed7e6dc881 PWD=/home/ana/v2",
        r#"{"key": "7f2abd2d-7cfc-4447-9ddd-3ca8d14e02e9", "password": "Enter your password", "input_tokens": 1234}"#,
        "integrity sha512-q7Zt2LmX9vKp4RbN8sWc3YhD6fGj1AeU5oTi0MxB==",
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
        text in r"(sk-|ghp_|token=|DB_PASS=|hvs\.|Bearer |://|[:@ é(\n]|-----BEGIN PRIVATE KEY-----|[a-zA-Z0-9]{1,24}){0,12}",
    ) {
        let (once, count) = redacted(&text);
        prop_assert_eq!(count == 0, once == text);
        prop_assert_eq!(redacted(&once), (once, 0));
    }
}
