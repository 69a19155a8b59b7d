mod claude;
mod conversation;
mod environment;
mod json;
mod peers;
mod wire;

fn main() {}
