//! What a minijinja template names and includes, as its parser tells without running it.

use std::ops::Range;
use std::sync::Arc;

use minijinja::machinery::ast::{Expr, Stmt};
use minijinja::machinery::{self, Token};

use super::syntax::{self, Purpose, SyntaxEvent};
use super::{engine, errors, files};
use crate::base::{Code, Diagnostic, Diagnostics, Source, limits};
use crate::yaml::hole;

/// What is known of one minijinja file before it runs.
#[derive(Default)]
pub struct Outline {
    /// The dotted paths that it takes from outside itself, each with where its first name stands.
    pub paths: Vec<(String, Range<usize>)>,
    /// The `{{TOKEN}}`s in its raw blocks.
    pub raw_tokens: Vec<(String, Range<usize>)>,
    /// Each `{{ … }}` and `{% … %}`.
    pub tags: Vec<Range<usize>>,
    /// The templates that it includes, imports or extends by name.
    pub includes: Vec<String>,
    /// Whether it computes the name of one.
    pub computes_include: bool,
}

impl Outline {
    pub fn of(source: &Arc<Source>, faults: &mut Diagnostics) -> Result<Self, Diagnostic> {
        let mut outline = Self::default();
        outline.read_tokens(source, faults)?;
        let tree = machinery::parse(&source.text, "", engine::syntax()).map_err(|error| {
            errors::explain(&error).at(&source.span(error.range().unwrap_or(0..0)))
        })?;
        outline.read_tree(&tree);
        Ok(outline)
    }

    /// Runs the lexer and checks the limits. It goes first, because a template past the limits
    /// would overflow the parser's stack.
    fn read_tokens(
        &mut self,
        source: &Arc<Source>,
        faults: &mut Diagnostics,
    ) -> Result<(), Diagnostic> {
        let text = &source.text;
        let (mut open, mut bytes, mut branches) = (None, 0, 0);
        // The parser reports what the lexer cannot read.
        for (token, span) in
            machinery::tokenize(text, false, engine::syntax()).map_while(Result::ok)
        {
            let (start, end) = (span.start_offset as usize, span.end_offset as usize);
            match token {
                Token::TemplateData(data) => self.read_data(source, data, faults)?,
                Token::VariableStart | Token::BlockStart => open = Some(start),
                Token::Ident("elif") => branches += 1,
                _ => {}
            }
            let Some(tag) = open.map(|start| start..end) else { continue };
            check_size(tag.len(), bytes + tag.len(), branches)
                .map_err(|fault| fault.at(&source.span(tag.clone())))?;
            if matches!(token, Token::VariableEnd | Token::BlockEnd) {
                (open, bytes) = (None, bytes + tag.len());
                self.tags.push(tag);
            }
        }
        Ok(())
    }

    /// `data` is a part of the source that is printed as it is.
    fn read_data(
        &mut self,
        source: &Arc<Source>,
        data: &str,
        faults: &mut Diagnostics,
    ) -> Result<(), Diagnostic> {
        let start = data.as_ptr().addr().saturating_sub(source.text.as_ptr().addr());
        let shifted = |range: Range<usize>| start + range.start..start + range.end;
        if let Some((marker, _)) = hole::markers(data).next() {
            let error = Diagnostic::error("U+0378 and U+0379 cannot enclose a name in a template");
            return Err(error
                .at(&source.span(shifted(marker)))
                .hint("write \"\\u0378\" in double quotes"));
        }
        self.raw_tokens
            .extend(hole::tokens(data).map(|(range, name)| (name.to_owned(), shifted(range))));
        let end = start + data.len();
        if data.ends_with('$') && source.text.get(end..end + 2) == Some("{#") {
            let error = Diagnostic::refusal(
                Code::ShellLength,
                "`${#` opens a minijinja comment, so all up to the next `#}` is left out",
            );
            let hint = "put the script inside {% raw %}…{% endraw %}";
            faults.push(error.at(&source.span(end - 1..end + 2)).hint(hint));
        }
        Ok(())
    }

    fn read_tree(&mut self, tree: &Stmt) {
        let mut scopes: Vec<Vec<&str>> = Vec::new();
        syntax::walk(tree, &mut |event| match event {
            SyntaxEvent::Value(value, purpose) => {
                let functions = syntax::callees(value, &files::FUNCTIONS);
                syntax::key_paths(value, &mut |keys, path| {
                    let is_function =
                        functions.iter().any(|(_, function)| std::ptr::eq(*function, path));
                    if !is_function && !scopes.iter().any(|names| names.contains(&keys[0])) {
                        self.paths.push((keys.join("."), first_name(path)));
                    }
                });
                if matches!(purpose, Purpose::Load) {
                    self.read_include(value);
                }
            }
            SyntaxEvent::Bind(target) => {
                let mut names = Vec::new();
                // `set ns.key` binds no name.
                syntax::key_paths(target, &mut |keys, _| {
                    names.extend((keys.len() == 1).then(|| keys[0]))
                });
                scopes.last_mut().into_iter().for_each(|scope| scope.append(&mut names));
            }
            SyntaxEvent::BindMacro(name) => {
                scopes.last_mut().into_iter().for_each(|scope| scope.push(name))
            }
            SyntaxEvent::OpenScope => scopes.push(Vec::new()),
            SyntaxEvent::CloseScope => drop(scopes.pop()),
            SyntaxEvent::After(_) => {}
        });
    }

    /// Every string in `name` counts, as in `include "_a.j2" if big else "_b.j2"`.
    fn read_include(&mut self, name: &Expr) {
        match name {
            Expr::Const(constant) => {
                self.includes
                    .extend(constant.value.as_str().map(engine::base_name).map(str::to_owned));
            }
            _ => {
                self.computes_include = true;
                syntax::operands(name).iter().for_each(|(part, _)| self.read_include(part));
            }
        }
    }
}

fn first_name(path: &Expr) -> Range<usize> {
    match syntax::operands(path).first() {
        Some((parent, _)) => first_name(parent),
        None => path.span().start_offset as usize..path.span().end_offset as usize,
    }
}

fn check_size(tag_bytes: usize, all_bytes: usize, branches: usize) -> Result<(), Diagnostic> {
    let (limit, hint) = if tag_bytes > limits::EXPRESSION_BYTES {
        (
            format!("{} bytes", limits::EXPRESSION_BYTES),
            "close the tag, or move its data into the context",
        )
    } else if all_bytes > limits::CODE_BYTES {
        let most = limits::CODE_BYTES / limits::MIB;
        (format!("{most} MiB of tags in one file"), "use a loop, or split the file")
    } else if branches > limits::BRANCHES {
        (format!("{} `elif` tags", limits::BRANCHES), "look the value up in a map")
    } else {
        return Ok(());
    };
    Err(Diagnostic::over_limit(format!("this tag is past the limit of {limit}")).hint(hint))
}
