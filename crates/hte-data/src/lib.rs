//! Reading tables and preparing covariates for hte.
