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

/// Each `§` in a form stands for a secret, and nothing else may go.
#[track_caller]
fn assert_only_the_secret_goes(forms: &[&str], secrets: &[&str]) {
    for (form, secret) in forms.iter().flat_map(|form| secrets.iter().map(move |secret| (form, secret))) {
        assert_eq!(redacted(&form.replace('§', secret)), (form.replace('§', MARK), form.matches('§').count()));
    }
}

#[test]
fn a_password_of_several_words_goes_whole() {
    let forms = [
        "SMTP_PASSWORD=\"§\"",
        "SMTP_PASS_PROD=§\nPORT=25",
        "export GPG_PASSPHRASE=§ # for releases",
        "mail:\r\n  password: §\r\n  port: 25",
        "password: |\n  §\nport: 25",
        "{\"passphrase\": \"§\"}",
        "ALTER ROLE app WITH PASSWORD '§';",
    ];
    assert_only_the_secret_goes(&forms, &["abcd efgh ijkl mnop", "correct horse battery staple"]);
    assert_only_the_secret_goes(&["I set SMTP_PASS=§ yesterday, and it failed"], &["abcd efgh ijkl mnop"]);
}

#[test]
fn a_password_may_be_only_letters_where_its_place_is_plain() {
    let forms = [
        "MYSQL_ROOT_PASSWORD: §",
        "spring.datasource.password=§\n",
        "Server=db;Password=§;Pooling=true",
        "[db]\npassword = §\n",
        "mysql --password=§ shop",
        "the password is \"§\"",
        "psk=\"§\"",
        "PGPASSWORD=§ psql shop",
        "set DB_PASSWORD=§ in the shell",
        "ENV DB_PASSWORD §",
        "define('DB_PASSWORD', '§');",
        "os.getenv(\"DB_PASSWORD\", \"§\")",
        "process.env.DB_PASSWORD || '§'",
        "url: ${DB_PASSWORD:-§}@db ${db.password:§}",
        "**Password:** §\n- **DB password**: `§`",
        "db:\n  password: >-\n    §\n  port: 5432",
        "postgres://app:§@db.test:5432/app?ask=a@b",
        "mysql -u root -p§ shop",
        "sshpass -p § ssh -p 2222 db.test",
        "docker login -u ana \\\n  -p '§' registry.test",
        "redis-cli -h cache.test -a § ping",
        "CREATE USER app IDENTIFIED BY '§';",
        "port 6379\nrequirepass §",
        "machine api.test login ana password §\nmachine b.test\n  login ben\n  password §",
    ];
    assert_only_the_secret_goes(&forms, &["correcthorse", "CorrectHorse", "Xk29fjqLm3", "Xk2/9fjq#Lm3"]);
}

#[test]
fn a_password_may_have_punctuation_and_stand_apart_from_its_name() {
    let forms = [
        "password: §",
        "const password = §;",
        "Password for the admin account: §",
        "The password to the router is §.",
        "| DB password | § |",
        "a key for the DB_PASSWORD: §",
    ];
    assert_only_the_secret_goes(&forms, &["Tr0ub4dor3x", "Tr0ub&4dor3x", "Tr0ub;4dor3x"]);
    assert_only_the_secret_goes(&["postgres://bob:§@db.test/x"], &["p@ss/w0rd#1"]);
    assert_only_the_secret_goes(&["https://bob:§@registry.test/@scope/name"], &["hunter"]);
    for text in [
        "Password for the admin account: somethingelse",
        "| password | string | required |",
        "winreg.KEY_READ | winreg.KEY_WOW64_32KEY",
    ] {
        assert_eq!(redacted(text).1, 0, "{text}");
    }
}

#[test]
fn every_item_of_a_list_goes_and_the_punctuation_stays() {
    let forms = [
        "\"api_keys\": [\"§\",\"§\"], \"ids\": [\"Zk29fjqLm3\"]",
        r#"{\"passwords\": [ \"§\", \"§\" ]}"#,
        "api_keys:\n  - §\n  - '§'\nid: Zk29fjqLm3",
        "{password: §}",
        "My password is §.",
    ];
    assert_only_the_secret_goes(&forms, &["Xk29fjqLm3"]);
}

#[test]
fn a_facts_object_is_known_by_its_predicate_or_qualifier() {
    let goes = |predicate, qualifier, object: &str| redact_object(&mut object.to_owned(), predicate, qualifier) == 1;
    assert!(goes("wifi password", None, "open sesame") && goes("uses", Some("api_key"), "Xk29fjqLm3"));
    assert!(!goes("password_manager", None, "1Password") && !goes("ski_pass", None, "Ikon"));
    assert!(!goes("has_secret", None, "a fear of geese") && !goes("db_password", None, MARK));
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
        "password: String\npassword: the one to log in with\nself.password = password\nf(password=given, secret=other)",
        r#"{"password": "Password", "forgot_password": "Forgot it?"} ("password", "username")"#,
        "${DB_PASSWORD:?unset} ${DB_PASSWORD:-} ${DB_PASSWORD:-$OTHER} first_pass: complete\nHer secret: patience",
        "PASSWORD_HELP = \"Use eight characters\"",
        "let password = config\n  .password();\n## Password: best practices\nGive docker login -p option",
        "mysql -u root -p shop; docker run --name mongo -p 27017:27017 mongo; docker login && mkdir -p build",
        "Log in with password authentication. It is identified by name. See the requirepass directive.",
        "https://registry.test:4873/@scope/name http://localhost:${PORT}/@vite/client",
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
        text in r#"(sk-|ghp_|token=|DB_PASS=|password: |mysql -p|hvs\.|Bearer |://|[:@ é(\n|"\[\\-]|-----BEGIN PRIVATE KEY-----|[a-zA-Z0-9]{1,24}){0,12}"#,
    ) {
        let (once, count) = redacted(&text);
        prop_assert_eq!(count == 0, once == text);
        prop_assert_eq!(redacted(&once), (once, 0));
    }
}
