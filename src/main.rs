mod claude;
mod conversation;
mod environment;
mod json;
mod offline;
mod peers;
mod transcripts;
mod wire;

fn main() {}
