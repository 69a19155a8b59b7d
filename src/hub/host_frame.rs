//! The envelope of a host's frame, as it comes from a host or from a recording.

use serde_json::value::RawValue;

use super::{ConnectionId, Hub, Route};
use crate::controller::Input;
use crate::controller::context::HostAnswer;
use crate::json::Fields;
use crate::wire::frame::RequestId;
use crate::wire::ops::Op;

/// One frame of the host, with its params still unread.
pub enum HostFrame<'a> {
    Request { id: RequestId, op: Option<String>, params: Option<&'a RawValue> },
    Response { id: RequestId, answer: HostAnswer<'a> },
    BadKind { id: RequestId },
}

impl<'a> HostFrame<'a> {
    pub fn read(fields: &Fields<'a>) -> Self {
        let id = fields.raw("id").and_then(RequestId::read).unwrap_or_default();
        match fields.text("kind").as_deref() {
            Some("request") => Self::Request { id, op: fields.get("op"), params: fields.raw("params") },
            Some("response") if fields.has("error") => {
                let message = fields.object("error").get("message").or_else(|| fields.get("error"));
                Self::Response { id, answer: Err(message.unwrap_or_default()) }
            }
            Some("response") => Self::Response { id, answer: Ok(fields.raw("result").map_or("{}", RawValue::get)) },
            _ => Self::BadKind { id },
        }
    }

    /// For a frame that is known to be meant for the sessions, as in a recording.
    pub fn into_input(self, hub: &mut Hub, connection: ConnectionId) -> Option<Input<'a>> {
        match self {
            Self::Request { id, op, params } => match hub.route(connection, id, Op::read(&op?, params).ok()?) {
                Route::Sessions(input) => Some(input),
                Route::Job(..) | Route::Repeat => None,
            },
            Self::Response { id, answer } => hub.route_answer(&id, answer),
            Self::BadKind { .. } => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_id_is_echoed_or_else_zero() {
        let huge = "123456789012345678901234567890";
        for (sent, echoed) in [("-7", "-7"), (huge, huge), (r#""7""#, r#""7""#), ("1.5", "0"), ("[]", "0")] {
            let line = format!(r#"{{"kind":"request","id":{sent}}}"#);
            let HostFrame::Request { id, .. } = HostFrame::read(&Fields::parse(&line).unwrap()) else { panic!() };
            assert_eq!(serde_json::to_string(&id).unwrap(), echoed);
        }
    }
}
