//! Dependencies between the crate's modules run one way.

use std::path::{Path, PathBuf};

/// A module may use those of its own layer, and of the layers before it.
const LAYERS: [&str; 8] = [
    "approval bounds credentials digest error failure http_client ids json message model process schema time usage",
    "provider",
    "agent hooks macro_support render skill subagent tool",
    "conversation mcp sandbox",
    "store view",
    "runtime",
    "server testing",
    "cli lib",
];

fn layer(module: &str) -> Option<usize> {
    LAYERS.iter().position(|layer| layer.split(' ').any(|name| name == module))
}

fn sources(path: PathBuf) -> Vec<PathBuf> {
    match std::fs::read_dir(&path) {
        _ if path.file_stem().is_some_and(|name| name == "tests") => Vec::new(),
        Ok(entries) => entries.flat_map(|entry| sources(entry.unwrap().path())).collect(),
        Err(_) => {
            path.extension().is_some_and(|kind| kind == "rs").then_some(path).into_iter().collect()
        }
    }
}

#[test]
fn no_module_uses_a_later_layer() {
    for entry in std::fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("src")).unwrap() {
        let path = entry.unwrap().path();
        let module = path.file_stem().unwrap().to_string_lossy().into_owned();
        for file in sources(path) {
            let own = layer(&module).unwrap_or_else(|| panic!("{module} is in no layer"));
            let text = std::fs::read_to_string(&file).unwrap();
            let code = text.lines().filter(|line| !line.trim_start().starts_with("//"));
            for rest in code.flat_map(|line| line.split("crate::").skip(1)) {
                let used = rest.split([':', ';']).next().unwrap();
                assert!(layer(used) <= Some(own), "{} uses {used}", file.display());
            }
        }
    }
}
