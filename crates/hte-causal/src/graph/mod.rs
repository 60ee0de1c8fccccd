//! Causal graphs.

mod back_door;
mod parse;
#[cfg(test)]
mod tests;

use std::path::Path;
use std::str::FromStr;

use hte_core::{Error, Names, Result};
use hte_data::read_text;
use serde::Serialize;

/// A causal graph without cycles, read from dagitty's syntax.
///
/// The syntax has arrows (`a -> b <- c`), unmeasured common causes (`a <-> b`), sets
/// (`a -> { b c }`), quoted names, and the attributes `exposure`, `outcome` and `latent`. Other
/// attributes, such as `pos`, are read and ignored. A graph may have 1 MB of text, 500 nodes and
/// 5,000 edges.
///
/// ```
/// use hte_causal::Graph;
///
/// let graph: Graph = "dag {
///     fluid [exposure]  injury [outcome]  frailty [latent]
///     fluid -> pressure -> injury
///     year -> { fluid injury }
///     fluid <- asa <- frailty -> injury
/// }".parse()?;
/// assert_eq!(graph.back_door_sets()?, [["asa", "year"]]);
/// assert_eq!(graph.descendants_of_treatment()?, ["injury", "pressure"]);
/// # Ok::<(), hte_core::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Graph {
    nodes: Vec<Node>,
    edges: Vec<Edge>,
}

/// A variable.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Node {
    /// Its name.
    pub name: String,
    /// Its part in the question.
    pub role: NodeRole,
}

/// What a variable is to the study.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum NodeRole {
    /// The treatment, which dagitty calls the exposure.
    Treatment,
    /// The outcome.
    Outcome,
    /// Any other variable that can be adjusted for.
    Measured,
    /// A variable that cannot.
    Latent,
}

/// An arrow between two of the graph's [nodes](Graph::nodes).
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[non_exhaustive]
pub struct Edge {
    /// The position of the cause.
    pub from: usize,
    /// The position of the effect.
    pub to: usize,
    /// Whether it stands instead for an unmeasured cause of both.
    pub bidirected: bool,
}

impl FromStr for Graph {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let graph = parse::graph(text)?;
        match graph.cycle() {
            None => Ok(graph),
            Some(cycle) => {
                let names: Vec<&str> = cycle.iter().map(|&at| &graph.nodes[at].name[..]).collect();
                Err(Error::Malformed(format!(
                    "the causal graph has a cycle: {}",
                    names.join(" -> ")
                )))
            }
        }
    }
}

impl Graph {
    /// Reads a file.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        let graph =
            read_text(path.as_ref(), parse::MOST_BYTES as u64).and_then(|text| text.parse());
        graph.map_err(|error| error.within(path.as_ref().display()))
    }

    /// The variables, in order of first mention.
    pub fn nodes(&self) -> &[Node] {
        &self.nodes
    }

    /// The arrows.
    pub fn edges(&self) -> &[Edge] {
        &self.edges
    }

    /// The name of the first node with this role.
    pub fn named(&self, role: NodeRole) -> Option<&str> {
        self.nodes.iter().find(|node| node.role == role).map(|node| &node.name[..])
    }

    /// Makes the node called `name` the one treatment or outcome, or gives it another role.
    pub fn with_role(mut self, name: &str, role: NodeRole) -> Result<Self> {
        let names: Vec<&str> = self.nodes.iter().map(|node| &node.name[..]).collect();
        let at = hte_core::find_name(&names, name)
            .ok_or_else(|| Error::unknown("node of the graph", name, &names))?;
        if matches!(role, NodeRole::Treatment | NodeRole::Outcome) {
            let holders = self.nodes.iter_mut().filter(|node| node.role == role);
            holders.for_each(|node| node.role = NodeRole::Measured);
        }
        self.nodes[at].role = role;
        Ok(self)
    }

    /// The graph in which the variables that are not `available` are latent, and their names.
    pub fn observing(&self, available: impl Fn(&str) -> bool) -> (Self, Names) {
        let (mut graph, mut absent) = (self.clone(), vec![]);
        for node in &mut graph.nodes {
            if node.role == NodeRole::Measured && !available(&node.name) {
                node.role = NodeRole::Latent;
                absent.push(node.name.clone());
            }
        }
        (graph, absent)
    }

    /// Everything that the treatment affects. None of it may be adjusted for, or predict benefit.
    pub fn descendants_of_treatment(&self) -> Result<Names> {
        let treatment = self.the(NodeRole::Treatment)?;
        let reached = reach(&self.children(), [treatment], |_| true);
        let descends = |&at: &usize| reached[at] && at != treatment;
        Ok((0..self.nodes.len()).filter(descends).map(|at| self.nodes[at].name.clone()).collect())
    }

    /// The position of the one node with this role.
    fn the(&self, role: NodeRole) -> Result<usize> {
        let found: Vec<_> =
            (0..self.nodes.len()).filter(|&at| self.nodes[at].role == role).collect();
        let mark = if role == NodeRole::Treatment { "exposure" } else { "outcome" };
        match found[..] {
            [only] => Ok(only),
            _ => Err(Error::Malformed(format!(
                "the causal graph must mark one node as in `name [{mark}]`, but marks {}",
                found.len()
            ))),
        }
    }

    fn children(&self) -> Vec<Vec<usize>> {
        let mut children = vec![vec![]; self.nodes.len()];
        let arrows = self.edges.iter().filter(|edge| !edge.bidirected);
        arrows.for_each(|edge| children[edge.from].push(edge.to));
        children
    }

    /// The nodes along some cycle, with the first again at the end.
    fn cycle(&self) -> Option<Vec<usize>> {
        let children = self.children();
        let mut finished = vec![false; children.len()];
        for start in 0..children.len() {
            let mut path = vec![start];
            while let Some(&last) = path.last() {
                match children[last].iter().find(|&&child| !finished[child]) {
                    Some(&child) => {
                        let seen = path.iter().position(|&at| at == child);
                        path.push(child);
                        if let Some(first) = seen {
                            return Some(path.split_off(first));
                        }
                    }
                    None => {
                        finished[last] = true;
                        path.pop();
                    }
                }
            }
        }
        None
    }
}

/// Marks `starts` and all that `links` lead to. A node that is not `open` is reached, but not passed.
fn reach(
    links: &[Vec<usize>],
    starts: impl IntoIterator<Item = usize>,
    open: impl Fn(usize) -> bool,
) -> Vec<bool> {
    let (mut reached, mut waiting) = (vec![false; links.len()], Vec::from_iter(starts));
    waiting.iter().for_each(|&start| reached[start] = true);
    while let Some(at) = waiting.pop() {
        for &next in &links[at] {
            if !std::mem::replace(&mut reached[next], true) && open(next) {
                waiting.push(next);
            }
        }
    }
    reached
}
