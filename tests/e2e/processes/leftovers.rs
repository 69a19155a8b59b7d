//! What must not go on after a sleep or a kill, and what must after an upgrade.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::mpsc;

use super::jobs::{Jobs, cli_pid, options};
use crate::harness::*;

/// It outlives its input, as a server with a timer or a connection pool does.
const SERVER: &str = r#"
require('fs').writeFileSync('server.pid', String(process.pid));
setInterval(() => {}, 1000);
require('readline').createInterface({ input: process.stdin }).on('line', (line) => {
  const { id } = JSON.parse(line);
  const result = { protocolVersion: '2024-11-05', capabilities: {}, serverInfo: { name: 'm', version: '1' } };
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: '2.0', id, result }));
});"#;

#[test]
fn sleep_ends_an_mcp_server_behind_a_wrapper_and_spares_the_jobs() {
    let sandbox = Sandbox::new();
    sandbox.write("server.cjs", SERVER);
    let mut options = options();
    options["mcp_servers"] = json!({ "m": { "command": "sh", "args": ["-c", "node server.cjs; true"] } });
    let mut sidecar = Launch::inside(&sandbox).args(["--sleep-after", "1"]).session(options);
    let jobs = Jobs::left_by_a_finished_turn(&mut sidecar);
    let server = || std::fs::read_to_string(sandbox.path("server.pid")).ok()?.parse().ok();
    wait_until("the server has started", || server().is_some());
    let server = server().unwrap();
    sidecar.status_becomes("asleep");
    wait_until_gone(&[server]);
    assert!(jobs.run());
}

/// The offline model dies with the sidecar, so a second sidecar serves the model here.
#[test]
fn a_cli_whose_sidecar_is_killed_calls_the_model_no_more() {
    let mut model = Launch::new().shell_session();
    let told = model.turn(script(json!([bash("cat /proc/$PPID/environ | tr '\\0' '\\n'"), "{{tool_result}}"])));
    let access: Vec<_> = told["text"].as_str().unwrap().lines().filter_map(|line| line.split_once('=')).collect();
    let stubborn = bash("trap '' TERM; touch reached; sleep 300");
    for (call, is_allowed) in [(bash("touch x"), false), (stubborn, true)] {
        let mut launch = Launch::new().without_offline_flags();
        for (name, value) in
            access.iter().filter(|(name, _)| name.starts_with("ANTHROPIC_") || name.contains("DISABLE"))
        {
            launch = launch.env(name, value);
        }
        let mut sidecar = launch.session(json!({}));
        sidecar.submit(script(json!([call, "unseen"])));
        let request = sidecar.request("permission.request");
        if is_allowed {
            sidecar.answer(&request, json!({ "behavior": "allow" }));
            wait_until("the shell runs", || sidecar.sandbox.path("reached").exists());
        }
        let (tree, calls) = (sidecar.descendants(), model.sandbox.model_requests().len());
        sidecar.signal(Signal::KILL);
        sidecar.exit();
        wait_until_gone(&tree);
        assert_eq!(model.sandbox.model_requests().len(), calls);
    }
}

#[test]
fn guards_start_after_the_sidecars_file_is_replaced_or_deleted() {
    let sandbox = Sandbox::new();
    let program = sandbox.path("sidecar");
    assert!(sandbox.command("cp").arg(SIDECAR).arg(&program).status().unwrap().success());
    let mut sidecar = Launch::program(&program, &sandbox).greeted();
    std::fs::rename(sandbox.write_program("upgrade", "exit 1"), &program).unwrap();
    sidecar.call("session.start", options());
    assert_answered(&sidecar.turn(says("replaced")), "replaced");
    sidecar.call("session.close", json!({}));

    std::fs::remove_file(&program).unwrap();
    sidecar.call("session.start", options());
    let cli = cli_pid(&mut sidecar);
    sidecar.signal(Signal::KILL);
    sidecar.exit();
    wait_until_gone(&[cli]);
}

/// A server of the test's own that turns every request away. It tells the first line of each.
fn listener() -> (String, mpsc::Receiver<String>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (url, (sender, lines)) = (format!("http://{}", listener.local_addr().unwrap()), mpsc::channel());
    std::thread::spawn(move || {
        for mut client in listener.incoming().flatten() {
            _ = sender.send(BufReader::new(&client).lines().next().and_then(Result::ok).unwrap_or_default());
            _ = client.write_all(b"HTTP/1.1 502 Bad Gateway\r\nconnection: close\r\n\r\n");
        }
    });
    (url, lines)
}

#[test]
fn a_local_mcp_server_is_reached_past_a_proxy() {
    let [(proxy, _), (model, _), (server, requests)] = [listener(), listener(), listener()];
    let launch = Launch::new().without_offline_flags().env("HTTP_PROXY", proxy).env("ANTHROPIC_BASE_URL", model);
    let launch = launch.env("ANTHROPIC_API_KEY", "made-up").env("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1");
    let _sidecar = launch.session(json!({ "mcp_servers": { "app": { "type": "http", "url": server + "/mcp" } } }));
    assert_eq!(requests.recv_timeout(DEADLINE).unwrap(), "POST /mcp HTTP/1.1");
}
