//! Reads a CRD's OpenAPI schema. The server refuses a `$ref` in one, so that has no meaning here.

use super::format::StringFormat;
use super::{Bounds, Leniency, Schema, SchemaId, Schemas, Shape, TextRule};
use crate::yaml::Node;

impl Schemas {
    /// A position whose schema is yet to come, so that it can refer to itself.
    pub fn reserve(&mut self) -> SchemaId {
        self.push(Schema::default())
    }

    pub fn push(&mut self, schema: Schema) -> SchemaId {
        self.0.push(schema);
        self.0.len() - 1
    }

    /// Relaxes one field of `owner`, on a copy: other fields may share its schema.
    pub fn relax(&mut self, owner: SchemaId, field: &str, leniency: Leniency) {
        let Some(&shared) = self.0[owner].properties.get(field) else { return };
        let mut copy = self.0[shared].clone();
        copy.leniency = copy.leniency.and(leniency);
        let copy_id = self.push(copy);
        self.0[owner].properties.insert(field.to_owned(), copy_id);
    }

    /// Whatever is not understood, a deferred token included, accepts any value.
    pub fn add(&mut self, node: &Node) -> SchemaId {
        let id = self.reserve();
        let flag = |key| node.get(key).and_then(Node::as_bool) == Some(true);
        let strings = |key| node.items_at(key).iter().filter_map(Node::as_str).map(str::to_owned);
        let shape = match (node.str_at("type"), node.str_at("format")) {
            _ if flag("x-kubernetes-int-or-string") => Shape::IntOrString,
            (Some("object"), _) => Shape::Object,
            (Some("array"), _) => Shape::Array,
            (Some("string"), _) => Shape::String,
            (Some("boolean"), _) => Shape::Boolean,
            (Some("number"), _) => Shape::Number,
            (Some("integer"), Some("int32")) => Shape::Int32,
            (Some("integer"), _) => Shape::Int64,
            _ => Shape::Any,
        };
        let described = node.get("properties");
        let properties = node.entries_at("properties").iter();
        let has_default =
            |key: &String| described.and_then(|all| all.get(key)?.get("default")).is_some();
        let elements = node
            .get("items")
            .or(node.get("additionalProperties"))
            .filter(|elements| elements.is_map());
        let is_deferred = ["properties", "additionalProperties"]
            .iter()
            .any(|key| node.get(key).and_then(Node::as_hole).is_some());
        let keeps_unknown = flag("x-kubernetes-preserve-unknown-fields");
        let bounds = Bounds::read(node);
        let refuses_null = match flag("nullable") {
            true => bounds.as_ref().is_some_and(|bounds| {
                !bounds.allowed.is_empty() && !bounds.allowed.iter().any(Node::is_null)
            }),
            false => shape != Shape::Any && node.get("default").is_none(),
        };
        self.0[id] = Schema {
            shape,
            definition: None,
            properties: properties
                .map(|entry| (entry.key.to_string(), self.add(&entry.value)))
                .collect(),
            required: strings("required").filter(|key| !has_default(key)).collect(),
            elements: elements.map(|elements| self.add(elements)),
            open: keeps_unknown || flag("additionalProperties") || is_deferred,
            needs: Vec::new(),
            custom: true,
            if_map: None,
            leniency: Leniency {
                fields: keeps_unknown
                    || shape == Shape::Object
                        && elements.is_none()
                        && described.is_none_or(|all| all.entries().is_empty()),
                ..Leniency::default()
            },
            resource: flag("x-kubernetes-embedded-resource"),
            refuses_null,
            is_set: node.str_at("x-kubernetes-list-type") == Some("set"),
            list_keys: strings("x-kubernetes-list-map-keys").collect(),
            text: match node.str_at("format") {
                Some("byte") => Some(TextRule::Base64),
                Some("date-time" | "datetime") => Some(TextRule::DateTime),
                _ => None,
            },
            key_text: None,
            list_merge: Default::default(),
            bounds: bounds.map(Box::new),
        };
        id
    }
}

impl Bounds {
    pub fn read(node: &Node) -> Option<Self> {
        let limit = |key, exclusive| {
            Some((
                node.get(key)?.as_number()?.as_f64()?,
                node.get(exclusive).and_then(Node::as_bool) == Some(true),
            ))
        };
        let size =
            |keys: [&str; 3]| keys.iter().find_map(|key| node.get(key)?.as_number()?.as_u64());
        let bounds = Self {
            allowed: node
                .get("enum")
                .filter(|values| values.holes().is_empty())
                .map_or(&[][..], Node::items)
                .to_vec(),
            pattern: node.str_at("pattern").map(str::to_owned),
            regex: Default::default(),
            minimum: limit("minimum", "exclusiveMinimum"),
            maximum: limit("maximum", "exclusiveMaximum"),
            min_size: size(["minLength", "minItems", "minProperties"]),
            max_size: size(["maxLength", "maxItems", "maxProperties"]),
            multiple_of: limit("multipleOf", "").map(|(factor, _)| factor).filter(|by| *by > 0.0),
            format: node.str_at("format").and_then(StringFormat::named),
        };
        let limits = bounds.minimum.or(bounds.maximum).is_some()
            || bounds.min_size.or(bounds.max_size).is_some()
            || bounds.multiple_of.is_some()
            || bounds.format.is_some();
        (limits || !bounds.allowed.is_empty() || bounds.pattern.is_some()).then_some(bounds)
    }
}
