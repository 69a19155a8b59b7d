//! The CLI looks for a slash command and for `@file` only in a prompt's last block, and only if that is text.

use serde_json::value::RawValue;

use crate::json::{self, Fields};
use crate::wire::input::{InputBlock, is_blank};

/// Moves a command, or text that names a file before an attachment, to where the CLI finds it. Any other prompt keeps
/// its order, which may tie captions to images. Returns whether anything moved.
pub fn move_commands_last(blocks: &mut Vec<InputBlock>) -> bool {
    blocks.retain(|block| !block.text.as_deref().is_some_and(is_blank));
    let texts: Vec<_> =
        blocks.iter().enumerate().filter_map(|(at, block)| Some((at, block.text.as_deref()?))).collect();
    let (Some(&(first, first_text)), Some(&(last, _))) = (texts.first(), texts.last()) else { return false };
    let precedes_attachment = |at: usize| blocks.get(at + 1).is_some_and(|next| next.text.is_none());
    let mut moved: Vec<_> = if is_command(first_text) {
        vec![first]
    } else {
        texts.iter().filter(|(at, text)| precedes_attachment(*at) && names_file(text)).map(|(at, _)| *at).collect()
    };
    if moved.is_empty() || moved == [blocks.len() - 1] {
        return false;
    }
    // The CLI would have read the last text, so the files that it names must not be lost.
    let keeps_last = !is_command(first_text) || blocks[last].text.as_deref().is_some_and(names_file);
    if keeps_last && !moved.contains(&last) {
        moved.push(last);
    }
    let text = moved.iter().filter_map(|&at| blocks[at].text.as_deref()).collect::<Vec<_>>().join("\n\n");
    let joined = InputBlock { text: Some(text), ..blocks[first].clone() };
    let kept = std::mem::take(blocks).into_iter().enumerate().filter(|(at, _)| moved.binary_search(at).is_err());
    *blocks = kept.map(|(_, block)| block).chain([joined]).collect();
    true
}

/// A path such as `/etc/hosts` and a comment such as `// x` are none.
fn is_command(text: &str) -> bool {
    let name = text.strip_prefix('/').and_then(|rest| rest.split(char::is_whitespace).next());
    name.is_some_and(|name| name.starts_with(char::is_alphanumeric) && !name.contains('/'))
}

fn names_file(text: &str) -> bool {
    text.split_whitespace()
        .filter_map(|word| word.strip_prefix('@'))
        .any(|path| !path.is_empty() && !path.starts_with('@'))
}

/// A prompt's text, or at least `min_bytes` of it, and how many images and documents it has.
pub fn text_of(content: &RawValue, min_bytes: usize) -> (String, usize) {
    let blocks: Vec<Fields> = serde_json::from_str(content.get()).unwrap_or_default();
    let texts: Vec<_> = blocks.iter().filter_map(|block| block.text("text")).collect();
    (json::string_start(content, min_bytes).unwrap_or_else(|| texts.join("\n")), blocks.len() - texts.len())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// `#` stands for an image.
    fn arranged(prompt: &[&str]) -> Vec<String> {
        let block = |text: &&str| match *text {
            "#" => json!({ "type": "image", "source": {} }),
            text => json!({ "type": "text", "text": text }),
        };
        let mut blocks = serde_json::from_value(prompt.iter().map(block).collect()).unwrap();
        move_commands_last(&mut blocks);
        blocks.into_iter().map(|block| block.text.unwrap_or("#".into())).collect()
    }

    #[test]
    fn a_command_or_a_mention_goes_behind_the_attachments() {
        assert_eq!(arranged(&["/review it", "#", "context", " "]), ["#", "context", "/review it"]);
        assert_eq!(arranged(&["see @a.txt", "#", "#"]), ["#", "#", "see @a.txt"]);
        assert_eq!(arranged(&["see @a.txt", "#", "and this"]), ["#", "see @a.txt\n\nand this"]);
        assert_eq!(arranged(&["/review", "#", "@a.txt"]), ["#", "/review\n\n@a.txt"]);
    }

    #[test]
    fn any_other_prompt_keeps_its_order() {
        for prompt in
            [&["Before:", "#", "After:", "#"][..], &["/etc/hosts", "#"], &["a@b.c", "#"], &["@pasted", "why?"]]
        {
            assert_eq!(arranged(prompt), prompt);
        }
    }
}
