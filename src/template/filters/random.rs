//! Random choices. With a seed they are Python's, since playbooks spread cron jobs by host name.

use rand_mt::Mt;
use sha2::{Digest, Sha512};

use super::Table;
use crate::template::Val;
use crate::template::arguments::Arguments;
use crate::template::error::{Result, TemplateError, fail};
use crate::template::python::{self, Python};

pub const FILTERS: Table = &[("random", random), ("shuffle", shuffle)];

pub enum Dice {
    System,
    Seeded(Box<Mt>),
}

impl Dice {
    pub fn new(seed: Option<Val>) -> Result<Self> {
        let Some(seed) = seed else { return Ok(Self::System) };
        // Python reads the seed as one large number, and keys the generator with its words.
        let number = match seed.as_str() {
            Some(text) => [text.as_bytes(), &Sha512::digest(text)].concat(),
            None => seed.integer()?.unsigned_abs().to_be_bytes().to_vec(),
        };
        let zeros = number.iter().take(number.len() - 1).take_while(|byte| **byte == 0).count();
        let word = |bytes: &[u8]| bytes.iter().fold(0, |word, byte| word << 8 | u32::from(*byte));
        Ok(Self::Seeded(Box::new(Mt::new_with_key(number[zeros..].rchunks(4).map(word)))))
    }

    fn bits(&mut self, count: u32) -> Result<u64> {
        if count > 32 {
            return Ok(self.bits(32)? | self.bits(count - 32)? << 32);
        }
        let word = match self {
            Self::System => getrandom::u32().map_err(TemplateError::new)?,
            Self::Seeded(generator) => generator.next_u32(),
        };
        Ok((word >> (32 - count)).into())
    }

    fn below(&mut self, limit: u64) -> Result<u64> {
        if limit == 0 {
            fail!("there is nothing to choose from");
        }
        loop {
            let drawn = self.bits(limit.ilog2() + 1)?;
            if drawn < limit {
                return Ok(drawn);
            }
        }
    }

    pub fn choose<T: Clone>(&mut self, items: &[T]) -> Result<T> {
        Ok(items[self.below(items.len() as u64)? as usize].clone())
    }

    pub fn text(&mut self, alphabet: &str, length: usize) -> Result<String> {
        let alphabet: Vec<char> = alphabet.chars().collect();
        (0..length).map(|_| self.choose(&alphabet)).collect()
    }
}

fn random(input: &Val, given: &mut Arguments) -> Result<Val> {
    let (start, step) = (given.integer_or("start", 0)?, given.integer_or("step", 1)?);
    let mut dice = Dice::new(given.optional("seed"))?;
    if !input.is_number() {
        return dice.choose(&input.items()?);
    }
    let (start, step) = (i128::from(start), i128::from(if step == 0 { 1 } else { step }));
    let count = (i128::from(input.integer()?) - start + step - step.signum()) / step;
    Ok(python::Number::Int(start + step * i128::from(dice.below(count.max(0) as u64)?)).into())
}

fn shuffle(input: &Val, given: &mut Arguments) -> Result<Val> {
    let mut dice = Dice::new(given.optional("seed"))?;
    let mut items = input.items()?;
    for index in (1..items.len()).rev() {
        items.swap(index, dice.below(index as u64 + 1)? as usize);
    }
    Ok(python::list(items))
}
