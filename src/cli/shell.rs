//! Writing a command as a line for a shell, and reading one back.

use anyhow::{Result, ensure};

/// What PowerShell needs before a program whose name is quoted.
const CALL: &str = "& ";
/// PowerShell takes each of these for a single quote.
const QUOTES: [char; 5] = ['\'', '‘', '’', '‚', '‛'];

#[derive(Clone, Copy)]
pub enum Shell {
    Posix,
    PowerShell,
}

impl Shell {
    /// The one that this system's users type in.
    pub const NATIVE: Self = if cfg!(windows) { Self::PowerShell } else { Self::Posix };

    /// A line for PowerShell is bare where it can be, since any other shell on Windows then reads it too.
    pub fn join<'a>(self, words: impl IntoIterator<Item = &'a String>) -> Result<String> {
        let words = Vec::from_iter(words.into_iter().map(String::as_str));
        match self {
            Self::Posix => Ok(shlex::try_join(words)?),
            Self::PowerShell if words.iter().all(|word| is_bare(word)) => Ok(words.join(" ")),
            Self::PowerShell => {
                Ok(CALL.to_owned() + &words.into_iter().map(quoted).collect::<Result<Vec<_>>>()?.join(" "))
            }
        }
    }
}

/// The words of a line that [`Shell::join`] wrote for either shell. One with an open quote has none.
pub fn split(line: &str) -> Vec<String> {
    line.strip_prefix(CALL).map_or_else(|| shlex::split(line), split_for_powershell).unwrap_or_default()
}

fn is_bare(word: &str) -> bool {
    !word.is_empty() && word.chars().all(|it| it.is_alphanumeric() || "/:._-=+".contains(it))
}

fn quoted(word: &str) -> Result<String> {
    ensure!(!word.contains('"'), "Windows PowerShell would drop the \" in `{word}`; choose a name without one");
    let doubled = word.chars().flat_map(|it| std::iter::repeat_n(it, if QUOTES.contains(&it) { 2 } else { 1 }));
    Ok(if is_bare(word) { word.to_owned() } else { format!("'{}'", String::from_iter(doubled)) })
}

fn split_for_powershell(line: &str) -> Option<Vec<String>> {
    let (mut words, mut word, mut is_quoted) = (Vec::new(), None::<String>, false);
    let mut characters = line.chars().peekable();
    while let Some(character) = characters.next() {
        if character.is_whitespace() && !is_quoted {
            words.extend(word.take());
            continue;
        }
        let word = word.get_or_insert_default();
        if !QUOTES.contains(&character) {
            word.push(character);
        } else if let Some(second) = characters.next_if(|next| is_quoted && QUOTES.contains(next)) {
            word.push(second);
        } else {
            is_quoted = !is_quoted;
        }
    }
    words.extend(word);
    (!is_quoted).then_some(words)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn line(shell: Shell, words: &[&str]) -> Result<String> {
        shell.join(&Vec::from_iter(words.iter().copied().map(str::to_owned)))
    }

    #[test]
    fn powershell_is_told_to_call_a_quoted_program() {
        let bare = ["C:/Users/ann/annals.exe", "hook", "--user=ann"];
        assert_eq!(line(Shell::PowerShell, &bare).unwrap(), "C:/Users/ann/annals.exe hook --user=ann");
        let spaced = ["C:/Users/Ann O'Hara/annals.exe", "hook", "--user=$a’s"];
        assert_eq!(
            line(Shell::PowerShell, &spaced).unwrap(),
            "& 'C:/Users/Ann O''Hara/annals.exe' hook '--user=$a’’s'"
        );
        assert!(line(Shell::PowerShell, &["annals", "--user=\"a\""]).is_err());
    }

    #[test]
    fn a_line_is_read_back_as_it_was_written() {
        for shell in [Shell::Posix, Shell::PowerShell] {
            for word in ["plain", "José", "", "a b", r"C:\a\b", "'", "it's ‘so’", "$x `y` %z%", "a;b&c", "& "] {
                let words = [word, "hook", word];
                assert_eq!(split(&line(shell, &words).unwrap()), words);
            }
        }
        assert!(split("& 'open hook").is_empty());
    }
}
