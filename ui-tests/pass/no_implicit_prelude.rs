#[no_implicit_prelude]
mod bare {
    /// Double a number.
    #[::pothook::tool]
    async fn double(
        /// Any small number.
        #[schemars(range(max = 9))]
        number: u8,
    ) -> u16 {
        <u16 as ::core::convert::From<u8>>::from(number) * 2
    }

    #[::pothook::hook]
    fn use_doubling() {
        ::pothook::use_tool(double());
    }

    #[::pothook::agent(max_attempts = 2, timeout_secs = 5, initial_data = ())]
    pub(super) fn subject() -> &'static str {
        ::pothook::use_model("test/model");
        use_doubling();
        "bare"
    }
}

#[test]
fn expansions_name_everything_in_full() {
    let rendered = super::after(bare::subject(), "hi");
    assert_eq!((rendered.prompt(), rendered.tool_names()), ("bare", vec!["double"]));
}
