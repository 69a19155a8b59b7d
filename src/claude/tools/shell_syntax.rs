//! Splits a shell command into simple commands and their words. It expands nothing, and takes any text.
//!
//! The crates that split words know no operators, and those that parse the whole language refuse PowerShell.

use std::iter::Peekable;
use std::mem::take;
use std::str::Chars;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Dialect {
    Posix,
    PowerShell,
}

#[derive(Clone, Default)]
pub struct ShellWord {
    /// Without its quotes.
    pub text: String,
    pub is_pattern: bool,
    /// A variable, a command or a list in braces gives a part of it, so only the shell knows its text.
    pub is_computed: bool,
}

#[derive(Default)]
pub struct SimpleCommand {
    pub words: Vec<ShellWord>,
    /// The files that `>` and its like write to.
    pub outputs: Vec<ShellWord>,
    pub here_document: String,
}

pub enum ShellPart {
    Command(SimpleCommand),
    /// The `&` behind a job.
    Detach,
    SubshellStart,
    SubshellEnd,
}

pub fn split(command: &str, dialect: Dialect) -> Vec<ShellPart> {
    let (rest, current) = (command.chars().peekable(), SimpleCommand::default());
    let mut splitter = Splitter { rest, dialect, parts: Vec::new(), current, documents: Vec::new() };
    while let Some(&next) = splitter.rest.peek() {
        splitter.read_token(next);
    }
    splitter.end_command();
    splitter.parts
}

struct Splitter<'a> {
    rest: Peekable<Chars<'a>>,
    dialect: Dialect,
    parts: Vec<ShellPart>,
    current: SimpleCommand,
    /// The here-documents that begin on the next line: the position of each one's command, and its last line.
    documents: Vec<(usize, String)>,
}

fn ends_word(letter: char) -> bool {
    letter.is_ascii_whitespace() || ";|&<>()".contains(letter)
}

impl Splitter<'_> {
    fn eat(&mut self, wanted: char) -> bool {
        self.rest.next_if_eq(&wanted).is_some()
    }

    fn read_token(&mut self, next: char) {
        if next == '#' {
            while self.rest.next_if(|letter| *letter != '\n').is_some() {}
        } else if ends_word(next) {
            self.rest.next();
            self.read_operator(next);
        } else {
            let word = self.word();
            let is_descriptor = word.text.len() == 1
                && word.text.starts_with(|letter: char| letter.is_ascii_digit())
                && matches!(self.rest.peek(), Some('<' | '>'));
            if !is_descriptor && (!word.text.is_empty() || word.is_computed) {
                self.current.words.push(word);
            }
        }
    }

    fn read_operator(&mut self, first: char) {
        match first {
            '>' => self.read_output(),
            '<' => self.read_input(),
            '&' if self.eat('>') => self.read_output(),
            '&' if self.eat('&') => self.end_command(),
            // There it calls the program that follows.
            '&' if self.dialect == Dialect::PowerShell && self.current.words.is_empty() => {}
            '&' => self.end_command_with(ShellPart::Detach),
            '(' => self.end_command_with(ShellPart::SubshellStart),
            ')' => self.end_command_with(ShellPart::SubshellEnd),
            '|' | ';' => {
                self.eat('&');
                self.end_command();
            }
            '\n' => {
                self.end_command();
                self.read_documents();
            }
            _ => {}
        }
    }

    fn read_output(&mut self) {
        _ = self.eat('>') || self.eat('|');
        let (may_be_descriptor, file) = (self.eat('&'), self.word());
        let is_descriptor = may_be_descriptor && (file.text == "-" || file.text.parse::<u32>().is_ok());
        self.current.outputs.extend((!is_descriptor).then_some(file));
    }

    fn read_input(&mut self) {
        let is_document = self.eat('<') && !self.eat('<');
        _ = self.eat('-') || self.eat('&');
        let word = self.word();
        self.documents.extend(is_document.then_some((self.parts.len(), word.text)));
    }

    fn read_documents(&mut self) {
        for (position, last_line) in take(&mut self.documents) {
            while self.rest.peek().is_some() {
                let line: String = self.rest.by_ref().take_while(|letter| *letter != '\n').collect();
                if line.trim() == last_line {
                    break;
                }
                if let Some(ShellPart::Command(command)) = self.parts.get_mut(position) {
                    command.here_document.extend([&line, "\n"]);
                }
            }
        }
    }

    fn end_command(&mut self) {
        if !self.current.words.is_empty() || !self.current.outputs.is_empty() {
            self.parts.push(ShellPart::Command(take(&mut self.current)));
        }
    }

    fn end_command_with(&mut self, part: ShellPart) {
        self.end_command();
        self.parts.push(part);
    }

    fn word(&mut self) -> ShellWord {
        while self.eat(' ') || self.eat('\t') {}
        let (mut word, mut quote) = (ShellWord::default(), None);
        let escape = if self.dialect == Dialect::Posix { '\\' } else { '`' };
        while let Some(letter) = self.rest.next_if(|letter| quote.is_some() || !ends_word(*letter)) {
            match letter {
                _ if quote == Some(letter) => quote = None,
                _ if quote == Some('\'') => word.text.push(letter),
                '\'' | '"' if quote.is_none() => quote = Some(letter),
                _ if letter == escape => match self.rest.next_if(|it| quote.is_none() || "\"$`\\\n".contains(*it)) {
                    Some(escaped) => word.text.extend((escaped != '\n').then_some(escaped)),
                    None => word.text.push(letter),
                },
                '$' | '`' => {
                    word.is_computed = true;
                    word.text.push(letter);
                    self.skip_substitution(letter);
                }
                _ => {
                    word.is_pattern |= quote.is_none() && "*?[".contains(letter);
                    word.is_computed |= quote.is_none() && letter == '}' && word.text.contains('{');
                    word.text.push(letter);
                }
            }
        }
        word
    }

    fn skip_substitution(&mut self, first: char) {
        if first == '`' {
            self.rest.find(|letter| *letter == '`');
        } else if self.eat('(') {
            let mut depth = 1;
            self.rest.find(|letter| {
                depth += i64::from(*letter == '(') - i64::from(*letter == ')');
                depth == 0
            });
        }
    }
}
