//! A diagnostic as people, scripts and GitHub Actions read it.

use std::path::Path;

use annotate_snippets::{Annotation, AnnotationKind, Group, Level, Origin, Renderer, Snippet};
use serde::Serialize;

use super::code::Code;
use super::{Diagnostic, Severity};
use crate::base::censor::Censor;
use crate::base::source::Span;
use crate::base::words;

/// Characters of a long line to keep on either side of a fault.
const MARGIN: usize = 100;

fn safe(text: &str, censor: &dyn Censor) -> String {
    words::printable(&censor.message(text)).into_owned()
}

/// Quotes only the line of the fault. The lines around it could hold secrets that masking misses.
fn snippet<'a>(
    span: &'a Span,
    label: Option<String>,
    censor: &dyn Censor,
) -> Option<Snippet<'a, Annotation<'a>>> {
    let source = span.source()?;
    let (number, extent) = source.line_at(span.range().start);
    let within = |offset: usize| offset.clamp(extent.start, extent.end) - extent.start;
    let mut ends = [within(span.range().start), within(span.range().end)];
    let line = censor.excerpt(source, extent, &mut ends);
    // annotate-snippets also shortens a long line, but is slow on a huge one, so cut those first.
    let from = if ends[0] < 100 * MARGIN { 0 } else { line.floor_char_boundary(ends[0] - MARGIN) };
    let to = line.floor_char_boundary(ends[0] + 2 * MARGIN);
    Some(
        Snippet::source(line[from..to].to_owned())
            .path(words::printable(&source.name))
            .line_start(number)
            .annotation(
                AnnotationKind::Primary.span(ends[0] - from..ends[1].min(to) - from).label(label),
            ),
    )
}

impl Diagnostic {
    /// The text for a terminal, with colours for the output stream to keep or strip.
    pub fn render(&self, censor: &dyn Censor) -> String {
        let safe = |text: &str| safe(text, censor);
        let fault = &self.0;
        let level = match fault.severity {
            Severity::Error | Severity::Refusal => Level::ERROR,
            Severity::Warning => Level::WARNING,
        };
        let related = fault
            .related
            .iter()
            .filter_map(|(span, label)| snippet(span, Some(safe(label)), censor));
        let regions = (!fault.regions.is_empty())
            .then(|| Level::NOTE.message(format!("in {}", words::some(&fault.regions, 6))));
        let code = fault.code.map(|code| {
            let id = self.id().map(|id| format!(", id {}", safe(id))).unwrap_or_default();
            Level::NOTE.message(format!("code {}{id}", code.name()))
        });
        let hint =
            fault.hint.as_ref().map(|hint| Level::HELP.with_name("hint").message(safe(hint)));
        let group = Group::with_title(level.primary_title(safe(&fault.message)))
            .elements(snippet(&fault.span, None, censor).filter(|_| !fault.is_concealed))
            .elements(
                fault
                    .is_concealed
                    .then(|| Origin::path(words::printable(&fault.span.to_string()).into_owned())),
            )
            .elements(related)
            .elements(regions)
            .elements(code)
            .elements(hint);
        Renderer::styled().render(&[group])
    }

    /// A workflow command that puts the fault on its line. GitHub wants paths from `workspace`.
    pub fn github_annotation(&self, workspace: Option<&Path>, censor: &dyn Censor) -> String {
        let data = |text: &str| text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A");
        let report = self.report(censor);
        let place = report.file.zip(report.line).map(|(file, line)| {
            let real = Path::new(file).canonicalize().ok();
            let root = workspace.and_then(|root| root.canonicalize().ok());
            let relative =
                real.as_deref().zip(root).and_then(|(real, root)| real.strip_prefix(root).ok());
            let file = relative.map_or(file.into(), Path::to_string_lossy);
            format!(" file={},line={line}", data(&file).replace(':', "%3A").replace(',', "%2C"))
        });
        let level = if self.is_warning() { "warning" } else { "error" };
        let hint = report.hint.map(|hint| format!("\nhint: {hint}"));
        let message = data(&(report.message + &hint.unwrap_or_default()));
        format!("::{level}{}::{message}", place.unwrap_or_default())
    }

    pub fn report(&self, censor: &dyn Censor) -> DiagnosticJson<'_> {
        let safe = |text: &str| safe(text, censor);
        let fault = &self.0;
        DiagnosticJson {
            severity: fault.severity,
            code: fault.code.map(Code::name),
            id: fault.code.and(self.id()).map(safe),
            message: safe(&fault.message),
            file: fault.span.source().map(|source| source.name.as_str()),
            line: fault.span.line(),
            hint: fault.hint.as_deref().map(safe),
            regions: fault.regions.iter().map(|region| &**region).collect(),
        }
    }
}

/// A diagnostic in JSON output.
#[derive(Serialize)]
pub struct DiagnosticJson<'a> {
    severity: Severity,
    #[serde(skip_serializing_if = "Option::is_none")]
    code: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    id: Option<String>,
    message: String,
    file: Option<&'a str>,
    line: Option<usize>,
    hint: Option<String>,
    /// The clusters that have the fault. Empty if all have it, or if it is about no cluster.
    regions: Vec<&'a str>,
}
