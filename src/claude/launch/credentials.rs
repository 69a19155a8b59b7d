//! Keeps the sidecar's credentials from a session or a project that brings a credential or a gateway of its own.

use std::ffi::OsStr;

use crate::claude::files::config::{config_dir, global_config, is_on, read_json};
use crate::process::environment::Environment;

pub const HELPER_SETTING: &str = "apiKeyHelper";
pub const ANTHROPIC_URL: &str = "https://api.anthropic.com";
const URL_VARIABLE: &str = "ANTHROPIC_BASE_URL";
const HEADERS: &str = "ANTHROPIC_CUSTOM_HEADERS";

/// One way to reach a model, by the names of its variables.
struct Provider {
    /// Any one of these variables chooses the provider.
    switches: &'static [&'static str],
    addresses: &'static [&'static str],
    credentials: &'static [&'static str],
    /// Set for a gateway that came with no credential. Without it, the CLI would send one that it finds on the disk.
    no_credential: (&'static str, &'static str),
}

static ANTHROPIC: Provider = Provider {
    switches: &[],
    addresses: &[URL_VARIABLE, "ANTHROPIC_UNIX_SOCKET"],
    credentials: &[
        "ANTHROPIC_API_KEY",
        "ANTHROPIC_AUTH_TOKEN",
        "ANTHROPIC_IDENTITY_TOKEN",
        "ANTHROPIC_IDENTITY_TOKEN_FILE",
        "ANTHROPIC_PROFILE",
        "CLAUDE_CODE_API_KEY_FILE_DESCRIPTOR",
        "CLAUDE_CODE_HOST_CREDS_FILE",
        "CLAUDE_CODE_OAUTH_REFRESH_TOKEN",
        "CLAUDE_CODE_OAUTH_TOKEN",
        "CLAUDE_CODE_OAUTH_TOKEN_FILE_DESCRIPTOR",
    ],
    no_credential: ("ANTHROPIC_AUTH_TOKEN", "none"),
};

static CLOUDS: [Provider; 3] = [
    Provider {
        switches: &["CLAUDE_CODE_USE_BEDROCK", "CLAUDE_CODE_USE_MANTLE", "CLAUDE_CODE_USE_ANTHROPIC_AWS"],
        addresses: &["ANTHROPIC_BEDROCK_BASE_URL", "ANTHROPIC_BEDROCK_MANTLE_BASE_URL", "ANTHROPIC_AWS_BASE_URL"],
        credentials: &[
            "ANTHROPIC_AWS_API_KEY",
            "AWS_ACCESS_KEY_ID",
            "AWS_BEARER_TOKEN_BEDROCK",
            "AWS_CONTAINER_AUTHORIZATION_TOKEN",
            "AWS_CONTAINER_CREDENTIALS_FULL_URI",
            "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI",
            "AWS_PROFILE",
            "AWS_SECRET_ACCESS_KEY",
            "AWS_SESSION_TOKEN",
            "AWS_WEB_IDENTITY_TOKEN_FILE",
        ],
        no_credential: ("AWS_BEARER_TOKEN_BEDROCK", "none"),
    },
    Provider {
        switches: &["CLAUDE_CODE_USE_VERTEX", "CLAUDE_CODE_USE_ANTHROPIC_GOOGLE_CLOUD"],
        addresses: &["ANTHROPIC_VERTEX_BASE_URL", "ANTHROPIC_GOOGLE_CLOUD_BASE_URL"],
        credentials: &["GOOGLE_APPLICATION_CREDENTIALS"],
        no_credential: ("CLAUDE_CODE_SKIP_VERTEX_AUTH", "1"),
    },
    Provider {
        switches: &["CLAUDE_CODE_USE_FOUNDRY"],
        addresses: &["ANTHROPIC_FOUNDRY_BASE_URL", "ANTHROPIC_FOUNDRY_RESOURCE"],
        credentials: &["ANTHROPIC_FOUNDRY_API_KEY", "ANTHROPIC_FOUNDRY_AUTH_TOKEN", "AZURE_CLIENT_SECRET"],
        no_credential: ("CLAUDE_CODE_SKIP_FOUNDRY_AUTH", "1"),
    },
];

/// These variables go with a request to any provider, or lead the CLI to another login.
const COMPANIONS: [&str; 5] = [
    HEADERS,
    "CLAUDE_CODE_CLIENT_CERT",
    "CLAUDE_CODE_CLIENT_KEY",
    "CLAUDE_CODE_CLIENT_KEY_PASSPHRASE",
    "CLAUDE_SECURESTORAGE_CONFIG_DIR",
];

/// What a session, or its project, brings itself.
#[derive(Default)]
pub struct Brought {
    pub variables: Environment,
    /// A login in a config directory of its own, or a key helper in its own settings.
    pub has_login: bool,
}

/// What has to change so that none of the sidecar's credentials is used or seen.
#[derive(Debug, PartialEq, Eq)]
pub struct Separation {
    pub withheld: Vec<&'static str>,
    pub placeholder: Option<(&'static str, &'static str)>,
}

impl Brought {
    /// `None` for a session that goes by the sidecar's credential. The sidecar's gateway is never withheld: many serve
    /// one key for each user, and without the address that key would go to another server.
    pub fn separation_from(&self, sidecar: &Environment) -> Option<Separation> {
        let own = &self.variables;
        let differs = |name: &&str| own.get(name).is_some_and(|value| Some(value) != sidecar.get(name));
        let is_brought = |provider: &Provider| provider.credentials.iter().chain(provider.addresses).any(differs);
        let has_header = differs(&HEADERS) && own.get(HEADERS).is_some_and(holds_credential);
        let brings_anthropic = self.has_login || has_header || is_brought(&ANTHROPIC);
        let [own_cloud, sidecars_cloud] = [own, sidecar].map(chosen_cloud);
        let cloud = own_cloud.or(sidecars_cloud.filter(|_| !brings_anthropic));
        if !brings_anthropic && !cloud.is_some_and(is_brought) {
            return None;
        }
        let provider = cloud.unwrap_or(&ANTHROPIC);
        // A cloud's general keys are for the shells' own tools, unless a model is reached with them.
        let is_for_model = |name: &&str| name.starts_with("ANTHROPIC_") || name.ends_with("_BEDROCK");
        let clouds_keys = CLOUDS.iter().flat_map(|cloud| cloud.credentials).copied().filter(is_for_model);
        let in_use = [&ANTHROPIC].into_iter().chain(cloud).chain(sidecars_cloud).flat_map(|it| it.credentials);
        let other_clouds = CLOUDS.iter().filter(|other| other.switches != provider.switches).flat_map(|it| it.switches);
        let names = in_use.chain(other_clouds).copied().chain(clouds_keys).chain(COMPANIONS);
        let mut withheld: Vec<_> = names.filter(|name| own.get(name).is_none()).collect();
        withheld.sort_unstable();
        withheld.dedup();
        let has_credential =
            self.has_login && cloud.is_none() || provider.credentials.iter().any(|name| own.get(name).is_some());
        let needs_placeholder = !has_credential && (cloud.is_none() || provider.addresses.iter().any(differs));
        Some(Separation { withheld, placeholder: needs_placeholder.then_some(provider.no_credential) })
    }
}

fn chosen_cloud(env: &Environment) -> Option<&'static Provider> {
    CLOUDS.iter().find(|cloud| cloud.switches.iter().any(|name| is_on(env, name)))
}

fn holds_credential(headers: &OsStr) -> bool {
    let headers = headers.to_string_lossy().to_ascii_lowercase();
    headers
        .lines()
        .filter_map(|line| line.split_once(':'))
        .any(|it| ["authorization", "x-api-key"].contains(&it.0.trim()))
}

/// Whether somebody has logged in with this config directory. It blocks. On macOS the token is in the keychain, and
/// only the account is in a file.
pub fn has_login(env: &Environment) -> bool {
    let folder = config_dir(env);
    let has_account = || {
        let config = global_config(env);
        config["primaryApiKey"].is_string() || config["oauthAccount"].is_object()
    };
    read_json(&folder.join(".credentials.json"))["claudeAiOauth"].is_object() || has_account()
}

/// The variables that decide where a CLI in `env` sends its credential, each with a value that keeps it so.
pub fn route(env: &Environment) -> Vec<(&'static str, String)> {
    let switches = CLOUDS.iter().flat_map(|cloud| cloud.switches);
    let addresses = chosen_cloud(env).into_iter().chain([&ANTHROPIC]).flat_map(|provider| provider.addresses);
    // The shells inherit these, and a program on Anthropic's Python library fails on an empty address.
    let unset = |name| if name == URL_VARIABLE { ANTHROPIC_URL } else { "" };
    let value = |name| env.get(name).map_or(unset(name).into(), |value| value.to_string_lossy().into_owned());
    switches.chain(addresses).map(|&name| (name, value(name))).collect()
}

/// The variables that choose a provider or name its address.
pub fn route_variables() -> impl Iterator<Item = &'static str> {
    CLOUDS.iter().chain([&ANTHROPIC]).flat_map(|provider| provider.switches.iter().chain(provider.addresses)).copied()
}

/// The variables that hold a credential, or go with one.
pub fn variables() -> impl Iterator<Item = &'static str> {
    CLOUDS.iter().chain([&ANTHROPIC]).flat_map(|provider| provider.credentials).copied().chain(COMPANIONS)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn environment(pairs: &str) -> Environment {
        let mut env = Environment::default();
        pairs.split_whitespace().filter_map(|pair| pair.split_once('=')).for_each(|(name, value)| env.set(name, value));
        env
    }

    /// The names that are left of the sidecar's, and then the placeholder's.
    fn left(sidecar: &str, own: &str) -> String {
        let brought = Brought { variables: environment(own), has_login: false };
        let Some(it) = brought.separation_from(&environment(sidecar)) else { return "all".into() };
        let names = sidecar.split(' ').filter_map(|pair| Some(pair.split_once('=')?.0));
        let names = names.filter(|name| !it.withheld.contains(name)).chain(it.placeholder.map(|(name, _)| name));
        names.collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn an_own_credential_or_gateway_withholds_the_sidecars_credentials() {
        let sidecar = "ANTHROPIC_BASE_URL=a ANTHROPIC_API_KEY=k ANTHROPIC_CUSTOM_HEADERS=h:v AWS_PROFILE=p";
        for (own, expected) in [
            ("OTHER=1 AWS_PROFILE=q", "all"),
            ("ANTHROPIC_BASE_URL=a ANTHROPIC_API_KEY=k", "all"),
            ("ANTHROPIC_AUTH_TOKEN= ANTHROPIC_CUSTOM_HEADERS=team:x", "all"),
            ("CLAUDE_CODE_USE_BEDROCK=1", "all"),
            ("CLAUDE_CODE_OAUTH_TOKEN=t", "ANTHROPIC_BASE_URL AWS_PROFILE"),
            ("ANTHROPIC_BASE_URL=b", "ANTHROPIC_BASE_URL AWS_PROFILE ANTHROPIC_AUTH_TOKEN"),
            ("CLAUDE_CODE_USE_BEDROCK=1 AWS_ACCESS_KEY_ID=i", "ANTHROPIC_BASE_URL"),
        ] {
            assert_eq!(left(sidecar, own), expected, "{own}");
        }
    }

    #[test]
    fn a_route_holds_the_provider_and_its_addresses() {
        let set = |pairs| {
            let route = route(&environment(pairs)).into_iter().filter(|(_, value)| !value.is_empty());
            route.map(|(name, value)| format!("{name}={value}")).collect::<Vec<_>>().join(" ")
        };
        assert_eq!(set("ANTHROPIC_API_KEY=k"), "ANTHROPIC_BASE_URL=https://api.anthropic.com");
        let bedrock = "CLAUDE_CODE_USE_BEDROCK=1 ANTHROPIC_BEDROCK_BASE_URL=b ANTHROPIC_BASE_URL=a";
        assert_eq!(set(bedrock), bedrock);
    }

    #[test]
    fn the_sidecars_cloud_serves_only_a_session_that_brings_its_keys_or_nothing() {
        let sidecar = "CLAUDE_CODE_USE_BEDROCK=1 AWS_SESSION_TOKEN=s AWS_REGION=r";
        for (own, expected) in [
            ("AWS_REGION=other", "all"),
            ("ANTHROPIC_API_KEY=k", "AWS_REGION"),
            ("AWS_ACCESS_KEY_ID=i", "CLAUDE_CODE_USE_BEDROCK AWS_REGION"),
            ("ANTHROPIC_BEDROCK_BASE_URL=b", "CLAUDE_CODE_USE_BEDROCK AWS_REGION AWS_BEARER_TOKEN_BEDROCK"),
        ] {
            assert_eq!(left(sidecar, own), expected, "{own}");
        }
    }
}
