//! Kubernetes' own schemas, each read from the table when its kind is first used.

use std::sync::{LazyLock, OnceLock};

use foldhash::HashMap;

use super::corrections::correct;
use super::{Leniency, Schema, SchemaId, Schemas, Shape, TextRule};
use crate::kube::kube_version::Releases;
use crate::kube::table::{Type, TypeDefinition};
use crate::kube::{KubeVersion, ObjectId, kinds};

/// The schema of `id`, if this release has its kind at its version.
pub fn schemas(id: &ObjectId, version: KubeVersion) -> Option<&'static Schemas> {
    /// By release, and then by kind.
    static READ: LazyLock<Vec<Vec<OnceLock<Schemas>>>> = LazyLock::new(|| {
        let slots = |_| kinds::ALL.iter().map(|_| OnceLock::new()).collect();
        Releases::known().iter().map(slots).collect()
    });
    let (at, kind) = kinds::ALL.iter().enumerate().find(|(_, kind)| {
        kind.name == id.kind
            && kind.api_version == id.api_version
            && kind.releases.contains(version)
    })?;
    let release = usize::from(version.nearest_known().minor - Releases::known().first.minor);
    Some(READ[release][at].get_or_init(|| read(kind.definition, version)))
}

/// The schema of `metadata`, which is the same for every kind and release.
pub fn metadata() -> &'static Schemas {
    static READ: LazyLock<Schemas> =
        LazyLock::new(|| read(TypeDefinition::METADATA, KubeVersion::DEFAULT));
    &READ
}

fn read(root: TypeDefinition, version: KubeVersion) -> Schemas {
    let mut reader =
        TableReader { version, schemas: Schemas::default(), positions: HashMap::default() };
    reader.definition(root);
    reader.schemas.relax(0, "status", Leniency { discarded: true, ..Leniency::default() });
    reader.schemas
}

struct TableReader {
    version: KubeVersion,
    schemas: Schemas,
    positions: HashMap<TypeDefinition, SchemaId>,
}

impl TableReader {
    fn definition(&mut self, definition: TypeDefinition) -> SchemaId {
        if let Some(known) = self.positions.get(&definition) {
            return *known;
        }
        let (id, version) = (self.schemas.reserve(), self.version);
        self.positions.insert(definition, id);
        let mut schema =
            Schema { shape: Shape::Object, definition: Some(definition), ..Schema::default() };
        for field in definition.fields().filter(|field| field.releases.contains(version)) {
            schema.properties.insert(field.name.to_owned(), self.value(&field.holds));
            schema.required.extend(field.is_required.then(|| field.name.to_owned()));
        }
        schema.leniency.fields = schema.properties.is_empty();
        self.schemas.0[id] = schema;
        correct(&mut self.schemas, id, definition.name());
        id
    }

    fn value(&mut self, holds: &Type) -> SchemaId {
        let of = |shape| Schema { shape, ..Schema::default() };
        let schema = match holds {
            Type::Struct(definition) => return self.definition(*definition),
            Type::List(item) => Schema { elements: Some(self.value(item)), ..of(Shape::Array) },
            Type::Map(value) => Schema { elements: Some(self.value(value)), ..of(Shape::Object) },
            Type::Any => of(Shape::Any),
            Type::Bool => of(Shape::Boolean),
            Type::Bytes => Schema { text: Some(TextRule::Base64), ..of(Shape::String) },
            Type::Int32 => of(Shape::Int32),
            Type::Int64 => of(Shape::Int64),
            Type::IntOrString => of(Shape::Int32OrString),
            Type::Number => of(Shape::Number),
            Type::Quantity => of(Shape::Quantity),
            Type::SchemaOrAny => Schema {
                if_map: Some(self.definition(TypeDefinition::SCHEMA)),
                leniency: Leniency { fields: true, ..Leniency::default() },
                ..of(Shape::Any)
            },
            Type::String => of(Shape::String),
            Type::Time => Schema { text: Some(TextRule::DateTime), ..of(Shape::String) },
        };
        self.schemas.push(schema)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A correction that names a field which some release lacks would panic here.
    #[test]
    fn every_kind_of_every_release_can_be_read() {
        for version in Releases::known().iter() {
            for kind in kinds::of_release(version) {
                let id = ObjectId::new(kind.api_version, kind.name, "", "a");
                let all = &schemas(&id, version).unwrap().0;
                assert!(all[0].properties.contains_key("metadata"), "{id} in {version}");
                for schema in all {
                    let is_there = |field: &String| schema.properties.contains_key(field);
                    assert!(schema.required.iter().all(is_there), "{id}: {:?}", schema.required);
                }
            }
        }
    }

    #[test]
    fn metadata_is_the_same_in_every_release() {
        assert!(TypeDefinition::METADATA.fields().all(|field| field.releases == Releases::known()));
    }
}
