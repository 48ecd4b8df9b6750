//! The JSON Schema part of a token's declaration.

use std::net::IpAddr;
use std::sync::{Arc, LazyLock};

use jsonschema::{ValidationError, Validator};

use crate::base::{Diagnostic, Diagnostics, OnceMap, words};
use crate::kube::names;
use crate::redact;
use crate::yaml::{Field, Node, is_comment, json};

/// JSON Schema ignores a keyword that it does not know, which would let `minimun` pass.
pub const KEYWORDS: [&str; 46] = [
    "type",
    "enum",
    "const",
    "minimum",
    "maximum",
    "exclusiveMinimum",
    "exclusiveMaximum",
    "multipleOf",
    "minLength",
    "maxLength",
    "pattern",
    "format",
    "items",
    "prefixItems",
    "minItems",
    "maxItems",
    "uniqueItems",
    "contains",
    "minContains",
    "maxContains",
    "properties",
    "patternProperties",
    "additionalProperties",
    "propertyNames",
    "required",
    "minProperties",
    "maxProperties",
    "dependentRequired",
    "dependentSchemas",
    "unevaluatedItems",
    "unevaluatedProperties",
    "allOf",
    "anyOf",
    "oneOf",
    "not",
    "if",
    "then",
    "else",
    "$defs",
    "$ref",
    "title",
    "description",
    "examples",
    "deprecated",
    "$comment",
    "default",
];

/// The schema that a token's value must meet, compiled.
pub struct Constraint {
    schema: Node,
    validator: Arc<Validator>,
}

impl Constraint {
    /// The constraint in a declaration, if it has a valid one.
    pub fn read(declaration: &Field) -> Option<Self> {
        check_nested_keywords(declaration);
        let is_keyword =
            |key: &str| KEYWORDS.contains(&key) && !["default", "description"].contains(&key);
        let schema = declaration
            .node?
            .map_children(|key, value| key.is_some_and(is_keyword).then(|| value.clone()));
        if schema.entries().is_empty() {
            return None;
        }
        let report = |error: Arc<ValidationError>| {
            let place = &descend(&schema, error.instance_path().as_str()).span;
            let reason = error.to_string();
            let reason = reason.split(". Adjust").next().unwrap_or(&reason);
            let hint = "types are string, integer, number, boolean, array and object; \
                        formats include ip, cidr, uri, quantity and dns-label";
            declaration.report(
                declaration.error(format!("is not a valid schema: {reason}")).at(place).hint(hint),
            );
        };
        let validator = compile(&schema).map_err(report).ok()?;
        Some(Self { schema, validator })
    }

    /// Whether its `type` admits `name`; `None` if it has none.
    pub fn admits_type(&self, name: &str) -> Option<bool> {
        let declared = self.schema.get("type")?;
        Some(declared.items().iter().chain([declared]).any(|listed| listed.as_str() == Some(name)))
    }

    /// A value that the schema shows or that has its type, if it says anything of that.
    pub fn sample(&self) -> Option<Node> {
        let schema = &self.schema;
        let listed = ["examples", "enum"].iter().find_map(|key| schema.items_at(key).first());
        let kind = schema.str_at("type").or_else(|| schema.items_at("type").first()?.as_str());
        listed.or(schema.get("const")).cloned().or_else(|| match kind? {
            "integer" | "number" => {
                Some(schema.get("minimum").cloned().unwrap_or_else(|| Node::of(&1)))
            }
            "boolean" => Some(Node::of(&true)),
            "object" => Some(Node::map([])),
            "array" => Some(Node::of(&[(); 0])),
            _ => None,
        })
    }

    /// The first of its `examples`.
    pub fn example(&self) -> Option<&Node> {
        self.schema.items_at("examples").first()
    }

    /// Reports each rule that `value` breaks, at the line that supplied it.
    pub fn check(&self, token: &str, value: &Node, secret: bool, faults: &mut Diagnostics) -> bool {
        let json = value.to_json_value();
        let mut broken: Vec<(String, String, String)> = (self.validator.iter_errors(&json))
            .map(|error| {
                let reason = error.masked_with("it").to_string();
                (error.instance_path().to_string(), error.schema_path().to_string(), reason)
            })
            .collect();
        // JSON Schema counts 2.0 as an integer, but in a string it would be written with its point.
        let wants_integer =
            self.admits_type("integer") == Some(true) && self.admits_type("number") == Some(false);
        if broken.is_empty() && wants_integer && json.is_f64() {
            broken.push((String::new(), "/type".into(), "it is not of type \"integer\"".into()));
        }
        for (inside, rule, reason) in &broken {
            let (part, keyword) = (descend(value, inside), descend(&self.schema, rule));
            let secret = secret || inside.rsplit('/').next().is_some_and(redact::is_secret_name);
            let found = if secret { part.type_name().to_owned() } else { part.describe() };
            let name = rule.rsplit('/').next().unwrap_or(rule);
            let wanted = keyword.json();
            let wanted = words::shorten(&wanted, 200);
            let (inside, reason) =
                if secret { ("", "") } else { (inside.as_str(), reason.as_str()) };
            let error = Diagnostic::error(format!(
                "the token `{token}{inside}` breaks the rule `{name}: {wanted}`: found {found}"
            ))
            .at(if part.span.is_known() { &part.span } else { &value.span })
            .also(&keyword.span, "the rule")
            .hint(format!("change the value{}{reason}", if secret { "" } else { ": " }));
            faults.push(match part.as_str().filter(|_| name == "enum" && !secret) {
                Some(text) => error.suggest(text, keyword.items().iter().filter_map(Node::as_str)),
                None => error,
            });
        }
        broken.is_empty()
    }
}

type CompiledSchema = Result<Arc<Validator>, Arc<ValidationError<'static>>>;

/// Many tokens have the same schema, which is compiled once for all of them.
fn compile(schema: &Node) -> CompiledSchema {
    static COMPILED: LazyLock<OnceMap<String, CompiledSchema>> = LazyLock::new(OnceMap::default);
    let json = schema.to_json_value();
    COMPILED.get(json.to_string(), || {
        let validator = jsonschema::options()
            .should_validate_formats(true)
            .should_ignore_unknown_formats(false)
            .with_format("ip", |text: &str| text.parse::<IpAddr>().is_ok())
            .with_format("cidr", is_cidr)
            .with_format("quantity", |text: &str| names::quantity(text).is_some())
            .with_format("dns-label", names::is_dns_label)
            .build(&json);
        validator.map(Arc::new).map_err(Arc::new)
    })
}

/// As far along a JSON pointer as `node` goes.
fn descend<'a>(mut node: &'a Node, pointer: &str) -> &'a Node {
    for key in json::pointer_keys(pointer) {
        let by_index = key.parse().ok().and_then(|index: usize| node.items().get(index));
        match by_index.or(node.get(&key)) {
            Some(child) => node = child,
            None => break,
        }
    }
    node
}

fn check_nested_keywords(schema: &Field) {
    let keys =
        schema.node.map_or(&[][..], Node::entries).iter().filter(|entry| !is_comment(&entry.key));
    for entry in keys {
        let field = schema.get(&entry.key);
        let nested = match &*entry.key {
            "properties" | "patternProperties" | "dependentSchemas" | "$defs" => {
                field.entries().into_iter().map(|(_, child)| child).collect()
            }
            "allOf" | "anyOf" | "oneOf" | "prefixItems" => field.items(),
            "items"
            | "contains"
            | "additionalProperties"
            | "unevaluatedProperties"
            | "unevaluatedItems"
            | "propertyNames"
            | "not"
            | "if"
            | "then"
            | "else" => {
                vec![field]
            }
            _ => Vec::new(),
        };
        for child in nested.into_iter().filter(|child| child.node.is_some_and(Node::is_map)) {
            check_nested_keywords(&child.object(&KEYWORDS));
        }
    }
}

fn is_cidr(text: &str) -> bool {
    let Some((address, bits)) = text.split_once('/') else { return false };
    let most = |address: IpAddr| if address.is_ipv4() { 32 } else { 128 };
    let bits = bits.parse::<u8>().ok().filter(|number| number.to_string() == bits);
    address.parse().ok().zip(bits).is_some_and(|(address, bits)| bits <= most(address))
}
