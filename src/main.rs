mod claude;
mod conversation;
mod environment;
mod json;
mod wire;

fn main() {}
