//! A thread's title: the start of its first prompt, then the model's, or the one that the user gives.

use std::rc::Rc;
use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};
use unicode_properties::{GeneralCategory, UnicodeGeneralCategory};

use crate::claude::link::control::Request;
use crate::frontend::acp::agent::Agent;
use crate::frontend::acp::content::CONTEXT_START;
use crate::frontend::acp::rpc::Result;
use crate::frontend::acp::session::AcpSession;
use crate::json::Fields;
use crate::wire::input::InputBlock;
use crate::wire::ops::call;
use crate::wire::session::Rename;

const MAX_PROMPT_UNITS: usize = 100;
/// The CLI stores no more, counted in UTF-16.
const MAX_STORED_UNITS: usize = 200;
/// The CLI gives the model no more.
const MAX_DESCRIPTION_UNITS: usize = 1000;
/// A change of mode or model waits for the title.
const MODEL_WAIT: Duration = Duration::from_secs(8);

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SetTitle {
    session_id: String,
    title: String,
}

/// One line with nothing invisible in it, which the CLI stores as it is.
fn one_line(text: &str, max_units: usize) -> String {
    let is_gap = |it: char| it.is_whitespace() || it.is_control() || it.general_category() == GeneralCategory::Format;
    let words = text.split(is_gap).filter(|word| !word.is_empty());
    let mut units = 0;
    let fits = |character: &char| {
        units += character.len_utf16();
        units <= max_units
    };
    let line: String = words.flat_map(|word| " ".chars().chain(word.chars())).skip(1).take_while(fits).collect();
    line.trim_end().into()
}

/// A prompt without its embedded text, and with each link as its name. It may be cut inside either.
fn words_of(prompt: &str) -> String {
    let mut parts = prompt.split(CONTEXT_START).next().unwrap_or(prompt).split("[@");
    let first = parts.next().unwrap_or_default().to_owned();
    parts.fold(first, |words, part| {
        let (name, rest) = part.split_once("](").unwrap_or((part, ""));
        format!("{words}@{name}{}", rest.split_once(')').map_or("", |(_, after)| after))
    })
}

pub fn title_of(prompt: &str) -> String {
    one_line(&words_of(prompt), MAX_PROMPT_UNITS)
}

impl Agent {
    pub fn name_after(self: &Rc<Self>, session: &Rc<AcpSession>, prompt: &[InputBlock]) {
        if session.has_title.get() {
            return;
        }
        let text = prompt.iter().filter_map(|block| block.text.as_deref()).collect::<Vec<_>>().join(" ");
        let title = title_of(&text);
        if title.is_empty() {
            return;
        }
        session.send_title(title);
        if session.traits.borrow().asks_for_title {
            self.spawn(self.clone().ask_for_title(session.clone(), one_line(&words_of(&text), MAX_DESCRIPTION_UNITS)));
        }
    }

    /// The CLI stores the answer, so the list has it too.
    async fn ask_for_title(self: Rc<Self>, session: Rc<AcpSession>, description: String) {
        session.until(|| session.running_prompt().is_some() || session.prompts.borrow().is_empty()).await;
        let request = Request::GenerateSessionTitle { description: &description, persist: true };
        let answer = self.engine.call::<call::Control>(session.control_params(&request));
        let id = self.engine.last_request();
        let Ok(answer) = tokio::time::timeout(MODEL_WAIT, answer).await else { return self.engine.cancel(id).await };
        let title = answer.ok().and_then(|answer| Fields::of(&answer.0).get::<String>("title"));
        if let Some(title) = title.filter(|title| !title.is_empty() && session.work.borrow().title.is_none()) {
            session.send_title(title);
        }
    }

    pub async fn set_title(&self, SetTitle { session_id, title }: SetTitle) -> Result<Value> {
        let (id, title) = (self.resolve(&session_id)?, one_line(&title, MAX_STORED_UNITS));
        self.idle_locks(id).ask_holder_to_let_go().await;
        let rename = Rename { session_id: Some(id.to_string()), title: title.clone(), profile: None, config_dir: None };
        self.engine.call::<call::Rename>(rename).await?;
        Ok(json!({ "title": title }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_title_has_the_names_of_links_and_nothing_invisible() {
        assert_eq!(title_of("Fix\n[@a.rs](file:///p/a.rs) and\u{200b}[@b](file:///p/"), "Fix @a.rs and @b");
        assert_eq!(one_line("a 😀😀", 5), "a 😀");
    }
}
