//! What a name says of its value.

use super::words::{is_among, words};

/// The most words of a name that are looked at.
const MAX_WORDS: usize = 64;

/// After one of these, `key` is a credential.
const SECRET_KEYS: &str = "access account admin api app auth client consumer encryption license master private secret \
    service signing subscription";
/// After one of these, `secret` or `pass` is a password.
const ACCOUNTS: &str = "admin api app auth client database db jwt mail mysql proxy redis root session smtp user wifi";
/// After one of these, `key` or `token` finds something and opens nothing.
const LOOKUP_KEYS: &str = "cache continuation dedup foreign host idempotency lookup object page partition primary pub \
    public row sort";
/// These may end a name without changing what it is of.
const STAGES: &str = "dev development live local new old prod production staging test";
/// Before one of these, a word only says what the value is about: `TOKEN_URL` is no token.
const ABOUT: &str = "algorithm arn at count dir endpoint env error expires expiry field file fingerprint format hash \
    header hint id ids label len length limit manager method mode name path pattern policy prefix prompt provider ref \
    regex size source store timeout ttl type uri url usage var version";

/// The weakest comes first.
#[derive(Debug, Clone, Copy, PartialEq, PartialOrd)]
pub(super) enum Claim {
    /// `key`, which is mostly an id.
    Perhaps,
    /// `mailgun_key`.
    Likely,
    /// `api_key`, `token`.
    Token,
    /// `secret`, `ski_pass`, `password_help`: any word will do for one, but the name has other uses.
    Secret,
    /// `password`, `client_secret`, `SMTP_PASS`, which mean nothing else.
    Password,
}

impl Claim {
    pub fn of(name: &str) -> Option<Self> {
        let words: Vec<_> = words(name).take(MAX_WORDS).map(str::to_ascii_lowercase).collect();
        let is_variable = words.len() > 1 && is_in_capitals(name);
        let claim_at = |at: usize| {
            let (word, before) = (words[at].as_str(), at.checked_sub(1).map(|at| words[at].as_str()));
            let ends = |endings: &str| endings.split(' ').any(|ending| word.ends_with(ending));
            let follows = |list| before.is_some_and(|before| is_among(list, before));
            let is_last = at + 1 == words.len();
            let ends_name = words[at + 1..].iter().all(|word| is_among(STAGES, word) || word.parse::<u8>().is_ok());
            let password_if =
                |is_plain| Some(if ends_name && (is_plain || is_variable) { Self::Password } else { Self::Secret });
            match word {
                _ if ends("password passwords passwd passphrase passcode requirepass") => password_if(true),
                "psk" if is_last => password_if(true),
                _ if ends("secret") => password_if(follows(ACCOUNTS)),
                "pass" | "pw" | "pwd" | "psw" if before.is_some() => password_if(follows(ACCOUNTS)),
                _ if follows(LOOKUP_KEYS) => None,
                _ if ends("token credential credentials") || word == "pwd" => Some(Self::Token),
                _ if word.strip_suffix("key").is_some_and(|stem| is_among(SECRET_KEYS, stem)) => Some(Self::Token),
                "key" | "keys" | "tokens" if follows(SECRET_KEYS) => Some(Self::Token),
                "key" | "keys" if before.is_some() => Some(Self::Likely),
                "auth" | "authorization" if is_last => Some(Self::Likely),
                "key" | "pass" => Some(Self::Perhaps),
                _ => None,
            }
        };
        let is_about = |at: usize| words[at + 1..].iter().any(|word| is_among(ABOUT, word));
        // Only the last word that tells is sure: `password_reset_token` is a token.
        (0..words.len()).rev().filter(|&at| !is_about(at)).find_map(claim_at)
    }
}

/// As an environment variable's name is.
pub(super) fn is_in_capitals(name: &str) -> bool {
    !name.contains(|c: char| c.is_ascii_lowercase())
}
