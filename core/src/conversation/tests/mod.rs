//! Tests that go through every record of the pinned databases.

mod census;
mod weights;

use serde_json::Value;

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures");

fn records_of(commits: impl Iterator<Item = Vec<u8>>) -> Vec<Value> {
    commits.flat_map(|json| serde_json::from_slice::<Vec<Value>>(&json).unwrap()).collect()
}

fn pinned_on_sqlite(format: u32) -> Vec<Value> {
    let dir = tempfile::tempdir().unwrap();
    let copy = dir.path().join("copy.db");
    std::fs::copy(format!("{FIXTURES}/format-{format}.db"), &copy).unwrap();
    let database = rusqlite::Connection::open(copy).unwrap();
    let mut query = database.prepare("SELECT CAST(records AS BLOB) FROM commits").unwrap();
    records_of(query.query_map([], |row| row.get(0)).unwrap().map(Result::unwrap))
}

fn pinned_on_postgres(format: u32) -> Vec<Value> {
    let dump = std::fs::read_to_string(format!("{FIXTURES}/format-{format}.sql")).unwrap();
    let rows = dump.lines().filter(|line| line.starts_with("INSERT INTO pothook.commits VALUES"));
    records_of(rows.map(|row| {
        let digits = row.split('\'').nth(1).unwrap().trim_start_matches("\\x");
        let byte = |at| u8::from_str_radix(&digits[at..at + 2], 16).unwrap();
        (0..digits.len()).step_by(2).map(byte).collect()
    }))
}

/// Of every format that this release reads, so a new one fails until it has its fixtures.
fn all(pinned: fn(u32) -> Vec<Value>) -> Vec<Value> {
    (1..=super::NEWEST_FORMAT).flat_map(pinned).collect()
}
