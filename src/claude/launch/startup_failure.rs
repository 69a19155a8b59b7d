//! Why a CLI ended before it answered `initialize`.

pub enum StartupFailure {
    NoConversation,
    /// The record to fork at is not on the branch that it loaded, as after a rewind of the source.
    NoForkPoint,
    IdInUse,
    BadOutputSchema,
    BypassAsRoot,
    /// It resolved the path of a file in memory, which leads nowhere.
    NeedsNamedFiles,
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
            None if output.contains("No message found with message.uuid") => Self::NoForkPoint,
            None if output.contains("is already in use") => Self::IdInUse,
            None if output.contains("--json-schema") => Self::BadOutputSchema,
            None if output.contains("root/sudo privileges") => Self::BypassAsRoot,
            None if output.contains("/memfd:") => Self::NeedsNamedFiles,
            None => Self::Other,
        }
    }
}
