//! Compiles and runs the Rust blocks of the README and the manual as doctests.

macro_rules! pages {
    ($($name:ident: $path:literal,)*) => {$(
        #[cfg(doctest)]
        #[doc = include_str!($path)]
        mod $name {}
    )*};
}

pages! {
    readme: "../README.md",
    durability: "../docs/durability.md",
    models: "../docs/models.md",
    rules: "../docs/rules.md",
    server: "../docs/server.md",
    testing: "../docs/testing.md",
    timing: "../docs/timing.md",
    tools: "../docs/tools.md",
}
