//! How large Helm's record of a release becomes. Helm keeps it in a Secret, which has a size limit.

use std::io::Write;

use flate2::Compression;
use flate2::write::GzEncoder;

/// The most bytes of data in a Secret or a ConfigMap.
pub const LIMIT: usize = 1 << 20;

/// The bytes that `texts` take in the record, which is compressed and then encoded in base64.
pub fn size_of(texts: impl Iterator<Item = impl AsRef<str>>) -> usize {
    let mut packed = GzEncoder::new(Vec::new(), Compression::default());
    for text in texts {
        packed.write_all(text.as_ref().as_bytes()).expect("a vector takes any bytes");
    }
    packed.finish().expect("a vector takes any bytes").len() * 4 / 3
}
