//! Dependencies between the crate's modules run one way.

use std::path::{Path, PathBuf};

/// A module may use only those before it, so there can be no circle.
const ROOT: &str = "base bounds provider agent macro_support hooks conversation mcp sandbox view \
                    store runtime upkeep server front_end mcp_server channels testing cli lib";
const BASE: &str = "digest json time usage process database_files ids aliases schema \
                    foreign_schema repair answer_schema approval pending_call preview web_source \
                    tool_name wait error heavy id_syntax failure credentials http_client \
                    message model timer mod";

fn source_folder() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("src")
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

/// Checks the modules in `folder`, which refer to each other with `prefix`.
fn assert_order(folder: &Path, prefix: &str, order: &str) {
    let rank = |module: &str| order.split_whitespace().position(|name| name == module);
    for entry in std::fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        let module = path.file_stem().unwrap().to_string_lossy().into_owned();
        for file in sources(path) {
            let own = rank(&module).unwrap_or_else(|| panic!("{module} has no place in the order"));
            // What a macro expands to is the user's code.
            let text = std::fs::read_to_string(&file).unwrap().replace("$crate::", "");
            let code = text.lines().filter(|line| !line.trim_start().starts_with("//"));
            for rest in code.flat_map(|line| line.split(prefix).skip(1)) {
                let used = rest.split([':', ';']).next().unwrap();
                assert!(rank(used) <= Some(own), "{} uses {used}", file.display());
            }
        }
    }
}

#[test]
fn imports_between_modules_form_no_circle() {
    assert_order(&source_folder(), "crate::", ROOT);
    assert_order(&source_folder().join("base"), "crate::base::", BASE);
}

#[test]
fn the_macro_and_the_runtime_read_skills_with_the_same_code() {
    let read = |path| std::fs::read_to_string(source_folder().join(path)).unwrap();
    for file in ["format.rs", "frontmatter.rs"] {
        let twin = read(format!("../../macros/src/skill/{file}"));
        assert_eq!(read(format!("agent/skill/{file}")), twin);
    }
}
