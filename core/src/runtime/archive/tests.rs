//! The limit of forks and exports, on a room that is quick to fill.

use serde_json::Value;

use super::{Archive, Room};
use crate::testing::ScriptedModel;
use crate::{Attachment, ErrorKind, Message, use_agent_start, use_model};

#[crate::agent]
fn asker() {
    use_model("test/model");
    use_agent_start(async |cx| Ok(cx.prompt("An aside.").await.map(drop)?));
}

#[tokio::test]
async fn reading_stops_where_the_records_and_files_of_all_logs_outgrow_the_room() {
    let model = ScriptedModel::new("test");
    model.say("From the child.").say("From the root.");
    let chat = model.chat(asker()).await.unwrap();
    chat.ask(Message::user("Look.").attach(Attachment::new("image/png", [7; 3000]))).await.unwrap();

    let file = String::from_utf8(chat.export().await.unwrap()).unwrap();
    let lines = file.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    let records = lines.filter_map(|line| Some(line.pointer("/commit/records")?.to_string().len()));
    let needed = records.sum::<usize>() + 4000;

    let reader = chat.reader().await.unwrap().unwrap();
    let read = |room| Archive::read_within(Room(room), &chat.address, &reader, reader.first_head());
    assert_eq!(read(needed).await.unwrap().children.len(), 1);
    for room in [needed - 1, 3999, 0] {
        let error = read(room).await.err().unwrap();
        assert_eq!(error.kind(), ErrorKind::InvalidInput);
        assert!(error.to_string().contains("1 GiB at most"), "{error}");
    }
}
