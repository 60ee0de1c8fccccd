//! The examples at the end of each study's help.

pub(super) const EFFECT: &str = "Examples:
  hte effect trial.csv --adverse died=yes --treatment arm=steroid --randomised --out results
  hte effect trial.csv --adverse died=yes --arms arm --control placebo --randomised --out results
  hte effect trials.csv --adverse died=yes --treatment arm=steroid --randomised --group trial \\
      --method published --median-splits --max-weights 2 --score psi=90 \\
      --subgroups glucose=7,diabetes --out results";

pub(super) const UPLIFT: &str = "Examples:
  hte uplift trial.csv --adverse died=yes --treatment arm=steroid --randomised --out results
  hte uplift surgery.csv --adverse aki --doses fluid,pressor --slope 0.02 --offset -0.04 \\
      --offsets -0.08,-0.04,0 --graph graph.txt --learner forest --out results";

pub(super) const VALIDATE: &str = "Example:
  hte validate basel.csv odense.csv --model signs.txt --adverse pneumonia=yes --out out

A model is a model.json, or a text with one setting or term to a line:
  name: Signs
  developed in: basel
  intercept: -3.98
  0.02 * age
  1.10 * (temp > 37.8)
  0.80 * (crackles = yes)

For a benefit, add `predicts: benefit`, `outcome: adverse` or `desirable`, and what the sum is:
`form: direct` (the benefit), `form: tian` (s in logit P = ±s) or `form: logistic` (the log odds,
with the factor `treated` in some terms).";

pub(super) const EVALUATE: &str = "Example:
  hte evaluate scored.csv --benefit cate --adverse died=yes --treatment arm=steroid --randomised --out out";

pub(super) const RISK: &str = "Examples:
  hte risk trial.csv --adverse died=yes --treatment arm=steroid --randomised --out risk
  hte risk treated.csv --durations stay,oxygen --death status=dead --severity class \\
      --desirable response --group hospital --internal 0.5 --external B --out response";

pub(super) const PLAN: &str = "Examples:
  hte plan --risk 0.2 --effect 0.8 --modification 0.6 --out plan
  hte plan --continuous --modification 0.5 --prevalence 0.3 --sizes 500,1000,2000 --out plan";

pub(super) const RUN: &str = "Example:
  hte run results/analysis.toml --out again";
