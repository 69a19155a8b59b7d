//! Why a CLI ended before it answered `initialize`.

pub enum StartupFailure {
    NoConversation,
    IdInUse,
    BadOutputSchema,
    BypassAsRoot,
    UnknownFlag(String),
    Other,
}

impl StartupFailure {
    /// Most of these show only as a line on stderr.
    pub fn of(output: &str) -> Self {
        let unknown_flag = output.split_once("unknown option '").and_then(|(_, rest)| rest.split(['\'', '=']).next());
        match unknown_flag {
            Some(flag) => Self::UnknownFlag(flag.to_owned()),
            None if output.contains("No conversation found") => Self::NoConversation,
            None if output.contains("is already in use") => Self::IdInUse,
            None if output.contains("--json-schema") => Self::BadOutputSchema,
            None if output.contains("root/sudo privileges") => Self::BypassAsRoot,
            None => Self::Other,
        }
    }
}
