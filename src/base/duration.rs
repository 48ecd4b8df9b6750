//! Durations as Helm and our flags take them.

/// The whole seconds in a duration such as `90s` or `1h30m`.
pub fn timeout_seconds(mut text: &str) -> Option<u64> {
    let mut total = None;
    while !text.is_empty() {
        let (number, rest) = text.split_at(text.find(['h', 'm', 's'])?);
        let unit = [("h", 3600), ("m", 60), ("s", 1)]
            .into_iter()
            .find(|(unit, _)| rest.starts_with(unit))?
            .1;
        total = Some(total.unwrap_or(0) + u64::from(number.parse::<u32>().ok()?) * unit);
        text = &rest[1..];
    }
    total
}
