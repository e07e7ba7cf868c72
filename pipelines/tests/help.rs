//! Tests the help texts. This target has the name of the end-to-end tests, so that choosing those
//! makes Cargo build the binary that they run.

use std::process::Command;

fn help(arguments: &[&str]) -> String {
    String::from_utf8(
        Command::new(env!("CARGO_BIN_EXE_invigil"))
            .args(arguments)
            .arg("--help")
            .output()
            .unwrap()
            .stdout,
    )
    .unwrap()
}

#[test]
fn every_command_shows_an_example() {
    let overview = help(&[]);
    let listed = overview
        .lines()
        .skip_while(|line| *line != "Commands:")
        .skip(1)
        .map_while(|line| line.split_whitespace().next());
    let commands: Vec<_> = listed.filter(|command| *command != "help").collect();
    assert!(commands.contains(&"check"), "{overview}");
    for command in commands {
        assert!(
            help(&[command]).contains(&format!("Examples:\n  invigil {command} ")),
            "{command}"
        );
    }
}
