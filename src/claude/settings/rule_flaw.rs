//! The permission rules that the CLI accepts and never applies, and what can restrict the model in their place.

use super::rule_text::parts;

/// Tools whose path rules the CLI never consults, each with the tool whose rules it does consult.
const COVERED_BY: [(&str, &str); 5] =
    [("Write", "Edit"), ("MultiEdit", "Edit"), ("NotebookEdit", "Edit"), ("Glob", "Read"), ("Grep", "Read")];
/// A rule can name a member of a call's input, as `Bash(run_in_background:true)` does, but none of these.
const PATH_MEMBERS: [&str; 3] = ["file_path", "notebook_path", "path"];

pub struct Flaw {
    /// Why the rule never matches, and how to write one that does.
    pub problem: String,
    /// A rule that matches each call that this one means. It may match more, so it can only replace a restriction.
    pub substitute: Option<String>,
}

impl Flaw {
    pub fn new(problem: impl Into<String>) -> Self {
        Self { problem: problem.into(), substitute: None }
    }
}

/// Why the CLI would never apply this rule. `is_listed` says whether another rule is in the same list.
pub fn find(rule: &str, is_listed: impl Fn(&str) -> bool) -> Option<Flaw> {
    let (name, content) = match parts(rule) {
        None | Some((_, Some(""))) => return Some(Flaw::new("is no rule; write one as `Bash` or `Bash(git push *)`")),
        Some((name, content)) => (name, content.filter(|content| *content != "*")?),
    };
    let covering = COVERED_BY.iter().find(|(tool, _)| *tool == name).map(|(_, covering)| *covering);
    let flaw = match (name, named_member(content)) {
        ("WebFetch", Some(("prompt", _))) => return None,
        ("WebFetch", _) => fetch_flaw(content)?,
        // `command:*` is the older spelling of a rule for the shell's own `command`.
        ("Bash" | "PowerShell", Some(("command", command))) if !["", "*"].contains(&command) => Flaw {
            problem: format!("the CLI takes no `command:` in a {name} rule; write the command alone"),
            substitute: Some(format!("{name}({command})")),
        },
        ("Monitor", None) => Flaw {
            problem: "the CLI takes a command in a Monitor rule only after `command:`".into(),
            substitute: Some(format!("Monitor(command:{})", content.replace(":*", "*"))),
        },
        ("WebSearch", None | Some(("query", _))) => Flaw::new("the CLI checks no query; name the whole tool"),
        (_, None) if name.starts_with("mcp__") => {
            Flaw::new("would never match; name the whole tool, or a member of its input as `tool(member:value)`")
        }
        (_, Some((member, _))) => {
            let tool = covering.or(["Read", "Edit"].contains(&name).then_some(name))?;
            let problem = format!("the CLI takes no `{member}:` in a rule; write the path alone, as `{tool}(./a/**)`");
            PATH_MEMBERS.contains(&member).then(|| Flaw::new(problem))?
        }
        (_, None) => Flaw {
            problem: format!("the CLI checks no path in a {name} rule, but `{}(...)` covers {name}", covering?),
            substitute: Some(format!("{}({content})", covering?)),
        },
    };
    let is_covered = covering.is_some_and(&is_listed) || flaw.substitute.as_deref().is_some_and(&is_listed);
    (!is_covered).then_some(flaw)
}

/// The rule that makes a restriction hold, if it takes another than the written one.
pub fn substitute(restriction: &str) -> Option<String> {
    find(restriction, |_| false)?.substitute
}

fn named_member(content: &str) -> Option<(&str, &str)> {
    let (member, value) = content.split_once(':').map(|(member, value)| (member.trim(), value.trim()))?;
    let is_word = member.len() > 1 && member.chars().all(|letter| letter.is_alphanumeric() || "_-".contains(letter));
    (is_word && !value.starts_with("//")).then_some((member, value))
}

/// The CLI compares only a host's name, with no scheme, port or path.
fn fetch_flaw(content: &str) -> Option<Flaw> {
    let domain = content.strip_prefix("domain:");
    if domain.is_some_and(|domain| domain.starts_with('[') || !domain.contains(['/', ':', ' '])) {
        return None;
    }
    let url = domain.or(content.strip_prefix("url:")).unwrap_or(content).trim();
    let address = url.split_once("://").map_or(url, |(_, address)| address);
    let authority = address.split(['/', '?', '#']).next().unwrap_or_default();
    let host = authority.split(':').next().filter(|host| {
        let name = host.strip_prefix("*.").unwrap_or(host);
        let is_name = name.chars().all(|letter| letter.is_ascii_alphanumeric() || ".-".contains(letter));
        is_name && (name.contains('.') || name == "localhost") && !authority.contains('@')
    });
    Some(Flaw {
        problem: "the CLI checks only the host of a URL, written as `WebFetch(domain:example.com)`".into(),
        substitute: host.map(|host| format!("WebFetch(domain:{host})")),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rule_that_the_cli_applies_has_no_flaw() {
        let rules = "Bash(command:*) Bash(run_in_background:true) Read(./a) Edit(C:/a) Write(*) Write(content:a*) \
            Grep(pattern:a) WebFetch(domain:*.a.test) Agent(Explore) Skill(a) Monitor(command:ls) mcp__a__b(path:/c)";
        for rule in rules.split(' ') {
            assert!(find(rule, |_| false).is_none(), "{rule}");
        }
    }

    #[test]
    fn a_substitute_matches_all_that_the_rule_means() {
        for (rule, wanted) in [
            ("Write(./a/**)", Some("Edit(./a/**)")),
            ("Grep(/a)", Some("Read(/a)")),
            ("Bash(command:rm *)", Some("Bash(rm *)")),
            ("Monitor(git push:*)", Some("Monitor(command:git push*)")),
            ("WebFetch(a.test)", Some("WebFetch(domain:a.test)")),
            ("WebFetch(localhost:80)", Some("WebFetch(domain:localhost)")),
            ("WebFetch(domain:https://*.a.test:8443/b/*)", Some("WebFetch(domain:*.a.test)")),
            ("WebFetch(url:*a.test*)", None),
            ("WebFetch(https://a.test:b@c.test)", None),
            ("Read(file_path:*.env)", None),
            ("Glob(path:/a)", None),
            ("WebSearch(a)", None),
            ("mcp__a__b(c)", None),
        ] {
            assert_eq!(find(rule, |_| false).expect(rule).substitute.as_deref(), wanted, "{rule}");
        }
    }
}
