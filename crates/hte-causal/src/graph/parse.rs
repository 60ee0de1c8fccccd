//! Reading dagitty's syntax.

use std::collections::{BTreeSet, HashMap};

use hte_core::{Error, Result};

use super::{Edge, Graph, Node, NodeRole};

pub(super) const MOST_BYTES: usize = 1_000_000;
const MOST_NODES: usize = 500;
const MOST_EDGES: usize = 5000;
const MOST_DEPTH: usize = 20;

/// Reads a graph, which may still have a cycle.
pub(super) fn graph(text: &str) -> Result<Graph> {
    if text.len() > MOST_BYTES {
        return Err(Error::Limit("the causal graph is over 1 MB of text".into()));
    }
    let mut parser = Parser { rest: text.trim_start_matches('\u{feff}'), ..Parser::default() };
    match parser.document() {
        Ok(()) => Ok(Graph { nodes: parser.nodes, edges: parser.edges.into_iter().collect() }),
        Err(error) => {
            let line = text[..text.len() - parser.rest.len()].matches('\n').count() + 1;
            Err(error.within(format!("the causal graph, line {line}")))
        }
    }
}

#[derive(Default)]
struct Parser<'a> {
    rest: &'a str,
    nodes: Vec<Node>,
    positions: HashMap<String, usize>,
    edges: BTreeSet<Edge>,
    /// Edges as written, repeats included, which bounds the work.
    written: usize,
}

impl Parser<'_> {
    /// `dag [name] { statements }`, or the statements alone.
    fn document(&mut self) -> Result<()> {
        let start = self.rest;
        let mut kind = self.name()?;
        if kind.as_deref() == Some("strict") {
            kind = self.name()?;
        }
        let header = |kind: &&str| ["dag", "digraph", "graph", "mag", "pdag", "pag"].contains(kind);
        match kind.as_deref().filter(header) {
            Some(kind) if self.name().is_ok() && self.take("{") => {
                if !["dag", "digraph"].contains(&kind) {
                    return Err(Error::Malformed(format!("only a dag can be read, not a {kind}")));
                }
                self.statements(1)?;
                self.expect("}")?;
            }
            _ => {
                self.rest = start;
                self.statements(0)?;
            }
        }
        self.skip();
        match (self.rest.is_empty(), self.nodes.is_empty()) {
            (false, _) => Err(self.unexpected("the end")),
            (_, true) => Err(Error::Malformed("there are no nodes".into())),
            _ => Ok(()),
        }
    }

    /// Reads statements while there are any, and gives the nodes that they mention.
    fn statements(&mut self, depth: usize) -> Result<BTreeSet<usize>> {
        let mut mentioned = BTreeSet::new();
        loop {
            while self.take(";") || self.take(",") {}
            if self.setting()? {
                continue;
            }
            let Some(mut left) = self.end(depth)? else { return Ok(mentioned) };
            mentioned.extend(&left);
            let mut lone = true;
            while let Some(arrow) = ["<->", "->", "<-"].into_iter().find(|arrow| self.take(arrow)) {
                let right = self.end(depth)?.ok_or_else(|| self.unexpected("a name"))?;
                self.link(&left, arrow, &right)?;
                mentioned.extend(&right);
                (left, lone) = (right, false);
            }
            // Attributes that follow an arrow belong to the edge, not to the node.
            for attribute in self.attributes()?.iter().filter(|_| lone) {
                left.iter().try_for_each(|&at| self.mark(at, attribute))?;
            }
        }
    }

    /// Skips a setting of the whole graph, such as `bb="0,0,1,1"` or `graph [rankdir=LR]`.
    fn setting(&mut self) -> Result<bool> {
        let start = self.rest;
        match self.name()?.as_deref() {
            Some(_) if self.take("=") => self.value()?,
            Some("graph") if !self.attributes()?.is_empty() => {}
            _ => self.rest = start,
        }
        Ok(self.rest.len() < start.len())
    }

    /// One end of an arrow: a name, or a set in braces.
    fn end(&mut self, depth: usize) -> Result<Option<BTreeSet<usize>>> {
        if !self.take("{") {
            return self.name()?.map(|name| Ok([self.node(name)?].into())).transpose();
        }
        if depth >= MOST_DEPTH {
            return Err(Error::Limit(format!("braces are nested over {MOST_DEPTH} deep")));
        }
        let members = self.statements(depth + 1)?;
        self.expect("}")?;
        Ok(Some(members))
    }

    /// The keys within `[key, key=value]`.
    fn attributes(&mut self) -> Result<Vec<String>> {
        let mut keys = vec![];
        while self.take("[") {
            while let Some(key) = self.name()? {
                if self.take("=") {
                    self.value()?;
                }
                keys.push(key);
                while self.take(",") || self.take(";") {}
            }
            self.expect("]")?;
        }
        Ok(keys)
    }

    fn value(&mut self) -> Result<()> {
        self.take("-");
        self.name()?.map(drop).ok_or_else(|| self.unexpected("a value"))
    }

    /// A bare or quoted name, if one is next.
    fn name(&mut self) -> Result<Option<String>> {
        if !self.take("\"") {
            let bare = |c: char| c.is_alphanumeric() || c == '_' || c == '.';
            let (name, rest) =
                self.rest.split_at(self.rest.find(|c| !bare(c)).unwrap_or(self.rest.len()));
            self.rest = rest;
            return Ok((!name.is_empty()).then(|| name.into()));
        }
        let (mut name, mut characters) = (String::new(), self.rest.chars());
        while let Some(character) = characters.next() {
            match character {
                '"' => {
                    self.rest = characters.as_str();
                    return Ok(Some(name));
                }
                '\\' => name.extend(characters.next()),
                other => name.push(other),
            }
        }
        Err(Error::Malformed("a quote is never closed".into()))
    }

    fn node(&mut self, name: String) -> Result<usize> {
        let at = *self.positions.entry(name.clone()).or_insert(self.nodes.len());
        if at == MOST_NODES {
            return Err(Error::Limit(format!("there are over {MOST_NODES} nodes")));
        }
        if at == self.nodes.len() {
            self.nodes.push(Node { name, role: NodeRole::Measured });
        }
        Ok(at)
    }

    fn mark(&mut self, at: usize, attribute: &str) -> Result<()> {
        let Node { name, role } = &mut self.nodes[at];
        let marked = match attribute.to_lowercase().as_str() {
            "exposure" | "source" | "e" => NodeRole::Treatment,
            "outcome" | "target" | "o" => NodeRole::Outcome,
            "latent" | "unobserved" | "u" => NodeRole::Latent,
            // If selection were ignored, the back-door sets might not be valid in the selected patients.
            "selected" => {
                return Err(Error::Malformed(format!("selection on {name:?} is not supported")));
            }
            _ => return Ok(()),
        };
        if ![NodeRole::Measured, marked].contains(role) {
            return Err(Error::Malformed(format!(
                "{name:?} has two of exposure, outcome and latent"
            )));
        }
        *role = marked;
        Ok(())
    }

    fn link(&mut self, left: &BTreeSet<usize>, arrow: &str, right: &BTreeSet<usize>) -> Result<()> {
        self.written += left.len() * right.len();
        if self.written > MOST_EDGES {
            return Err(Error::Limit(format!("there are over {MOST_EDGES} edges")));
        }
        for (&a, &b) in left.iter().flat_map(|a| right.iter().map(move |b| (a, b))) {
            let (from, to) = match arrow {
                "->" => (a, b),
                "<-" => (b, a),
                _ if a == b => continue,
                _ => (a.min(b), a.max(b)),
            };
            self.edges.insert(Edge { from, to, bidirected: arrow == "<->" });
        }
        Ok(())
    }

    /// Passes over white space and comments.
    fn skip(&mut self) {
        self.rest = self.rest.trim_start();
        while self.rest.starts_with("//") || self.rest.starts_with('#') {
            self.rest = self.rest.trim_start_matches(|c| c != '\n').trim_start();
        }
    }

    fn take(&mut self, symbol: &str) -> bool {
        self.skip();
        self.rest.strip_prefix(symbol).map(|rest| self.rest = rest).is_some()
    }

    fn expect(&mut self, symbol: &str) -> Result<()> {
        if self.take(symbol) { Ok(()) } else { Err(self.unexpected(&format!("{symbol:?}"))) }
    }

    fn unexpected(&self, expected: &str) -> Error {
        let found: String = self.rest.chars().take_while(|c| !c.is_whitespace()).take(12).collect();
        Error::Malformed(match found.as_str() {
            "" => format!("expected {expected}, but the text ends"),
            _ if found.starts_with("--") => "an edge needs a direction: ->, <- or <->".into(),
            _ => format!("expected {expected}, but found {found:?}"),
        })
    }
}
