//! The saved form of a tree: one number a node, and the values of its leaves.

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use super::node::{Leaf, Node, Rule, Tree};

const LEAF: u64 = 0;

/// Nodes are listed parent first, then the left side, then the right, so no links are needed
/// and none can form a cycle.
#[derive(Default, Serialize, Deserialize)]
struct Packed {
    /// 0 for a leaf, or else 1 + 512·column + 2·limit + shift.
    nodes: Vec<u64>,
    responses: Vec<f32>,
    /// Left out when all are 1.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    weights: Vec<f32>,
}

impl Serialize for Tree {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let (mut packed, mut pending) = (Packed::default(), vec![0]);
        while let Some(node) = pending.pop() {
            match self.0[node as usize] {
                Node::Split { rule: Rule { column, limit, shift }, left } => {
                    packed.nodes.push(
                        1 + 512 * u64::from(column) + 2 * u64::from(limit) + u64::from(shift),
                    );
                    pending.extend([left + 1, left]);
                }
                Node::Leaf(leaf) => {
                    packed.nodes.push(LEAF);
                    packed.responses.push(leaf.response);
                    packed.weights.push(leaf.weight);
                }
            }
        }
        if packed.weights.iter().all(|&weight| weight == 1.) {
            packed.weights.clear();
        }
        packed.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Tree {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let tree = Packed::deserialize(deserializer)?.unpack();
        tree.ok_or_else(|| de::Error::custom("a tree's nodes and leaf values do not form a tree"))
    }
}

impl Packed {
    fn unpack(mut self) -> Option<Tree> {
        if self.weights.is_empty() {
            self.weights = vec![1.; self.responses.len()];
        }
        let (mut responses, mut weights) = (self.responses.into_iter(), self.weights.into_iter());
        let (mut tree, mut pending) = (Tree::root(), vec![0]);
        for number in self.nodes {
            let node = pending.pop()?;
            if number == LEAF {
                let response = responses.next().filter(|response| response.is_finite())?;
                let weight =
                    weights.next().filter(|weight| (0.0..f32::INFINITY).contains(weight))?;
                tree.0[node] = Node::Leaf(Leaf { response, weight });
            } else {
                let bits = number - 1;
                let column = u32::try_from(bits / 512).ok()?;
                let left = tree
                    .split(node, Rule { column, limit: (bits / 2) as u8, shift: bits % 2 == 1 });
                pending.extend([left + 1, left]);
            }
        }
        (pending.len() + responses.len() + weights.len() == 0).then_some(tree)
    }
}
