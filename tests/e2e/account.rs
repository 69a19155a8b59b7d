//! `account.read`.

use crate::harness::*;

#[test]
fn the_login_is_read_anew_each_time_and_no_projects_settings_count() {
    let sandbox = Sandbox::new();
    let (profile, helper) = (sandbox.path("profile"), json!({ "apiKeyHelper": "echo made-up" }).to_string());
    sandbox.write(".claude/settings.json", &helper);
    let mut sidecar = Launch::inside(&sandbox).without_offline_flags().env("CLAUDE_CONFIG_DIR", &profile).greeted();
    assert_eq!(sidecar.call("account.read", json!({})), json!({ "logged_in": false, "source": "none" }));
    sandbox.write(profile.join("settings.json"), helper);
    assert_eq!(sidecar.call("account.read", json!({})), json!({ "logged_in": true, "source": "apiKeyHelper" }));
    assert_eq!(sidecar.refused("account.read", json!({ "profile": "nobody" }))["code"], "unknownProfile");
}

#[test]
fn a_cli_that_is_too_old_or_fails_is_no_logout() {
    for (complaint, code) in [("error: unknown option '--json'", "unsupported"), ("out of memory", "cliFailed")] {
        let sandbox = Sandbox::new();
        let cli = sandbox.write_program("claude", &format!("echo \"{complaint}\" >&2; exit 1"));
        let mut sidecar = Launch::inside(&sandbox).cli(cli).greeted();
        assert_eq!(sidecar.refused("account.read", json!({}))["code"], code);
    }
}
