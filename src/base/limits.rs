//! Bounds on input, far above real use, so that bad input fails fast. `docs/limits.md` lists them.

pub const MIB: usize = 1 << 20;

/// Bytes in one file that we read.
pub const FILE_BYTES: usize = 32 * MIB;

/// Bytes in one file that we write. It is low enough that we can read the file back, even after Git
/// has given it CRLF line ends.
pub const OUTPUT_BYTES: usize = 24 * MIB;

/// Bytes of manifests in one cluster's bundle.
pub const BUNDLE_BYTES: usize = 64 * MIB;

/// Bytes that one run of Helm may print, and that a chart may have once it is unpacked.
pub const CHART_BYTES: usize = 100 * MIB;

/// Levels of lists and maps.
pub const NESTING: usize = 100;

/// Scalars, lists and maps in one file, with aliases expanded and holes filled.
pub const NODES: usize = 2_000_000;

/// minijinja's measure of work for one template or expression: about one for each instruction.
pub const TEMPLATE_FUEL: u64 = 3_000_000;

/// minijinja's measure of depth, in which an include costs 10 and a macro call about 5.
pub const TEMPLATE_DEPTH: usize = 400;

/// Bytes in one expression or tag. The compiler recurses once for each operator.
pub const EXPRESSION_BYTES: usize = 16 << 10;

/// Bytes in all the tags of one template, which compile to a hundred times their size.
pub const CODE_BYTES: usize = 2 * MIB;

/// `elif` tags in one template. The compiler recurses once for each.
pub const BRANCHES: usize = 2_000;

/// Errors in one run, and warnings too.
pub const FAULTS: usize = 2_000;

/// Bytes in a line that an error quotes. Masking reads the whole line for each error in it.
pub const EXCERPT_BYTES: usize = 64 << 10;

/// Steps for one CEL rule of a CRD, and for all rules on one object. The rest is not checked.
pub const CEL_RULE_FUEL: usize = 1_000_000;
pub const CEL_OBJECT_FUEL: usize = 10_000_000;

/// Bytes in one CEL rule. Its parser recurses once for each operator.
pub const CEL_RULE_BYTES: usize = 4 << 10;

/// Values that a CRD's defaults add to one object.
pub const DEFAULTS: usize = 200_000;

/// Bytes of one YAML file that are parsed again. Each spelling that only YAML 1.1 allows costs one
/// more parse.
pub const REREAD_BYTES: usize = 64 * MIB;
