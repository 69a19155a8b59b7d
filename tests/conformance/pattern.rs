//! Placeholders: `$string`, `$number` and `$any` fit by type, and any other `$name` is bound where it first fits.

use serde_json::Value;

#[derive(Clone, Default)]
pub struct Bindings(Vec<(String, Value)>);

impl Bindings {
    /// `name` has its `$`.
    pub fn bind(&mut self, name: &str, value: impl Into<Value>) {
        self.0.push((name.into(), value.into()));
        // Longest first, so that `$turn10` is not read as `$turn1`.
        self.0.sort_by_key(|(name, _)| std::cmp::Reverse(name.len()));
    }

    pub fn get(&self, name: &str) -> Option<&Value> {
        self.0.iter().find(|(bound, _)| bound == name).map(|(_, value)| value)
    }

    pub fn name_of(&self, value: &Value) -> Option<&str> {
        self.0.iter().find(|(_, bound)| bound == value).map(|(name, _)| name.as_str())
    }

    /// Puts in the values of the bound names. Others stay, such as a JSON Schema's `$ref`.
    pub fn fill(&self, text: &str) -> String {
        self.0.iter().fold(text.into(), |text, (name, value)| match value {
            Value::String(value) => text.replace(name, value),
            value => text.replace(&format!("\"{name}\""), &value.to_string()).replace(name, &value.to_string()),
        })
    }

    /// The reverse of `fill`, for the bound texts.
    pub fn hide(&self, text: &str) -> String {
        let mut texts: Vec<_> = self.0.iter().filter_map(|(name, value)| Some((name, value.as_str()?))).collect();
        texts.sort_by_key(|(_, value)| std::cmp::Reverse(value.len()));
        texts.into_iter().fold(text.into(), |text, (name, value)| text.replace(value, name))
    }

    /// Binds the pattern's new names only if all of it fits.
    pub fn fits(&mut self, pattern: &Value, actual: &Value) -> bool {
        let mut tried = self.clone();
        let fits = tried.unify(pattern, actual);
        if fits {
            *self = tried;
        }
        fits
    }

    fn unify(&mut self, pattern: &Value, actual: &Value) -> bool {
        match (pattern, actual) {
            (Value::String(name), _) if is_placeholder(name) => match (name.as_str(), self.get(name)) {
                ("$any", _) => true,
                ("$string", _) => actual.is_string(),
                ("$number", _) => actual.is_number(),
                (_, Some(bound)) => bound == actual,
                // Two names never stand for one value.
                _ if self.name_of(actual).is_some() => false,
                _ => {
                    self.bind(name, actual.clone());
                    true
                }
            },
            (Value::String(text), Value::String(actual)) => self.fill(text) == *actual,
            (Value::Number(number), Value::Number(actual)) => {
                number.as_f64().zip(actual.as_f64()).is_some_and(|(number, actual)| (number - actual).abs() < 1e-9)
            }
            (Value::Array(items), Value::Array(actual)) => {
                items.len() == actual.len() && items.iter().zip(actual).all(|(item, actual)| self.unify(item, actual))
            }
            (Value::Object(members), Value::Object(actual)) => {
                members.len() == actual.len()
                    && members
                        .iter()
                        .all(|(key, member)| actual.get(key).is_some_and(|actual| self.unify(member, actual)))
            }
            _ => pattern == actual,
        }
    }
}

fn is_placeholder(text: &str) -> bool {
    let is_name =
        |name: &str| !name.is_empty() && name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_');
    text.strip_prefix('$').is_some_and(is_name)
}
