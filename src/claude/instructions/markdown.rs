//! The two things that the text of an instruction file can say of other files.

/// The `paths` in its front matter, and the text after that. It is read by lines, since a bare `**/*.ts` is no YAML.
pub fn split(text: &str) -> (Vec<String>, &str) {
    let front_and_rest = text.strip_prefix("---").filter(|rest| rest.starts_with(['\r', '\n']));
    let Some((front, body)) = front_and_rest.and_then(|rest| rest.split_once("\n---")) else {
        return (Vec::new(), text);
    };
    let mut lines = front.lines().skip_while(|line| !line.starts_with("paths:"));
    let first = lines.next().map(|line| &line["paths:".len()..]);
    let items = lines.filter(|line| !line.trim().is_empty() && !line.trim().starts_with('#'));
    let items = items.map_while(|line| line.trim_start().strip_prefix('-'));
    let mut paths = Vec::new();
    for list in first.into_iter().chain(items).map(str::trim) {
        let list = list.strip_prefix('[').and_then(|list| list.strip_suffix(']')).unwrap_or(list);
        let mut braces = 0;
        let separates = |letter| {
            braces += i32::from(letter == '{') - i32::from(letter == '}');
            letter == ',' && braces == 0
        };
        paths.extend(list.split(separates).map(|path| path.trim_matches([' ', '"', '\'']).to_owned()));
    }
    paths.retain(|path| !path.is_empty());
    if paths.iter().all(|path| path == "**") {
        paths.clear();
    }
    (paths, body)
}

/// The paths that it imports as `@path`, outside of code.
pub fn imports(text: &str) -> Vec<String> {
    let mut in_block = false;
    let is_prose = |line: &&str| {
        let is_fence = ["```", "~~~"].iter().any(|fence| line.trim_start().starts_with(fence));
        in_block ^= is_fence;
        !in_block && !is_fence
    };
    let mut paths = Vec::new();
    for prose in text.lines().filter(is_prose).flat_map(|line| line.split('`').step_by(2)) {
        let prose = prose.replace("\\ ", "\0");
        let words = prose.split_whitespace().filter_map(|word| word.strip_prefix('@')?.split('#').next());
        paths.extend(words.filter(|path| !path.is_empty()).map(|path| path.replace('\0', " ")));
    }
    paths
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_are_read_in_each_spelling() {
        for front in
            ["paths: a/**, *.{b,c}", "paths: ['a/**', \"*.{b,c}\"]", "x: 1\r\npaths:\r\n  - a/**\r\n  - \"*.{b,c}\""]
        {
            assert_eq!(split(&format!("---\n{front}\n---\nbody")), (vec!["a/**".into(), "*.{b,c}".into()], "\nbody"));
        }
    }

    #[test]
    fn code_imports_nothing() {
        assert_eq!(imports("@a.md me@b `@c` @d\\ e.md#top\n```\n@f\n```"), ["a.md", "d e.md"]);
    }
}
