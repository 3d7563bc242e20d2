//! Shell completions.

use std::process::Command;

use crate::support::{Scratch, succeeded};

#[test]
#[cfg(unix)]
fn bash_completes_commands_and_flags() {
    let scratch = Scratch::new();
    let script = scratch.file("annals.bash", scratch.text(&["completions", "bash"]));
    let complete = r#"source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
        _annals annals "${COMP_WORDS[COMP_CWORD]}" "${COMP_WORDS[COMP_CWORD - 1]}"; echo "${COMPREPLY[*]}""#;
    for (typed, offered) in [("annals sea", "search"), ("annals fact retr", "retract"), ("annals log --ar", "--around")]
    {
        let output = Command::new("bash").args(["-c", complete, &script]).args(typed.split(' ')).output().unwrap();
        assert_eq!(succeeded(output).trim(), offered, "{typed}");
    }
    assert!(!scratch.store().exists());
}

#[test]
fn every_shell_has_a_script() {
    let scratch = Scratch::new();
    for shell in ["bash", "elvish", "fish", "powershell", "zsh"] {
        let script = scratch.text(&["completions", shell]);
        assert!(script.contains("known-at"), "{shell}");
        assert_eq!(scratch.json(&["completions", shell])["script"], script);
    }
    assert!(scratch.failure(2, &["completions", "csh"]).contains("zsh"));
}
