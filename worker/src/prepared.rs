//! A chunk of the prepared file: a version byte, then its units one after the other.

use anyhow::Result;
use rowlift_shared::stored;

use crate::unit::{Stored, Unit};

/// Appends a unit to `bytes`. `scratch` only saves an allocation.
pub fn encode(unit: &Unit, bytes: Vec<u8>, scratch: &mut String) -> Result<Vec<u8>> {
    let Stored::Found(stored) = &unit.stored else { return Ok(postcard::to_io(unit, bytes)?) };
    Ok(postcard::to_io(&Unit { stored: Stored::Found(stored.shortened(&unit.cells, scratch)), ..unit.view() }, bytes)?)
}

pub fn empty_chunk() -> Vec<u8> {
    vec![stored::VERSION]
}

pub fn decode(chunk: &[u8]) -> Result<Vec<Unit<'_>>> {
    stored::decode_all(chunk)
}
