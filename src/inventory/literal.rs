//! Values in an INI inventory, which are Python literals where they can be and text otherwise.

use crate::base::origin::Origin;
use crate::base::value::{Map, Value};
use crate::input::keyvalue;
use crate::input::yaml::DEPTH_LIMIT;

/// `None` if `text` is no literal, as with `yes`, `0644` or `10.0.0.1`.
pub fn parse(text: &str, origin: &Origin) -> Option<Value> {
    let mut reader = Reader { rest: text, origin };
    let (items, has_comma) = reader.items(0)?;
    let is_whole = reader.rest.is_empty() || reader.rest.starts_with('#');
    let value = if has_comma { items.into() } else { items.into_iter().next()? };
    is_whole.then(|| reader.place(value))
}

struct Reader<'a> {
    rest: &'a str,
    origin: &'a Origin,
}

impl Reader<'_> {
    fn place(&self, value: Value) -> Value {
        if value.origin().is_some() { value } else { value.with_origin(self.origin.clone()) }
    }

    fn eat(&mut self, mark: char) -> bool {
        self.rest = self.rest.trim_start();
        self.rest.strip_prefix(mark).map(|rest| self.rest = rest).is_some()
    }

    fn is_at_end_of_items(&mut self) -> bool {
        self.rest = self.rest.trim_start();
        self.rest.is_empty() || self.rest.starts_with([']', ')', '}', '#'])
    }

    /// Values between commas, and whether there was a comma.
    fn items(&mut self, depth: usize) -> Option<(Vec<Value>, bool)> {
        let (mut items, mut has_comma) = (Vec::new(), false);
        while !self.is_at_end_of_items() {
            items.push(self.value(depth)?);
            if !self.eat(',') {
                break;
            }
            has_comma = true;
        }
        Some((items, has_comma))
    }

    fn value(&mut self, depth: usize) -> Option<Value> {
        let value = if depth > DEPTH_LIMIT {
            return None;
        } else if self.eat('[') {
            let (items, _) = self.items(depth + 1)?;
            self.eat(']').then(|| items.into())
        } else if self.eat('(') {
            let (mut items, has_comma) = self.items(depth + 1)?;
            let value = if has_comma || items.is_empty() { items.into() } else { items.pop()? };
            self.eat(')').then_some(value)
        } else if self.eat('{') {
            self.mapping_or_set(depth + 1)
        } else if self.opening_quote().is_some() {
            self.strings()
        } else {
            self.word()
        };
        Some(self.place(value?))
    }

    fn mapping_or_set(&mut self, depth: usize) -> Option<Value> {
        let (mut map, mut is_set) = (Map::default(), None);
        while !self.is_at_end_of_items() {
            // Python cannot hash these, which is what keeps `{{ 1 }}` a template.
            let key =
                self.value(depth).filter(|k| k.as_list().is_none() && k.as_map().is_none())?;
            let has_value = self.eat(':');
            if *is_set.get_or_insert(!has_value) == has_value {
                return None;
            }
            map.insert(key, if has_value { self.value(depth)? } else { Value::default() });
            if !self.eat(',') {
                break;
            }
        }
        let value = if is_set == Some(true) { map.into_keys().collect() } else { map.into() };
        self.eat('}').then_some(value)
    }

    /// The length of the prefix (`r`, `b`, `u`) and the quote of a string that starts here.
    fn opening_quote(&self) -> Option<(usize, &'static str)> {
        let starts = |prefix: &str| {
            let head = self.rest.get(..prefix.len()).filter(|h| h.eq_ignore_ascii_case(prefix))?;
            let mut quotes = ["'''", "\"\"\"", "'", "\""].into_iter();
            Some((head.len(), quotes.find(|quote| self.rest[head.len()..].starts_with(quote))?))
        };
        ["", "r", "u", "b", "rb", "br"].into_iter().find_map(starts)
    }

    /// Strings that stand side by side are one.
    fn strings(&mut self) -> Option<Value> {
        let (mut text, mut are_bytes) = (String::new(), None);
        while let Some((prefix, quote)) = self.opening_quote() {
            let is_bytes = self.rest[..prefix].contains(['b', 'B']);
            if *are_bytes.get_or_insert(is_bytes) != is_bytes {
                return None;
            }
            let is_raw = self.rest[..prefix].contains(['r', 'R']);
            self.rest = &self.rest[prefix + quote.len()..];
            while !self.rest.starts_with(quote) {
                match self.next_letter()? {
                    '\\' if is_raw => text.extend(['\\', self.next_letter()?]),
                    '\\' => text.push(self.escape()?),
                    letter => text.push(letter),
                }
            }
            self.rest = self.rest[quote.len()..].trim_start();
        }
        Some(Value::authored(text))
    }

    fn next_letter(&mut self) -> Option<char> {
        let letter = self.rest.chars().next()?;
        self.rest = &self.rest[letter.len_utf8()..];
        Some(letter)
    }

    fn escape(&mut self) -> Option<char> {
        let octal = self.rest.bytes().take(3).take_while(|b| (b'0'..b'8').contains(b)).count();
        let (letter, length) = match keyvalue::escape(self.rest) {
            Some(known) => known,
            None if self.rest.starts_with(['x', 'u', 'U']) => return None,
            None if octal == 0 => ('\\', 0),
            None => (char::from_u32(u32::from_str_radix(&self.rest[..octal], 8).ok()?)?, octal),
        };
        self.rest = &self.rest[length..];
        Some(letter)
    }

    fn word(&mut self) -> Option<Value> {
        let is_end = |letter: char| !letter.is_ascii_alphanumeric() && !"._+-".contains(letter);
        let (word, rest) = self.rest.split_at(self.rest.find(is_end).unwrap_or(self.rest.len()));
        self.rest = rest;
        let value = match word {
            "None" => return Some(Value::default()),
            "True" => true.into(),
            "False" => false.into(),
            _ => number(word)?,
        };
        Some(value.with_origin(Origin { spelling: Some(word.into()), ..self.origin.clone() }))
    }
}

fn number(word: &str) -> Option<Value> {
    let sign = if word.starts_with('-') { -1 } else { 1 };
    let unsigned = word.strip_prefix(['+', '-']).unwrap_or(word).to_ascii_lowercase();
    let (radix, body) = match unsigned.split_at_checked(2) {
        Some(("0x", body)) => (16, body.strip_prefix('_').unwrap_or(body)),
        Some(("0o", body)) => (8, body.strip_prefix('_').unwrap_or(body)),
        Some(("0b", body)) => (2, body.strip_prefix('_').unwrap_or(body)),
        _ => (10, &*unsigned),
    };
    let is_digit = |letter: char| letter.is_digit(radix);
    let joins_digits =
        |at: usize| body[..at].ends_with(is_digit) && body[at + 1..].starts_with(is_digit);
    if !body.match_indices('_').all(|(at, _)| joins_digits(at)) {
        return None;
    }
    let digits = body.replace('_', "");
    if digits.chars().all(is_digit) {
        let size = i64::from_str_radix(&digits, radix).ok()?;
        let has_leading_zero = radix == 10 && size != 0 && digits.starts_with('0');
        return (!has_leading_zero).then(|| (size * i64::from(sign)).into());
    }
    let is_decimal = radix == 10 && digits.starts_with(|c: char| is_digit(c) || c == '.');
    let size: f64 = digits.parse().ok().filter(|_| is_decimal)?;
    Some((size * f64::from(sign)).into())
}
