mod claude;
mod conversation;
mod environment;
mod json;
mod peers;
mod transcripts;
mod wire;

fn main() {}
