//! A tolerant view of one JSON object: a member that is missing, null or of another type is just absent.

use std::borrow::Cow;
use std::fmt;

use serde::de::{MapAccess, Visitor};
use serde::ser::SerializeMap;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::value::RawValue;

#[derive(Default)]
pub struct Fields<'a>(Vec<(Cow<'a, str>, &'a RawValue)>);

/// A string that is borrowed unless it has escapes.
#[derive(Deserialize)]
pub struct Text<'a>(#[serde(borrow)] pub Cow<'a, str>);

impl<'a> Fields<'a> {
    pub fn parse(text: &'a str) -> serde_json::Result<Self> {
        serde_json::from_str(text)
    }

    /// The members that can be read before the text breaks off.
    pub fn parse_start(text: &'a str) -> Self {
        let mut fields = Self::default();
        if text.trim_start().starts_with('{') {
            serde_json::Deserializer::from_str(text).deserialize_map(&mut fields).ok();
        }
        fields
    }

    pub fn of(object: &'a RawValue) -> Self {
        Self::parse_start(object.get())
    }

    /// Of two members with one name the last counts, as in JavaScript.
    pub fn raw(&self, name: &str) -> Option<&'a RawValue> {
        self.0.iter().rfind(|(key, _)| key == name).map(|(_, value)| *value).filter(|value| value.get() != "null")
    }

    pub fn has(&self, name: &str) -> bool {
        self.raw(name).is_some()
    }

    pub fn get<T: Deserialize<'a>>(&self, name: &str) -> Option<T> {
        serde_json::from_str(self.raw(name)?.get()).ok()
    }

    pub fn text(&self, name: &str) -> Option<Cow<'a, str>> {
        self.get::<Text>(name).map(|text| text.0)
    }

    pub fn string(&self, name: &str) -> String {
        self.get(name).unwrap_or_default()
    }

    pub fn is(&self, name: &str, expected: &str) -> bool {
        self.text(name).is_some_and(|text| text == expected)
    }

    pub fn flag(&self, name: &str) -> bool {
        self.get(name) == Some(true)
    }

    pub fn raw_object(&self, name: &str) -> Option<&'a RawValue> {
        self.raw(name).filter(|value| value.get().starts_with('{'))
    }

    pub fn raw_list(&self, name: &str) -> Option<&'a RawValue> {
        self.raw(name).filter(|value| value.get().starts_with('['))
    }

    pub fn object(&self, name: &str) -> Self {
        self.raw(name).map(Self::of).unwrap_or_default()
    }

    pub fn objects(&self, name: &str) -> Vec<Self> {
        let Some(list) = self.raw_list(name) else { return Vec::new() };
        serde_json::from_str(list.get()).unwrap_or_else(|_| {
            let items: Vec<&RawValue> = serde_json::from_str(list.get()).unwrap_or_default();
            items.into_iter().map(Self::of).collect()
        })
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &'a RawValue)> {
        self.0.iter().map(|(name, value)| (&**name, *value))
    }

    pub fn values(&self) -> impl Iterator<Item = &'a RawValue> {
        self.0.iter().map(|(_, value)| *value)
    }

    pub fn without_nulls(mut self) -> Self {
        self.0.retain(|(_, value)| value.get() != "null");
        self
    }

    /// Replaces a member in its place, or adds it.
    pub fn set(&mut self, name: &'a str, value: &'a RawValue) {
        match self.0.iter_mut().rfind(|(key, _)| key == name) {
            Some(member) => member.1 = value,
            None => self.0.push((name.into(), value)),
        }
    }
}

impl<'a> Deserialize<'a> for Fields<'a> {
    fn deserialize<D: Deserializer<'a>>(deserializer: D) -> Result<Self, D::Error> {
        let mut fields = Self::default();
        deserializer.deserialize_map(&mut fields).map(|()| fields)
    }
}

impl<'a> Visitor<'a> for &mut Fields<'a> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a JSON object")
    }

    fn visit_map<M: MapAccess<'a>>(self, mut map: M) -> Result<(), M::Error> {
        self.0.reserve(12);
        while let Some((Text(key), value)) = map.next_entry()? {
            self.0.push((key, value));
        }
        Ok(())
    }
}

impl Serialize for Fields<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(Some(self.0.len()))?;
        self.0.iter().try_for_each(|(key, value)| map.serialize_entry(key, value))?;
        map.end()
    }
}
