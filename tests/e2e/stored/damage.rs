//! Damage costs only the damaged line.

use super::*;

/// A closed session's transcript, to be written back with changes.
struct Specimen {
    sidecar: Sidecar,
    session: String,
    lines: Vec<String>,
    whole: Vec<Value>,
}

impl Specimen {
    fn new() -> Self {
        let calls = script(json!([[bash("echo 1"), bash("echo 2")], "Done"]));
        let (mut sidecar, session, _) = conversation(Launch::new(), ["apple", &calls, "cherry"]);
        close(&mut sidecar, &session);
        let text = std::fs::read_to_string(transcript(&sidecar.sandbox, &session)).unwrap();
        let whole = messages(&mut sidecar, &session);
        assert_eq!(whole.len(), 8);
        Self { sidecar, session, lines: text.lines().map(String::from).collect(), whole }
    }

    fn read_as(&mut self, text: String) -> Vec<Value> {
        let path = transcript(&self.sidecar.sandbox, &self.session);
        std::fs::write(&path, &text).unwrap();
        let messages = messages(&mut self.sidecar, &self.session);
        self.sidecar.call("session.list", json!({ "query": "nowhere" }));
        assert!(std::fs::read_to_string(path).unwrap() == text, "reading changed the transcript");
        messages
    }

    fn read_with(&mut self, index: usize, line: String) -> Vec<Value> {
        let mut lines = self.lines.clone();
        lines[index] = line;
        self.read_as(lines.join("\n") + "\n")
    }

    fn record(&self, index: usize) -> Value {
        serde_json::from_str(&self.lines[index]).unwrap()
    }

    fn index_of(&self, fits: impl Fn(&Value) -> bool) -> usize {
        (0..self.lines.len()).find(|&index| fits(&self.record(index))).unwrap()
    }

    /// The history that the loss of this line should leave.
    fn without(&self, index: usize) -> Vec<Value> {
        let record = self.record(index);
        let block = format!("{}:{}", record["message"]["id"].as_str().unwrap_or_default(), record["apiBlockIndex"]);
        let mut left = self.whole.clone();
        left.retain(|message| message["id"] != record["uuid"] && message["id"] != block);
        let answered = record["message"]["content"][0].get("tool_use_id").filter(|_| record["type"] == "user");
        for call in left.iter_mut().filter(|message| answered == Some(&message["tool_id"])) {
            call.as_object_mut()
                .unwrap()
                .retain(|member, _| !["content", "is_error", "result"].contains(&member.as_str()));
        }
        left
    }
}

#[test]
fn any_one_line_torn_or_never_written() {
    let mut specimen = Specimen::new();
    for index in 0..specimen.lines.len() {
        for kept_chars in [0, 25] {
            let torn = specimen.lines[index].chars().take(kept_chars).collect();
            assert_eq!(specimen.read_with(index, torn), specimen.without(index), "line {index}");
        }
    }
}

#[test]
fn an_odd_file_or_odd_records() {
    let mut specimen = Specimen::new();
    let (whole, text) = (specimen.whole.clone(), specimen.lines.join("\n"));
    assert_eq!(specimen.read_as(String::new()), Vec::<Value>::new());
    assert_eq!(specimen.read_as(text.clone()), whole, "no final newline");
    assert_eq!(specimen.read_as(format!("\u{feff}{}\r\n", text.replace('\n', "\r\n"))), whole, "BOM and CRLF");
    assert_eq!(specimen.read_as(format!("{text}\n{{\"parentUuid\":\"")), whole, "a torn end");
    let unknown = "\n{\"type\":\"from-the-future\",\"uuid\":\"x\",\"message\":7}\n[\"user\"]\nnull\n\n";
    assert_eq!(specimen.read_as(text.replace('\n', unknown)), whole, "unknown records");
    assert_eq!(specimen.read_as(text.replace(r#""type":"attachment""#, r#""type":"novel""#)), whole, "unknown links");

    let newest = &whole[6]["id"];
    for prompt in [&whole[0]["id"], &whole[2]["id"], newest] {
        let index = specimen.index_of(|record| record["uuid"] == *prompt);
        let mut record = specimen.record(index);
        record["parentUuid"] = newest.clone();
        assert_eq!(specimen.read_with(index, record.to_string()), whole, "a cycle");
    }
}

#[test]
fn a_40_mb_line() {
    let mut specimen = Specimen::new();
    let index = specimen.index_of(|record| record["toolUseResult"]["stdout"] == "1");
    let mut record = specimen.record(index);
    record["message"]["content"][0]["content"] = "x".repeat(40_000_000).into();
    let mut expected = specimen.whole.clone();
    expected[3]["content"][0]["text"] = "x".repeat(1 << 20).into();
    expected[3]["truncated"] = true.into();
    assert!(specimen.read_with(index, record.to_string()) == expected);
}
