//! The scripted model's HTTP side.

use std::fs::File;
use std::io::Write;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use bytes::Bytes;
use http_body_util::{BodyExt, Either, Full};
use hyper::body::{Body, Frame, Incoming};
use hyper::header::{AUTHORIZATION, CONTENT_TYPE, HeaderValue};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Method, StatusCode};
use hyper_util::rt::TokioIo;
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::sync::mpsc;

use super::model::{Model, ReplyPlan};
use super::playing::{self, ReplyCut};
use super::request::MessagesRequest;
use super::step::{Fault, ReplyStep};
use crate::json;

const ACCEPT_RETRY: Duration = Duration::from_millis(100);
/// Each awake CLI keeps a connection, whose buffer would else grow with its conversation. A request's head must fit.
const MAX_BUFFER_BYTES: usize = 16 << 10;

type HttpResponse = hyper::Response<Either<Full<Bytes>, Events>>;

pub struct ModelServer {
    /// Any local process can connect, and only our CLIs know this.
    pub key: String,
    pub log: Option<File>,
    pub model: Model,
}

impl ModelServer {
    pub async fn run(self, listener: TcpListener) {
        let server = Arc::new(self);
        loop {
            match listener.accept().await.and_then(|(socket, _)| socket.set_nodelay(true).map(|()| socket)) {
                Ok(socket) => {
                    let server = server.clone();
                    let service = service_fn(move |request| server.clone().respond(request));
                    let mut http = http1::Builder::new();
                    tokio::spawn(http.max_buf_size(MAX_BUFFER_BYTES).serve_connection(TokioIo::new(socket), service));
                }
                Err(error) => {
                    tracing::warn!("the scripted model can't accept a connection: {error}");
                    tokio::time::sleep(ACCEPT_RETRY).await;
                }
            }
        }
    }

    async fn respond(self: Arc<Self>, request: hyper::Request<Incoming>) -> Result<HttpResponse, ReplyCut> {
        let header = |name: &str| request.headers().get(name)?.to_str().ok();
        let token = header(AUTHORIZATION.as_str()).and_then(|value| value.strip_prefix("Bearer "));
        // A session with a key of its own has the run's key in its address.
        let behind_key = request.uri().path().strip_prefix('/').and_then(|path| path.strip_prefix(&self.key));
        if behind_key.is_none() && header("x-api-key").or(token) != Some(&self.key) {
            return Ok(refusal(401, "this server takes only the key of its own offline run"));
        }
        let route = (request.method() == Method::POST).then(|| behind_key.unwrap_or(request.uri().path()).to_owned());
        let body = request.into_body().collect().await.map_err(|_| ReplyCut)?.to_bytes();
        match route.as_deref() {
            Some("/v1/messages") => match self.read(body.into()) {
                Ok(request) => {
                    let mut plan = self.model.plan(&request);
                    let headers = std::mem::take(&mut plan.envelope.headers);
                    let mut response = answer(plan, request).await?;
                    response.headers_mut().extend(headers);
                    Ok(response)
                }
                Err(problem) => Ok(refusal(400, &problem)),
            },
            Some("/v1/messages/count_tokens") => Ok(whole(200, &json!({ "input_tokens": body.len() / 4 }))),
            _ => Ok(refusal(404, "the scripted model serves only POST /v1/messages")),
        }
    }

    fn read(&self, mut body: Vec<u8>) -> Result<MessagesRequest, String> {
        json::repair_surrogates(&mut body);
        let request = serde_json::from_slice(&body).map_err(|error| format!("not a Messages request: {error}"))?;
        if let Some(mut log) = self.log.as_ref() {
            body.retain(|byte| !matches!(byte, b'\n' | b'\r'));
            body.push(b'\n');
            log.write_all(&body).map_err(|error| format!("can't append to the --offline-requests file: {error}"))?;
        }
        Ok(request)
    }
}

async fn answer(plan: ReplyPlan, request: MessagesRequest) -> Result<HttpResponse, ReplyCut> {
    if let [before @ .., ReplyStep::Fail { fault: Fault::Status { status, error_type, message }, .. }] = &plan.steps[..]
    {
        for step in before {
            if let ReplyStep::Wait(until) = step {
                playing::wait(until).await;
            }
        }
        return Ok(whole(*status, &playing::error(*status, error_type.as_deref(), message)));
    }
    if !request.stream {
        return Ok(whole(200, &playing::whole(&request.model, &plan).await?));
    }
    let model = request.model;
    // With room for one chunk, each is written out before the next is made, and so before a cut.
    let (chunks, events) = mpsc::channel(1);
    tokio::spawn(async move {
        tokio::select! {
            played = playing::stream(&model, &plan, &chunks) => if let Err(cut) = played {
                _ = chunks.send(Err(cut)).await;
            },
            () = chunks.closed() => {}
        }
    });
    Ok(response(200, "text/event-stream", Either::Right(Events(events))))
}

fn refusal(status: u16, message: &str) -> HttpResponse {
    whole(status, &playing::error(status, None, message))
}

fn whole(status: u16, body: &Value) -> HttpResponse {
    response(status, "application/json", Either::Left(body.to_string().into()))
}

fn response(status: u16, content_type: &'static str, body: Either<Full<Bytes>, Events>) -> HttpResponse {
    let mut response = HttpResponse::new(body);
    *response.status_mut() = StatusCode::from_u16(status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(content_type));
    response
}

struct Events(mpsc::Receiver<Result<Bytes, ReplyCut>>);

impl Body for Events {
    type Data = Bytes;
    type Error = ReplyCut;

    fn poll_frame(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<Option<Result<Frame<Bytes>, ReplyCut>>> {
        self.0.poll_recv(context).map_ok(Frame::data)
    }
}
