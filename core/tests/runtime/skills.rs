//! Skills.

use pothook::prelude::*;
use pothook::testing::render;
use serde_json::json;

use crate::support::*;

#[agent]
fn skilled() -> &'static str {
    use_model("test/model");
    use_skill(include_skill!("tests/fixtures/skills/refunds"));
    if use_delivery().body() == "more" {
        use_skill(Skill::new("tone", "Use when\nwriting.", "Be brief."));
    }
    "Help."
}

#[tokio::test]
async fn a_skill_is_one_line_until_it_is_activated_and_that_survives_a_crash() -> Outcome {
    let bench = Bench::new();
    bench.model.call("activate_skill", json!({ "name": "refunds" }));
    let calling = bench.model.hold();
    let chat = bench.chat(skilled()).await;
    let receipt = chat.dispatch("Refund me.").await?;
    calling.reached().await;
    drop(chat);

    bench
        .model
        .call("read_skill_resource", json!({ "name": "refunds", "path": "references/policy.md" }))
        .say("No.")
        .say("Yes.");
    let chat = bench.chat(skilled()).await;
    chat.read(&receipt).await?;
    let requests = bench.model.requests();
    assert!(
        requests[0].prompt().ends_with("\n- refunds: Use for refund requests.")
            && requests[0].prompt() == requests[3].prompt()
    );
    assert_eq!(requests[0].tool_names(), ["activate_skill", "read_skill_resource"]);
    assert_has(
        &requests[3].transcript(),
        &["thirty days", "`read_skill_resource`: references/policy.md", "result: Opened tea"],
    );

    chat.ask("more").await?;
    assert_has(
        &bench.last_request().transcript(),
        &["resource=\"skill\">\nSkills added: tone\nSkills now available: refunds, tone"],
    );
    assert!(bench.last_request().prompt().ends_with("\n- tone: Use when writing."));
    Ok(())
}

#[tokio::test]
async fn built_in_tools_come_only_with_their_feature_and_say_what_there_is() -> Outcome {
    #[agent]
    fn inline() {
        use_model("test/model");
        use_skill(Skill::new(use_delivery().body(), "Use it.", "Do it."));
    }
    assert_eq!(render(plain()).run()?.tool_names(), [""; 0]);
    assert_eq!(render(inline()).delivery("a-b").run()?.tool_names(), ["activate_skill"]);
    assert_has(
        &render(inline()).delivery("A b").run().unwrap_err(),
        &["`name`", "\"A b\"", "skills.rs:"],
    );

    let rendered = render(skilled()).run()?;
    assert_has(
        &rendered.call("activate_skill", json!({ "name": "x" })).await.unwrap_err(),
        &["[\"refunds\"]"],
    );
    let outside = rendered
        .call("read_skill_resource", json!({ "name": "refunds", "path": "../../../Cargo.toml" }))
        .await;
    assert_has(&outside.unwrap_err(), &["its files are: references/policy.md"]);
    Ok(())
}

#[tokio::test]
async fn a_long_resource_is_read_in_pages() -> Outcome {
    #[agent]
    fn subject() {
        use_model("test/model");
        use_skill(Skill::new("long", "Use it.", "Read it.").file("a.txt", "€".repeat(20_000)));
    }
    let rendered = render(subject()).run()?;
    let first = "€".repeat(17_066) + "\n[Go on with offset 51198.]";
    for (offset, page) in [(0, first), (51_198, "€".repeat(2_934)), (usize::MAX, String::new())] {
        let input = json!({ "name": "long", "path": "a.txt", "offset": offset });
        assert_eq!(rendered.call("read_skill_resource", input).await?.output, page);
    }
    Ok(())
}

fn load(bytes: &[u8]) -> Result<Skill, pothook::Error> {
    let dir = tempfile::tempdir().unwrap();
    std::fs::write(dir.path().join("SKILL.md"), bytes).unwrap();
    std::fs::write(dir.path().join(".env"), "SECRET").unwrap();
    Skill::load(dir.path())
}

#[test]
fn a_skill_file_loads_however_it_was_saved() -> Outcome {
    let clean = "---\nname: refunds\ndescription: Use for réfunds: any.\n---\n\nOne.\n---\nTwo.\n"
        .replace("Use for réfunds: any.", "\"Use for réfunds: any.\"");
    let utf16: Vec<_> =
        format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let texts = [
        clean.clone(),
        clean.replace('\n', "\r\n"),
        clean.replace('\n', "\r"),
        format!("\u{feff}{clean}"),
        format!("\n\n{}", clean.replacen("---\n", "---  \n", 2)),
        clean.replace("\"Use for réfunds: any.\"", ">\n  Use for\n  réfunds: any."),
        clean.replace("name:", "# A comment.\nlicense: MIT\nmetadata:\n  tags: [a, b]\nname:"),
    ];
    for bytes in texts.into_iter().map(String::into_bytes).chain([utf16]) {
        let skill = load(&bytes)?;
        assert_eq!(
            (skill.name(), skill.description(), skill.instructions()),
            ("refunds", "Use for réfunds: any.", "One.\n---\nTwo.")
        );
        assert!(!format!("{skill:?}").contains(".env"));
    }
    Ok(())
}

#[test]
fn a_bad_skill_file_is_named_with_its_field() {
    let cases: [(&[u8], &str); 8] = [
        (b"Just text.", "must start with a `---`"),
        (b"---\nname: a\n", "no closing"),
        (b"---\nname: a\n---\nText.", "`description` is missing"),
        (b"---\nname: [a]\ndescription: d\n---\nText.", "`name` must be text"),
        (b"---\nname: a\ndescription: Use when: asked\n---\nText.", "line 3"),
        (b"---\nname: &a a\ndescription: *a\n---\nText.", "alias"),
        (b"---\nname: a\ndescription: d\n---\n", "no instructions"),
        (b"---\nname: a\ndescription: caf\xe9\n---\nText.", "not UTF-8"),
    ];
    for (bytes, cause) in cases {
        assert_has(&load(bytes).unwrap_err(), &["SKILL.md", cause]);
    }
    assert_has(&Skill::load("no/such/skill").unwrap_err(), &["no/such/skill", "SKILL.md"]);
}
