//! Keeps local MCP servers within reach behind a proxy.
//!
//! The CLI sends even a request for `localhost` through `HTTP_PROXY`, and a proxy on another machine can't deliver it.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::net::IpAddr;

use hyper::Uri;
use serde_json::{Map, Value};

use crate::process::environment::Environment;

const PROXY_VARS: [&str; 6] = ["http_proxy", "HTTP_PROXY", "https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY"];
/// In the order in which the CLI reads them.
const NO_PROXY_VARS: [&str; 2] = ["no_proxy", "NO_PROXY"];
const LOOPBACK: [&str; 4] = ["localhost", "127.0.0.1", "::1", "[::1]"];

/// Adds this machine to `NO_PROXY`. If the model is on this machine too, it keeps its route, and only `servers` are added.
pub fn bypass_for_local_servers(env: &mut Environment, servers: Option<&BTreeMap<String, Map<String, Value>>>) {
    let is_bypassed = NO_PROXY_VARS.iter().any(|name| env.get(name).is_some_and(|hosts| hosts == "*"));
    if is_bypassed || PROXY_VARS.iter().all(|name| env.get(name).is_none()) {
        return;
    }
    let urls = servers.into_iter().flat_map(BTreeMap::values).filter_map(|server| server.get("url")?.as_str());
    let mut hosts: Vec<_> = urls.filter_map(local_address).collect();
    if env.get("ANTHROPIC_BASE_URL").and_then(|url| local_address(url.to_str()?)).is_none() {
        hosts.extend(LOOPBACK.map(String::from));
    }
    if hosts.is_empty() {
        return;
    }
    let inherited = NO_PROXY_VARS.iter().find_map(|name| env.get(name)).map(OsString::from);
    for name in NO_PROXY_VARS {
        let mut list = env.get(name).map(OsString::from).or_else(|| inherited.clone()).unwrap_or_default();
        list.push(format!("{}{}", if list.is_empty() { "" } else { "," }, hosts.join(",")));
        env.set(name, list);
    }
}

/// The `host:port` of a URL on this machine.
fn local_address(url: &str) -> Option<String> {
    let url: Uri = url.parse().ok()?;
    let host = url.host()?.to_ascii_lowercase();
    let is_local = match host.trim_matches(['[', ']']).parse::<IpAddr>() {
        Ok(address) => address.is_loopback() || address.is_unspecified(),
        Err(_) => host == "localhost" || host.ends_with(".localhost"),
    };
    let default_port = if matches!(url.scheme_str(), Some("https" | "wss")) { 443 } else { 80 };
    is_local.then(|| format!("{host}:{}", url.port_u16().unwrap_or(default_port)))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn no_proxy(vars: &[(&str, &str)]) -> Option<String> {
        let mut env = Environment::default();
        for (name, value) in vars {
            env.set(name, value);
        }
        let servers = json!({ "a": { "url": "http://127.0.0.2:81/mcp" }, "b": { "url": "https://example.invalid" } });
        bypass_for_local_servers(&mut env, Some(&serde_json::from_value(servers).unwrap()));
        env.get("NO_PROXY").map(|hosts| hosts.to_string_lossy().into())
    }

    #[test]
    fn only_this_machine_is_added_and_only_behind_a_proxy() {
        let proxy = ("https_proxy", "http://proxy.invalid");
        assert_eq!(no_proxy(&[]), None);
        assert_eq!(no_proxy(&[proxy, ("NO_PROXY", "*")]).unwrap(), "*");
        assert_eq!(no_proxy(&[proxy, ("no_proxy", "a")]).unwrap(), "a,127.0.0.2:81,localhost,127.0.0.1,::1,[::1]");
        assert_eq!(no_proxy(&[proxy, ("ANTHROPIC_BASE_URL", "http://localhost:82")]).unwrap(), "127.0.0.2:81");
    }
}
