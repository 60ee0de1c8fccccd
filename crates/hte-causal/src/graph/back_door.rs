//! Minimal back-door sets, as the minimal separators of a moral graph.
//!
//! A set blocks every back-door path if it d-separates treatment and outcome once the arrows out of
//! the treatment are gone. A minimal one lies among their ancestors, where d-separation is plain
//! separation after joining the parents of each node.

use hte_core::{Error, Names, Result};

use super::{Graph, NodeRole, reach};

/// Their number can double with every two nodes.
const MOST_SETS: usize = 1000;

impl Graph {
    /// Every minimal set of measured variables that satisfies the back-door criterion, the smallest
    /// first and each in alphabetical order.
    ///
    /// One empty set means that there is nothing to adjust for, and no set that no adjustment is
    /// valid. Over 1,000 sets are an error.
    pub fn back_door_sets(&self) -> Result<Vec<Names>> {
        let separators = Separators::new(self)?;
        let named = |set: Vec<usize>| {
            let mut names: Names = set.into_iter().map(|at| self.nodes[at].name.clone()).collect();
            names.sort();
            names
        };
        let mut sets: Vec<Names> = separators.all()?.into_iter().map(named).collect();
        sets.sort_by(|a, b| (a.len(), a).cmp(&(b.len(), b)));
        Ok(sets)
    }
}

/// The moral graph. Each family is a hub that its members touch, which keeps the links few.
struct Separators {
    links: Vec<Vec<usize>>,
    allowed: Vec<bool>,
    treatment: usize,
    outcome: usize,
}

impl Separators {
    fn new(graph: &Graph) -> Result<Self> {
        let (treatment, outcome) = (graph.the(NodeRole::Treatment)?, graph.the(NodeRole::Outcome)?);
        let mut parents = vec![vec![]; graph.nodes.len()];
        for edge in &graph.edges {
            if edge.bidirected {
                let cause = parents.len();
                parents.push(vec![]);
                [edge.from, edge.to].into_iter().for_each(|at| parents[at].push(cause));
            } else if edge.from != treatment {
                parents[edge.to].push(edge.from);
            }
        }
        let ancestors = reach(&parents, [treatment, outcome], |_| true);
        let mut links = vec![vec![]; parents.len()];
        for child in (0..graph.nodes.len()).filter(|&at| ancestors[at]) {
            let (hub, family) = (links.len(), [&parents[child][..], &[child]].concat());
            family.iter().for_each(|&member| links[member].push(hub));
            links.push(family);
        }
        let affected = reach(&graph.children(), [treatment], |_| true);
        let measured =
            |at: usize| graph.nodes.get(at).is_some_and(|n| n.role == NodeRole::Measured);
        let allowed = (0..links.len()).map(|at| measured(at) && !affected[at]).collect();
        Ok(Self { links, allowed, treatment, outcome })
    }

    /// The minimal separator nearest to the treatment among those that leave `near` on its side.
    fn nearest(&self, near: &[bool]) -> Option<Vec<usize>> {
        let border = reach(&self.links, [self.treatment], |at| near[at] || !self.allowed[at]);
        if border[self.outcome] {
            return None;
        }
        let blocks = |at: usize| border[at] && self.allowed[at] && !near[at];
        let far = reach(&self.links, [self.outcome], |at| !blocks(at));
        Some((0..far.len()).filter(|&at| far[at] && blocks(at)).collect())
    }

    /// Each separator splits those beyond it by the first of its members that they move past, so
    /// every one is found once and no search is in vain.
    fn all(&self) -> Result<Vec<Vec<usize>>> {
        let none = vec![false; self.links.len()];
        let mut found = Vec::from_iter(self.nearest(&none).map(|set| (set, vec![])));
        let mut done = 0;
        while let Some((set, mut kept)) = found.get(done).cloned() {
            let mut within = none.clone();
            set.iter().for_each(|&at| within[at] = true);
            let mut near = reach(&self.links, [self.treatment], |at| !within[at]);
            set.iter().for_each(|&at| near[at] = false);
            for &member in &set {
                if kept.contains(&member) {
                    continue;
                }
                near[member] = true;
                let beyond = self
                    .nearest(&near)
                    .filter(|set| kept.iter().all(|at| set.binary_search(at).is_ok()));
                found.extend(beyond.map(|set| (set, kept.clone())));
                near[member] = false;
                kept.push(member);
            }
            if found.len() > MOST_SETS {
                return Err(Error::Limit(
                    "the causal graph has over 1,000 minimal back-door sets; list the confounders \
                     instead, or mark the variables that you would not adjust for as latent"
                        .into(),
                ));
            }
            done += 1;
        }
        Ok(found.into_iter().map(|(set, _)| set).collect())
    }
}
