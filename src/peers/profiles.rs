//! Profiles: the config directories that this user has. All of it reads files, so call it off the runtime's thread.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{fs, io};

use serde::Deserialize;
use serde_json::json;

use crate::claude::files::config::{self, CONFIG_DIR_VAR};
use crate::process::environment::Environment;
use crate::process::paths::real_path;
use crate::wire::error::{ErrorCode, Refusal};
use crate::wire::peers::{self as wire, ProfileListResult, ProfileSource};

/// Where claude-code-auth-switch keeps its list, under the home directory. The first that exists counts.
const PROFILES_FILES: [[&str; 2]; 2] = [[".claude", "auth-switch.yaml"], [".claude-profiles", "config.yaml"]];
const SIGNS_OF_A_CONFIG_DIR: [&str; 3] = ["sessions", ".claude.json", "settings.json"];

#[derive(Debug)]
pub struct Profile {
    pub name: String,
    pub config_dir: PathBuf,
    pub source: ProfileSource,
    pub current: bool,
    pub description: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(expecting = "a map with `profiles`")]
struct ProfilesFile {
    profiles_dir: Option<String>,
    profiles: Option<BTreeMap<String, Option<ProfileEntry>>>,
}

#[derive(Deserialize)]
#[serde(expecting = "a map with an optional `description`")]
struct ProfileEntry {
    description: Option<String>,
}

impl Profile {
    /// `env` as this profile's CLI must get it.
    pub fn environment(&self, env: &Environment) -> Environment {
        let mut env = env.clone();
        match self.source {
            // Naming `~/.claude` outright would move the CLI's `~/.claude.json` into it.
            ProfileSource::Default => env.remove(CONFIG_DIR_VAR),
            _ => env.set(CONFIG_DIR_VAR, &self.config_dir),
        }
        env
    }
}

/// `env` for the named profile. With no name it stays as it is, and no file is read.
pub fn environment(env: &Environment, profile: Option<&str>) -> Result<Environment, Refusal> {
    match profile {
        Some(name) => Ok(named(&discover(env)?, name)?.environment(env)),
        None => Ok(env.clone()),
    }
}

pub fn list(env: &Environment) -> Result<ProfileListResult, Refusal> {
    let describe = |Profile { name, config_dir, source, current, description }| wire::Profile {
        name,
        config_dir: config_dir.to_string_lossy().into_owned(),
        source,
        current,
        description,
    };
    Ok(ProfileListResult { profiles: discover(env)?.into_iter().map(describe).collect() })
}

pub fn named<'a>(profiles: &'a [Profile], name: &str) -> Result<&'a Profile, Refusal> {
    profiles.iter().find(|profile| profile.name == name).ok_or_else(|| {
        let known: Vec<&str> = profiles.iter().map(|profile| profile.name.as_str()).collect();
        let message = format!("no profile is named {name:?}; the known ones are: {}", known.join(", "));
        Refusal::new(ErrorCode::UnknownProfile, message).with_data(json!({ "known": known }))
    })
}

/// Each real directory once, under the name of the first source that has it.
pub fn discover(env: &Environment) -> Result<Vec<Profile>, Refusal> {
    let home = env.home().unwrap_or_default();
    let current = config::config_dir(env);
    let mut found = FoundProfile { current: real_path(&current), real_dirs: Vec::new(), profiles: Vec::new() };
    found.add("default", home.join(".claude"), ProfileSource::Default, None);

    if let Some((file, folder)) = read_profiles_file(&home)? {
        for (name, entry) in file.profiles.unwrap_or_default() {
            let stays_in_folder = Path::new(&name).file_name().is_some_and(|last| last == name.as_str());
            if stays_in_folder && folder.join(&name).is_dir() {
                let description = entry.and_then(|entry| entry.description);
                found.add(&name, folder.join(&name), ProfileSource::ProfilesFile, description);
            }
        }
        let mut unlisted: Vec<PathBuf> =
            fs::read_dir(&folder).into_iter().flatten().flatten().map(|e| e.path()).collect();
        unlisted.retain(|dir| SIGNS_OF_A_CONFIG_DIR.iter().any(|sign| dir.join(sign).exists()));
        unlisted.sort();
        unlisted.into_iter().for_each(|dir| found.add(&last_part(&dir), dir, ProfileSource::ProfilesDir, None));
    }

    let current = std::path::absolute(&current).unwrap_or(current);
    found.add(&last_part(&current), current, ProfileSource::Environment, None);
    Ok(found.profiles)
}

struct FoundProfile {
    current: PathBuf,
    real_dirs: Vec<PathBuf>,
    profiles: Vec<Profile>,
}

impl FoundProfile {
    fn add(&mut self, wanted_name: &str, config_dir: PathBuf, source: ProfileSource, description: Option<String>) {
        let real_dir = real_path(&config_dir);
        if self.real_dirs.contains(&real_dir) {
            return;
        }
        let (mut name, mut number) = (wanted_name.to_owned(), 1);
        while self.profiles.iter().any(|profile| profile.name == name) {
            number += 1;
            name = format!("{wanted_name}-{number}");
        }
        self.profiles.push(Profile { name, config_dir, source, current: real_dir == self.current, description });
        self.real_dirs.push(real_dir);
    }
}

fn last_part(dir: &Path) -> String {
    dir.file_name().map_or("current".into(), |name| name.to_string_lossy().into_owned())
}

/// The file's contents, and the folder that holds its profiles.
fn read_profiles_file(home: &Path) -> Result<Option<(ProfilesFile, PathBuf)>, Refusal> {
    for [dir, name] in PROFILES_FILES {
        let path = home.join(dir).join(name);
        let file = match fs::read(&path) {
            Ok(bytes) => parse(&bytes).map_err(|(line, problem)| broken(&path, Some(line), &problem))?,
            Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => continue,
            Err(error) => return Err(broken(&path, None, &error.to_string())),
        };
        let written = Path::new(file.profiles_dir.as_deref().unwrap_or("~/.claude-profiles"));
        let folder = written.strip_prefix("~").map_or_else(|_| home.join(dir).join(written), |rest| home.join(rest));
        return Ok(Some((file, folder)));
    }
    Ok(None)
}

#[cfg(any(test, fuzzing))]
pub fn check(bytes: &[u8]) {
    assert!(parse(bytes).err().is_none_or(|(line, problem)| line > 0 && !problem.is_empty()));
}

/// An error is a line number and a cause.
fn parse(bytes: &[u8]) -> Result<ProfilesFile, (usize, String)> {
    let line_at = |bytes: &[u8], offset: usize| 1 + bytes.iter().take(offset).filter(|&&byte| byte == b'\n').count();
    let text = crate::text::of_file(bytes)
        .map_err(|error| (line_at(bytes, error.valid_up_to), "it is not UTF-8".to_owned()))?;
    // The YAML reader gives no line for these.
    if let Some(offset) = text.find(|c: char| c.is_control() && !c.is_whitespace()) {
        return Err((line_at(text.as_bytes(), offset), "it holds a control character".to_owned()));
    }
    yaml_serde::from_str::<Option<ProfilesFile>>(&text)
        .map(Option::unwrap_or_default)
        .map_err(|error| (error.location().map_or(1, |at| at.line()), error.to_string()))
}

fn broken(path: &Path, line: Option<usize>, problem: &str) -> Refusal {
    let file = path.to_string_lossy();
    let place = line.map_or(String::new(), |line| format!(", line {line}"));
    let message = format!("the profiles file can't be read; fix or remove {file}{place}: {problem}");
    Refusal::new(ErrorCode::UnknownProfile, message).with_data(json!({ "file": file, "line": line }))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn home_with(dirs: &[&str], profiles_file: &[u8]) -> (tempfile::TempDir, Environment) {
        let home = tempfile::tempdir().unwrap();
        dirs.iter().chain(&[".claude"]).for_each(|dir| fs::create_dir_all(home.path().join(dir)).unwrap());
        fs::write(home.path().join(".claude/auth-switch.yaml"), profiles_file).unwrap();
        let mut env = Environment::default();
        env.set("HOME", home.path());
        env.set("USERPROFILE", home.path());
        (home, env)
    }

    #[test]
    fn profiles_come_from_four_sources_and_never_share_a_name() {
        let (home, mut env) = home_with(
            &["p/work", "p/2024", "p/default", "p/unlisted/sessions", "p/junk", "elsewhere/work"],
            "\u{feff}profiles_dir: ~/p\r\nprofiles:\r\n  work: {description: Job}\r\n  2024:\r\n  default:\r\n  \
             missing:\r\n  ..:\r\n  ../elsewhere:\r\n  '':"
                .as_bytes(),
        );
        env.set(CONFIG_DIR_VAR, home.path().join("elsewhere/work"));
        let found = discover(&env).unwrap();
        let summary: Vec<_> = found.iter().map(|p| (p.name.as_str(), p.source, p.current)).collect();
        assert_eq!(
            summary,
            [
                ("default", ProfileSource::Default, false),
                ("2024", ProfileSource::ProfilesFile, false),
                ("default-2", ProfileSource::ProfilesFile, false),
                ("work", ProfileSource::ProfilesFile, false),
                ("unlisted", ProfileSource::ProfilesDir, false),
                ("work-2", ProfileSource::Environment, true),
            ]
        );
        assert_eq!(found[3].description.as_deref(), Some("Job"));
    }

    #[test]
    fn the_default_profile_leaves_the_variable_unset() {
        let (home, mut env) = home_with(&[".claude-profiles/work"], b"profiles:\n  work:\n");
        env.set(CONFIG_DIR_VAR, home.path().join("other"));
        let config_var = |name| environment(&env, name).unwrap().get(CONFIG_DIR_VAR).map(PathBuf::from);
        assert_eq!(config_var(None), Some(home.path().join("other")));
        assert_eq!(config_var(Some("default")), None);
        assert_eq!(config_var(Some("work")), Some(home.path().join(".claude-profiles/work")));
        let refusal = environment(&env, Some("wrok")).err().unwrap();
        assert_eq!(refusal.code, ErrorCode::UnknownProfile);
        assert!(refusal.message.ends_with("default, work, other"), "{refusal}");
    }

    #[test]
    fn a_file_with_nothing_in_it_is_not_broken() {
        for text in ["", "# none yet\n", "profiles:\n", "source_dir: ~/.claude"] {
            assert_eq!(discover(&home_with(&[], text.as_bytes()).1).unwrap().len(), 1, "{text:?}");
        }
    }

    #[test]
    fn a_broken_file_is_named_with_its_line() {
        let cases: [(&[u8], usize); 5] = [
            (b"profiles:\n  a:\n\tb:\n", 3),
            (b"# list\nprofiles: [a, b]\n", 2),
            (b"profiles:\n  a:\n  b: text\n", 3),
            (b"profiles:\n  caf\xe9:\n", 2),
            (b"profiles:\n  a:\n  \x01b:\n", 3),
        ];
        for (text, line) in cases {
            let (_home, env) = home_with(&[], text);
            let refusal = discover(&env).unwrap_err();
            assert!(refusal.message.contains(&format!("auth-switch.yaml, line {line}:")), "{refusal}");
            assert!(environment(&env, None).is_ok());
        }
    }
}
