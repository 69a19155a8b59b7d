//! The one table of the host's requests. It gives dispatch, `hello.ops` and the schema.

use serde::Serialize;
use serde_json::value::RawValue;

use super::error::{ErrorCode, Refusal};
use super::input::{Submit, Submitted};
use super::json::Object;
use super::options::{Resume, Start};
use super::params;
use super::peers::*;
use super::process::{Cancel, Cancellation, Greeting, Hello};
use super::row::{Row, row};
use super::session::*;
use super::state::{SessionDetails, State};
use super::stored::{HistoryPage, HistoryParams, ListParams, SessionPage};

macro_rules! ops {
    (
        process { $($(#[doc = $doc:literal])+ $name:literal $variant:ident($params:ty) -> $result:ty;)+ }
        session { $($(#[doc = $s_doc:literal])+ $s_name:literal $s_variant:ident($s_params:ty) -> $s_result:ty;)+ }
    ) => {
        pub const NAMES: &[&str] = &[$($name,)+ $($s_name,)+];

        pub(super) fn rows() -> Vec<Row> {
            vec![$(row!($name, [$($doc)+], $params, $result),)+ $(row!($s_name, [$($s_doc)+], $s_params, $s_result),)+]
        }

        /// A request of the host. It serializes as its params.
        #[derive(Clone, Debug, Serialize)]
        #[serde(untagged)]
        pub enum Op {
            $($(#[doc = $doc])+ $variant($params),)+
            Session(SessionOp),
        }

        /// A request to one open session.
        #[derive(Clone, Debug, Serialize)]
        #[serde(untagged)]
        pub enum SessionOp {
            $($(#[doc = $s_doc])+ $s_variant($s_params),)+
        }

        /// The result of a request, named like its op.
        #[derive(Clone, Debug, Serialize)]
        #[serde(untagged)]
        pub enum Response {
            $($variant($result),)+
            $($s_variant($s_result),)+
        }

        impl Op {
            pub fn name(&self) -> &'static str {
                match self {
                    $(Self::$variant(_) => $name,)+
                    $(Self::Session(SessionOp::$s_variant(_)) => $s_name,)+
                }
            }

            pub fn read(op: &str, params: Option<&RawValue>) -> Result<Self, Refusal> {
                let params = params.map_or("{}", RawValue::get);
                match op {
                    $($name => params::read(params).map(Self::$variant),)+
                    $($s_name => params::read(params).map(SessionOp::$s_variant).map(Self::Session),)+
                    _ => Err(unknown(op)),
                }
            }
        }

        impl SessionOp {
            pub fn session_id(&self) -> Option<&str> {
                match self {
                    $(Self::$s_variant(params) => params.session_id.as_deref(),)+
                }
            }
        }
    };
}

ops! {
    process {
        /// Greets the sidecar. It must be the first frame.
        "hello" Hello(Hello) -> Greeting;
        /// Starts a new conversation.
        "session.start" Start(Box<Start>) -> State;
        /// Continues or forks a stored conversation.
        "session.resume" Resume(Box<Resume>) -> State;
        /// Reads a page of a conversation, open or stored.
        "session.history" History(HistoryParams) -> HistoryPage;
        /// Lists or searches the stored sessions, newest first.
        "session.list" List(ListParams) -> SessionPage;
        /// Cancels one of the host's own requests.
        "request.cancel" Cancel(Cancel) -> Cancellation;
        /// Lists this user's config directories.
        "profile.list" ProfileList(ProfileListParams) -> ProfileListResult;
        /// Lists the Claude Code sessions that run on this machine, terminals included.
        "peer.list" PeerList(PeerListParams) -> PeerListResult;
        /// Sends a message to a running session. It ends in exactly one final `peer.receipt`.
        "peer.send" PeerSend(PeerSendParams) -> PeerSendResult;
        /// Asks a running session to take a name.
        "peer.rename" PeerRename(PeerRenameParams) -> PeerRenameResult;
    }
    session {
        /// Reads a session's state, what it offers, and its open requests to the host.
        "session.read" Read(Target) -> SessionDetails;
        /// Ends a session. The response comes once its processes are gone and its transcript is whole.
        "session.close" Close(Target) -> Done;
        /// Sets the title of a session, open or stored.
        "session.rename" Rename(Rename) -> Done;
        /// Removes a turn and all after it.
        "session.rewind" Rewind(Rewind) -> Rewound;
        /// Tells how full the model's context is.
        "session.context" Context(Target) -> ContextUsage;
        /// Sends a prompt. It ends in exactly one `turn.completed`.
        "input.submit" Submit(Submit) -> Submitted;
        /// Ends the named turn, or else the running one and all queued ones.
        "turn.interrupt" Interrupt(Interrupt) -> Interrupted;
        /// Changes the model, for queued turns too.
        "model.set" SetModel(SetModel) -> ModelSet;
        /// Changes the permission mode, for queued turns too.
        "permission.set" SetPermission(SetPermission) -> PermissionSet;
        /// Replaces the host's tools, for queued turns too.
        "tools.set" SetTools(SetTools) -> Done;
        /// Stops one background task.
        "task.stop" StopTask(StopTask) -> Done;
        /// Answers a question from the conversation, and leaves no trace in it.
        "side.ask" SideAsk(SideAsk) -> SideAnswer;
        /// Sends a raw control request to the CLI. The result is the CLI's answer.
        "cli.control" Control(Control) -> Object;
    }
}

fn unknown(op: &str) -> Refusal {
    let nearest = params::nearest(op, NAMES.iter().copied()).unwrap_or_default();
    let op = crate::json::prefix(op, 100);
    Refusal::new(
        ErrorCode::UnknownOperation,
        format!("unknown op `{op}`; the nearest known one is `{nearest}`, and `hello` lists all"),
    )
}
