//! Previews and sources in a log. The public types have JSON of their own, which can change apart from this.

/// A module for `#[serde(with)]`, which stores a list of values whose fields are all text.
macro_rules! stored_list {
    ($module:ident, $public:ty, $($field:ident),*) => {
        pub(super) mod $module {
            use serde::{Deserialize, Deserializer, Serialize, Serializer};

            type Public = $public;

            #[derive(Serialize, Deserialize)]
            struct Stored<Text> {
                $($field: Text),*
            }

            pub(crate) fn serialize<S: Serializer>(list: &[Public], to: S) -> Result<S::Ok, S::Error> {
                to.collect_seq(list.iter().map(|Public { $($field),* }| Stored { $($field),* }))
            }

            pub(crate) fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<Public>, D::Error> {
                let stored = Vec::<Stored<String>>::deserialize(from)?.into_iter();
                Ok(stored.map(|Stored { $($field),* }| Public { $($field),* }).collect())
            }
        }
    };
}

stored_list!(previews, crate::base::preview::Preview, call_id, tool, text);
stored_list!(sources, crate::base::web_source::WebSource, url, title);

#[cfg(test)]
mod tests {
    use crate::conversation::Record;

    #[test]
    fn previews_and_sources_keep_their_bytes() {
        for stored in [
            r#"{"previewed":[{"call_id":"c","tool":"add","text":"{"}]}"#,
            r#"{"sources":{"response":1,"sources":[{"url":"https://a.example","title":"A"}]}}"#,
        ] {
            let record: Record = serde_json::from_str(stored).unwrap();
            assert_eq!(serde_json::to_string(&record).unwrap(), stored);
        }
    }
}
