"""The Hydra configuration of the stages. It is a package so that Hydra can find it by name."""
