//! A walk over the tree that minijinja's parser makes of a template.
//!
//! This is the only walk that covers each kind of statement and expression.

use minijinja::machinery::ast::{BinOpKind, CallArg, Expr, Macro, Stmt, UnaryOpKind};

/// What a walk meets, in the order in which it would run.
pub enum SyntaxEvent<'t> {
    /// A whole expression of a statement.
    Value(&'t Expr<'t>, Purpose<'t>),
    /// A name, or a list of names, gets a value.
    Bind(&'t Expr<'t>),
    BindMacro(&'t str),
    /// The names that are bound from here on last until the matching `CloseScope`.
    OpenScope,
    CloseScope,
    /// All of a statement has been walked.
    After(&'t Stmt<'t>),
}

/// What a statement does with an expression.
#[derive(Clone, Copy)]
pub enum Purpose<'t> {
    /// Prints it, or hands it on.
    Pass,
    Assign {
        target: &'t Expr<'t>,
    },
    /// Picks a branch by it. `end` is where the statement ends.
    Branch {
        end: u32,
    },
    Loop {
        target: &'t Expr<'t>,
        end: u32,
    },
    /// Includes, imports or extends the template of that name.
    Load,
}

pub fn walk<'t>(statement: &'t Stmt<'t>, visit: &mut impl FnMut(SyntaxEvent<'t>)) {
    match statement {
        Stmt::Template(template) => scoped(&template.children, visit),
        Stmt::EmitExpr(emit) => visit(SyntaxEvent::Value(&emit.expr, Purpose::Pass)),
        Stmt::EmitRaw(_) | Stmt::Continue(_) | Stmt::Break(_) => {}
        Stmt::ForLoop(each) => {
            let (target, end) = (&each.target, each.span().end_offset);
            visit(SyntaxEvent::Value(&each.iter, Purpose::Loop { target, end }));
            visit(SyntaxEvent::OpenScope);
            visit(SyntaxEvent::Bind(target));
            if let Some(filter) = &each.filter_expr {
                visit(SyntaxEvent::Value(filter, Purpose::Branch { end }));
            }
            scoped(&each.body, visit);
            visit(SyntaxEvent::CloseScope);
            scoped(&each.else_body, visit);
        }
        Stmt::IfCond(branch) => {
            visit(SyntaxEvent::Value(
                &branch.expr,
                Purpose::Branch { end: branch.span().end_offset },
            ));
            // A name that only a branch binds may still come from outside after it.
            scoped(&branch.true_body, visit);
            scoped(&branch.false_body, visit);
        }
        Stmt::WithBlock(with) => {
            visit(SyntaxEvent::OpenScope);
            for (target, value) in &with.assignments {
                visit(SyntaxEvent::Value(value, Purpose::Assign { target }));
                visit(SyntaxEvent::Bind(target));
            }
            scoped(&with.body, visit);
            visit(SyntaxEvent::CloseScope);
        }
        Stmt::Set(set) => {
            visit(SyntaxEvent::Value(&set.expr, Purpose::Assign { target: &set.target }));
            visit(SyntaxEvent::Bind(&set.target));
        }
        Stmt::SetBlock(set) => {
            scoped(&set.body, visit);
            set.filter.iter().for_each(|filter| visit(SyntaxEvent::Value(filter, Purpose::Pass)));
            visit(SyntaxEvent::Bind(&set.target));
        }
        Stmt::AutoEscape(block) => {
            visit(SyntaxEvent::Value(&block.enabled, Purpose::Pass));
            scoped(&block.body, visit);
        }
        Stmt::FilterBlock(block) => {
            scoped(&block.body, visit);
            visit(SyntaxEvent::Value(&block.filter, Purpose::Pass));
        }
        Stmt::Block(block) => scoped(&block.body, visit),
        Stmt::Extends(extends) => visit(SyntaxEvent::Value(&extends.name, Purpose::Load)),
        Stmt::Include(include) => visit(SyntaxEvent::Value(&include.name, Purpose::Load)),
        Stmt::Import(import) => {
            visit(SyntaxEvent::Value(&import.expr, Purpose::Load));
            visit(SyntaxEvent::Bind(&import.name));
        }
        Stmt::FromImport(import) => {
            visit(SyntaxEvent::Value(&import.expr, Purpose::Load));
            for (name, alias) in &import.names {
                visit(SyntaxEvent::Bind(alias.as_ref().unwrap_or(name)));
            }
        }
        Stmt::Macro(definition) => {
            visit(SyntaxEvent::BindMacro(definition.name));
            macro_body(definition, visit);
        }
        Stmt::CallBlock(block) => {
            arguments(&block.call.args)
                .for_each(|argument| visit(SyntaxEvent::Value(argument, Purpose::Pass)));
            macro_body(&block.macro_decl, visit);
        }
        Stmt::Do(run) => {
            arguments(&run.call.args)
                .for_each(|argument| visit(SyntaxEvent::Value(argument, Purpose::Pass)));
        }
    }
    visit(SyntaxEvent::After(statement));
}

fn scoped<'t>(body: &'t [Stmt<'t>], visit: &mut impl FnMut(SyntaxEvent<'t>)) {
    visit(SyntaxEvent::OpenScope);
    body.iter().for_each(|statement| walk(statement, visit));
    visit(SyntaxEvent::CloseScope);
}

fn macro_body<'t>(definition: &'t Macro<'t>, visit: &mut impl FnMut(SyntaxEvent<'t>)) {
    definition
        .defaults
        .iter()
        .for_each(|default| visit(SyntaxEvent::Value(default, Purpose::Pass)));
    visit(SyntaxEvent::OpenScope);
    definition.args.iter().for_each(|name| visit(SyntaxEvent::Bind(name)));
    scoped(&definition.body, visit);
    visit(SyntaxEvent::CloseScope);
}

fn arguments<'t>(list: &'t [CallArg<'t>]) -> impl Iterator<Item = &'t Expr<'t>> {
    list.iter().map(|argument| match argument {
        CallArg::Pos(value)
        | CallArg::Kwarg(_, value)
        | CallArg::PosSplat(value)
        | CallArg::KwargSplat(value) => value,
    })
}

/// What an expression does with one of its operands.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum OperandRole {
    /// Hands it on unread.
    Passed,
    /// Takes it for true or false.
    Condition,
    /// Replaces it if it is false, as `default(…, true)` does.
    Defaulted,
    /// Makes text of it, with `~`.
    Joined,
    /// Does arithmetic on it.
    Computed,
    /// Picks items or characters out of it, and hands those on unread.
    Picked,
    /// Reads all of it.
    Examined,
}

/// The filters that change only white space, so that a macro's output stays YAML.
pub const LAYOUT_FILTERS: [&str; 3] = ["indent", "trim", "safe"];

/// The filters that read their input's items, and hand some or all of them back.
pub const CHOOSING_FILTERS: [&str; 10] = [
    "sort",
    "dictsort",
    "unique",
    "min",
    "max",
    "groupby",
    "select",
    "reject",
    "selectattr",
    "rejectattr",
];

/// What a filter does with the value before its `|`.
pub fn role_of_input(filter: &str) -> OperandRole {
    match filter {
        _ if LAYOUT_FILTERS.contains(&filter) => OperandRole::Passed,
        // These look after their input themselves; see `filters.rs`.
        "string" | "tojson" | "join" | "upper" | "lower" | "title" | "capitalize" | "replace"
        | "split" | "format" | "urlencode" | "toyaml" | "sha256" | "b64encode" => {
            OperandRole::Passed
        }
        "default" | "d" => OperandRole::Passed,
        "bool" => OperandRole::Condition,
        "first" | "last" | "list" | "reverse" | "items" | "length" | "count" | "batch"
        | "slice" | "chain" | "zip" | "map" | "attr" => OperandRole::Picked,
        _ => OperandRole::Examined,
    }
}

/// Whether `map` with these arguments runs a filter that reads each item.
fn maps_reading_filter(arguments: &[CallArg]) -> bool {
    match arguments.first() {
        Some(CallArg::Pos(Expr::Const(name))) => {
            role_of_input(name.value.as_str().unwrap_or_default()) != OperandRole::Passed
        }
        first => !matches!(first, Some(CallArg::Kwarg(..))),
    }
}

/// The operands of an expression, the leftmost first.
pub fn operands<'t>(expression: &'t Expr<'t>) -> Vec<(&'t Expr<'t>, OperandRole)> {
    let all = |role| move |operand| (operand, role);
    match expression {
        Expr::Var(_) | Expr::Const(_) => Vec::new(),
        Expr::GetAttr(get) => vec![(&get.expr, OperandRole::Passed)],
        Expr::GetItem(get) => {
            vec![(&get.expr, OperandRole::Picked), (&get.subscript_expr, OperandRole::Examined)]
        }
        Expr::Slice(slice) => {
            let bounds = [&slice.start, &slice.stop, &slice.step].into_iter().flatten();
            [(&slice.expr, OperandRole::Picked)]
                .into_iter()
                .chain(bounds.map(all(OperandRole::Examined)))
                .collect()
        }
        Expr::UnaryOp(unary) => match unary.op {
            UnaryOpKind::Not => vec![(&unary.expr, OperandRole::Condition)],
            UnaryOpKind::Neg => vec![(&unary.expr, OperandRole::Computed)],
        },
        Expr::BinOp(binary) => {
            let (left, right) = match binary.op {
                BinOpKind::ScAnd | BinOpKind::ScOr => (OperandRole::Condition, OperandRole::Passed),
                BinOpKind::Concat => (OperandRole::Joined, OperandRole::Joined),
                _ if comparison(expression).is_some() => {
                    (OperandRole::Examined, OperandRole::Examined)
                }
                _ => (OperandRole::Computed, OperandRole::Computed),
            };
            vec![(&binary.left, left), (&binary.right, right)]
        }
        Expr::Compare(chain) => {
            let others = chain.ops.iter().map(|step| &step.expr);
            [&chain.expr].into_iter().chain(others).map(all(OperandRole::Examined)).collect()
        }
        Expr::IfExpr(choice) => {
            let first = [
                (&choice.true_expr, OperandRole::Passed),
                (&choice.test_expr, OperandRole::Condition),
            ];
            first
                .into_iter()
                .chain(choice.false_expr.iter().map(all(OperandRole::Passed)))
                .collect()
        }
        Expr::Filter(filter) => {
            let input = match (filter.name, filter.args.len()) {
                // With a second argument, `default` replaces what is false too.
                ("default" | "d", 2) => OperandRole::Defaulted,
                ("map", _) if maps_reading_filter(&filter.args) => OperandRole::Examined,
                (name, _) => role_of_input(name),
            };
            let rest = match filter.name {
                "default" | "d" | "join" | "chain" | "zip" | "format" | "replace" => {
                    OperandRole::Passed
                }
                _ => OperandRole::Examined,
            };
            filter
                .expr
                .iter()
                .map(all(input))
                .chain(arguments(&filter.args).map(all(rest)))
                .collect()
        }
        Expr::Test(test) => {
            let input = match test.name {
                "defined" | "undefined" | "safe" | "escaped" => OperandRole::Passed,
                _ => OperandRole::Examined,
            };
            let rest = arguments(&test.args).map(all(OperandRole::Examined));
            [(&test.expr, input)].into_iter().chain(rest).collect()
        }
        Expr::Call(call) => {
            let is_range = matches!(&call.expr, Expr::Var(function) if function.id == "range");
            let rest = arguments(&call.args).map(all(if is_range {
                OperandRole::Examined
            } else {
                OperandRole::Passed
            }));
            [(&call.expr, OperandRole::Passed)].into_iter().chain(rest).collect()
        }
        Expr::List(list) => list.items.iter().map(all(OperandRole::Passed)).collect(),
        Expr::Tuple(tuple) => tuple.items.iter().map(all(OperandRole::Passed)).collect(),
        Expr::Map(map) => {
            let keys = map.keys.iter().map(all(OperandRole::Picked));
            keys.chain(map.values.iter().map(all(OperandRole::Passed))).collect()
        }
    }
}

/// For a comparison, the minijinja test that does what each of its operators does.
pub fn comparison(expression: &Expr) -> Option<Vec<&'static str>> {
    use minijinja::machinery::ast::CompareOpKind as Link;
    match expression {
        Expr::BinOp(binary) => Some(vec![match binary.op {
            BinOpKind::Eq | BinOpKind::Ne => "eq",
            BinOpKind::Lt | BinOpKind::Lte | BinOpKind::Gt | BinOpKind::Gte => "lt",
            BinOpKind::In => "in",
            _ => return None,
        }]),
        Expr::Compare(chain) => {
            let tests = chain.ops.iter().map(|step| match step.op {
                Link::Eq | Link::Ne => "eq",
                Link::Lt | Link::Lte | Link::Gt | Link::Gte => "lt",
                Link::In | Link::NotIn => "in",
            });
            Some(tests.collect())
        }
        _ => None,
    }
}

/// `a.b["c"]` as its keys, if the expression is a name followed by nothing but fixed keys.
pub fn key_path<'t>(expression: &'t Expr<'t>) -> Option<Vec<&'t str>> {
    let (parent, key) = match expression {
        Expr::Var(variable) => return Some(vec![variable.id]),
        Expr::GetAttr(get) => (&get.expr, get.name),
        Expr::GetItem(get) => match &get.subscript_expr {
            Expr::Const(key) => (&get.expr, key.value.as_str()?),
            _ => return None,
        },
        _ => return None,
    };
    let mut keys = key_path(parent)?;
    keys.push(key);
    Some(keys)
}

/// Calls `found` with each longest [`key_path`] in an expression.
pub fn key_paths<'t>(expression: &'t Expr<'t>, found: &mut impl FnMut(Vec<&'t str>, &'t Expr<'t>)) {
    match key_path(expression) {
        Some(keys) => found(keys, expression),
        None => operands(expression).into_iter().for_each(|(operand, _)| key_paths(operand, found)),
    }
}

/// The callee of each call in an expression that calls one of `names`, with that name.
pub fn callees<'t>(expression: &'t Expr<'t>, names: &[&str]) -> Vec<(&'t str, &'t Expr<'t>)> {
    let mut found = Vec::new();
    if let Expr::Call(call) = expression
        && let Expr::Var(function) = &call.expr
        && names.contains(&function.id)
    {
        found.push((function.id, &call.expr));
    }
    found.extend(operands(expression).into_iter().flat_map(|(operand, _)| callees(operand, names)));
    found
}
