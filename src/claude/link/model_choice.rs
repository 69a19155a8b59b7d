//! What the user chose with a slash command. The CLI keeps it in memory, and later reports only what it resolves to.

use serde_json::value::RawValue;

use crate::json::Fields;

/// The name of the model that stands for no choice.
pub const DEFAULT_MODEL: &str = "default";
const LONGEST_COMMAND_BYTES: usize = 2000;

pub enum ModelChoice {
    Model(String),
    /// `None` leaves the effort to the model.
    Effort(Option<String>),
}

impl ModelChoice {
    /// What a prompt with this content would choose.
    pub fn of_prompt(content: &RawValue) -> Option<Self> {
        let content = Some(content.get()).filter(|json| json.len() < LONGEST_COMMAND_BYTES)?;
        let first_block = || Fields::of(serde_json::from_str::<Vec<&RawValue>>(content).ok()?.first()?).get("text");
        let text: String = serde_json::from_str(content).ok().or_else(first_block)?;
        match text.split_whitespace().collect::<Vec<_>>()[..] {
            ["/model", name] => Some(Self::Model(name.to_owned())),
            ["/effort", "auto" | "unset"] => Some(Self::Effort(None)),
            ["/effort", level @ ("low" | "medium" | "high" | "xhigh" | "max")] => {
                Some(Self::Effort(Some(level.into())))
            }
            _ => None,
        }
    }

    /// Whether the command's output says that it was carried out. A refusal is a successful result too.
    pub fn is_confirmed_by(&self, output: &str) -> bool {
        output.starts_with(match self {
            Self::Model(_) => "Set model to",
            Self::Effort(Some(_)) => "Set effort level to",
            Self::Effort(None) => "Effort level set to auto",
        })
    }
}
