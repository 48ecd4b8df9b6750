//! The functions and type names that the CEL crates provide.

use std::sync::{Arc, LazyLock};

use kube_cel::KubeCelExt;
use kube_cel::cel::common::ast::{CallExpr, Expr};
use kube_cel::cel::{Context, IdedExpr, Value};

use super::outcome::RuleOutcome;
use crate::kube::schema::doubt::Doubt;

/// A type as a value, as in `type(self) == string`.
pub fn type_named(name: &str) -> RuleOutcome {
    match name {
        "bool" | "int" | "uint" | "double" | "string" | "bytes" | "list" => {
            Ok(Value::Function(Arc::new(name.to_owned()), None))
        }
        _ => Err(Doubt::Unsupported),
    }
}

pub fn type_of(value: &Value) -> RuleOutcome {
    type_named(match value {
        Value::Bool(_) => "bool",
        Value::Int(_) => "int",
        Value::UInt(_) => "uint",
        Value::Float(_) => "double",
        Value::String(_) => "string",
        Value::Bytes(_) => "bytes",
        Value::List(_) => "list",
        _ => return Err(Doubt::Unsupported),
    })
}

/// Calls a function or an operator of the crates.
pub fn library(name: &str, target: Option<&Value>, arguments: &[Value]) -> RuleOutcome {
    static LIBRARY: LazyLock<Context<'static>> = LazyLock::new(|| Context::default().with_all());
    let mut scope = LIBRARY.new_inner_scope();
    let mut bind = |variable: String, value: &Value| {
        scope.add_variable_from_value(&variable, value.clone());
        IdedExpr { id: 0, expr: Expr::Ident(variable) }
    };
    let call = CallExpr {
        func_name: name.to_owned(),
        target: target.map(|value| Box::new(bind("target".to_owned(), value))),
        args: arguments
            .iter()
            .enumerate()
            .map(|(at, argument)| bind(format!("a{at}"), argument))
            .collect(),
    };
    scope.resolve(&IdedExpr { id: 0, expr: Expr::Call(call) }).map_err(|_| Doubt::Unsupported)
}
