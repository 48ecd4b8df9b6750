//! From a declaration to a token's state and value.

use std::sync::Arc;

use super::inputs::{Declaration, Rule};
use crate::diagnostic::{Diagnostic, Diagnostics, mask};
use crate::kube::secrets::Secrecy;
use crate::template::{Origin, State, Token, Tokens, Variables};
use crate::yaml::{Node, hole};

/// A token that only `helmsynth.tokens` gives.
pub fn undeclared(setting: &Node) -> Token {
    let state = if setting.is_null() { State::Off } else { State::Set(setting.clone()) };
    Token::new(state, Origin::Setting, &setting.span)
}

impl Declaration {
    /// The token at synth time, where `setting` is its entry in `helmsynth.tokens`.
    pub(super) fn resolve(
        &self,
        setting: Option<&Node>,
        variables: &Variables,
        faults: &mut Diagnostics,
    ) -> Token {
        if let Some(value) = setting.filter(|value| self.deferred && !value.is_null()) {
            value.walk(&mut |_, node| node.span.hide());
            faults.push(
                Diagnostic::error(format!(
                    "`helmsynth.tokens.{}` gives a value to a deferred token",
                    self.name
                ))
                .at(&value.span)
                .also(&self.span, "declared deferred here")
                .hint(
                    "remove it, so that it stays out of Git, and pass it to `finalize --outputs`",
                ),
            );
            return self.invalid();
        }
        if self.damaged {
            return self.invalid();
        }
        if let Some(when) = &self.when {
            match faults.take(when.holds(variables)) {
                Some(true) => {}
                Some(false) => return Token::new(State::Off, Origin::When, &when.span),
                None => return self.invalid(),
            }
        }
        match setting {
            Some(setting) if setting.is_null() => undeclared(setting),
            None if self.deferred => {
                self.check_deferred_source(variables, faults);
                Token::new(State::Deferred, Origin::Declaration, &self.span)
            }
            Some(setting) => self.checked(setting.clone(), Origin::Setting, faults),
            None => self.evaluate(variables, faults),
        }
    }

    /// A slip in `outputs` should not wait for a deploy to be found.
    fn check_deferred_source(&self, variables: &Variables, faults: &mut Diagnostics) {
        let Some(from) = &self.from else { return };
        let is_known = |name: &str| name == "outputs" || variables.map.get(name).is_some();
        for name in from.names().filter(|name| !is_known(name)) {
            let warning = Diagnostic::warning(format!(
                "the `from` of `{}` reads `{name}`, which is not in the context",
                self.name
            ));
            faults.push(warning.at(&from.span).hint("deploy-time values are under `outputs`"));
        }
    }

    /// A deferred token at deploy time, when `variables` has `outputs`.
    pub(super) fn resolve_deferred(
        &self,
        variables: &Variables,
        faults: &mut Diagnostics,
    ) -> Token {
        let by_name = variables.map.get("outputs").and_then(|outputs| outputs.get(&self.name));
        match by_name.filter(|value| self.from.is_none() && !value.is_null()) {
            Some(value) => self.checked(value.clone(), Origin::From, faults),
            None => self.evaluate(variables, faults),
        }
    }

    fn evaluate(&self, variables: &Variables, faults: &mut Diagnostics) -> Token {
        let found = self.from.as_ref().map_or(Ok(None), |from| from.value(variables));
        // minijinja's own message may quote the value.
        let found = found.map_err(|fault| match self.from.as_ref().filter(|_| self.deferred) {
            Some(from) => Diagnostic::error(format!(
                "the `from` of `{}` fails on the given outputs",
                self.name
            ))
            .at(&from.span)
            .hint("check the type of the output that it reads"),
            None => fault,
        });
        match (faults.take(found), &self.default) {
            (None, _) => self.invalid(),
            (Some(Some(value)), _) => self.checked(value, Origin::From, faults),
            (Some(None), Some(default)) => self.checked(default.clone(), Origin::Default, faults),
            (Some(None), None) if self.optional => {
                Token::new(State::None, Origin::Declaration, &self.span)
            }
            (Some(None), None) => {
                faults.push(self.without_value(variables));
                self.invalid()
            }
        }
    }

    fn without_value(&self, variables: &Variables) -> Diagnostic {
        let name = &self.name;
        let Some(from) = &self.from else {
            let hint = match self.deferred {
                true => format!("add \"{name}\" to the outputs file"),
                false => format!(
                    "set `helmsynth.tokens.{name}`, or declare a `default`, or make it `optional`"
                ),
            };
            return Diagnostic::error(format!("the token `{name}` has no value"))
                .at(&self.span)
                .hint(hint);
        };
        from.undefined(variables).reworded(format!(
            "the token `{name}` has no value: `{}` is missing or null",
            from.text
        ))
    }

    fn checked(&self, value: Node, origin: Origin, faults: &mut Diagnostics) -> Token {
        let secret = self.deferred || mask::is_secret_key(&self.name);
        if secret && origin != Origin::Default {
            value.span.hide();
        }
        if self.immutable
            && !self.deferred
            && Secrecy::Public.under(&value, &self.name).masked(&value) != value
        {
            let warning = Diagnostic::warning(format!(
                "the token `{}` looks like a secret, and `immutable` writes it into bundle.json",
                self.name
            ));
            faults.push(warning.at(&self.span).hint("make it `deferred`, or drop `immutable`"));
        }
        match &self.constraint {
            Some(constraint) if !constraint.check(&self.name, &value, secret, faults) => {
                self.invalid()
            }
            _ => Token { span: value.span.clone(), state: State::Set(value), origin },
        }
    }

    fn invalid(&self) -> Token {
        Token::new(State::Invalid, Origin::Declaration, &self.span)
    }
}

impl Rule {
    /// Reports a broken rule, with the values of its tokens but for those that are `secret`.
    pub(super) fn check(
        &self,
        tokens: &Arc<Tokens>,
        map: &Node,
        secret: &dyn Fn(&str) -> bool,
        faults: &mut Diagnostics,
    ) {
        let mut named: Vec<(&str, &Token)> = Vec::new();
        for name in self.assert.names() {
            match tokens.get(name) {
                Some(Token { state: State::Invalid, .. }) => return,
                Some(token) => named.push((name, token)),
                None if hole::is_token_name(name) => {
                    return faults.push(tokens.undeclared(name, &self.assert.span));
                }
                None => {}
            }
        }
        let is_secret = |name: &str| secret(name) || mask::is_secret_key(name);
        let verdict =
            self.assert.holds(&Variables { map: map.clone(), tokens: Some(tokens.clone()) });
        let verdict = verdict.or_else(|fault| {
            if named.iter().any(|(name, _)| is_secret(name)) { Ok(false) } else { Err(fault) }
        });
        if faults.take(verdict) != Some(false) {
            return;
        }
        let values = named.iter().map(|(name, token)| match token.state.value() {
            Some(_) if is_secret(name) => format!("{name} is {}", mask::MASK),
            Some(value) => format!("{name} is {}", value.describe()),
            None => format!("{name} is {}", token.state.name()),
        });
        let values = values.collect::<Vec<_>>().join(", ");
        let error =
            Diagnostic::error(format!("{} (rule `{}`; {values})", self.message, self.assert.text))
                .at(&self.assert.span)
                .hint("change one of these values");
        faults.push(named.iter().fold(error, |error, (name, token)| {
            error.also(&token.span, format!("{name} comes from here"))
        }));
    }
}
