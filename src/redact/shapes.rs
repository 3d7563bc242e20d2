//! Secrets that are known by their own shape, or by a syntax that has a place for one.

use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::{Regex, RegexBuilder};

use super::words::{has_all_classes, is_placeholder, is_random, is_words};

/// Tokens of the best known issuers, which count unless they are words.
const TOKENS: &[&str] = &[
    r"sk-[\w-]{20,}",                                // OpenAI, Anthropic and their imitators
    r"(?:[sr]k_(?:live|test)|whsec)_\w{16,}",        // Stripe
    r"(?:gh[pousr]|github_pat)_\w{20,}",             // GitHub
    r"gl(?:pat|rt|dt)-[\w-]{20,}(?:\.\w+){0,2}",     // GitLab
    r"(?:xox[abeprs]|xapp)-[\w-]{10,}",              // Slack
    r"A(?:[KSB]IA|CCA)[A-Z0-9]{16}\b",               // AWS
    r"(?:AIza|GOCSPX-|ya29\.)[\w-]{24,}",            // Google
    r"(?:hf|npm|gsk|dop_v1|shpat)_[[:alnum:]]{30,}", // Hugging Face, npm, Groq, DigitalOcean, Shopify
    r"(?:xai|pplx|pypi)-[\w-]{40,}",                 // xAI, Perplexity, PyPI
    r"SG\.[\w-]{16,}\.[\w-]{16,}",                   // SendGrid
    r"AGE-SECRET-KEY-1[A-Z0-9]{50,}",                // age
    r"eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]{8,}",        // JSON Web Tokens
];

/// The prefixes of other issuers' tokens, which count if what follows looks random.
const PREFIXES: &str = "A3- ABSK AIK_ AKCp AQ.Ab8 ATAT AstraCS: BBDC- CCDB1_ CCIPAT_ CLOJARS_ EAAA EAAC EAAM EZAK EZTK FLWSECK \
    GR1348941 HRKU- LTAI PMAK- SWMKEY-1- SWMTKN-1- ZXlK api_live api_org_ bkua_ cmVmd cog_ csa_ csk- dapi dckr_oat_ \
    dckr_pat_ doo_v1_ dor_v1_ dp.ct. dp.pt. dp.st. dt0c01. duffel_live_ duffel_test_ essu_ eyJrIjoi figd_ fio-u- fm2_ \
    fo1_ glagent- glc_ glcbt- glffct- glft- glimt- gloas- glptt- glsa_ glsoat- hvb. hvs. lin_api_ lip_ lsv2_ mdb_sa_sk_ \
    mlsn. nvapi- ops_eyJ os_v2_ p8e- pdl_live_ phx_ pina_ polar_oat_ polar_pat_ pscale_ pul- rdme_ re_ rnd_ rootly_ rpa_ rubygems_ \
    sb_secret_ sbp_ sgp_ sha256~ shippo_ shpca_ shppa_ shpss_ sk_ sntrys_ sntryu_ sq0atp- sq0csp- tgp_v1_ tk-us- \
    tskey- ucat_ unkey_ vca_ vci_ vck_ vcp_ vcr_ vtwn_ waka_ wandb_v1_ xkeysib- xoxc- xoxd- xoxo- zpka_";
/// The shape that most issuers have settled on: a short prefix, and 32 or more letters of both cases and digits.
const PREFIXED: &str = r"[[:alpha:]][[:alnum:]]{1,9}(?:[_-][[:alnum:]]{1,10}){0,2}[_-][[:alnum:]]{32}[\w-]*";
/// Tokens whose sign is not at their start, or too short by itself: Azure, Terraform, Telegram, Airtable and Twilio.
const MARKED: &str = r"[\w~.]{3}\dQ~[\w~.-]{31,}|[[:alnum:]]{14}\.atlasv1\.[\w=-]+|\d{8,10}:AA[\w-]{33}|pat[[:alnum:]]{14}\.[0-9a-f]{64}|SK[0-9a-f]{32}\b";

/// A PEM block up to its end line or, where the paste was cut short, as far as its Base64 goes.
const PRIVATE_KEY: &str = r"(-----BEGIN[A-Z0-9 ]* PRIVATE KEY(?: BLOCK)?-----(?:(?:[^-]|-[^-])*-----END[A-Z0-9 ]*-----|(?:(?:\s|\\[nr])+(?:\d+(?:\t|\xE2\x86\x92))?[[:alnum:]+/=]{16,})+))";
const URL_PASSWORD: &str = r#"://[^\s:/@"'\[]*:([^\s/"'<>]*@\w*/[^\s/?=@"'<>]+|[^\s/"'<>]+|[^\s:@"'<>]*/[^\s/"'<>]*)@"#;
const WEBHOOK: &str = r"(?:hooks\.slack\.com/(?:services|workflows|triggers)|discord\.com/api/webhooks|webhook\.office\.com/webhookb2)/([\w/@-]{20,})";
const AUTHORIZATION: &str = r#"(?:[Bb]earer|(?i:authorization)["']?: *["']?(?i:basic|token)) +([\w.~+/-]{12,}=*)"#;

/// Decides whether what a pattern captured is a secret, and not a placeholder, a word or code.
type Check = fn(&str) -> bool;

/// The patterns as one expression. Each has one group, around the secret, and `checks` holds their checks in order.
struct Patterns {
    regex: Regex,
    checks: [Check; 7],
}

static PATTERNS: LazyLock<Patterns> = LazyLock::new(|| {
    // In JSON that is quoted as text, a token may follow the letter of an escape.
    let token = |pattern: &str| format!(r"(?:\\[nrt]|\b)({pattern})");
    let prefixes: Vec<_> = PREFIXES.split(' ').map(regex::escape).collect();
    let others = format!(r"(?:{})[\w+/=.-]{{15,}}[\w+/=-]|{MARKED}", prefixes.join("|"));
    let patterns: [(&str, Check); 7] = [
        (&token(&TOKENS.join("|")), |token| !is_words(token)),
        (&token(&others), is_random),
        (&token(PREFIXED), |token| {
            let is_drawn = |run: &str| run.len() >= 32 && has_all_classes(run) && is_random(run);
            // A lock file's checksums have this shape too.
            !token.starts_with("sha") && token.split(['-', '_']).any(is_drawn)
        }),
        (PRIVATE_KEY, |block| block.split(|c: char| !c.is_ascii_alphanumeric()).any(|run| run.len() >= 16)),
        (URL_PASSWORD, |password| {
            // In `host:8080/a@b`, what comes before the slash is a port.
            let is_port = |it: &str| it.is_empty() || it.parse::<u16>().is_ok() || it.eq_ignore_ascii_case("port");
            !is_placeholder(password) && !password.split_once('/').is_some_and(|(first, _)| is_port(first))
        }),
        (WEBHOOK, |_| true),
        (AUTHORIZATION, |token| !is_words(token.trim_end_matches('='))),
    ];
    let regex = RegexBuilder::new(&patterns.map(|(pattern, _)| pattern).join("|")).unicode(false).build();
    Patterns { regex: regex.expect("the patterns are valid"), checks: patterns.map(|(_, check)| check) }
});

/// The places of the secrets, in order.
pub(super) fn find(text: &str) -> Vec<Range<usize>> {
    let mut secrets = Vec::new();
    scan(text, 0, 2, &mut secrets);
    secrets
}

/// A capture that fails its check may still hold a secret, as `sk-learn-ghp_…` does, so it is scanned in its turn.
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
