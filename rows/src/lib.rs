//! From a file's bytes to checked values: formats, cells, rules and rejects. It knows no database, runtime or clock.

pub mod convert;
pub mod infer;
pub mod jsonb;
pub mod kind;
pub mod line;
pub mod names;
pub mod problem;
pub mod rejects_file;
pub mod rules;
pub mod scan;
pub mod sort;
pub mod source;
pub mod wording;

/// How much to write to a large file at a time. Less costs the kernel more. More is cached in large pages, which a
/// virtual machine has often handed back to its host, and can then take four times as long.
pub const WRITE_BYTES: usize = 64 << 10;
