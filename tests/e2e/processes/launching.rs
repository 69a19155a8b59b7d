//! `--shell-env`, and the subcommand `cli`.

use crate::harness::*;

/// What `cli` prints and logs when the CLI is a script that shows its environment.
fn variables(sandbox: &Sandbox, profile: &str, shell: &str) -> (String, String) {
    sandbox.write("../home/.bash_profile", profile);
    let cli = sandbox.write_program("show", r#"echo "$PATH|$TWO_LINES|$ANTHROPIC_API_KEY|$ANTHROPIC_MODEL""#);
    let launch = Launch::inside(sandbox).without_offline_flags().cli(cli).env("SHELL", shell);
    let output = launch.env("ANTHROPIC_API_KEY", "hosts").args(["--shell-env", "cli"]).command().output().unwrap();
    assert!(output.status.success(), "{output:?}");
    (String::from_utf8(output.stdout).unwrap(), String::from_utf8(output.stderr).unwrap())
}

#[test]
fn the_login_shell_gives_its_variables_but_not_another_account() {
    let profile =
        "echo Welcome; sleep 300 &\nexport PATH=/mine TWO_LINES='a\nb=c' ANTHROPIC_API_KEY=users ANTHROPIC_MODEL=m";
    assert_eq!(variables(&Sandbox::new(), profile, "/bin/bash"), ("/mine|a\nb=c|hosts|m\n".into(), String::new()));
}

#[test]
fn a_shell_that_fails_or_hangs_is_named_and_changes_nothing() {
    for (profile, shell, cause) in [
        ("exit 1", "/bin/bash", "did not print"),
        ("export TWO_LINES=1; sleep 300", "/bin/bash", "no answer in 5 s"),
        ("", "/missing/shell", "No such file"),
    ] {
        let (shown, log) = variables(&Sandbox::new(), profile, shell);
        assert!(shown.ends_with("||hosts|\n") && log.contains(shell) && log.contains(cause), "{shown} {log}");
    }
}

#[test]
fn a_session_finds_a_tool_on_the_login_shells_path() {
    let sandbox = Sandbox::new();
    sandbox.write_program("mine", "echo RAN");
    sandbox.write("../home/.bash_profile", format!("export PATH={}:$PATH", sandbox.work().display()));
    let mut sidecar = Launch::inside(&sandbox).env("SHELL", "/bin/bash").args(["--shell-env"]).shell_session();
    assert_answered(&sidecar.turn(script(json!([bash("mine"), "{{tool_result}}"]))), "RAN");
}

#[test]
fn the_subcommand_hands_over_every_argument_and_the_exit_code() {
    let sandbox = Sandbox::new();
    let cli = sandbox.write_program("show", r#"printf '%s|' "$@"; exit 7"#);
    for args in [&["--help", "--version"][..], &["auth", "login", "--claude", "a b", "--"], &["-p"]] {
        for launch in [Launch::inside(&sandbox), Launch::inside(&sandbox).without_offline_flags()] {
            let output = launch.cli(&cli).command().arg("cli").args(args).output().unwrap();
            assert_eq!((output.status.code(), output.stdout), (Some(7), (args.join("|") + "|").into()));
        }
    }
}
