//! Seeded damage to the values of valid objects, for the test of agreement with a real server.

use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};
use serde_json::Value;

/// A field or list item in one of the valid objects.
pub struct Place<'a> {
    pub object: &'a Value,
    pub pointer: String,
}

impl<'a> Place<'a> {
    /// All places in `objects`, but for those of their ids.
    pub fn all(objects: &'a [Value]) -> Vec<Self> {
        let id = ["/apiVersion", "/kind", "/metadata", "/metadata/name", "/metadata/namespace"];
        let mut places = Vec::new();
        for object in objects {
            let mut all = Vec::new();
            pointers(object, "", &mut all);
            all.retain(|pointer| !id.contains(&&**pointer));
            places.extend(all.into_iter().map(|pointer| Self { object, pointer }));
        }
        places
    }

    pub fn value(&self) -> &'a Value {
        self.object.pointer(&self.pointer).unwrap()
    }

    /// The key that holds it, or that holds its list.
    fn name(&self) -> &str {
        self.pointer.rsplit('/').find(|key| key.parse::<usize>().is_err()).unwrap()
    }

    /// Whether the two have one name and one JSON type, and so likely one meaning.
    fn is_like(&self, other: &Self) -> bool {
        self.name() == other.name()
            && std::mem::discriminant(self.value()) == std::mem::discriminant(other.value())
    }
}

/// Every field and list item in `value`, as JSON pointers.
fn pointers(value: &Value, at: &str, all: &mut Vec<String>) {
    let children: Vec<(String, &Value)> = match value {
        Value::Object(map) => {
            map.iter().map(|(key, child)| (key.replace('/', "~1"), child)).collect()
        }
        Value::Array(items) => (0..).map(|index: u32| index.to_string()).zip(items).collect(),
        _ => return,
    };
    for (key, child) in children {
        let pointer = format!("{at}/{key}");
        pointers(child, &pointer, all);
        all.push(pointer);
    }
}

struct Dice(TestRng);

impl Dice {
    fn pick<T>(&mut self, choices: impl IntoIterator<Item = T>) -> Option<T> {
        let mut choices: Vec<T> = choices.into_iter().collect();
        let at = (self.0.next_u32() as usize).checked_rem(choices.len())?;
        Some(choices.swap_remove(at))
    }
}

/// What a slip of the hand could make of `text`.
fn slips(text: &str) -> Vec<String> {
    let shorter = text.chars().skip(1).collect();
    let mut slips = vec![text.to_uppercase(), text.to_lowercase(), shorter, text.repeat(64)];
    slips.extend(["/", "../", "-", "1", "*."].map(|start| format!("{start}{text}")));
    slips.extend(["s", "_x", " ", ".", "/", "0", "=1"].map(|end| format!("{text}{end}")));
    slips.extend(["", "0", "80", "150%", "*", "10.0.0.1"].map(str::to_owned));
    slips
}

/// A value of the type of the one at `place`, if the dice find one.
fn damaged(place: &Place, places: &[Place], dice: &mut Dice) -> Option<Value> {
    let alike = places.iter().filter(|other| other.is_like(place)).map(Place::value);
    let mut value = place.value().clone();
    match (&mut value, dice.pick(0..4)?) {
        (Value::Bool(flag), _) => *flag = !*flag,
        (Value::Number(number), _) => {
            let original = number.as_i64()?;
            *number = dice
                .pick([-1, 0, 1, original - 1, original + 1, original * 2, 101, 777, 70000])?
                .into();
        }
        (Value::String(_), 0) => return dice.pick(alike).cloned(),
        (Value::String(text), _) => *text = dice.pick(slips(text))?,
        (Value::Array(items), 0) => items.push(dice.pick(items.clone())?),
        (Value::Array(items), 1) => items.clear(),
        (Value::Array(items), _) => {
            let donor = dice.pick(alike)?.as_array()?;
            items.push(dice.pick(donor)?.clone());
        }
        (Value::Object(map), 0) => drop(map.remove(&dice.pick(map.keys().cloned())?)),
        // A field of a like map, which may clash with this one's.
        (Value::Object(map), _) => {
            let is_of_kind = |other: &&Place| {
                place.pointer != "/spec" || other.object["kind"] == place.object["kind"]
            };
            let donors = places.iter().filter(|other| other.is_like(place)).filter(is_of_kind);
            let donor = dice.pick(donors)?.value().as_object()?;
            let (key, field) = dice.pick(donor)?;
            map.insert(key.clone(), field.clone());
        }
        (Value::Null, _) => return None,
    }
    Some(value)
}

/// `count` copies of `objects`, each with one value changed and, but for a few, its shape kept.
pub fn copies(objects: &[Value], seed: u8, count: usize) -> Vec<Value> {
    let places = Place::all(objects);
    let mut dice = Dice(TestRng::from_seed(RngAlgorithm::ChaCha, &[seed; 32]));
    let mut attempt = || {
        let place = dice.pick(&places)?;
        let value = damaged(place, &places, &mut dice).filter(|value| value != place.value())?;
        let mut copy = place.object.clone();
        *copy.pointer_mut(&place.pointer)? = value;
        Some(copy)
    };
    std::iter::repeat_with(&mut attempt).flatten().take(count).collect()
}
