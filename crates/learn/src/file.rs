//! Model files: a line that names the kind and the format, then the compressed weights.

use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::{Serialize, de::DeserializeOwned};

/// No model unpacks to more than this.
const MAX_UNPACKED_BYTES: u64 = 256 << 20;

/// What `decode` makes of the file `name` in `folder`, or where there is none, of the built-in bytes.
pub fn load<T>(folder: Option<&Path>, name: &str, built_in: &[u8], decode: impl Fn(&[u8]) -> Result<T>) -> Result<T> {
    let path = folder.map(|folder| folder.join(name)).filter(|path| path.symlink_metadata().is_ok());
    let Some(path) = path else { return decode(built_in) };
    let read = || decode(&std::fs::read(&path)?);
    read().with_context(|| format!("cannot use the model {}", path.display()))
}

/// The bytes of a model file.
pub fn encode(kind: &str, format: u32, model: &impl Serialize) -> Result<Vec<u8>> {
    let mut encoder = zstd::Encoder::new(format!("proofmend model {kind} {format}\n").into_bytes(), 9)?;
    encoder.include_checksum(true)?;
    std::io::Write::write_all(&mut encoder, &postcard::to_stdvec(model)?)?;
    Ok(encoder.finish()?)
}

/// Reads a model file of this kind and format.
pub fn decode<T: DeserializeOwned>(kind: &str, format: u32, bytes: &[u8]) -> Result<T> {
    let rest = bytes.strip_prefix(format!("proofmend model {kind} ").as_bytes());
    let mut parts = rest.with_context(|| format!("it is not a {kind} model"))?.splitn(2, |&byte| byte == b'\n');
    let found = String::from_utf8_lossy(parts.next().unwrap_or_default());
    let found: u32 = found.parse().context("its first line is damaged")?;
    ensure!(found == format, "it has format {found}, and this proofmend reads format {format}: upgrade proofmend");
    let (decoder, mut unpacked) = (zstd::Decoder::with_buffer(parts.next().unwrap_or_default())?, Vec::new());
    decoder.take(MAX_UNPACKED_BYTES).read_to_end(&mut unpacked).context("it is damaged or cut short")?;
    postcard::from_bytes(&unpacked).context("it is damaged")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_whole_file_of_the_right_kind_and_format_is_read() {
        let bytes = encode("toy", 2, &vec![1u32, 2, 3]).unwrap();
        let read = |kind, format, bytes: &[u8]| decode::<Vec<u32>>(kind, format, bytes).map_err(|e| e.to_string());
        assert_eq!(read("toy", 2, &bytes), Ok(vec![1, 2, 3]));
        assert!(read("toy", 1, &bytes).unwrap_err().contains("upgrade"));
        assert!(read("other", 2, &bytes).unwrap_err().contains("not a other model"));
        assert!((0..bytes.len()).all(|length| read("toy", 2, &bytes[..length]).is_err()));
    }
}
