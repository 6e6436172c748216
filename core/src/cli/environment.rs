//! Reads `.env` in the working directory. A variable that is set already keeps its value.

use std::io::ErrorKind;

use crate::Failure;

pub(super) fn load() -> Result<(), Failure> {
    let bytes = match std::fs::read(".env") {
        // A folder of that name is usually a Python environment.
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::IsADirectory) => {
            return Ok(());
        }
        read => read.map_err(|error| format!("cannot read .env: {error}"))?,
    };
    let text = decode(&bytes).map_err(|problem| format!("cannot read .env: {problem}"))?;
    dotenvy::from_read(text.replace("\r\n", "\n").replace('\r', "\n").as_bytes()).map_err(|error| {
        // Its own message would quote the line, and with it a key.
        let index = match &error {
            dotenvy::Error::LineParse(line, _) => {
                text.lines().position(|each| each.contains(line.lines().next().unwrap_or_default()))
            }
            _ => None,
        };
        let place = index.map_or_else(|| "a line".into(), |index| format!("line {}", index + 1));
        format!("cannot read .env: {place} is not NAME=value; put a value with spaces, \\ or $ in single quotes").into()
    })
}

/// UTF-8, or whatever a byte order mark says.
pub(super) fn decode(bytes: &[u8]) -> Result<String, &'static str> {
    match encoding_rs::UTF_8.decode(bytes) {
        (text, _, false) if !text.contains('\0') => Ok(text.into_owned()),
        _ => Err("it is not UTF-8 text; save it as that"),
    }
}
