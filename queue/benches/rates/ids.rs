//! The shapes of ids that the rows use.

pub fn rising(count: usize) -> Vec<String> {
    (0..count).map(|n| format!("order-{:010}", 1_000_000_000 + n)).collect()
}

pub fn in_series(count: usize, series: usize) -> Vec<String> {
    (0..count).map(|n| format!("order-{:02}-{n:07}", n % series)).collect()
}

pub fn uuids(count: usize) -> Vec<String> {
    random_bits(count).into_iter().map(uuid).collect()
}

/// Random UUIDs in one of `parts` equal parts of their range.
pub fn uuids_in_part(count: usize, part: usize, parts: usize) -> Vec<String> {
    let width = u128::MAX / parts as u128;
    random_bits(count).into_iter().map(|bits| uuid(part as u128 * width + bits % width)).collect()
}

fn random_bits(count: usize) -> Vec<u128> {
    let mut bytes = vec![0; 16 * count];
    getrandom::fill(&mut bytes).unwrap();
    bytes.as_chunks().0.iter().map(|&chunk| u128::from_be_bytes(chunk)).collect()
}

/// Version 4, in the usual 36 characters.
fn uuid(bits: u128) -> String {
    let hex = format!("{:032x}", bits & !(0xf << 76 | 3 << 62) | 4 << 76 | 2 << 62);
    [&hex[..8], &hex[8..12], &hex[12..16], &hex[16..20], &hex[20..]].join("-")
}
