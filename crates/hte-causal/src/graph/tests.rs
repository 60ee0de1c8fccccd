use hte_core::Seed;
use rand::RngExt;

use super::*;

fn sets(edges: &str) -> Result<Vec<Names>> {
    format!("dag {{ t [exposure] y [outcome] {edges} }}").parse::<Graph>()?.back_door_sets()
}

#[test]
fn nothing_to_adjust_for_no_valid_set_and_a_cycle_are_apart() {
    assert_eq!(sets("t -> y").unwrap(), [Names::new()]);
    assert!(sets("t -> y; u [latent]; t <- u -> y").unwrap().is_empty());
    assert!(sets("t -> y; t <-> y").unwrap().is_empty());
    let message = sets("a -> t -> y -> b -> t").unwrap_err().to_string();
    assert!(message.ends_with("cycle: t -> y -> b -> t"), "{message}");
}

const EXPORTED: &str = r#"dag {
bb="-0.5,-0.5,0.5,0.5"
"heart \"failure\"" [adjusted,pos="-0.2,0.1"]
Größe [pos="0.1,0.3"] // a comment
t [exposure,pos="-1,1"]
u [latent]
y [outcome]
"heart \"failure\"" -> { t y } [pos="0,0", beta=-.3]
u -> { Größe -> t } ; u->y
}"#;

#[test]
fn an_exported_graph_is_read() {
    let graph: Graph = EXPORTED.parse().unwrap();
    assert_eq!((graph.nodes().len(), graph.edges().len()), (5, 6));
    assert!(graph.back_door_sets().unwrap().is_empty());
    let graph = graph.with_role("u", NodeRole::Measured).unwrap();
    assert_eq!(graph.back_door_sets().unwrap(), [["heart \"failure\"", "u"]]);
}

#[test]
fn faults_are_named_with_their_line() {
    let many: String = (0..600).map(|i| format!("n{i} ")).collect();
    let side = |letter: char| (0..80).map(|i| format!("{letter}{i} ")).collect::<String>();
    for (text, expected) in [
        ("dag {\n a -> \n}", "line 3: expected a name"),
        ("dag { a -- b }", "needs a direction"),
        ("pag { a -> b }", "only a dag"),
        ("dag { \"a -> b }", "never closed"),
        ("dag { a [exposure, latent] }", "two of"),
        ("", "no nodes"),
        (&many, "over 500 nodes"),
        (&format!("{{{}}} -> {{{}}}", side('a'), side('b')), "over 5000 edges"),
        (&"{".repeat(100_000), "nested"),
        (&" ".repeat(1_000_001), "1 MB"),
    ] {
        let message = text.parse::<Graph>().unwrap_err().to_string();
        assert!(message.contains(expected), "{message}");
    }
    assert!("a -> b".parse::<Graph>().unwrap().back_door_sets().is_err());
}

#[test]
fn too_many_sets_are_refused() {
    let paths = |count| (0..count).map(|i| format!("t <- a{i} -> b{i} -> y ")).collect::<String>();
    assert_eq!(sets(&paths(9)).unwrap().len(), 512);
    assert!(sets(&paths(240)).unwrap_err().to_string().contains("over 1,000"));
}

#[test]
fn no_mutation_of_a_graph_panics() {
    let (mut rng, original) = (Seed(1).rng(), EXPORTED.chars().collect::<Vec<_>>());
    let mut read = 0;
    for _ in 0..20_000 {
        let mut text = original.clone();
        for _ in 0..rng.random_range(1..5) {
            let (at, other) = (rng.random_range(0..text.len()), rng.random_range(0..text.len()));
            match rng.random_range(0..4) {
                0 => drop(text.remove(at)),
                1 => text.insert(at, text[other]),
                2 => text.swap(at, other),
                _ => text.truncate(at.max(8)),
            }
        }
        if let Ok(graph) = String::from_iter(text).parse::<Graph>() {
            assert!(graph.edges().iter().all(|e| e.from.max(e.to) < graph.nodes().len()));
            read += usize::from(graph.back_door_sets().is_ok());
        }
    }
    assert!(read > 500);
}

/// Pearl's definition, path by path. An arrow is `(from, to, head at from)`.
struct Paths<'a> {
    arrows: &'a [(usize, usize, bool)],
    given: u32,
}

impl Paths<'_> {
    fn descendants(&self, node: usize) -> u32 {
        let out = self.arrows.iter().filter(|arrow| arrow.0 == node && !arrow.2);
        out.fold(1 << node, |all, arrow| all | self.descendants(arrow.1))
    }

    /// Whether an open path goes on from `at` to `goal`. At the start it must leave against an arrow.
    fn open(&self, at: usize, goal: usize, came_by_head: Option<bool>, visited: u32) -> bool {
        let steps =
            self.arrows.iter().flat_map(|&(a, b, both)| [(a, b, both, true), (b, a, true, both)]);
        at == goal
            || steps.filter(|s| s.0 == at && visited >> s.1 & 1 == 0).any(
                |(_, next, here, there)| {
                    let passes = match came_by_head {
                        None => here,
                        Some(true) if here => self.descendants(at) & self.given != 0,
                        _ => self.given >> at & 1 == 0,
                    };
                    passes && self.open(next, goal, Some(there), visited | 1 << next)
                },
            )
    }
}

#[test]
fn the_sets_are_those_that_brute_force_finds() {
    let (mut rng, mut several) = (Seed(2).rng(), 0);
    for _ in 0..1500 {
        let (t, y) = [(6, 8), (7, 8), (5, 7), (7, 5)][rng.random_range(0..4)];
        let pairs = (0..9).flat_map(|b| (0..b).flat_map(move |a| [(a, b, false), (a, b, true)]));
        let arrows: Vec<_> =
            pairs.filter(|p| rng.random_bool(if p.2 { 0.04 } else { 0.3 })).collect();
        let latent: u32 = (0..5).map(|at| u32::from(rng.random_bool(0.15)) << at).sum();
        let mut text = format!("{t} [exposure] {y} [outcome] ");
        text.extend((0..5).filter(|at| latent >> at & 1 == 1).map(|at| format!("{at} [latent] ")));
        text.extend(
            arrows
                .iter()
                .map(|(a, b, both)| format!("{a} {}> {b} ", if *both { "<-" } else { "-" })),
        );

        let barred = latent | 1 << y | Paths { arrows: &arrows, given: 0 }.descendants(t);
        let blocks = |&given: &u32| !Paths { arrows: &arrows, given }.open(t, y, None, 1 << t);
        let valid: Vec<u32> = (0..512).filter(|set| set & barred == 0).filter(blocks).collect();
        let minimal =
            |&&set: &&u32| valid.iter().all(|&other| other == set || other & set != other);
        let expected: Vec<u32> = valid.iter().filter(minimal).copied().collect();

        let found = text.parse::<Graph>().unwrap().back_door_sets().unwrap();
        let bits = |set: &Names| set.iter().map(|name| 1 << name.parse::<u32>().unwrap()).sum();
        let mut found: Vec<u32> = found.iter().map(bits).collect();
        found.sort_unstable();
        assert_eq!(found, expected, "{text}");
        several += usize::from(found.len() > 2);
    }
    assert!(several > 50, "{several}");
}
